// Package bugs is the command that races fuzzers on real bugs.
package bugs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"lurcher/bench/cache"
	"lurcher/bench/fuzzer"
	"lurcher/bench/process"
	"lurcher/bench/race"
	"lurcher/bench/report"
	"lurcher/bench/suite"
)

// The quick form is for tuning, and fits in 20 minutes with the default sides.
const (
	quickTrials = 2
	quickLimit  = 30 * time.Second
)

// shortestLimit lets libFuzzer finish a job, before which it counts no runs.
const shortestLimit = 3 * time.Second

var defaultSides = []string{"lurcher", "lurcher --no-solve", "afl", "libfuzzer"}

type options struct {
	targets                      *[]string
	sides                        []string
	trials, jobs                 int
	limit                        time.Duration
	quick, buildOnly, reportOnly bool
	name, results, known         string
}

// Command is the bugs command.
func Command(b *suite.Builder) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "bugs",
		Short: "Race fuzzers on the real bugs of old releases",
		Long: `Builds what is missing, runs each side on a core of its own, judges what it kept,
and prints the tables. Each run is saved when it ends, and is used again by any race
with the same side, target, time and CPU model. So the same command resumes.

A side is lurcher, lurcher@COMMIT, afl or libfuzzer, with any variables before it
and any flags after it. The first side is compared with each of the others.
A Lurcher with -j N gets N cores.`,
		Example: `  bench bugs --name full
  bench bugs --name full --report
  bench bugs --quick -s lurcher -s lurcher@main
  bench bugs -t cjson --trials 1 --time 10s -s afl -s 'AFL_DISABLE_TRIM=1 afl -z'`,
		Args: cobra.NoArgs,
	}
	o := options{targets: suite.AddTargetsFlag(cmd)}
	flags := cmd.Flags()
	flags.StringArrayVarP(&o.sides, "side", "s", nil, fmt.Sprintf("a side; repeat for more (default %q)", defaultSides))
	flags.IntVar(&o.trials, "trials", 3, "trials for each target and side")
	flags.DurationVar(&o.limit, "time", 2*time.Minute, "length of a trial")
	flags.BoolVar(&o.quick, "quick", false, fmt.Sprintf("for tuning: no target that is set aside, and by default %d trials of %v", quickTrials, quickLimit))
	flags.BoolVar(&o.buildOnly, "build", false, "only build what the race needs")
	flags.BoolVar(&o.reportOnly, "report", false, "only report the race of this --name, from what is saved")
	flags.IntVarP(&o.jobs, "jobs", "j", runtime.NumCPU(), "builds at a time")
	flags.StringVar(&o.name, "name", "last", "the name under which the race and its reports are kept")
	flags.StringVar(&o.results, "results", "", "the `folder` of saved results (default: in the cache)")
	flags.StringVar(&o.known, "known", "", "the `file` of all bugs ever seen, which gains the new ones (default: bench/known-bugs.txt)")
	for _, flag := range []string{"targets", "side", "trials", "time", "quick", "build", "jobs"} {
		cmd.MarkFlagsMutuallyExclusive("report", flag)
	}
	cmd.MarkFlagsMutuallyExclusive("build", "known")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if o.quick && !flags.Changed("trials") {
			o.trials = quickTrials
		}
		if o.quick && !flags.Changed("time") {
			o.limit = quickLimit
		}
		if o.trials < 1 || o.limit < shortestLimit || o.jobs < 1 {
			return fmt.Errorf("give --trials and --jobs of 1 or more, and a --time of %v or more", shortestLimit)
		}
		if !filepath.IsLocal(o.name) {
			return fmt.Errorf("--name %q: give a plain word", o.name)
		}
		store := cmp.Or(race.Store(o.results), race.DefaultStore(b.Folder))
		if o.reportOnly {
			return o.report(cmd, store)
		}
		r, plan, err := o.prepare(cmd.Context(), b, store)
		if err != nil {
			return err
		}
		cores, err := process.UsableCores()
		if err := cmp.Or(err, store.SavePlan(o.name, plan)); err != nil || o.buildOnly {
			return err
		}
		return errors.Join(r.Run(cmd.Context(), cores), o.report(cmd, store))
	}
	return cmd
}

func (o *options) selectTargets() ([]suite.Target, error) {
	setAside := func(t suite.Target) bool { return t.SetAside }
	defaults := suite.Buggy
	if o.quick {
		defaults = slices.DeleteFunc(slices.Clone(defaults), setAside)
	}
	targets, err := suite.Select(*o.targets, defaults)
	if i := slices.IndexFunc(targets, setAside); o.quick && i >= 0 {
		return nil, fmt.Errorf("%s is set aside, and --quick is for tuning: leave out one of them", targets[i].Name)
	}
	return targets, err
}

// prepare returns the race with everything built.
func (o *options) prepare(ctx context.Context, b *suite.Builder, store race.Store) (r *race.Race, plan race.Plan, err error) {
	targets, err := o.selectTargets()
	if err != nil {
		return nil, plan, err
	}
	names := o.sides
	if len(names) == 0 {
		names = defaultSides
	}
	var sides []*fuzzer.Side
	for _, name := range names {
		side, err := fuzzer.ParseSide(ctx, b, name)
		if err != nil {
			return nil, plan, err
		}
		if len(o.sides) > 0 || slices.ContainsFunc(targets, side.Races) {
			sides = append(sides, side)
		}
	}
	if plan, err = race.NewPlan(targets, sides, o.trials, o.limit); err != nil {
		return nil, plan, err
	}
	if r, err = race.New(b, store, plan, targets, sides); err != nil {
		return nil, plan, err
	}
	process.Progress("%d of %d runs of %v are left", r.Left(), plan.Trials*len(plan.Entries), plan.Limit)
	return r, plan, r.Build(ctx, o.jobs)
}

// report works after an interrupt too.
func (o *options) report(cmd *cobra.Command, store race.Store) error {
	plan, err := store.LoadPlan(o.name)
	if err != nil {
		return err
	}
	standings, err := report.Load(store, plan)
	if err != nil {
		return err
	}
	if o.known == "" {
		checkout, err := suite.Checkout(context.WithoutCancel(cmd.Context()))
		if err != nil {
			return err
		}
		o.known = filepath.Join(checkout, "bench", "known-bugs.txt")
	}
	if err := standings.MergeKnown(o.known); err != nil {
		return err
	}
	tables, dir := standings.Tables(), store.Folder(o.name)
	plot, plotErr := standings.Plot()
	_, printErr := cmd.OutOrStdout().Write(tables)
	process.Progress("tables.md, details.md and bugs.svg are in %s", dir)
	return errors.Join(plotErr, printErr,
		cache.Write(filepath.Join(dir, "tables.md"), tables),
		cache.Write(filepath.Join(dir, "details.md"), standings.Details()),
		cache.Write(filepath.Join(dir, "bugs.svg"), plot))
}

// Package sight measures how much of what ASan reports the fuzz program suspects.
package sight

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"lurcher/bench/cache"
	"lurcher/bench/figure"
	"lurcher/bench/judge"
	"lurcher/bench/process"
	"lurcher/bench/race"
	"lurcher/bench/suite"
	"lurcher/internal/execute"
	"lurcher/internal/program"
)

// method says where the inputs come from.
type method struct {
	limit time.Duration
	// size and harnessSize are the inputs to record for each program and each harness.
	size, harnessSize int
	race              string
}

// tally counts inputs, those that fail under ASan, and the functions in which they do.
type tally struct{ inputs, failing, failingSeen, bugs, bugsSeen int }

// Command is the sight command.
func Command(b *suite.Builder) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sight",
		Short: "Count how many of ASan's bugs the fuzz program suspects",
		Long: `Records an even sample of the inputs that a campaign runs, and replays them on a
plain ASan build. Those that fail there run on the fuzz program, in its default
mode. A bug is seen if any of its inputs is suspected or crashes.`,
		Args: cobra.NoArgs,
	}
	var m method
	names := suite.AddTargetsFlag(cmd)
	cmd.Flags().DurationVar(&m.limit, "time", 30*time.Second, "length of each campaign")
	cmd.Flags().IntVar(&m.size, "inputs", 15_000, "inputs to record for each program, whose replays cost a fork each")
	cmd.Flags().IntVar(&m.harnessSize, "harness-inputs", 450_000, "inputs to record for each harness")
	cmd.Flags().StringVar(&m.race, "race", "", "add every side's crashes and findings in this race of 'bugs'")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		targets, err := suite.Select(*names, suite.Buggy)
		if err != nil {
			return err
		}
		tallies := make([]tally, len(targets))
		group, ctx := errgroup.WithContext(cmd.Context())
		group.SetLimit(runtime.NumCPU())
		for i, target := range targets {
			group.Go(func() error {
				return cache.WithScratch(func(dir string) (err error) {
					if tallies[i], err = m.measure(ctx, b, target, dir); err != nil {
						return fmt.Errorf("%s: %w", target.Name, err)
					}
					return nil
				})
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
		table := figure.NewTable("Sight", "Inputs", "Fail under ASan", "Suspected", "Bugs", "Seen")
		var sum tally
		for i, t := range tallies {
			table.Add(targets[i].Name, t.inputs, t.failing, t.failingSeen, t.bugs, t.bugsSeen)
			sum = tally{sum.inputs + t.inputs, sum.failing + t.failing, sum.failingSeen + t.failingSeen, sum.bugs + t.bugs, sum.bugsSeen + t.bugsSeen}
		}
		table.Add("All", sum.inputs, sum.failing, sum.failingSeen, sum.bugs, sum.bugsSeen).Print(os.Stdout)
		return nil
	}
	return cmd
}

func (m method) measure(ctx context.Context, b *suite.Builder, target suite.Target, dir string) (tally, error) {
	derived, deriveErr := b.Derived(ctx, target)
	scorer, judgeErr := judge.New(ctx, b, target)
	if err := errors.Join(deriveErr, judgeErr); err != nil {
		return tally{}, err
	}
	build, err := program.Open(derived)
	if err != nil {
		return tally{}, err
	}
	run := execute.Target{Build: build, Args: target.Args, Dir: dir}
	inputs, err := m.gather(ctx, b, target, run)
	recorded := len(inputs)
	if err == nil && target.Harness() {
		inputs, err = scorer.Sieve(ctx, b, inputs)
	}
	if err == nil && m.race != "" {
		var reported []judge.Input
		reported, err = race.Reported(b, m.race, target)
		inputs, recorded = append(inputs, reported...), recorded+len(reported)
	}
	if err != nil {
		return tally{}, err
	}
	sightings, err := scorer.EveryBug(ctx, inputs)
	if err != nil {
		return tally{}, err
	}
	fuzzer, err := execute.StartFuzzer(run)
	if err != nil {
		return tally{}, err
	}
	t, err := countSeen(fuzzer, build, sightings)
	t.inputs = recorded
	return t, errors.Join(err, fuzzer.Close())
}

// gather records a campaign into the run's folder.
func (m method) gather(ctx context.Context, b *suite.Builder, target suite.Target, run execute.Target) (inputs []judge.Input, err error) {
	seeds, err := b.Seeds(ctx, target)
	if err != nil {
		return nil, err
	}
	if target.Harness() {
		m.size = m.harnessSize
	}
	sample, err := record(ctx, run, seeds, filepath.Join(run.Dir, "campaign"), m.limit, m.size)
	for i, data := range sample {
		path := filepath.Join(run.Dir, strconv.Itoa(i))
		inputs, err = append(inputs, judge.Input{Path: path}), errors.Join(err, os.WriteFile(path, data, 0o644))
	}
	return inputs, err
}

func countSeen(fuzzer *execute.Fuzzer, build *program.Build, sightings []judge.Sighting) (t tally, err error) {
	seen := map[string]bool{}
	for _, s := range sightings {
		input, err := os.ReadFile(s.Input)
		if err != nil {
			return t, err
		}
		run, err := fuzzer.Run(input)
		if err != nil {
			return t, err
		}
		suspected := run.Status == execute.Crashed ||
			slices.ContainsFunc(run.Suspicions, func(s execute.Suspicion) bool { return s.Kind == execute.BadAccess }) ||
			slices.ContainsFunc(run.Failed, func(hit execute.Hit) bool {
				kind := build.Checks[hit.Check].Kind
				return kind == program.ArrayBounds || kind == program.DivideByZero && s.Kind == "FPE"
			})
		seen[s.Function] = seen[s.Function] || suspected
		if suspected {
			t.failingSeen++
		} else {
			process.Progress("not suspected: %s in %s (the run %v), on %s", s.Kind, s.Function, run.Status, s.Input)
		}
	}
	t.failing, t.bugs = len(sightings), len(seen)
	for _, suspected := range seen {
		if suspected {
			t.bugsSeen++
		}
	}
	return t, nil
}

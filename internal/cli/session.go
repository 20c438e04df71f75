package cli

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"lurcher/internal/campaign"
	"lurcher/internal/derive"
	"lurcher/internal/program"
	"lurcher/internal/report"
	"lurcher/internal/store"
)

const defaultFolder = "lurcher-out"

// sessionFlags are those of every command that runs a campaign.
type sessionFlags struct {
	target      targetFlags
	findings    findingFlags
	solver      solverFlags
	diff        diffFlag
	seeds       []string
	dir         string
	duration    seconds
	workers     int
	randomSeed  uint64
	stopAtFirst bool
	asJSON      *bool
}

// seconds is a duration flag that takes a bare number as seconds.
type seconds time.Duration

func (s *seconds) String() string { return time.Duration(*s).String() }
func (s *seconds) Type() string   { return "duration" }

func (s *seconds) Set(text string) error {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	value, err := time.ParseDuration(text)
	if err != nil || value < 0 {
		return errors.New("use a time such as 90s, 10m or 24h")
	}
	*s = seconds(value)
	return nil
}

func (f *sessionFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVarP(&f.seeds, "input", "i", nil, "a file, folder, zip or AFL++ output folder of `seeds`; may be repeated")
	flags.StringVarP(&f.dir, "output", "o", defaultFolder, "the campaign `folder`; the same one resumes")
	flags.Var(&f.duration, "time", "stop after this long; 0s sets no limit")
	flags.IntVarP(&f.workers, "jobs", "j", 0, "the `number` of cores to use (default all)")
	flags.Uint64Var(&f.randomSeed, "random-seed", 0, "the `number` that random choices start from (default random)")
	flags.BoolVar(&f.stopAtFirst, "stop-at-first", false, "end at the first finding that fails the command")
	f.target.add(cmd)
	f.findings.add(cmd)
	f.solver.add(cmd)
	f.asJSON = addJSONFlag(cmd)
}

// sessionResult is what --json prints: the totals, and the findings themselves.
type sessionResult struct {
	store.Stats
	Folder      string           `json:"folder"`
	FindingList []*store.Finding `json:"finding_list"`
	Changes     *report.Changes  `json:"changes,omitempty"`
}

// prepare checks the flags, reads the files that they name, and puts them into the configuration.
func (f *sessionFlags) prepare(cmd *cobra.Command, config *campaign.Config) (err error) {
	if f.workers < 0 {
		return fmt.Errorf("-j %d: give the number of cores to use, or leave it out for all", f.workers)
	}
	if config.Solver, err = f.solver.options(); err != nil {
		return err
	}
	if err := cmp.Or(f.diff.check(cmd), checkSeeds(f.seeds)); err != nil {
		return err
	}
	if err := f.findings.load(cmd); err != nil {
		return err
	}
	if f.stopAtFirst && f.findings.threshold == 0 {
		return errors.New("with --fail-on none no finding fails, so --stop-at-first would never stop: drop one")
	} else if f.stopAtFirst {
		config.Fails = f.findings.fails
	}
	config.Seeds, config.Filter = f.seeds, f.findings.filter
	config.Duration, config.Workers = time.Duration(f.duration), f.workers
	if config.RandomSeed = f.randomSeed; !cmd.Flags().Changed("random-seed") {
		config.RandomSeed = rand.Uint64()
	}
	config.HangsFail = f.findings.threshold == program.Low
	return nil
}

// run runs a session of the campaign and returns the command's exit status. ready
// may add to the configuration once the programs and the folder are there; what
// it returns is called when the session has ended.
func (f *sessionFlags) run(cmd *cobra.Command, args []string, config campaign.Config, ready func(*campaign.Config) (func() error, error)) (err error) {
	_, command, err := splitAtProgram(cmd, args, 0)
	if err != nil {
		return err
	}
	if err := f.prepare(cmd, &config); err != nil {
		return err
	}
	// Even without solving, findings are explained from a trace.
	if config.Target, err = f.target.open(cmd, command, derive.All); err != nil {
		return err
	}
	if err := f.diff.direct(cmd, &config); err != nil {
		return err
	}
	if config.Folder, err = f.target.createFolder(cmd, f.dir, command, &config.Target); err != nil {
		return err
	}
	defer func() { err = firstTrouble(err, config.Folder.Close()) }()
	if err := f.findings.replayBaseline(cmd, config.Target, ""); err != nil {
		return err
	}
	var stats store.Stats
	if !f.diff.skips(cmd, command[0], &config) {
		stats, err = f.show(cmd, config, ready)
	} else if err = recheck(cmd, &config); err == nil {
		stats, err = config.Folder.LoadStats()
	}
	if err != nil && !errors.Is(err, campaign.ErrSeedsLeft) {
		return err
	}
	return f.conclude(cmd, config.Folder, stats, err)
}

// conclude prints a session's results, and returns the command's exit status. unfinished
// is what keeps it from passing, even without a finding.
func (f *sessionFlags) conclude(cmd *cobra.Command, folder *store.Folder, stats store.Stats, unfinished error) error {
	findings, err := folder.Findings()
	if err != nil {
		return err
	}
	findings, changes := f.findings.audible(folder, findings), f.diff.result()
	if *f.asJSON {
		err = printJSON(cmd, sessionResult{stats, f.dir, append([]*store.Finding{}, findings...), changes})
	} else {
		if changes != nil {
			changes.Print(cmd.OutOrStdout())
		}
		shown, wraps := report.Fold(findings, f.findings.listsWraps())
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s%s in %s\n", report.WrapsLine(folder, wraps), report.Tally(shown), report.Text(f.dir))
	}
	status, damage := f.findings.statusOf(cmd, findings), errors.Join(unfinished, folder.Damage())
	if status == nil {
		status = damage
	} else if damage != nil {
		for line := range strings.SplitSeq(damage.Error(), "\n") {
			note(cmd, line)
		}
	}
	return firstTrouble(status, err)
}

// startProgress comes just before a session runs.
func (f *sessionFlags) startProgress(cmd *cobra.Command, folder *store.Folder) (*report.Progress, error) {
	earlier, err := folder.Findings()
	if err != nil {
		return nil, err
	}
	options := report.ProgressOptions{Folder: folder, Limit: time.Duration(f.duration), Findings: f.findings.audible(folder, earlier)}
	options.ListWraps = f.findings.listsWraps()
	if !*f.asJSON {
		options.Results = cmd.OutOrStdout()
	}
	// A campaign's heap is mostly arrays without pointers, which cost the collector little.
	debug.SetGCPercent(25)
	return report.NewProgress(cmd.ErrOrStderr(), options), nil
}

// show runs the campaign under the progress display.
func (f *sessionFlags) show(cmd *cobra.Command, config campaign.Config, ready func(*campaign.Config) (func() error, error)) (stats store.Stats, err error) {
	progress, err := f.startProgress(cmd, config.Folder)
	if err != nil {
		return stats, err
	}
	defer progress.Close()
	config.Display = progress
	if ready != nil {
		end, readyErr := ready(&config)
		if readyErr != nil {
			return stats, readyErr
		}
		defer func() { err = errors.Join(err, end()) }()
	}
	return campaign.Run(cmd.Context(), config)
}

// firstTrouble lets an error win over a mere exit status.
func firstTrouble(result, later error) error {
	var status exitStatus
	if later != nil && (result == nil || errors.As(result, &status)) {
		return later
	}
	return result
}

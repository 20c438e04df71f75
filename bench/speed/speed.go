// Package speed compares Lurcher's executor with AFL++'s on the same inputs.
package speed

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"lurcher/bench/cache"
	"lurcher/bench/figure"
	"lurcher/bench/fuzzer"
	"lurcher/bench/process"
	"lurcher/bench/race"
	"lurcher/bench/suite"
	"lurcher/internal/execute"
)

//go:embed testdata/cycle.c
var cycleSource string

// speedInputs is few enough that each side goes round them many times.
const speedInputs = 128

// Command is the speed command.
func Command(b *suite.Builder) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "speed",
		Short: "Compare runs a second with AFL++ on the same inputs",
		Long: `Both sides go round one list of inputs, at once and each on its own core. Each
run's coverage is judged as in a campaign, but nothing is mutated: afl-fuzz takes
its inputs from a custom mutator, and Lurcher's executor takes them in batches.
AFL++ runs a harness in persistent mode, and forks any other program. Lurcher runs
those both rewound, which is its default, and forked.`,
		Args: cobra.NoArgs,
	}
	names := suite.AddTargetsFlag(cmd)
	raceName := cmd.Flags().String("race", "", "take the inputs from afl's queue in the first trial of this race of 'bugs' (default: the seeds)")
	trials := cmd.Flags().Int("trials", 3, "trials for each target")
	limit := cmd.Flags().Duration("time", 2*time.Second, "length of a trial")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		targets, err := suite.Select(*names, suite.Mended)
		if err != nil {
			return err
		}
		table := figure.NewTable("Runs a second", "Lurcher's mode", "Lurcher", "AFL++", "Ratio")
		ratios := map[execute.Mode][]float64{}
		for _, target := range targets {
			modes := []execute.Mode{execute.Rewound, execute.Forked}
			if target.Harness() {
				modes = []execute.Mode{execute.Persistent}
			}
			for _, mode := range modes {
				rates, err := measureSpeed(cmd.Context(), b, target, mode, *raceName, *trials, *limit)
				if err != nil {
					return fmt.Errorf("%s: %w", target.Name, err)
				}
				ratio := figure.Median(rates[0]) / figure.Median(rates[1])
				ratios[mode] = append(ratios[mode], ratio)
				table.Add(target.Name, mode.String(), figure.Spread(rates[0]), figure.Spread(rates[1]), figure.Ratio(ratio))
			}
		}
		for _, mode := range []execute.Mode{execute.Rewound, execute.Forked, execute.Persistent} {
			if len(ratios[mode]) > 0 {
				table.Add("Geometric mean", mode.String(), "", "", figure.Ratio(figure.GeometricMean(ratios[mode])))
			}
		}
		table.Print(os.Stdout)
		return nil
	}
	return cmd
}

// measureSpeed returns Lurcher's and the peer's rate in each trial.
func measureSpeed(ctx context.Context, b *suite.Builder, target suite.Target, mode execute.Mode, raceName string, trials int, limit time.Duration) (rates [2][]float64, err error) {
	cores, err := process.UsableCores()
	if err != nil || len(cores) < 2 {
		return rates, errors.Join(err, errors.New("two cores are needed"))
	}
	dir, err := os.MkdirTemp("/dev/shm", "lurcher-bench")
	if err != nil {
		return rates, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	inputs := filepath.Join(dir, "inputs")
	if err := sampleInputs(ctx, b, target, raceName, inputs); err != nil {
		return rates, err
	}
	self, selfErr := os.Executable()
	derived, deriveErr := b.Derived(ctx, target)
	peer, peerErr := b.Program(ctx, target, suite.AFLChecks)
	mutator, mutatorErr := b.CompileHelper(ctx, cycleSource, "-shared")
	if err := errors.Join(selfErr, deriveErr, peerErr, mutatorErr); err != nil {
		return rates, err
	}
	for trial := range trials {
		process.Progress("%s, %v, trial %d", target.Name, mode, trial+1)
		// afl-fuzz refuses a folder that holds the input file of an earlier run.
		scratch, err := os.MkdirTemp(dir, "scratch")
		if err != nil {
			return rates, err
		}
		results := [2]string{filepath.Join(dir, fmt.Sprint("lurcher", trial)), filepath.Join(dir, fmt.Sprint("afl", trial))}
		commands := [2][]string{
			{self, "cycle", "--time", limit.String(), "--mode", mode.String(), "--", derived, inputs, results[0]},
			slices.Concat([]string{"env"}, fuzzer.AFLEnvironment(scratch), []string{
				"AFL_CUSTOM_MUTATOR_LIBRARY=" + mutator, "AFL_CUSTOM_MUTATOR_ONLY=1", "AFL_DISABLE_TRIM=1",
				"CYCLE_INPUTS=" + inputs + "/*", fmt.Sprint("CYCLE_SECONDS=", limit.Seconds()), "CYCLE_RESULT=" + results[1],
				"afl-fuzz", "-i", inputs, "-o", results[1] + ".out", "-t", "1000", "--", peer,
			}),
		}
		var group errgroup.Group
		for i, command := range commands {
			group.Go(func() error {
				cmd := process.Pinned(ctx, []int{cores[(i+trial)%2]}, slices.Concat(command, target.Args))
				if err := process.Logged(cmd, results[i]+".log", cmd.Run); err != nil {
					return err
				}
				var rate float64
				err := cache.LoadJSON(results[i], &rate)
				rates[i] = append(rates[i], math.Round(rate))
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return rates, err
		}
	}
	return rates, nil
}

// sampleInputs copies inputs, at even steps through their list, into dir.
func sampleInputs(ctx context.Context, b *suite.Builder, target suite.Target, raceName, dir string) error {
	files, err := b.SeedFiles(ctx, target)
	if err == nil && raceName != "" {
		files, err = race.AFLQueue(b, raceName, target)
	}
	if err != nil || len(files) == 0 {
		return errors.Join(err, fmt.Errorf("afl has no queue in the race %q", raceName))
	}
	for i := range speedInputs {
		data, err := os.ReadFile(files[i*len(files)/speedInputs])
		if err != nil {
			return err
		}
		if err := cache.Write(filepath.Join(dir, strconv.Itoa(i)), data); err != nil {
			return err
		}
	}
	return nil
}

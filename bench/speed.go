package main

import (
	"context"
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

	"lurcher/internal/execute"
	"lurcher/internal/program"
)

func init() {
	register(newSpeedCommand)
	register(newCycleCommand)
}

// speedInputs is few enough that each side goes round them many times.
const speedInputs = 128

func newSpeedCommand(cache *Cache) *cobra.Command {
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
	names := addTargetsFlag(cmd)
	race := cmd.Flags().String("race", "", "take the inputs from afl's queue in this race's first trial (default: the seeds)")
	trials := cmd.Flags().Int("trials", 3, "trials for each target")
	limit := cmd.Flags().Duration("time", 2*time.Second, "length of a trial")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		targets, err := SelectTargets(*names)
		if err != nil {
			return err
		}
		table := newTable("Runs a second", "Lurcher's mode", "Lurcher", "AFL++", "Ratio")
		ratios := map[execute.Mode][]float64{}
		for _, target := range targets {
			modes := []execute.Mode{execute.Rewound, execute.Forked}
			if target.Harness() {
				modes = []execute.Mode{execute.Persistent}
			}
			for _, mode := range modes {
				rates, err := cache.measureSpeed(cmd.Context(), target, mode, *race, *trials, *limit)
				if err != nil {
					return fmt.Errorf("%s: %w", target.Name, err)
				}
				ratio := median(rates[0]) / median(rates[1])
				ratios[mode] = append(ratios[mode], ratio)
				table.Add(target.Name, mode.String(), spread(rates[0]), spread(rates[1]), formatRatio(ratio))
			}
		}
		for _, mode := range []execute.Mode{execute.Rewound, execute.Forked, execute.Persistent} {
			if len(ratios[mode]) > 0 {
				table.Add("Geometric mean", mode.String(), "", "", formatRatio(geometricMean(ratios[mode])))
			}
		}
		table.Print(os.Stdout)
		return nil
	}
	return cmd
}

// measureSpeed returns Lurcher's and the peer's rate in each trial.
func (c *Cache) measureSpeed(ctx context.Context, target Target, mode execute.Mode, race string, trials int, limit time.Duration) (rates [2][]float64, err error) {
	cores, err := usableCores()
	if err != nil || len(cores) < 2 {
		return rates, errors.Join(err, errors.New("two cores are needed"))
	}
	dir, err := os.MkdirTemp("/dev/shm", "lurcher-bench")
	if err != nil {
		return rates, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	inputs := filepath.Join(dir, "inputs")
	if err := c.sampleInputs(ctx, target, race, inputs); err != nil {
		return rates, err
	}
	self, selfErr := os.Executable()
	_, deriveErr := c.derived(ctx, target)
	peer, peerErr := c.Program(ctx, target, AFL)
	mutator, mutatorErr := c.compileSupport(ctx, "cycle.c", "cycle.so", "-shared")
	if err := errors.Join(selfErr, deriveErr, peerErr, mutatorErr); err != nil {
		return rates, err
	}
	for trial := range trials {
		progress("%s, %v, trial %d", target.Name, mode, trial+1)
		// afl-fuzz refuses a folder that holds the input file of an earlier run.
		scratch, err := os.MkdirTemp(dir, "scratch")
		if err != nil {
			return rates, err
		}
		results := [2]string{filepath.Join(dir, fmt.Sprint("lurcher", trial)), filepath.Join(dir, fmt.Sprint("afl", trial))}
		commands := [2][]string{
			{self, "cycle", "--time", limit.String(), "--mode", mode.String(), "--", c.Path("derived", target.Name), inputs, results[0]},
			slices.Concat([]string{"env"}, peerEnvironment(scratch), []string{
				"AFL_CUSTOM_MUTATOR_LIBRARY=" + mutator, "AFL_CUSTOM_MUTATOR_ONLY=1", "AFL_DISABLE_TRIM=1",
				"CYCLE_INPUTS=" + inputs + "/*", fmt.Sprint("CYCLE_SECONDS=", limit.Seconds()), "CYCLE_RESULT=" + results[1],
				"afl-fuzz", "-i", inputs, "-o", results[1] + ".out", "-t", "1000", "--", peer,
			}),
		}
		var group errgroup.Group
		for i, command := range commands {
			group.Go(func() error {
				cmd := pinned(ctx, []int{cores[(i+trial)%2]}, slices.Concat(command, target.Args))
				if err := runLogged(cmd, results[i]+".log", cmd.Run); err != nil {
					return err
				}
				var rate float64
				err := loadJSON(results[i], &rate)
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
func (c *Cache) sampleInputs(ctx context.Context, target Target, race, dir string) error {
	files, err := c.SeedFiles(ctx, target)
	if err == nil && race != "" {
		files, err = filepath.Glob(filepath.Join(heat{c.Path("results", race), target, peerSide, 1}.out(), "*/queue/id:*"))
	}
	if err != nil || len(files) == 0 {
		return errors.Join(err, fmt.Errorf("afl has no queue in the race %q", race))
	}
	for i := range speedInputs {
		data, err := os.ReadFile(files[i*len(files)/speedInputs])
		if err != nil {
			return err
		}
		if err := writeAtomically(filepath.Join(dir, strconv.Itoa(i)), data); err != nil {
			return err
		}
	}
	return nil
}

// newCycleCommand is Lurcher's side of speed, in a process that can be pinned.
func newCycleCommand(*Cache) *cobra.Command {
	cmd := &cobra.Command{Use: "cycle -- BUILD INPUTS RESULT ARGS", Hidden: true, Args: cobra.MinimumNArgs(3)}
	limit := cmd.Flags().Duration("time", time.Second, "how long to run")
	mode := cmd.Flags().String("mode", "", "the mode that the runs must have")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		build, err := program.Open(args[0])
		if err != nil {
			return err
		}
		fuzzer, err := execute.StartFuzzer(execute.Target{Build: build, Args: args[3:], AlwaysFork: *mode == execute.Forked.String()})
		if err != nil {
			return err
		}
		rate, err := cycleInputs(fuzzer, args[1], *limit)
		if used, reason := fuzzer.Mode(); err == nil && used.String() != *mode {
			err = fmt.Errorf("the runs were %v, not %s: %s", used, *mode, reason)
		}
		if err := errors.Join(err, fuzzer.Close()); err != nil {
			return err
		}
		return saveJSON(args[2], rate)
	}
	return cmd
}

func cycleInputs(fuzzer *execute.Fuzzer, dir string, limit time.Duration) (float64, error) {
	inputs := make([][]byte, speedInputs)
	for i := range inputs {
		var err error
		if inputs[i], err = os.ReadFile(filepath.Join(dir, strconv.Itoa(i))); err != nil {
			return 0, err
		}
	}
	round := func() error {
		fuzzer.Batch().Reset()
		for _, input := range inputs {
			if !fuzzer.Batch().Add(input) {
				return errors.New("the inputs do not fit in one batch")
			}
		}
		return fuzzer.RunBatch(func(run *execute.Run) error {
			var failed []program.CheckID
			for _, hit := range run.Failed {
				failed = append(failed, hit.Check)
			}
			fuzzer.MarkSeen(run.Counts(), failed)
			return nil
		})
	}
	// The first round matches the peer's calibration, which is not timed either.
	if err := round(); err != nil {
		return 0, err
	}
	started, runs := time.Now(), 0
	for ; time.Since(started) < limit; runs += len(inputs) {
		if err := round(); err != nil {
			return 0, err
		}
	}
	return float64(runs) / time.Since(started).Seconds(), nil
}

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

// side gives the command that goes round a folder of inputs for a time, and writes its rate to result.
type side func(inputs, result, scratch string, limit time.Duration) []string

// lurcherSide takes a benchmark program of the same commit as the derived programs.
func lurcherSide(bench, derived string, mode execute.Mode) side {
	return func(inputs, result, _ string, limit time.Duration) []string {
		return []string{bench, "cycle", "--time", limit.String(), "--mode", mode.String(), "--", derived, inputs, result}
	}
}

func aflSide(ctx context.Context, b *suite.Builder, aflFuzz string, target suite.Target, flavour suite.Flavour) (side, error) {
	program, programErr := b.Program(ctx, target, flavour)
	mutator, mutatorErr := b.CompileHelper(ctx, cycleSource, "-shared")
	return func(inputs, result, scratch string, limit time.Duration) []string {
		return slices.Concat([]string{"env"}, fuzzer.AFLEnvironment(scratch), []string{
			"AFL_CUSTOM_MUTATOR_LIBRARY=" + mutator, "AFL_CUSTOM_MUTATOR_ONLY=1", "AFL_DISABLE_TRIM=1",
			"CYCLE_INPUTS=" + inputs + "/*", fmt.Sprint("CYCLE_SECONDS=", limit.Seconds()), "CYCLE_RESULT=" + result,
			aflFuzz, "-i", inputs, "-o", result + ".out", "-t", "1000", "--", program,
		})
	}, errors.Join(programErr, mutatorErr)
}

// method is how the sides are measured.
type method struct {
	race   string
	trials int
	limit  time.Duration
}

func addMethodFlags(cmd *cobra.Command) *method {
	m := new(method)
	cmd.Flags().StringVar(&m.race, "race", "", "take the inputs from afl's queue in the first trial of this race of 'bugs' (default: the seeds)")
	cmd.Flags().IntVar(&m.trials, "trials", 3, "trials for each target")
	cmd.Flags().DurationVar(&m.limit, "time", 2*time.Second, "length of a trial")
	return m
}

// measure runs two sides at once, each on its own core, and returns their rates in each trial.
func (m *method) measure(ctx context.Context, b *suite.Builder, target suite.Target, sides ...side) (rates [2][]float64, err error) {
	cores, err := process.UsableCores()
	if err != nil || len(cores) < 2 {
		return rates, errors.Join(err, errors.New("two cores are needed"))
	}
	err = cache.WithScratch(func(dir string) error {
		inputs := filepath.Join(dir, "inputs")
		if err := sampleInputs(ctx, b, target, m.race, inputs); err != nil {
			return err
		}
		for trial := range m.trials {
			process.Progress("%s, trial %d", target.Name, trial+1)
			var group errgroup.Group
			for i, command := range sides {
				group.Go(func() error {
					// afl-fuzz refuses a folder that holds the input file of an earlier run.
					scratch, err := os.MkdirTemp(dir, "scratch")
					if err != nil {
						return err
					}
					result := filepath.Join(scratch, "rate")
					cmd := process.Pinned(ctx, []int{cores[(i+trial)%2]}, slices.Concat(command(inputs, result, scratch, m.limit), target.Args))
					cmd.Dir = scratch
					if err := process.Logged(cmd, result+".log", cmd.Run); err != nil {
						return err
					}
					var rate float64
					err = cache.LoadJSON(result, &rate)
					rates[i] = append(rates[i], math.Round(rate))
					return err
				})
			}
			if err := group.Wait(); err != nil {
				return fmt.Errorf("%s: %w", target.Name, err)
			}
		}
		return nil
	})
	return rates, err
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

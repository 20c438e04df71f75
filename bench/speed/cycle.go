package speed

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"lurcher/bench/cache"
	"lurcher/internal/execute"
	"lurcher/internal/program"
)

// CycleCommand is Lurcher's side of speed, in a process that can be pinned.
func CycleCommand() *cobra.Command {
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
		return cache.SaveJSON(args[2], rate)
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
			for _, suspicion := range run.Suspicions {
				fuzzer.MarkKnown(suspicion.Key)
			}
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

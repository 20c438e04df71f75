package judge

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"

	"lurcher/bench/cache"
	"lurcher/bench/process"
)

// branches returns the number of source branches that the inputs cover together.
func (j *Judge) branches(ctx context.Context, inputs []Input) (covered int, err error) {
	err = cache.WithScratch(func(dir string) error {
		counters := filepath.Join(dir, "counters")
		// With %c the counters are a shared mapping of the file, which every child adds to.
		env := []string{"LLVM_PROFILE_FILE=" + counters + "%c"}
		if err := j.replay(ctx, j.coverage, env, coverageLimits, inputs, func(Input, replayed) {}); err != nil {
			return err
		}
		covered, err = coveredBranches(ctx, j.coverage, counters)
		return err
	})
	return covered, err
}

func coveredBranches(ctx context.Context, program, counters string) (int, error) {
	profile := counters + ".profdata"
	if _, err := process.Output(exec.CommandContext(ctx, "llvm-profdata-19", "merge", "-sparse", counters, "-o", profile)); err != nil {
		return 0, err
	}
	text, err := process.Output(exec.CommandContext(ctx, "llvm-cov-19", "export", "-summary-only", "-num-threads=1", "-instr-profile", profile, program))
	if err != nil {
		return 0, err
	}
	var export struct {
		Data []struct {
			Totals struct{ Branches struct{ Covered int } }
		}
	}
	if err := json.Unmarshal(text, &export); err != nil || len(export.Data) != 1 {
		return 0, errors.Join(err, fmt.Errorf("llvm-cov gave no totals: %.200s", bytes.TrimSpace(text)))
	}
	return export.Data[0].Totals.Branches.Covered, nil
}

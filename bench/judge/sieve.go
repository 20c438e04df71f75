package judge

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"lurcher/bench/cache"
	"lurcher/bench/process"
	"lurcher/bench/suite"
)

//go:embed testdata/sieve.c
var sieveSource string

// Sieve keeps those of a harness's inputs that may fail under ASan. It runs many in one
// process, which is far quicker than a replay of each. Their paths must be short and have no spaces.
func (j *Judge) Sieve(ctx context.Context, b *suite.Builder, inputs []Input) (kept []Input, err error) {
	sieve, err := b.CompileHelper(ctx, sieveSource, append(j.target.WordFlags(), "-shared")...)
	if err != nil {
		return nil, err
	}
	var paths strings.Builder
	for _, in := range inputs {
		fmt.Fprintln(&paths, in.Path)
	}
	err = cache.WithScratch(func(scratch string) error {
		results, err := os.Create(filepath.Join(scratch, "results"))
		if err != nil {
			return err
		}
		cmd := exec.CommandContext(ctx, j.address, strconv.Itoa(len(inputs)))
		process.Isolate(cmd, scratch, bugOptions, "LD_PRELOAD="+sieve)
		cmd.Stdin, cmd.ExtraFiles = strings.NewReader(paths.String()), []*os.File{results}
		if err := errors.Join(cmd.Run(), results.Close()); err != nil {
			return fmt.Errorf("sieving with %s: %w", j.address, err)
		}
		numbers, err := os.ReadFile(results.Name())
		for number := range strings.FieldsSeq(string(numbers)) {
			i, numberErr := strconv.Atoi(number)
			kept, err = append(kept, inputs[i]), errors.Join(err, numberErr)
		}
		return err
	})
	return kept, err
}

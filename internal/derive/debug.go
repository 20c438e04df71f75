package derive

import (
	"bytes"
	"context"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"lurcher/internal/compile"
	"lurcher/internal/llvm"
	"lurcher/internal/program"
)

// Debugging says which code of a program needs its variables.
type Debugging struct {
	// Files are sources and headers.
	Files []string
	// Optimised keeps that code as the sanitize program has it, which hides some variables.
	Optimised bool
}

// Debug returns a build whose only program is a sanitize program for a debugger, and
// whose manifest has only the checks. It tells progress of each source that stays without variables.
func Debug(ctx context.Context, path string, wanted Debugging, progress func(string)) (*program.Build, error) {
	input, err := readInput(path)
	if err != nil {
		return nil, err
	}
	j, err := newJob(input, Options{Need: ManifestOnly | Sanitize, Progress: progress})
	if err != nil {
		return nil, err
	}
	j.forDebugger = true
	if err := j.addVariables(ctx, wanted); err != nil {
		return nil, err
	}
	dir, err := j.cache.build(ctx, pieceKey("debug", []byte(j.key())), j.options.Need, func(dir, scratch string) error {
		j.dir, j.scratch = dir, scratch
		return j.runUntilDone(ctx)
	})
	if err != nil {
		return nil, fmt.Errorf("cannot derive the debug program of %s: %w", path, err)
	}
	return program.Open(dir)
}

// addVariables replaces the bitcode of each unit that has code from one of the files.
func (j *job) addVariables(ctx context.Context, wanted Debugging) error {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, part := range j.parts {
		for i := range part.frames {
			frame := &part.frames[i]
			// Bitcode holds the names in its line tables as plain text.
			isNamed := func(file string) bool { return bytes.Contains(frame.Data, []byte(filepath.Base(file))) }
			if frame.Unit == nil || !slices.ContainsFunc(wanted.Files, isNamed) {
				continue
			}
			group.Go(func() error {
				unit := *frame.Unit
				j.step("compiling %s with its variables", unit.Source)
				bitcode, err := unit.WithVariables(ctx, frame.Data)
				if err == nil {
					unit.Optimised = unit.Optimised && wanted.Optimised
					*frame = compile.Frame{Unit: &unit, Data: bitcode}
				} else if ctx.Err() == nil {
					j.step("%s has no variables, since %v: build the program again", unit.Source, err)
				}
				return ctx.Err()
			})
		}
	}
	return group.Wait()
}

// debugProgram ends a job that is for a debugger, to which no edge matters.
func (j *job) debugProgram(ctx context.Context, module llvm.Module) error {
	if err := j.defineCounts(ctx, module); err != nil {
		return err
	}
	if err := j.sanitizeProgram(ctx, module); err != nil {
		return err
	}
	return (&program.Build{Dir: j.dir, Manifest: j.manifest}).Save()
}

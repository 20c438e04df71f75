package derive

import (
	"context"
	"slices"

	"lurcher/internal/instrument"
	"lurcher/internal/llvm"
)

// uninitProgram makes the program that follows uninitialised memory, from a module of its own.
func (j *job) uninitProgram(ctx context.Context, module llvm.Module) error {
	j.step("making the uninit program")
	folders := []string{"uninit"}
	if j.cxx {
		folders = append(folders, "uninit/cxx")
	}
	runtime, err := j.runtimeObjects(ctx, folders...)
	if err != nil {
		return err
	}
	symbols, err := definedIn(runtime)
	if err != nil {
		return err
	}
	if err := instrument.TrackUninitialised(module, j.units, symbols); err != nil {
		return err
	}
	objects, err := j.generate(ctx, uninitCode, module)
	if err != nil {
		return err
	}
	return j.link(ctx, linkPlan{output: "uninit", objects: slices.Concat(objects, runtime)})
}

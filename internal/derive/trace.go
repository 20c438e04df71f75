package derive

import (
	"context"

	"lurcher/internal/instrument/tracing"
	"lurcher/internal/llvm"
)

// traceProgram makes the trace program from a numbered module of its own.
func (j *job) traceProgram(ctx context.Context, module llvm.Module) error {
	folders := []string{"trace", "trace/models"}
	if j.cxx {
		folders = append(folders, "trace/operators")
	}
	natives, err := j.runtimeObjects(ctx, folders...)
	if err != nil {
		return err
	}
	defined, err := definedIn(natives)
	if err != nil {
		return err
	}
	runtime := tracing.Runtime{Natives: nameSet{}.add(defined)}
	if runtime.Library, err = j.runtimeBitcode(ctx, "libc", libraryFlags...); err != nil {
		return err
	}
	if j.cxx {
		cxx, err := j.cxxLibrary(ctx, module)
		if err != nil {
			return err
		}
		runtime.Library = append(runtime.Library, cxx...)
	}
	if _, err := tracing.Instrument(module, j.manifest, runtime); err != nil {
		return err
	}
	objects, err := j.generate(ctx, traceCode, module)
	if err != nil {
		return err
	}
	return j.link(ctx, linkPlan{output: "trace", objects: append(objects, natives...), static: true})
}

// libraryFlags compile the runtime's traced code. Vectors are traced lane by
// lane, so they would only make it larger. Without errno, sqrt is an intrinsic.
var libraryFlags = []string{"-fno-pie", "-fno-vectorize", "-fno-slp-vectorize", "-fno-unroll-loops", "-fno-math-errno"}

package derive

import (
	"context"

	"lurcher/internal/instrument"
	"lurcher/internal/llvm"
)

// traceProgram makes the trace program from a numbered module of its own.
func (j *job) traceProgram(ctx context.Context, module llvm.Module) error {
	for _, marker := range instrument.Markers(module) {
		marker.Erase()
	}
	objects, err := j.generate(ctx, "trace", module, llvm.DefaultEffort)
	if err != nil {
		return err
	}
	return j.link(ctx, linkPlan{output: "trace", objects: objects})
}

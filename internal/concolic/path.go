// Package concolic goes from a trace to goals, and from goals to inputs.
package concolic

import (
	"lurcher/internal/solve"
	"lurcher/internal/trace"
)

// Path is a trace whose conditions go to the solver only as far as a goal needs
// them. It is valid as long as the trace, and until the solver's next Path.
type Path struct {
	Trace  *trace.Trace
	solver *solve.Solver
	path   *solve.Path
	// isFree, if set, tells the events whose conditions are left out.
	isFree func(trace.Event) bool
	// prefixes holds, by event, the number of conditions before it.
	prefixes []int32
}

// NewPath gives the solver a trace.
func NewPath(solver *solve.Solver, traced *trace.Trace) *Path {
	return &Path{Trace: traced, solver: solver, path: solver.Path(traced.Graph, traced.Input)}
}

// Solve solves a task under the conditions that precede the event, which may be
// one past the last.
func (p *Path) Solve(event int, task solve.Task) solve.Result {
	p.extend(event)
	task.Prefix = int(p.prefixes[event])
	result := p.path.Solve(task)
	for i, answer := range result.Inputs {
		result.Inputs[i] = p.Trace.Settle(answer)
	}
	return result
}

// free leaves some events out of the path from now on, or with nil takes them in again.
// There is only one such choice of events for a path.
func (p *Path) free(isFree func(trace.Event) bool) {
	if (isFree == nil) != (p.isFree == nil) {
		p.path, p.prefixes, p.isFree = p.solver.Path(p.Trace.Graph, p.Trace.Input), p.prefixes[:0], isFree
	}
}

func (p *Path) extend(event int) {
	for len(p.prefixes) <= event {
		at := len(p.prefixes)
		if p.prefixes = append(p.prefixes, int32(p.path.Len())); at == len(p.Trace.Events) {
			break
		}
		if p.isFree != nil && p.isFree(p.Trace.Events[at]) {
			continue
		}
		if cond, soft, ok := p.Trace.Condition(p.Trace.Events[at]); ok {
			p.path.Assume(cond, soft)
		}
	}
}

package campaign

import (
	"lurcher/internal/solve"
	"lurcher/internal/trace"
)

// lazyPath gives the solver a trace's conditions only as far as a goal needs them.
type lazyPath struct {
	trace *trace.Trace
	path  *solve.Path
	// prefixes holds, by event, the number of conditions before it.
	prefixes []int32
}

func newLazyPath(solver *solve.Solver, traced *trace.Trace) *lazyPath {
	return &lazyPath{trace: traced, path: solver.Path(traced.Graph, traced.Input)}
}

// extend gives the solver the conditions that precede the event, which may be one past the last.
func (p *lazyPath) extend(event int) {
	for len(p.prefixes) <= event {
		at := len(p.prefixes)
		if p.prefixes = append(p.prefixes, int32(p.path.Len())); at == len(p.trace.Events) {
			break
		}
		if cond, soft, ok := p.trace.Condition(p.trace.Events[at]); ok {
			p.path.Assume(cond, soft)
		}
	}
}

// solve solves a task under the conditions that precede the event.
func (p *lazyPath) solve(event int, task solve.Task) solve.Result {
	p.extend(event)
	task.Prefix = int(p.prefixes[event])
	return p.path.Solve(task)
}

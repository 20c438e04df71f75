// Package concolic goes from a trace to goals, and from goals to inputs.
package concolic

import (
	"iter"

	"lurcher/internal/expr"
	"lurcher/internal/solve"
	"lurcher/internal/trace"
)

// Path is a trace whose conditions go to the solver only as far as a goal needs
// them. It is valid as long as the trace, and until the solver's next Path.
type Path struct {
	Trace *trace.Trace
	path  *solve.Path
	// prefixes holds, by event, the number of conditions before it.
	prefixes []int32
}

// NewPath gives the solver a trace.
func NewPath(solver *solve.Solver, traced *trace.Trace) *Path {
	return &Path{Trace: traced, path: solver.Path(traced.Graph, traced.Input)}
}

// Goal is another way for one event to go: a branch takes Side, a check fails, or
// an access or a copy leaves its object.
type Goal struct{ Event, Side int }

// Goals yields every goal along the path, in order. Cases of a switch that lead
// to one edge are one goal.
func (p *Path) Goals() iter.Seq[Goal] {
	return func(yield func(Goal) bool) {
		for index, event := range p.Trace.Events {
			var sides []int
			switch event.Kind {
			case trace.Branch:
				sides = p.Trace.OtherSides(event)
			case trace.Check, trace.Access, trace.Copy:
				sides = []int{0}
			}
			for _, side := range sides {
				if !yield(Goal{index, side}) {
					return
				}
			}
		}
	}
}

// Conditions lists the ways to reach a goal, the most telling first. It is empty
// if the goal is plainly impossible.
func (p *Path) Conditions(goal Goal) []expr.ID {
	event := p.Trace.Events[goal.Event]
	if event.Kind == trace.Branch {
		return []expr.ID{p.Trace.Side(event, goal.Side)}
	}
	return p.Trace.Failure(event)
}

// Solve solves a task under the conditions that precede the event, which may be
// one past the last.
func (p *Path) Solve(event int, task solve.Task) solve.Result {
	p.extend(event)
	task.Prefix = int(p.prefixes[event])
	return p.path.Solve(task)
}

func (p *Path) extend(event int) {
	for len(p.prefixes) <= event {
		at := len(p.prefixes)
		if p.prefixes = append(p.prefixes, int32(p.path.Len())); at == len(p.Trace.Events) {
			break
		}
		if cond, soft, ok := p.Trace.Condition(p.Trace.Events[at]); ok {
			p.path.Assume(cond, soft)
		}
	}
}

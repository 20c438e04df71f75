package concolic

import (
	"context"
	"iter"
	"slices"

	"lurcher/internal/execute"
	"lurcher/internal/expr"
	"lurcher/internal/solve"
	"lurcher/internal/store"
	"lurcher/internal/trace"
)

// Goal is a condition to solve for at an event.
type Goal struct {
	Event     int
	Condition expr.ID
	// Fails is set if a check is to fail, or an access or a copy to leave its object.
	// A branch is to take Side.
	Fails bool
	Side  int
}

// Goals lists in order the other ways that the events can go, as far as wanted accepts
// them. Cases of a switch that lead to one edge are one goal. A loop repeats its goals, so
// only the first perSite visits to each side, check or access count.
func (p *Path) Goals(perSite int, wanted func(index int, event trace.Event) bool) (goals []Goal) {
	visits := map[[3]int]int{}
	counts := func(index int, event trace.Event, side int) bool {
		site := [3]int{int(event.Kind), int(event.ID), side}
		if visits[site] == perSite || !wanted(index, event) {
			return false
		}
		visits[site]++
		return true
	}
	for index, event := range p.Trace.Events {
		switch event.Kind {
		case trace.Branch:
			for _, side := range p.Trace.OtherSides(event) {
				if counts(index, event, side) {
					goals = append(goals, Goal{Event: index, Condition: p.Trace.Side(event, side), Side: side})
				}
			}
		case trace.Check, trace.Access, trace.Copy:
			if counts(index, event, 0) {
				for _, condition := range p.Trace.Failure(event) {
					goals = append(goals, Goal{Event: index, Condition: condition, Fails: true})
				}
			}
		}
	}
	return goals
}

// Search solves the goals that its user picks, where no campaign's schedule picks them.
type Search struct {
	// Task says how each goal is solved.
	Task solve.Task
	// Patience, unless 0, is how many tasks the solver may give up on before its effort
	// falls. The next paths pose much the same ones.
	Patience uint64
	// Persist gives high effort to the first failure that is left open. After a whole fix
	// none has a solution, and more long searches would only put off Z3's proof of that.
	Persist bool

	// Totals counts the tasks, and Undecided the failures that were left open.
	Totals    store.SolverStats
	Undecided uint64
}

// Answer is an input that the solver made for a goal.
type Answer struct {
	Goal
	Input []byte
	// Loosened is set if it moves an address or a size that the trace took as fixed.
	Loosened bool
}

// Answers solves goals in order until ctx ends. A failure that the path rules out is
// solved alone. The inputs are the caller's to keep.
func (s *Search) Answers(ctx context.Context, path *Path, goals []Goal) iter.Seq[Answer] {
	return func(yield func(Answer) bool) {
		for i := 0; i < len(goals) && ctx.Err() == nil; i++ {
			result := s.solve(path, goals[i])
			if len(result.Inputs) > 0 && len(result.Inputs[0]) <= execute.MaxInput &&
				!yield(Answer{goals[i], slices.Clone(result.Inputs[0]), result.Loosened}) {
				return
			}
		}
	}
}

func (s *Search) solve(path *Path, goal Goal) solve.Result {
	task := s.Task
	task.Goal, task.Relax = goal.Condition, goal.Fails
	if s.Patience > 0 && s.Totals.Unknown >= s.Patience && (!goal.Fails || s.Undecided >= s.Patience) {
		task.Effort = solve.Low
	}
	result := path.Solve(goal.Event, task)
	if result.Status == solve.Unknown && goal.Fails && s.Persist && s.Undecided == 0 {
		task.Effort = solve.High
		result = path.Solve(goal.Event, task)
	}
	if countTask(&s.Totals, result.Status); result.Status == solve.Unknown && goal.Fails {
		s.Undecided++
	}
	return result
}

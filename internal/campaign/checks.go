package campaign

import (
	"slices"

	"lurcher/internal/execute"
	"lurcher/internal/expr"
	"lurcher/internal/program"
	"lurcher/internal/schedule"
	"lurcher/internal/solve"
	"lurcher/internal/trace"
)

// solveCheck looks for an input on which a check fails.
func (s *solving) solveCheck(goal schedule.Goal, effort solve.Effort) error {
	id := program.CheckID(goal.ID)
	goals := s.trace.Failure(s.trace.Events[goal.Event])
	if len(goals) == 0 || s.registry.Triggered(id) {
		return nil
	}
	result := s.ask(goal.Event, solve.Task{Goal: goals[0], Effort: effort, Relax: effort == solve.Low})
	refuted, tried := s.infeasible[id]
	switch {
	case result.Status == solve.Unknown && effort == solve.Low && s.deservesZ3(goal):
		s.infeasible[id] = false
		s.postpone(goal, effort, func(effort solve.Effort) error {
			// Z3 has the last word on this visit.
			s.infeasible[id] = refuted || !tried
			return s.solveCheck(goal, effort)
		})
	default:
		s.infeasible[id] = result.Status == solve.Unsat && (refuted || !tried)
	}
	for _, answer := range result.Inputs {
		_, err := s.replay(answer, func(run *execute.Run) {
			if !result.Relaxed && slices.ContainsFunc(run.Failed, func(hit execute.Hit) bool { return hit.Check == id }) {
				s.totals.Flipped++
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// deservesZ3 is false for unsigned wrap-around that goes nowhere, such as a
// hash's, until the pass that spares no effort.
func (s *solving) deservesZ3(goal schedule.Goal) bool {
	if s.job.Depth > schedule.Quick || s.Target.Build.Checks[goal.ID].Kind != program.UnsignedOverflow {
		return true
	}
	_, matters := s.trace.Consequence(goal.Event)
	return matters
}

// solveAccess looks for an input on which an access or a copy leaves its object.
// Only the sanitize program can tell whether it did.
func (s *solving) solveAccess(goal schedule.Goal, effort solve.Effort) error {
	b := s.board
	b.Lock()
	closed := b.planner.Sites.Closed(goal.ID)
	b.Unlock()
	if closed {
		return nil
	}
	if s.trace.Events[goal.Event].Kind == trace.Alloc {
		return s.solveAllocation(goal)
	}
	goals := s.trace.Failure(s.trace.Events[goal.Event])
	if len(goals) == 0 {
		return nil
	}
	// Nearly every access is safe, which one task shows for all its goals.
	escapes := s.ask(goal.Event, solve.Task{Goal: s.trace.Graph.Any(goals...), Effort: effort})
	if escapes.Status == solve.Unknown {
		s.postpone(goal, effort, func(effort solve.Effort) error { return s.solveAccess(goal, effort) })
	}
	if escapes.Status != solve.Sat {
		return nil
	}
	fallback := slices.Clone(escapes.Inputs[0])
	for _, aim := range append(goals, expr.None) {
		answer := fallback
		if aim != expr.None {
			result := s.path.solve(goal.Event, solve.Task{Goal: aim, Effort: effort})
			if result.Status != solve.Sat {
				continue
			}
			answer = result.Inputs[0]
		}
		if found, err := s.confirmAccess(answer); err != nil || found {
			s.totals.Flipped++
			s.settleSite(goal.ID, true)
			return err
		}
	}
	s.settleSite(goal.ID, false)
	return nil
}

// settleSite records what a site's answers showed. The sanitize program is dear,
// so a site whose answers show nothing, or only a known bug, is tried less.
func (s *solving) settleSite(id uint32, found bool) {
	b := s.board
	b.Lock()
	defer b.Unlock()
	if found {
		b.planner.Sites.Close(id)
	} else {
		b.planner.Sites.Disappoint(id)
	}
}

// confirmAccess reports whether an answer gives a new finding with a fault.
func (s *solving) confirmAccess(answer []byte) (bool, error) {
	before, exited := s.faults, false
	_, err := s.replay(answer, func(run *execute.Run) { exited = run.Status == execute.Exited })
	if err == nil && exited {
		_, err = s.examine(answer, nil, fromSolver)
	}
	return s.faults > before, err
}

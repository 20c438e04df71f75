package campaign

import (
	"lurcher/internal/expr"
	"lurcher/internal/schedule"
	"lurcher/internal/solve"
)

const (
	// otherAddresses is how many other values the first pass tries for a pinned address.
	otherAddresses = 4
	// The second runs walkedValues in each direction, and traces the nearest walkedStones.
	walkedValues, walkedStones = 255, 32
)

// solvePin tries other values for an address or a size that the trace took as fixed.
func (s *solving) solvePin(goal schedule.Goal, _ solve.Effort) error {
	event, g := s.trace.Events[goal.Event], s.trace.Graph
	pinned, _, ok := s.trace.Condition(event)
	if !ok || g.Node(pinned).Op != expr.Eq {
		return nil // a look-up, which stays symbolic
	}
	if node := *g.Node(pinned); s.job.Depth == schedule.Thorough && s.job.Entry != nil && g.IsConst(node.B) && !node.IsWide() {
		return s.walkValues(goal, node.A, node.B)
	}
	result := s.ask(goal.Event, solve.Task{Goal: g.Not(pinned), Effort: solve.Low, Answers: otherAddresses})
	for _, answer := range result.Inputs {
		if _, err := s.replay(answer, nil); err != nil {
			return err
		}
	}
	return nil
}

// walkValues tries a pinned value's neighbours one by one, upwards and then downwards,
// which visits every entry of a table of handlers.
func (s *solving) walkValues(goal schedule.Goal, value, now expr.ID) error {
	g := s.trace.Graph
	evaluator := expr.NewEvaluator(g)
	for _, way := range []struct{ next, beyond expr.Op }{{expr.Add, expr.Ugt}, {expr.Sub, expr.Ult}} {
		for step, last := 0, now; step < walkedValues && s.ctx.Err() == nil; step++ {
			beyond := g.Compare(way.beyond, value, last)
			next := g.Compare(expr.Eq, value, g.Binary(way.next, last, g.Const(g.Width(value), 1)))
			result := s.path.solve(goal.Event, solve.Task{Goal: g.All(beyond, next), Effort: solve.Low})
			if result.Status != solve.Sat {
				result = s.path.solve(goal.Event, solve.Task{Goal: beyond, Effort: solve.Low})
			}
			if result.Status != solve.Sat {
				break
			}
			answer := result.Inputs[0]
			last, s.outcome = g.Const(g.Width(value), evaluator.Eval(value, answer)), schedule.Answered
			kept, err := s.replay(answer, nil)
			if err != nil {
				return err
			}
			if !kept && step < walkedStones {
				s.addStone(answer, schedule.Goal{Event: goal.Event, Pinned: true}, false)
			}
		}
	}
	return nil
}

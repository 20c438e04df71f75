package campaign

import (
	"slices"

	"lurcher/internal/expr"
	"lurcher/internal/schedule"
	"lurcher/internal/solve"
)

// An access at a concrete address makes no event, so nothing aims at it. It can
// still leave its object, if the object is too small or a loop goes too far. These
// goals push a size or a count to the limit that the program allows, and let the
// sanitize program judge.

const (
	// leastTurns is how often a branch must repeat to be taken for a loop's.
	leastTurns = 2
	// mostExtraTurns is how much further a loop without a bound is driven.
	mostExtraTurns = 1024
	// extremeTasks bounds the bisection, which settles for the best so far.
	extremeTasks = 12
)

// solveAllocation looks for the least size with which the whole path stays the same.
func (s *solving) solveAllocation(goal schedule.Goal) error {
	g, size := s.trace.Graph, s.trace.Value(s.trace.Events[goal.Event])
	if g.IsConst(size) || g.Width(size) != 64 {
		return nil
	}
	now, end := expr.NewEvaluator(g).Eval(size, s.job.Input), len(s.trace.Events)
	answer := s.furthest(end, now, func(less uint64) expr.ID {
		return g.Compare(expr.Ule, size, g.Const(64, now-less))
	})
	if answer == nil {
		return nil
	}
	found, err := s.confirmAccess(answer)
	s.settleSite(goal.ID, found)
	return err
}

// stretchLoop drives a loop, once in a campaign, as far as its count can go. goesOn
// is the condition for one more turn.
func (s *solving) stretchLoop(goal schedule.Goal, goesOn expr.ID) error {
	g, b := s.trace.Graph, s.board
	node := *g.Node(goesOn)
	if s.NoVerify || !goal.Last || s.trace.Events[goal.Event].Occurrence < leastTurns ||
		!node.Op.IsComparison() || node.Op == expr.Eq || node.IsWide() || g.IsConst(node.A) == g.IsConst(node.B) {
		return nil
	}
	b.Lock()
	done := b.stretched[goal.Branch]
	b.stretched[goal.Branch] = true
	b.Unlock()
	if done {
		return nil
	}
	count := node.A
	if g.IsConst(count) {
		count = node.B
	}
	width, now := g.Width(count), expr.NewEvaluator(g).Eval(count, s.job.Input)
	room := min(mostExtraTurns, expr.Mask(width)-now)
	answer := s.furthest(goal.Event, room, func(more uint64) expr.ID {
		wanted := expr.Between(width, now+more, now+room)
		return g.All(goesOn, g.InRange(count, &wanted))
	})
	if answer == nil {
		return nil
	}
	_, err := s.confirmAccess(answer)
	return err
}

// furthest returns an answer for the greatest distance, from 1 to most, at which the
// goal can hold under the conditions before the event. It is nil if there is none.
func (s *solving) furthest(event int, most uint64, goal func(distance uint64) expr.ID) (best []byte) {
	for task, reached := 0, uint64(0); task < extremeTasks && reached < most; task++ {
		distance := most - (most-reached)/2
		switch task {
		case 0: // most values cannot move at all
			distance = 1
		case 1:
			distance = most
		}
		if result := s.ask(event, solve.Task{Goal: goal(distance), Effort: solve.Low}); result.Status == solve.Sat {
			reached, best = distance, slices.Clone(result.Inputs[0])
		} else {
			most = distance - 1
		}
	}
	return best
}

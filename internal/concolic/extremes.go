package concolic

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
func (j *Job) solveAllocation(goal schedule.Goal) error {
	g, size := j.Trace.Graph, j.Trace.Value(j.Trace.Events[goal.Event])
	if g.IsConst(size) || g.Width(size) != 64 {
		return nil
	}
	now, end := expr.NewEvaluator(g).Eval(size, j.Trace.Input), len(j.Trace.Events)
	answer := j.furthest(end, now, func(less uint64) expr.ID {
		return g.Compare(expr.Ule, size, g.Const(64, now-less))
	})
	if answer == nil {
		return nil
	}
	found, err := j.confirmAccess(answer)
	if j.engine.misses[goal.ID].Add(1); found {
		j.engine.misses[goal.ID].Store(mostMisses)
	}
	return err
}

// stretchLoop drives a loop, once in a campaign, as far as its count can go. goesOn
// is the condition for one more turn.
func (j *Job) stretchLoop(goal schedule.Goal, goesOn expr.ID) error {
	g := j.Trace.Graph
	node := *g.Node(goesOn)
	if j.engine.options.NoVerify || !goal.Last || j.Trace.Events[goal.Event].Occurrence < leastTurns ||
		!node.Op.IsComparison() || node.Op == expr.Eq || node.IsWide() || g.IsConst(node.A) == g.IsConst(node.B) ||
		j.engine.stretched[goal.ID].Swap(true) {
		return nil
	}
	count := node.A
	if g.IsConst(count) {
		count = node.B
	}
	width, now := g.Width(count), expr.NewEvaluator(g).Eval(count, j.Trace.Input)
	room := min(mostExtraTurns, expr.Mask(width)-now)
	answer := j.furthest(goal.Event, room, func(more uint64) expr.ID {
		wanted := expr.Between(width, now+more, now+room)
		return g.All(goesOn, g.InRange(count, &wanted))
	})
	if answer == nil {
		return nil
	}
	_, err := j.confirmAccess(answer)
	return err
}

// furthest returns an answer for the greatest distance, from 1 to most, at which the
// goal can hold under the conditions before the event. It is nil if there is none.
func (j *Job) furthest(event int, most uint64, goal func(distance uint64) expr.ID) (best []byte) {
	for task, reached := 0, uint64(0); task < extremeTasks && reached < most; task++ {
		distance := most - (most-reached)/2
		switch task {
		case 0: // most values cannot move at all
			distance = 1
		case 1:
			distance = most
		}
		if result := j.ask(event, solve.Task{Goal: goal(distance), Effort: solve.Low}); result.Status == solve.Sat {
			reached, best = distance, slices.Clone(result.Inputs[0])
		} else {
			most = distance - 1
		}
	}
	return best
}

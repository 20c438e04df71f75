package concolic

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
func (j *Job) solvePin(goal schedule.Goal, _ solve.Effort) error {
	event, g := j.Trace.Events[goal.Event], j.Trace.Graph
	pinned, _, ok := j.Trace.Condition(event)
	if !ok || g.Node(pinned).Op != expr.Eq {
		return nil // a look-up, which stays symbolic
	}
	if node := *g.Node(pinned); j.Depth == schedule.Thorough && j.Entry != nil && g.IsConst(node.B) && !node.IsWide() {
		return j.walkValues(goal, node.A, node.B)
	}
	result := j.ask(goal.Event, solve.Task{Goal: g.Not(pinned), Effort: solve.Low, Answers: otherAddresses})
	for _, answer := range result.Inputs {
		if _, err := j.replay(answer, nil); err != nil {
			return err
		}
	}
	return nil
}

// solveEntry has a pinned read take another entry of its table.
func (j *Job) solveEntry(goal schedule.Goal, effort solve.Effort) error {
	entries := j.Trace.Entries(goal.Event)
	if goal.Side >= len(entries) || effort == solve.Low && !j.engine.planner.TryRepeated(goal) {
		return nil
	}
	result := j.ask(goal.Event, solve.Task{Goal: j.Trace.Reads(j.Trace.Events[goal.Event], entries[goal.Side]), Effort: effort})
	if result.Status == solve.Unknown {
		j.postpone(goal, effort)
	}
	if result.Status != solve.Sat {
		return nil
	}
	j.engine.planner.Answered(goal)
	kept, err := j.replay(result.Inputs[0], nil)
	if !kept { // the entry may be another table, or lead to known code with other data
		j.addStone(result.Inputs[0], goal, true)
	}
	return err
}

// walkValues tries a pinned value's neighbours one by one, upwards and then downwards.
func (j *Job) walkValues(goal schedule.Goal, value, now expr.ID) error {
	g := j.Trace.Graph
	evaluator := expr.NewEvaluator(g)
	for _, way := range []struct{ next, beyond expr.Op }{{expr.Add, expr.Ugt}, {expr.Sub, expr.Ult}} {
		for step, last := 0, now; step < walkedValues && j.ctx.Err() == nil; step++ {
			beyond := g.Compare(way.beyond, value, last)
			next := g.Compare(expr.Eq, value, g.Binary(way.next, last, g.Const(g.Width(value), 1)))
			result := j.Solve(goal.Event, solve.Task{Goal: g.All(beyond, next), Effort: solve.Low})
			if result.Status != solve.Sat {
				result = j.Solve(goal.Event, solve.Task{Goal: beyond, Effort: solve.Low})
			}
			if result.Status != solve.Sat {
				break
			}
			answer := result.Inputs[0]
			last, j.outcome = g.Const(g.Width(value), evaluator.Eval(value, answer)), schedule.Answered
			kept, err := j.replay(answer, nil)
			if err != nil {
				return err
			}
			if !kept && step < walkedStones {
				j.addStone(answer, goal, false)
			}
		}
	}
	return nil
}

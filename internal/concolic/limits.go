package concolic

import (
	"lurcher/internal/expr"
	"lurcher/internal/schedule"
	"lurcher/internal/solve"
)

const (
	// mostBounds is how many comparisons of one condition are taken to their limits.
	mostBounds = 3
	// mostGrowth is how much longer an input may get. Else a limit is met with megabytes of zeros.
	mostGrowth = 1 << 12
)

// solveLimit looks for the inputs that only just take the side that a branch took: the
// greatest count that a test lets through, or the shortest buffer. A test that is too lax
// fails there, even if the access behind it has no node, and no new edge shows the way.
func (j *Job) solveLimit(goal schedule.Goal, _ solve.Effort) error {
	g, event := j.Trace.Graph, j.Trace.Events[goal.Event]
	taken := j.Trace.Side(event, event.Taken)
	held := g.All(taken, g.Compare(expr.Ule, g.Length(), g.Const(64, uint64(len(j.Trace.Input)+mostGrowth))))
	j.outcome = schedule.Impossible
	answered := false
	for _, bound := range j.bounds(taken) {
		node := *g.Node(bound)
		width, low, high := int(node.From), j.path.Value(node.A), j.path.Value(node.B)
		slack, atMost := (high-low)&expr.Mask(width), expr.Ule
		if node.Op == expr.Ult || node.Op == expr.Slt {
			slack--
		}
		if node.Op == expr.Slt || node.Op == expr.Sle {
			atMost = expr.Sle
		}
		raise := func(by uint64) expr.ID {
			return g.All(held, bound, g.Compare(atMost, g.Const(width, low+by), node.A), g.Compare(expr.Eq, node.B, g.Const(width, high)))
		}
		lower := func(by uint64) expr.ID {
			return g.All(held, bound, g.Compare(atMost, node.B, g.Const(width, high-by)), g.Compare(expr.Eq, node.A, g.Const(width, low)))
		}
		for _, move := range []func(uint64) expr.ID{raise, lower} {
			if move(1) == expr.False {
				continue
			}
			if answer := j.furthest(goal.Event, slack, move); answer != nil {
				if _, err := j.replay(answer, nil); err != nil {
					return err
				}
				answered = true
			}
		}
	}
	if answered {
		j.outcome = schedule.Answered
	} else if j.outcome == schedule.Undecided {
		j.outcome = schedule.Blocked // it never goes to Z3
	}
	return nil
}

// bounds lists the orderings in a condition, each the way round that holds on the input.
func (j *Job) bounds(cond expr.ID) (bounds []expr.ID) {
	g := j.Trace.Graph
	for open, visits := []expr.ID{cond}, 0; len(open) > 0 && len(bounds) < mostBounds && visits < 4*mostBounds; open, visits = open[1:], visits+1 {
		switch id, node := open[0], *g.Node(open[0]); {
		case node.Op == expr.Not:
			open = append(open, node.A)
		case node.Op == expr.And || node.Op == expr.Or:
			open = append(open, node.A, node.B)
		case isOrdering(&node):
			if j.path.Value(id) == 0 {
				id = g.Not(id)
			}
			if isOrdering(g.Node(id)) {
				bounds = append(bounds, id)
			}
		}
	}
	return bounds
}

func isOrdering(node *expr.Node) bool {
	return node.Op >= expr.Ult && node.Op <= expr.Sle && !node.IsWide()
}

package solve

import "lurcher/internal/expr"

// assumeGoal narrows the view by the goal. Most tasks without a solution end here.
func (j *job) assumeGoal() {
	j.startRound(shallowDepth)
	if j.prefix == 0 {
		j.reach = 0 // without facts, the graph's own ranges are all there is
	}
	for i := range j.constraints {
		j.narrow(j.constraints[i].node, &j.constraints[i].want, shallowDepth)
	}
}

const maxRounds = 3

// propagate passes ranges up and down through all constraints until nothing narrows.
func (j *job) propagate() {
	for range maxRounds {
		before := j.narrowings
		j.startRound(deepDepth)
		j.visitStamp++
		for i := range j.constraints {
			c := &j.constraints[i]
			j.narrow(c.node, &c.want, deepDepth)
			j.revise(c.node, shallowDepth)
		}
		for i := range j.cases {
			j.revise(j.cases[i].node, shallowDepth)
		}
		if j.conflict || j.narrowings == before {
			return
		}
	}
}

// revise narrows operands again where their siblings may have narrowed since the node did.
func (j *job) revise(id expr.ID, depth int) {
	state, n := &j.nodes[id], j.graph.Node(id)
	if depth == 0 || j.conflict || state.reads == 0 || state.visitStamp == j.visitStamp || n.IsWide() || j.shapeOf(id) != noShape {
		return
	}
	state.visitStamp = j.visitStamp
	r := *j.known(id)
	j.descend(id, &r, deepDepth)
	for _, operand := range n.Operands() {
		j.revise(operand, depth-1)
	}
}

// deduce narrows the view by ranges and by sums in turn.
func (j *job) deduce() {
	j.propagate()
	for round := 0; round < 2 && !j.conflict && j.reasonOnSums(); round++ {
		j.propagate()
	}
}

// refuteByCases splits on the conditions that choose between alternatives in the constraints, and
// sets j.conflict if every case is impossible.
func (j *job) refuteByCases() {
	j.casesLeft = j.budget.cases
	if refuted := j.splitCase(); j.casesLeft < j.budget.cases {
		if j.conflict = refuted; !refuted {
			j.reopen()
			j.propagate()
		}
	}
}

func (j *job) splitCase() bool {
	choice := j.openChoice()
	if choice == expr.None || j.casesLeft < 2 {
		return false
	}
	j.casesLeft -= 2
	for _, outcome := range [2]*expr.Range{&isTrue, &isFalse} {
		j.cases = append(j.cases, constraint{node: choice, want: *outcome})
		if j.reopen(); !j.conflict {
			j.deduce()
		}
		refuted := j.conflict || j.splitCase()
		if j.cases = j.cases[:len(j.cases)-1]; !refuted {
			return false
		}
	}
	return true
}

// reopen starts a view in which the constraints and the present cases hold.
func (j *job) reopen() {
	j.open(j.prefix, false)
	j.assumeGoal()
	for i := range j.cases {
		j.narrow(j.cases[i].node, &j.cases[i].want, deepDepth)
	}
}

// openChoice returns an undecided condition that picks an alternative, the nearest to the goal first.
func (j *job) openChoice() expr.ID {
	j.findRegion()
	undecided := func(id expr.ID) bool { return *j.known(id) == isBool }
	for _, id := range j.region {
		switch n := j.graph.Node(id); {
		case n.Op == expr.Ite && undecided(n.A):
			return n.A
		case n.Width == 1 && (n.Op == expr.And || n.Op == expr.Or) && j.shapeOf(id) == noShape &&
			!undecided(id) && undecided(n.A) && undecided(n.B):
			return n.A
		}
	}
	return expr.None
}

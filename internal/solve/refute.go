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

func (j *job) refuteDeeply() {
	j.propagate()
}

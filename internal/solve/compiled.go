package solve

import (
	"slices"

	"lurcher/internal/expr"
	"lurcher/internal/solve/search"
)

// compiled is the constraints in the form that the rungs below inversion take.
type compiled struct {
	conds      []expr.ID
	offsets    []int32 // the bytes that conds read, in ascending order
	usesLength bool
	nodeCount  int
	free       []search.Byte
	subset     []constraint
	uses       []byteUse        // by offset
	values     []search.ByteSet // for each of offsets, those that the constraints can tell apart
}

const (
	// maxSearchRounds bounds how often a compiled search is repeated with more constraints.
	maxSearchRounds = 6
	damagePerRound  = 8
	maxDescentBytes = 64
)

// gather finds the bytes that the constraints read. It gives up beyond limit nodes.
func (j *job) gather(constraints []constraint, limit int) bool {
	j.offsets, j.uses, j.usesLength, j.nodeCount = j.offsets[:0], j.uses[:0], false, 0
	j.visitStamp++
	for i := range constraints {
		j.gatherBelow(constraints[i].node, limit)
	}
	slices.Sort(j.uses)
	j.uses = slices.Compact(j.uses)
	for _, use := range j.uses {
		j.offsets = append(j.offsets, use.offset())
	}
	j.offsets = slices.Compact(j.offsets)
	return j.nodeCount <= limit
}

func (j *job) gatherBelow(id expr.ID, limit int) {
	state := &j.nodes[id]
	if state.reads == 0 || state.visitStamp == j.visitStamp || j.nodeCount > limit {
		return
	}
	state.visitStamp = j.visitStamp
	j.nodeCount++
	switch n, shape := j.graph.Node(id), j.shapeOf(id); {
	case shape != noShape:
		j.uses, j.nodeCount = append(j.uses, useOf(state.first, shape)), j.nodeCount+int(state.size)/2
	case n.Op == expr.Length:
		j.usesLength = true
	case n.Op == expr.Input:
		for offset := state.first; offset <= state.last; offset++ {
			j.uses = append(j.uses, useOf(offset, identityShape))
		}
	default:
		for _, operand := range n.Operands() {
			j.gatherBelow(operand, limit)
		}
	}
}

// withinGathered returns the goal, whose bytes have been gathered, and the constraints that seem
// to read no others.
func (j *job) withinGathered() []constraint {
	var reads uint64
	for _, offset := range j.offsets {
		reads |= offsetBit(offset)
	}
	j.subset = append(j.subset[:0], j.constraints[:j.goalCount]...)
	for _, c := range j.constraints[j.goalCount:] {
		if j.nodes[c.node].reads&^reads == 0 {
			j.subset = append(j.subset, c)
		}
	}
	return j.subset
}

// express turns constraints into conditions.
func (j *job) express(constraints []constraint) {
	j.conds = j.conds[:0]
	for i := range constraints {
		j.conds = append(j.conds, j.graph.InRange(constraints[i].node, &constraints[i].want))
	}
	j.sync()
}

// load gives the searcher the constraints, with the gathered bytes free. It reports whether the
// problem is exact: the searcher fixes the length, so it is not if the length matters.
func (j *job) load(constraints []constraint) (exact bool) {
	j.express(constraints)
	j.restart()
	exact, j.free = !j.usesLength, j.free[:0]
	for i, offset := range j.offsets {
		if int(offset) >= len(j.seed) {
			exact = false
		} else if set := &j.values[i]; set.Len() > 1 || !set.Has(j.seed[offset]) {
			j.free = append(j.free, search.Byte{Offset: uint32(offset), Allowed: *set})
		}
	}
	j.solver.searcher.Load(search.Problem{Graph: j.graph, Conditions: j.conds, Free: j.free, Input: j.seed})
	return exact
}

// judgePoints judges what the searcher found, and reports whether that added constraints.
func (j *job) judgePoints(points [][]byte) bool {
	before := len(j.constraints)
	for _, point := range points {
		j.restart()
		for i, v := range point {
			j.setByte(int32(j.free[i].Offset), v)
		}
		if !j.settled() && j.satisfied() {
			j.judge(damagePerRound)
		}
	}
	return len(j.constraints) > before && !j.settled()
}

// enumerate tries every value of the constraints' bytes, or failing that of the goal's, if that
// costs at most budget instructions.
func (j *job) enumerate(budget uint64) {
	j.enter(RungEnumerate)
	searcher := j.solver.searcher
	affordable := func(constraints []constraint) bool {
		return j.gather(constraints, j.budget.compiledNodes) && j.findValues(min(budget/uint64(j.nodeCount+1), search.MaxDomain))
	}
	for range maxSearchRounds {
		constraints := j.constraints
		if !affordable(constraints) {
			if len(constraints) == j.goalCount || !affordable(constraints[:j.goalCount]) {
				return
			}
			if constraints = j.withinGathered(); !affordable(constraints) {
				if constraints = constraints[:j.goalCount]; !affordable(constraints) {
					return
				}
			}
		}
		exact := j.load(constraints)
		if searcher.Domain()*uint64(searcher.Cost()) > 2*budget {
			return // some operators cost far more than an instruction
		}
		result := searcher.Enumerate(max(j.task.Answers, 1))
		if result.Status == search.Exhausted && exact {
			j.conflict = true
		}
		if !j.judgePoints(result.Answers) {
			return
		}
	}
}

func (j *job) descendJointly() {
	j.enter(RungDescend)
	searcher := j.solver.searcher
	searcher.Reseed(j.random.Uint64())
	for range maxSearchRounds {
		if !j.gather(j.constraints, j.budget.compiledNodes) {
			return
		}
		if len(j.offsets) > maxDescentBytes {
			j.gather(j.constraints[:j.goalCount], j.budget.compiledNodes)
		}
		j.values = j.values[:0]
		for _, offset := range j.offsets {
			j.values = append(j.values, *j.setAt(offset))
		}
		j.load(j.constraints)
		steps := j.budget.descent / (searcher.Cost() + stepOverhead)
		if steps == 0 || !j.judgePoints(searcher.Descend(steps, max(j.task.Answers, 1)).Answers) {
			return
		}
	}
}

// stepOverhead is what making a step's candidates costs, in instructions for each.
const stepOverhead = 100

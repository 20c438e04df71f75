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
}

const (
	// maxSearchRounds bounds how often a compiled search is repeated with more constraints.
	maxSearchRounds  = 6
	damagePerRound   = 8
	maxCompiledNodes = 4096
	maxDescentBytes  = 64
)

// gather finds the bytes that the constraints read. It gives up beyond limit nodes.
func (j *job) gather(constraints []constraint, limit int) bool {
	j.offsets, j.usesLength, j.nodeCount = j.offsets[:0], false, 0
	j.visitStamp++
	for i := range constraints {
		j.gatherBelow(constraints[i].node, limit)
	}
	slices.Sort(j.offsets)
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
	switch n := j.graph.Node(id); n.Op {
	case expr.Length:
		j.usesLength = true
	case expr.Input:
		for offset := state.first; offset <= state.last; offset++ {
			j.offsets = append(j.offsets, offset)
		}
	default:
		for _, operand := range n.Operands() {
			j.gatherBelow(operand, limit)
		}
	}
}

// express turns constraints into conditions.
func (j *job) express(constraints []constraint) {
	j.conds = j.conds[:0]
	for i := range constraints {
		j.conds = append(j.conds, j.graph.InRange(constraints[i].node, &constraints[i].want))
	}
	j.sync()
}

// domain is the number of values that the gathered bytes can have together, saturating.
func (j *job) domain() uint64 {
	size := uint64(1)
	for _, offset := range j.offsets {
		size = min(size*uint64(j.setAt(offset).count()), 1<<40)
	}
	return size
}

// load gives the searcher the constraints, with the gathered bytes free. It reports whether the
// problem is exact: the searcher fixes the length, so it is not if the length matters.
func (j *job) load(constraints []constraint) (exact bool) {
	j.express(constraints)
	j.restart()
	exact, j.free = !j.usesLength, j.free[:0]
	for _, offset := range j.offsets {
		if int(offset) >= len(j.seed) {
			exact = false
		} else if set := j.setAt(offset); set.count() > 1 || !set.has(j.seed[offset]) {
			j.free = append(j.free, search.Byte{Offset: uint32(offset), Allowed: search.ByteSet(*set)})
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
		return j.gather(constraints, maxCompiledNodes) && j.domain() <= search.MaxDomain && j.domain()*uint64(j.nodeCount) <= budget
	}
	for range maxSearchRounds {
		constraints := j.constraints
		if !affordable(constraints) {
			if constraints = constraints[:j.goalCount]; !affordable(constraints) {
				return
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
		if !j.gather(j.constraints, maxCompiledNodes) {
			return
		}
		if len(j.offsets) > maxDescentBytes {
			j.gather(j.constraints[:j.goalCount], maxCompiledNodes)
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

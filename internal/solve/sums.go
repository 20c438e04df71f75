package solve

import (
	"slices"

	"lurcher/internal/expr"
	"lurcher/internal/solve/linear"
)

// sums is the nodes around the constraints, read as sums of integers. Ranges see each node alone,
// so they cannot tell that offset+size <= length rules out length < offset.
type sums struct {
	system    linear.System
	region    []expr.ID
	questions []expr.ID // the predicates below the constraints
	readings  []reading // by nodeState.reading, if readingStamp is current
	sumStamp  uint32
}

// reading is what is known of a node as a number.
type reading struct {
	modular  linear.Form    // equal to the node modulo 2^width
	variable [2]linear.Form // stands for its unsigned and its signed value
	expanded bool           // modular is made of its operands
}

const (
	usersPerNode = 6    // the newest
	maxSkipped   = 2048 // users that came after the prefix
)

// isSum reports whether a node's value may be tied to its operands' by equations or inequalities.
func isSum(n *expr.Node) bool {
	switch n.Op {
	case expr.Not, expr.Add, expr.Sub, expr.Mul, expr.UDiv, expr.URem, expr.And, expr.Or, expr.Shl, expr.LShr,
		expr.Ite, expr.Extract, expr.Concat, expr.ZExt, expr.SExt:
		return !n.IsWide()
	}
	return (n.Op.IsComparison() || n.Op.IsOverflow()) && !n.IsWide()
}

// reasonOnSums decides predicates below the constraints by linear facts, and reports whether that
// narrowed anything.
func (j *job) reasonOnSums() bool {
	j.findRegion()
	j.system.Reset()
	j.system.Fuel, j.readings = 4*j.budget.region, j.readings[:0]
	j.sumStamp++
	j.startRound(shallowDepth)
	slices.Sort(j.region) // operands first, and facts roughly before what relies on them
	for _, id := range j.region {
		if n := j.graph.Node(id); n.Op.IsPredicate() {
			j.assumePredicate(id, n)
		} else if n.Width > 1 {
			j.expand(id, n)
		}
	}
	before := j.narrowings
	for _, id := range j.questions {
		// The seed satisfies the path, so only its outcome is worth trying to prove.
		seed := j.nodes[id].seed
		if !j.conflict && j.known(id).Contains(1-seed) && j.provePredicate(j.graph.Node(id), seed == 1) {
			j.narrow(id, truthRange(seed == 0, seed == 1), shallowDepth)
		}
	}
	return j.narrowings != before
}

// findRegion goes down from the goal, and then up and down from there to the path's nearest facts.
func (j *job) findRegion() {
	j.region, j.questions = j.region[:0], j.questions[:0]
	j.visitStamp++
	for i := range j.constraints[:j.goalCount] {
		j.reachNode(j.constraints[i].node)
	}
	for _, c := range j.cases {
		j.reachNode(c.node)
	}
	for i := 0; i < len(j.region) && len(j.region) < j.budget.region/2; i++ {
		j.reachOperands(j.region[i])
	}
	for _, id := range j.region {
		if n := j.graph.Node(id); n.Op.IsPredicate() && isSum(n) {
			j.questions = append(j.questions, id)
		}
	}
	for _, c := range j.constraints[j.goalCount:min(len(j.constraints), j.goalCount+usersPerNode)] {
		j.reachNode(c.node)
	}
	for i := 0; i < len(j.region) && len(j.region) < j.budget.region; i++ {
		j.reachOperands(j.region[i])
		if j.graph.Width(j.region[i]) > 1 {
			j.reachUsers(j.region[i])
		}
	}
}

func (j *job) reachNode(id expr.ID) {
	if state := &j.nodes[id]; state.reads != 0 && state.visitStamp != j.visitStamp {
		state.visitStamp = j.visitStamp
		j.region = append(j.region, id)
	}
}

func (j *job) reachOperands(id expr.ID) {
	if n := j.graph.Node(id); isSum(n) {
		j.reachNode(n.A)
		j.reachNode(n.B)
		j.reachNode(n.C)
	}
}

func (j *job) reachUsers(id expr.ID) {
	if !j.isWatched(id) {
		return
	}
	taken := 0
	for i, steps := j.nodes[id].users.tail, 0; i != 0 && taken < usersPerNode && steps < maxSkipped; i, steps = j.links[i].previous, steps+1 {
		if user := j.links[i].node; j.isWatched(user) && isSum(j.graph.Node(user)) {
			j.reachNode(user)
			taken++
		}
	}
}

// sides returns the operands of a predicate as a difference, a sum or a product, whichever it bounds.
func (j *job) sides(n *expr.Node) linear.Form {
	signed := n.Op == expr.Slt || n.Op == expr.Sle || n.Op == expr.SAddOverflow || n.Op == expr.SSubOverflow || n.Op == expr.SMulOverflow
	if n.Op == expr.Eq || n.Op == expr.Ne {
		signed = prefersSign(j.known(n.A)) || prefersSign(j.known(n.B))
	}
	a, b := j.exact(n.A, signed), j.exact(n.B, signed)
	switch n.Op {
	case expr.UAddOverflow, expr.SAddOverflow:
		return j.system.Combine(1, &a, 1, &b)
	case expr.UMulOverflow, expr.SMulOverflow:
		if b.Terms() > 0 {
			return linear.Form{}
		}
		return j.system.Combine(b.Lo, &a, 0, &b)
	}
	return j.system.Combine(1, &a, -1, &b)
}

// unbounded is beyond every form.
const unbounded = linear.Limit

// outcomeBounds returns the values of sides for which a predicate has an outcome, unless they have a gap.
func outcomeBounds(n *expr.Node, holds bool) (lo, hi int64, ok bool) {
	switch n.Op {
	case expr.Eq, expr.Ne:
		return 0, 0, holds == (n.Op == expr.Eq)
	case expr.Ult, expr.Slt, expr.Ule, expr.Sle:
		last := int64(0)
		if n.Op == expr.Ult || n.Op == expr.Slt {
			last = -1
		}
		if holds {
			return -unbounded, last, true
		}
		return last + 1, unbounded, true
	case expr.UAddOverflow, expr.UMulOverflow:
		if holds {
			return 1 << n.From, unbounded, n.From < wideSum
		}
		return -unbounded, 1<<n.From - 1, n.From < wideSum
	}
	return -1 << (n.From - 1), 1<<(n.From-1) - 1, !holds && n.From < wideSum
}

func (j *job) assumePredicate(id expr.ID, n *expr.Node) {
	outcome, decided := j.known(id).Single()
	if !decided || !isSum(n) {
		return
	}
	if lo, hi, ok := outcomeBounds(n, outcome == 1); ok {
		f := j.sides(n)
		if n.Op.IsComparison() && lo != hi && j.possibleOrders(n.A, n.B)&equal == 0 {
			lo, hi = lo+int64(boolToInt(lo == 0)), hi-int64(boolToInt(hi == 0))
		}
		j.assumeBetween(&f, lo, hi)
	}
}

func boolToInt(b bool) int {
	if b {
		return 1
	}
	return 0
}

func (j *job) assumeBetween(f *linear.Form, lo, hi int64) {
	if f.Lo < lo {
		j.system.Assume(-1, f, -lo)
	}
	if f.Hi > hi {
		j.system.Assume(1, f, hi)
	}
}

func (j *job) provePredicate(n *expr.Node, holds bool) bool {
	f, s := j.sides(n), &j.system
	lo, hi, ok := outcomeBounds(n, holds)
	switch {
	case !f.Valid():
		return false
	case ok:
		return (f.Lo >= lo || s.Proves(-1, &f, -lo)) && (f.Hi <= hi || s.Proves(1, &f, hi))
	}
	return n.Op.IsComparison() && (s.Proves(1, &f, -1) || s.Proves(-1, &f, -1))
}

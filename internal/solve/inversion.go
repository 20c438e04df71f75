package solve

import (
	"lurcher/internal/expr"
	"lurcher/internal/solve/invert"
	"lurcher/internal/solve/search"
)

// inversion is the state of one attempt to satisfy the constraints by pushing wanted values down
// to the input, one constraint after another.
type inversion struct {
	steps       int // left
	pivots      int // left to search
	workLimit   int
	exploring   bool // choices are random, not the least disturbing
	careful     bool // bytes set for earlier constraints may not change
	frozenStamp uint32
	guards      []guard
}

// guard keeps a byte within the values that select the arm being worked on, as a digit must stay a
// digit while the number after it is changed.
type guard struct {
	offset  int32
	allowed search.ByteSet
}

const (
	earlyAttempts     = 2 // before any code is compiled
	firstAttemptSteps = 96
	firstAttemptWork  = 512 // each later attempt gets twice as much, within the budget
	laterAttemptSteps = 1024
	// Each constraint of a goal gets steps of its own: a long string comparison is no harder.
	stepsPerConjunct = 4
	workPerConjunct  = 64
	// freeRepairs are tried whatever checking has cost: a checksum is dear to test and cheap to mend.
	freeRepairs = 2
	// Work is counted in nodes evaluated. Inverting one costs several, and more with a table to scan.
	workPerInversion = 8
	entriesPerWork   = 16
	// maxIterations bounds the search for a fixed point when both operands read the changed bytes.
	maxIterations = 24
	// Searching above a pivot costs as much as a whole attempt, so only odd attempts do it.
	pivotsPerAttempt = 4
)

// invert makes the attempts from first up to end.
func (j *job) invert(first, end int) {
	if j.settled() {
		return
	}
	j.enter(RungInvert)
	limit := j.work + j.budget.work/2
	for number := first; number < end && j.work < limit && !j.settled(); number++ {
		if j.answers.loosened && number > j.budget.attempts/4+j.task.Answers {
			return
		}
		j.attempt(number)
	}
}

// attempt starts from the seed and mends one broken constraint after another. The first two
// attempts change as little as they can; later ones choose at random.
func (j *job) attempt(number int) {
	j.prepare(number)
	j.repair()
}

// prepare goes back to the seed, with the allowances of the attempt of that number.
func (j *job) prepare(number int) {
	j.restart()
	j.steps, j.exploring = laterAttemptSteps, number > 1
	j.pivots = number % 2 * pivotsPerAttempt
	if number == 0 {
		j.steps = firstAttemptSteps
	}
	j.steps += stepsPerConjunct * j.goalCount
	j.frozenStamp++
	// Several short attempts find more than one that backtracks for long.
	j.workLimit = j.work + min(j.budget.work/4, firstAttemptWork<<min(number, 10)) + workPerConjunct*j.goalCount
}

// repair mends the candidate until it is an answer, or the attempt's allowances are spent.
func (j *job) repair() {
	next, intact, repairs := 0, 0, 0
	for !j.conflict {
		if intact == len(j.constraints) {
			next = len(j.constraints)
			if j.judge(1) {
				return
			}
		}
		next %= len(j.constraints)
		c := &j.constraints[next]
		if !c.want.Contains(j.value(c.node)) {
			repairs++
			if repairs > 2*len(j.constraints)+1 || repairs > j.goalCount+freeRepairs && j.work > j.workLimit || !j.mend(c) {
				return
			}
			intact = 0
		}
		next++
		intact++
	}
}

func (j *job) mend(c *constraint) bool {
	want, mark := c.want, len(j.changes)
	if want.Intersect(j.known(c.node)); want.Empty() {
		j.conflict = true
		return false
	}
	target := j.pick(&want, j.value(c.node))
	if j.careful = true; !j.achieve(c.node, &want, target) {
		if j.careful = false; mark == 0 || !j.achieve(c.node, &want, target) {
			return false
		}
	}
	for _, change := range j.changes[mark:] {
		if change.offset != resize {
			j.bytes[change.offset].frozenStamp = j.frozenStamp
		}
	}
	return true
}

// pick chooses a member of r for a node that now has the value current.
func (j *job) pick(r *expr.Range, current uint64) uint64 {
	if !j.exploring {
		return r.Nearest(current)
	}
	mask, noise := expr.Mask(int(r.Width)), j.random.Uint64()
	half := r.Halves[noise&1]
	if half.Empty() {
		half = r.Halves[1-noise&1]
	}
	switch noise >> 1 & 7 {
	case 0:
		return r.Nearest(current)
	case 1:
		return half.Lo
	case 2:
		return half.Hi
	case 3, 4:
		distance := j.random.Uint64() & mask >> j.random.IntN(int(r.Width))
		if noise&16 != 0 {
			distance = -distance
		}
		return r.Similar((r.Nearest(current) + distance) & mask)
	}
	return r.Similar(half.Lo + j.random.Uint64N(half.Hi-half.Lo+1))
}

// achieve changes the candidate so that a node lies in want, at target if that is as easy.
// If it fails, the candidate is as it was.
func (j *job) achieve(id expr.ID, want *expr.Range, target uint64) bool {
	if want.Contains(j.value(id)) {
		return true
	}
	if j.steps--; j.steps < 0 || j.nodes[id].reads == 0 {
		return false
	}
	j.work += 2
	mark, n := len(j.changes), j.graph.Node(id)
	g := goal{id, *want, target}
	switch shape := j.shapeOf(id); {
	case shape != noShape:
		j.chooseByte(j.nodes[id].first, shape, want, target)
	case n.Op == expr.Input:
		j.chooseWord(id, want, target)
	case n.Op == expr.Length:
		j.chooseLength(want, target)
	case n.IsWide() && n.Op.IsFloat() && j.pivots > 0 && j.throughExtended(&g):
	case n.IsWide():
		j.achieveWide(id, expr.Wide{Low: target}, &g)
	case n.Op == expr.Ite:
		j.throughIte(n, &g)
	case j.pivots > 0 && j.throughPivot(&g):
	default:
		if j.throughOperands(n, &g); j.pivots > 0 && !j.keepIfMet(&g, mark) {
			j.throughPair(n, &g)
		}
	}
	return j.keepIfMet(&g, mark)
}

// goal is the arguments of achieve.
type goal struct {
	node   expr.ID
	want   expr.Range
	target uint64
}

func (j *job) met(g *goal) bool { return g.want.Contains(j.value(g.node)) }

func (j *job) keepIfMet(g *goal, mark int) bool {
	if j.met(g) {
		return true
	}
	j.undo(mark)
	return false
}

// firstSide chooses the operand to try first: a variable one that has not been worked on, and else
// the simpler. That mends a checksum by rewriting the stored sum.
func (j *job) firstSide(n *expr.Node) int {
	a, b := &j.nodes[n.A], &j.nodes[n.B]
	var second bool
	switch {
	case a.reads == 0 || b.reads == 0:
		second = a.reads == 0
	case j.exploring:
		second = j.random.Uint64()&1 == 0
	case a.reads&readsLength != b.reads&readsLength:
		second = a.reads&readsLength != 0 // resizing disturbs more than the path shows
	case j.disturbed(a) != j.disturbed(b):
		second = j.disturbed(a)
	default:
		second = b.size <= a.size
	}
	if second {
		return 1
	}
	return 0
}

func (j *job) throughOperands(n *expr.Node, g *goal) {
	mark, first := len(j.changes), j.firstSide(n)
	if j.throughOne(n, first, g) || j.work > j.workLimit || j.nodes[n.A].reads == 0 || j.nodes[n.B].reads == 0 {
		return
	}
	j.undo(mark)
	if j.throughOne(n, 1-first, g) || j.work > j.workLimit || n.Op.IsFloat() {
		return
	}
	for _, side := range [2]int{1 - first, first} {
		j.undo(mark)
		if j.enable(n, side, g) && j.throughOne(n, 1-side, g) {
			return
		}
	}
}

func operandsOf(n *expr.Node, side int) (own, other expr.ID) {
	if side == 0 {
		return n.A, n.B
	}
	return n.B, n.A
}

// throughOne meets a goal by changing one operand. If that moves the other too, as in
// x + (x >> 7), it repeats towards a fixed point.
func (j *job) throughOne(n *expr.Node, side int, g *goal) bool {
	own, other := operandsOf(n, side)
	var earlier [2]uint64
	for i := range maxIterations {
		if j.met(g) {
			return true
		}
		step := invert.Step{Graph: j.graph, Node: n, Side: side, Own: j.value(own), Other: j.value(other)}
		if i > 0 && (step.Other == earlier[0] || j.work > j.workLimit) || i > 1 && step.Other == earlier[1] {
			return false
		}
		earlier = [2]uint64{step.Other, earlier[0]}
		want, target, ok := j.operandGoal(&step, own, g)
		if !ok || !j.achieve(own, &want, target) {
			return false
		}
	}
	return j.met(g)
}

// operandGoal finds what an operand must become for its node to meet g.
func (j *job) operandGoal(step *invert.Step, own expr.ID, g *goal) (want expr.Range, target uint64, ok bool) {
	n := step.Node
	if j.work += workPerInversion; n.Op == expr.Lookup {
		j.work += len(j.graph.TableOf(n).Values) / entriesPerWork
	}
	if n.Op.IsFloat() {
		want = step.Float(&g.want, g.target)
		want.Intersect(j.known(own))
	} else {
		other := step.OtherRange()
		want = invert.Narrow(j.graph, n, step.Side, &g.want, j.known(own), &other)
	}
	if want.Empty() {
		return want, 0, false
	}
	if n.Width > 1 && !n.Op.IsFloat() {
		target, ok = step.Value(g.target, &want)
	}
	mask := expr.Mask(int(want.Width))
	for try := 0; !ok && try < 4; try++ {
		switch try {
		case 0:
			target = j.pick(&want, step.Own)
		case 1, 2: // a range has no holes, so it cannot say "anything but this"
			target = (step.Own + 3 - 2*uint64(try)) & mask
		default:
			target = want.Similar(j.random.Uint64() & mask)
		}
		ok = want.Contains(target) && g.want.Contains(step.Result(target))
	}
	if want.Contains(step.Own) {
		want = expr.Exactly(int(want.Width), target) // the range is too coarse to tell right from wrong
	}
	return want, target, ok
}

// enable moves one operand to where the other can do the rest.
func (j *job) enable(n *expr.Node, side int, g *goal) bool {
	own, other := operandsOf(n, side)
	want := invert.Narrow(j.graph, n, side, &g.want, j.known(own), j.known(other))
	current := j.value(own)
	if want.Empty() {
		return false
	}
	target := j.pick(&want, current)
	if want.Contains(current) {
		want = expr.Exactly(int(want.Width), target)
	}
	return target != current && j.achieve(own, &want, target)
}

func (j *job) throughIte(n *expr.Node, g *goal) {
	holds := j.value(n.A)
	active, idle := n.B, n.C
	if holds == 0 {
		active, idle = idle, active
	}
	throughArm := func(arm expr.ID) bool {
		want := g.want
		if want.Intersect(j.known(arm)); want.Empty() {
			return false
		}
		target := want.Nearest(g.target)
		if j.pivots > 0 && !want.Contains(j.value(arm)) {
			want = expr.Exactly(int(want.Width), target) // sums cannot split a range with gaps
		}
		if shape := j.shapeOf(n.A); shape != noShape {
			j.guards = append(j.guards, guard{j.nodes[n.A].first, j.shapes.preimage(shape, truthRange(arm != n.B, arm == n.B))})
			defer func() { j.guards = j.guards[:len(j.guards)-1] }()
		}
		return j.achieve(arm, &want, target)
	}
	mark := len(j.changes)
	stayFirst := !g.want.Contains(j.value(idle)) && (!j.exploring || j.random.Uint64()&1 == 0)
	for _, stay := range [2]bool{stayFirst, !stayFirst} {
		if stay {
			throughArm(active)
		} else if flipped := truthRange(holds == 1, holds == 0); j.known(n.A).Contains(1-holds) && throughArm(idle) {
			if j.achieve(n.A, flipped, 1-holds) && !j.met(g) {
				throughArm(idle)
			}
		}
		if j.keepIfMet(g, mark) {
			return
		}
	}
}

// achieveWide tries to give a node the value target, as a means to root. It reports whether root
// is met; if not, the candidate is as it was.
func (j *job) achieveWide(id expr.ID, target expr.Wide, root *goal) bool {
	mark, n := len(j.changes), j.graph.Node(id)
	if j.steps--; j.steps < 0 || j.nodes[id].reads == 0 {
		return false
	}
	switch {
	case n.Width <= 64 && id != root.node, n.Op == expr.Concat:
		j.assign(id, target)
	case n.Op == expr.Ite:
		holds := j.value(n.A)
		if j.achieveWide([2]expr.ID{n.C, n.B}[holds], target, root) {
			return true
		}
		if j.achieve(n.A, truthRange(holds == 1, holds == 0), 1-holds) && !j.met(root) {
			j.achieveWide([2]expr.ID{n.B, n.C}[holds], target, root)
		}
	case j.pivots > 0 && j.iterateWide(id, target, root):
	default:
		for i, first := 0, j.firstSide(n); i < n.Op.Arity(); i++ {
			own, other := operandsOf(n, first^i)
			guesses := invert.Wide(j.graph, n, first^i, target, j.wideValue(own), j.wideValue(other))
			for _, guess := range guesses.Values[:guesses.Count] {
				if j.achieveWide(own, guess, root) {
					return true
				}
			}
		}
	}
	return j.keepIfMet(root, mark)
}

// assign gives a narrow node, or each piece of a wide concatenation, its part of target if it can.
func (j *job) assign(id expr.ID, target expr.Wide) {
	switch n := j.graph.Node(id); {
	case n.Width <= 64:
		want := expr.Exactly(int(n.Width), target.Low)
		j.achieve(id, &want, target.Low)
	case n.Op == expr.Concat:
		lowWidth := n.Width - n.From
		upper := expr.Node{Op: expr.Extract, Width: n.From, From: n.Width, Value: uint64(lowWidth)}
		j.assign(n.B, target.Truncate(int(lowWidth)))
		j.assign(n.A, j.graph.ApplyWide(&upper, target, expr.Wide{}, expr.Wide{}))
	case n.Op == expr.ZExt || n.Op == expr.SExt:
		j.assign(n.A, target.Truncate(int(n.From)))
	}
}

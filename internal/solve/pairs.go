package solve

import (
	"lurcher/internal/expr"
	"lurcher/internal/solve/invert"
)

const (
	// maxPairSteps covers every value of a 16-bit field with something added to it.
	maxPairSteps     = 1 << 17
	pairStepsPerWork = 64
	// maxPairs bounds the pairs that fit by arithmetic and yet cannot be achieved.
	maxPairs = 4
)

// lattice holds the values that an operand may take: offset + k * stride, within allowed.
type lattice struct {
	node           expr.ID
	stride, offset uint64
	allowed        expr.Range
}

func (l *lattice) holds(x uint64) bool { return (x-l.offset)%l.stride == 0 && l.allowed.Contains(x) }

func (l *lattice) size() uint64 { return (l.allowed.Max() - l.allowed.Min()) / l.stride }

// throughPair gives a sum, difference or product one exact value by choosing both operands at
// once. With either held still there is seldom a solution, as in width * height == size or
// 40 * a + 56 * b == size. It walks the operand with fewer values, and derives the other.
func (j *job) throughPair(n *expr.Node, g *goal) {
	target, exact := g.want.Single()
	if !exact || n.Op != expr.Add && n.Op != expr.Sub && n.Op != expr.Mul || j.nodes[n.A].reads == 0 || j.nodes[n.B].reads == 0 {
		return
	}
	walked, derived, side := j.latticeOf(n, 0, g), j.latticeOf(n, 1, g), 0
	if walked.allowed.Empty() || derived.allowed.Empty() {
		return
	}
	if derived.size() < walked.size() {
		walked, derived, side = derived, walked, 1
	}
	steps := min(walked.size(), maxPairSteps)
	if n.Op != expr.Mul {
		steps = min(steps, maxPairs*min(derived.stride, maxPairSteps)) // the remainders repeat
	}
	j.pivots = 0
	j.work += int(steps / pairStepsPerWork)
	least, mask := walked.allowed.Min(), expr.Mask(int(n.Width))
	first := least + (walked.offset%walked.stride+walked.stride-least%walked.stride)%walked.stride
	for step, tried := uint64(0), 0; step <= steps && tried < maxPairs; step++ {
		x := (first + step*walked.stride) & mask
		y, ok := partner(n.Op, side, x, target)
		if y &= mask; !ok || !derived.holds(y) || !walked.allowed.Contains(x) {
			continue
		}
		tried++
		mark, wantX, wantY := len(j.changes), expr.Exactly(int(n.Width), x), expr.Exactly(int(n.Width), y)
		if j.achieve(walked.node, &wantX, x) && j.achieve(derived.node, &wantY, y) && j.met(g) {
			return
		}
		j.undo(mark)
	}
}

// partner returns the other operand with which x, on the given side, gives target.
func partner(op expr.Op, side int, x, target uint64) (uint64, bool) {
	switch {
	case op == expr.Mul && x == 0:
		return 0, false
	case op == expr.Mul:
		return target / x, target%x == 0
	case op == expr.Add:
		return target - x, true
	case side == 0:
		return x - target, true
	}
	return x + target, true
}

// latticeOf ignores wrap-around, which can only make a pair be missed or fail.
func (j *job) latticeOf(n *expr.Node, side int, g *goal) lattice {
	own, other := operandsOf(n, side)
	l := lattice{node: own, stride: 1, allowed: invert.Narrow(j.graph, n, side, &g.want, j.known(own), j.known(other))}
	for inner := j.graph.Node(own); ; inner = j.graph.Node(inner.A) {
		if inner.Op == expr.ZExt {
			continue
		}
		if inner.Op != expr.Add && inner.Op != expr.Mul {
			return l
		}
		constant, fixed := j.graph.ConstValue(inner.B)
		switch {
		case !fixed, inner.Op == expr.Mul && (constant == 0 || constant > 1<<32/l.stride):
			return l
		case inner.Op == expr.Add:
			l.offset += constant * l.stride
		default:
			l.stride *= constant
		}
	}
}

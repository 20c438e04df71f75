package expr

import "math/bits"

// MaxLength is the size of the longest input. Ranges, and so the simplifier, rely on it.
const MaxLength = 16 << 20

// Range returns the values that a node of at most 64 bits can have on any input.
// The caller must not change it.
func (g *Graph) Range(id ID) *Range { return &g.ranges[id] }

// Transfer returns a range with every value of n for operands in the given ranges, none of which
// may be empty. For a result of more than 64 bits it returns a range without meaning.
func (g *Graph) Transfer(n *Node, a, b, c *Range) Range {
	width := int(n.Width)
	if n.IsWide() {
		return Anything(min(width, 64))
	}
	switch n.Op {
	case Const:
		return Exactly(width, n.Value)
	case Input:
		return Anything(width)
	case Length:
		return Between(width, 0, MaxLength)
	case Ite:
		return rangeIte(a, b, c)
	}
	if x, ok := a.Single(); ok {
		if y, ok := b.Single(); ok || n.B == None {
			return Exactly(width, g.Apply(n, x, y, 0))
		}
	}
	if g.clearsLowestBit(n) {
		r := WithBits(width, a.Zero|a.MaybeOne()&-a.MaybeOne(), 0)
		r.Clamp(0, a.Max())
		return r
	}
	switch n.Op {
	case Not:
		return RangeNot(a)
	case Popcount:
		return Between(width, uint64(bits.OnesCount64(a.One)), uint64(bits.OnesCount64(a.MaybeOne())))
	case Clz:
		return Between(width, uint64(width-bits.Len64(a.Max())), uint64(width-bits.Len64(a.Min())))
	case Ctz:
		return Between(width, uint64(bits.TrailingZeros64(^a.Zero)), uint64(min(width, bits.TrailingZeros64(a.One))))
	case Add:
		return RangeAdd(a, b)
	case Sub:
		return RangeSub(a, b)
	case Mul:
		return RangeMul(a, b)
	case UDiv, URem:
		return rangeUnsignedDivision(n.Op, a, b)
	case SDiv, SRem:
		return rangeSignedDivision(n.Op, a, b)
	case And:
		return rangeAnd(a, b)
	case Or:
		return rangeOr(a, b)
	case Xor:
		return RangeXor(a, b)
	case Shl, LShr, AShr:
		return rangeVariableShift(n.Op, a, b)
	case Eq, Ne, Ult, Ule, Slt, Sle:
		return Truth(comparisonOutcomes(n.Op, a, b))
	case UAddOverflow, SAddOverflow, SSubOverflow, UMulOverflow, SMulOverflow:
		return Truth(overflowOutcomes(n.Op, a, b))
	case Extract:
		return RangeExtract(a, int(n.Value), width)
	case Concat:
		return RangeConcat(a, b)
	case ZExt, SExt:
		return RangeExtend(a, width, n.Op == SExt)
	case Lookup:
		return g.TableOf(n).rangeAt(a)
	}
	return Anything(width)
}

// clearsLowestBit recognises the step of a loop over flags: x & (x-1), or x less its x & -x.
func (g *Graph) clearsLowestBit(n *Node) bool {
	switch b := &g.nodes[n.B]; {
	case b.A != n.A:
		return false
	case n.Op == And:
		return b.Op == Add && g.is(b.B, Mask(int(n.Width)))
	case (n.Op == Xor || n.Op == Sub) && b.Op == And:
		negated := &g.nodes[b.B]
		return negated.Op == Sub && negated.B == n.A && g.is(negated.A, 0)
	}
	return false
}

// Truth returns the range of a condition with the given possible outcomes.
func Truth(canFail, canHold bool) Range { return truths[bit(canFail)|bit(canHold)<<1] }

var truths = [4]Range{Nothing(1), Exactly(1, 0), Exactly(1, 1), Anything(1)}

func rangeIte(cond, then, otherwise *Range) Range {
	if !cond.Contains(1) {
		return *otherwise
	}
	r := *then
	if cond.Contains(0) {
		r.Union(otherwise)
	}
	return r
}

func comparisonOutcomes(op Op, a, b *Range) (canFail, canHold bool) {
	switch op {
	case Ult:
		return a.Max() >= b.Min(), a.Min() < b.Max()
	case Ule:
		return a.Max() > b.Min(), a.Min() <= b.Max()
	case Slt:
		return a.SMax() >= b.SMin(), a.SMin() < b.SMax()
	case Sle:
		return a.SMax() > b.SMin(), a.SMin() <= b.SMax()
	}
	var canEqual bool
	if v, ok := b.Single(); ok {
		canEqual = a.Contains(v)
	} else {
		common := *a
		common.Intersect(b)
		canEqual = !common.Empty()
	}
	return canEqual || op == Eq, canEqual || op == Ne
}

// overflowOutcomes looks at corners only: within one sign of each operand, the exact result is
// monotonic in both, and can leave the range in one direction only.
func overflowOutcomes(op Op, a, b *Range) (canFail, canHold bool) {
	width := int(a.Width)
	if op == UAddOverflow || op == UMulOverflow {
		return !Overflows(op, a.Min(), b.Min(), width), Overflows(op, a.Max(), b.Max(), width)
	}
	for _, x := range a.Halves {
		for _, y := range b.Halves {
			if x.Empty() || y.Empty() {
				continue
			}
			for _, corner := range [4][2]uint64{{x.Lo, y.Lo}, {x.Lo, y.Hi}, {x.Hi, y.Lo}, {x.Hi, y.Hi}} {
				overflows := Overflows(op, corner[0], corner[1], width)
				canFail, canHold = canFail || !overflows, canHold || overflows
			}
		}
	}
	return canFail, canHold
}

// InRange returns the condition that a node lies in r.
func (g *Graph) InRange(id ID, r *Range) ID {
	width := g.Width(id)
	if r.Empty() {
		return False
	}
	if v, ok := r.Single(); ok {
		return g.Compare(Eq, id, g.Const(width, v))
	}
	cond, implied := False, Nothing(width)
	for _, h := range r.Halves {
		if !h.Empty() {
			inside := g.All(g.Compare(Uge, id, g.Const(width, h.Lo)), g.Compare(Ule, id, g.Const(width, h.Hi)))
			cond = g.Binary(Or, cond, inside)
			implied.includeSpan(h.Lo, h.Hi)
		}
	}
	if r.Halves[0].Hi+1 == r.Halves[1].Lo {
		cond = g.All(g.Compare(Uge, id, g.Const(width, r.Min())), g.Compare(Ule, id, g.Const(width, r.Max())))
	}
	implied.Intersect(g.Range(id))
	if extra := (r.Zero | r.One) &^ (implied.Zero&r.Zero | implied.One&r.One); extra != 0 {
		masked := g.Binary(And, id, g.Const(width, extra))
		cond = g.Binary(And, cond, g.Compare(Eq, masked, g.Const(width, r.One&extra)))
	}
	return cond
}

package jit

import (
	"math/bits"

	"lurcher/internal/expr"
)

func (b *Builder) lowerTruth(n *expr.Node) Value {
	switch n.Op {
	case expr.Not:
		return b.Not(b.Truth(n.A))
	case expr.And:
		return b.And(b.Truth(n.A), b.Truth(n.B))
	case expr.Or:
		return b.Or(b.Truth(n.A), b.Truth(n.B))
	case expr.Xor:
		return b.xor(b.Truth(n.A), b.Truth(n.B))
	case expr.Ite:
		return b.Select(b.Truth(n.A), b.Truth(n.B), b.Truth(n.C))
	}
	x, y, width := b.sides(n)
	if n.Op.IsOverflow() {
		return b.overflows(n.Op, x, y, width)
	}
	var holds Value
	switch left, right := b.ordered(n.Op, x, y, width); n.Op {
	case expr.Eq, expr.FEq:
		holds = b.Equal(left, right)
	case expr.Ne:
		holds = b.Not(b.Equal(left, right))
	case expr.Ult, expr.Slt, expr.FLt:
		holds = b.less(left, right)
	default:
		holds = b.Not(b.less(right, left))
	}
	if n.Op.IsFloat() {
		return b.Unless(b.Or(b.isNaN(x, width), b.isNaN(y, width)), holds)
	}
	return holds
}

// sides lowers a predicate's operands. Numbers near zero compare the same way,
// signed or not, without their repeated sign bits, and then fit narrower lanes.
func (b *Builder) sides(n *expr.Node) (x, y Value, width int) {
	x, y, width = b.Value(n.A), b.Value(n.B), int(n.From)
	if !n.Op.IsComparison() || width <= 16 || !b.mayBeNegative(x, y, width) {
		return x, y, width
	}
	var digits uint64
	for _, r := range [...]*expr.Range{b.graph.Range(n.A), b.graph.Range(n.B)} {
		digits |= uint64(max(r.SMax(), ^r.SMin()))
	}
	// One bit for the sign, and one so that the difference fits too.
	switch need := bits.Len64(digits) + 2; {
	case need <= 16:
		width = 16
	case need <= 32:
		width = min(width, 32)
	}
	return b.wrap(x, width), b.wrap(y, width), width
}

// ordered maps the operands of a comparison to unsigned numbers in the same order.
func (b *Builder) ordered(op expr.Op, x, y Value, width int) (left, right Value) {
	switch {
	case op.IsFloat():
		return b.floatRank(x, width), b.floatRank(y, width)
	case (op == expr.Slt || op == expr.Sle) && b.mayBeNegative(x, y, width):
		sign := b.Const(1 << (width - 1))
		return b.xor(x, sign), b.xor(y, sign)
	default:
		return x, y
	}
}

func (b *Builder) mayBeNegative(x, y Value, width int) bool {
	return (b.bounds[x]|b.bounds[y])>>(width-1) != 0
}

func (b *Builder) overflows(op expr.Op, x, y Value, width int) Value {
	switch op {
	case expr.UAddOverflow:
		return b.less(b.xor(x, b.Const(expr.Mask(width))), y)
	case expr.SAddOverflow:
		return b.negative(b.wrap(b.Unless(b.xor(x, y), b.xor(x, b.plus(x, y))), width), width)
	case expr.SSubOverflow:
		return b.negative(b.And(b.xor(x, y), b.xor(x, b.minus(x, y))), width)
	case expr.UMulOverflow:
		return b.productExceeds(x, y, b.Const(expr.Mask(width)))
	default: // a negative product has room for one more
		signsDiffer := b.wrap(b.xor(b.negative(x, width), b.negative(y, width)), 1)
		limit := b.plus(signsDiffer, b.Const(expr.Mask(width-1)))
		return b.productExceeds(b.magnitude(x, width), b.magnitude(y, width), limit)
	}
}

func (b *Builder) productExceeds(x, y, limit Value) Value {
	exceeds := b.less(limit, b.times(x, y))
	if high, _ := bits.Mul64(b.bounds[x], b.bounds[y]); high == 0 {
		return exceeds
	}
	xHigh, xLow, yHigh, yLow := b.shiftRight(x, 32), b.wrap(x, 32), b.shiftRight(y, 32), b.wrap(y, 32)
	// The middle column can wrap only if both high halves are set, which decides the matter anyway.
	middle := b.plus(b.plus(b.times(xHigh, yLow), b.times(xLow, yHigh)), b.shiftRight(b.times(xLow, yLow), 32))
	above64 := b.Or(b.times(xHigh, yHigh), b.shiftRight(middle, 32))
	return b.Or(exceeds, b.Not(b.Equal(above64, b.Const(0))))
}

// Gap measures how far a predicate's operands are from the point where its
// truth changes. It never overflows. It is 0 for a condition with no such measure.
func (b *Builder) Gap(id expr.ID) Value {
	n := b.graph.Node(id)
	if !n.Op.IsPredicate() || n.IsWide() {
		return b.Const(0)
	}
	x, y, width := b.sides(n)
	switch n.Op {
	case expr.Eq, expr.Ne:
		if b.mayBeNegative(x, y, width) { // the short way round, so that -1 is next to 0
			return b.magnitude(b.wrap(b.minus(x, y), width), width)
		}
	case expr.UAddOverflow:
		x = b.xor(x, b.Const(expr.Mask(width)))
	case expr.SAddOverflow, expr.SSubOverflow:
		x, y = b.Sum(b.magnitude(x, width), b.magnitude(y, width)), b.Const(1<<(width-1))
	case expr.UMulOverflow:
		x, y = b.times(x, y), b.Const(expr.Mask(width))
	case expr.SMulOverflow:
		x, y = b.times(b.magnitude(x, width), b.magnitude(y, width)), b.Const(1<<(width-1))
	default:
		x, y = b.ordered(n.Op, x, y, width)
	}
	return b.atMost(b.minus(b.max(x, y), b.Min(x, y)), max(b.bounds[x], b.bounds[y]))
}

// Package invert runs operators backwards: from what a node's result is to be, it finds what one
// operand must be (Narrow) or a value for it that works (Value, Float, Wide).
//
// Throughout, side is 0 for operand A and 1 for operand B, and "other" is the remaining operand.
package invert

import (
	"math/bits"

	"lurcher/internal/expr"
)

// Narrow returns a range with every member of own for which some member of other gives a result
// in result. No argument may be empty. The node must not be wide, nor an Ite.
func Narrow(g *expr.Graph, n *expr.Node, side int, result, own, other *expr.Range) expr.Range {
	r := *own
	switch n.Op {
	case expr.Not:
		meet(&r, expr.RangeNot(result))
	case expr.Add:
		meet(&r, expr.RangeSub(result, other))
	case expr.Sub:
		if side == 0 {
			meet(&r, expr.RangeAdd(result, other))
		} else {
			meet(&r, expr.RangeSub(other, result))
		}
	case expr.Xor:
		meet(&r, expr.RangeXor(result, other))
	case expr.And:
		r.Zero, r.One = r.Zero|result.Zero&other.One, r.One|result.One
		r.Clamp(result.Min(), saturatingAdd(result.Max(), expr.Mask(int(r.Width))&^other.One))
	case expr.Or:
		r.Zero, r.One = r.Zero|result.Zero, r.One|result.One&other.Zero
		r.Clamp(result.Min()-min(result.Min(), other.Max()), result.Max())
	case expr.Mul:
		narrowFactor(&r, result, other)
	case expr.UDiv, expr.SDiv, expr.URem, expr.SRem:
		narrowDivision(&r, n.Op, side, result, other)
	case expr.Shl, expr.LShr, expr.AShr:
		narrowShift(&r, n.Op, side, result, other)
	case expr.Eq, expr.Ne, expr.Ult, expr.Ule, expr.Slt, expr.Sle:
		if holds, ok := result.Single(); ok {
			narrowComparison(&r, n.Op, side, holds == 1, other)
		}
	case expr.UAddOverflow, expr.SAddOverflow, expr.SSubOverflow, expr.UMulOverflow, expr.SMulOverflow:
		if holds, ok := result.Single(); ok {
			narrowOverflow(&r, n.Op, side, holds == 1, other)
		}
	case expr.Extract:
		narrowExtracted(&r, int(n.Value), result)
	case expr.Concat:
		narrowPiece(&r, side, result, other)
	case expr.ZExt, expr.SExt:
		extended := expr.RangeExtend(own, int(n.Width), n.Op == expr.SExt)
		extended.Intersect(result)
		meet(&r, expr.RangeExtract(&extended, 0, int(n.From)))
	case expr.Lookup:
		narrowIndex(&r, g.TableOf(n), result)
	case expr.Clz:
		width := uint64(n.Width)
		r.Clamp(expr.Mask(int(width-min(result.Max(), width)))/2+min(width-min(result.Max(), width), 1),
			expr.Mask(int(width-min(result.Min(), width))))
	case expr.Ctz:
		r.Zero |= expr.Mask(int(min(result.Min(), uint64(n.Width))))
		if count, ok := result.Single(); ok && count < uint64(n.Width) {
			r.One |= 1 << count
		}
		r.Tighten()
	}
	return r
}

func meet(r *expr.Range, other expr.Range) { r.Intersect(&other) }

func saturatingAdd(a, b uint64) uint64 {
	sum, carry := bits.Add64(a, b, 0)
	return sum | -carry
}

func saturatingMul(a, b uint64) uint64 {
	if high, low := bits.Mul64(a, b); high == 0 {
		return low
	}
	return ^uint64(0)
}

func narrowComparison(r *expr.Range, op expr.Op, side int, holds bool, other *expr.Range) {
	width := int(r.Width)
	if op == expr.Eq || op == expr.Ne {
		if holds == (op == expr.Eq) {
			r.Intersect(other)
		} else if v, ok := other.Single(); ok {
			r.Remove(v)
		}
		return
	}
	least, most, lo, hi := uint64(0), expr.Mask(width), other.Min(), other.Max()
	if op == expr.Slt || op == expr.Sle {
		least, most, lo, hi = most/2+1, most/2, uint64(other.SMin())&most, uint64(other.SMax())&most
	}
	gap := uint64(0)
	if holds == (op == expr.Ult || op == expr.Slt) {
		gap = 1
	}
	switch below := holds == (side == 0); {
	case gap == 1 && (below && hi == least || !below && lo == most):
		*r = expr.Nothing(width)
	case below:
		meet(r, expr.Between(width, least, hi-gap))
	default:
		meet(r, expr.Between(width, lo+gap, most))
	}
}

func narrowShift(r *expr.Range, op expr.Op, side int, result, other *expr.Range) {
	width := int(r.Width)
	if side == 1 {
		narrowAmount(r, op, result, other)
		return
	}
	amount, fixed := other.Single()
	if op == expr.AShr {
		amount = min(amount, uint64(width-1))
	}
	by := int(min(amount, uint64(width)))
	switch {
	case !fixed:
		if !result.Contains(0) {
			r.Remove(0)
		}
	case by == 0:
		r.Intersect(result)
	case by == width:
	case op == expr.Shl:
		aligned := *result
		aligned.Zero |= expr.Mask(by)
		aligned.Tighten()
		kept := expr.RangeExtract(&aligned, by, width-by)
		narrowExtracted(r, 0, &kept)
	default:
		reachable := expr.RangeShift(op, r, amount)
		reachable.Intersect(result)
		kept := expr.RangeExtract(&reachable, 0, width-by)
		narrowExtracted(r, by, &kept)
	}
}

func narrowAmount(r *expr.Range, op expr.Op, result, shifted *expr.Range) {
	width := uint64(r.Width)
	works := func(amount uint64) bool {
		reachable := expr.RangeShift(op, shifted, amount)
		reachable.Intersect(result)
		return !reachable.Empty()
	}
	least, most := r.Min(), r.Max()
	if most >= width && !works(width) {
		most = width - 1
	}
	for least < width && least <= most && !works(least) {
		least++
	}
	for most < width && least < most && !works(most) {
		most--
	}
	r.Clamp(least, most)
}

// narrowExtracted keeps the values whose bits from low upwards are in field.
func narrowExtracted(r *expr.Range, low int, field *expr.Range) {
	if field.Empty() {
		*r = expr.Nothing(int(r.Width))
		return
	}
	top := low + int(field.Width)
	if top == int(r.Width) && low > 0 {
		rest := expr.Anything(low)
		meet(r, expr.RangeConcat(field, &rest))
		return
	}
	r.Zero, r.One = r.Zero|field.Zero<<low, r.One|field.One<<low
	// Move each end inwards to the next value whose field is within one of the spans.
	fieldMask, below, block := expr.Mask(int(field.Width)), expr.Mask(low), expr.Mask(top)
	for i := range r.Halves {
		h := &r.Halves[i]
		if h.Empty() {
			continue
		}
		lo, hi := h.Lo&^block, h.Hi&^block
		up, wrapsUp := nextInSpans(field, h.Lo>>low&fieldMask)
		down, wrapsDown := previousInSpans(field, h.Hi>>low&fieldMask)
		if lo == hi && (wrapsUp || wrapsDown) {
			*h = expr.Span{Lo: 1}
			continue
		}
		if wrapsUp {
			lo += block + 1
		}
		if wrapsDown {
			hi -= block + 1
		}
		h.Lo, h.Hi = max(h.Lo, lo|up<<low), min(h.Hi, hi|down<<low|below)
	}
	r.Tighten()
}

func nextInSpans(r *expr.Range, v uint64) (next uint64, wraps bool) {
	for _, h := range r.Halves {
		if !h.Empty() && v <= h.Hi {
			return max(v, h.Lo), false
		}
	}
	return r.Min(), true
}

func previousInSpans(r *expr.Range, v uint64) (previous uint64, wraps bool) {
	for i := 1; i >= 0; i-- {
		if h := r.Halves[i]; !h.Empty() && v >= h.Lo {
			return min(v, h.Hi), false
		}
	}
	return r.Max(), true
}

func narrowPiece(r *expr.Range, side int, result, other *expr.Range) {
	whole, low := expr.RangeConcat(other, r), 0
	if side == 0 {
		whole, low = expr.RangeConcat(r, other), int(other.Width)
	}
	whole.Intersect(result)
	meet(r, expr.RangeExtract(&whole, low, int(r.Width)))
}

// maxTableScan bounds the entries that narrowing one look-up may read.
const maxTableScan = 1 << 12

func narrowIndex(r *expr.Range, table *expr.Table, result *expr.Range) {
	size := uint64(len(table.Values))
	end := min(r.Max(), size) + 1
	if r.Min() < end && end-r.Min() > maxTableScan {
		return
	}
	hull := expr.NewHull(int(r.Width))
	for i := r.Min(); i < min(end, size); i++ {
		if result.Contains(table.Values[i]) && r.Contains(i) {
			hull.Add(i)
		}
	}
	inside := hull.Range()
	if result.Contains(0) {
		r.Clamp(size, ^uint64(0))
		inside.Union(r)
	}
	*r = inside
}

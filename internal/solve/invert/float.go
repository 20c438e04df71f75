package invert

import (
	"math"

	"lurcher/internal/expr"
)

// Float inverts a float operation. It returns values of the operand that give a result in want,
// taking the part of want that has target's sign. The range is empty if it finds none.
//
// With the other operand fixed, each operation is monotonic in the bit pattern of operands of one
// sign, so bisection finds the exact bounds, rounding included.
func (s *Step) Float(want *expr.Range, target uint64) expr.Range {
	n, from := s.Node, int(s.Node.From)
	if n.Op == expr.FEq {
		return s.floatEquality(target == 1)
	}
	span := want.Halves[target>>(n.Width-1)]
	lo, hi := s.resultNumber(span.Lo), s.resultNumber(span.Hi)
	if math.IsNaN(hi) {
		hi = math.Copysign(math.Inf(1), lo)
	}
	lo, hi = min(lo, hi), max(lo, hi)

	sign, greatest := uint64(1)<<(from-1), expr.FloatBits(math.Inf(1), from)-1
	if n.Op == expr.IntToF {
		greatest = sign - 1
	}
	found := expr.Nothing(from)
	for _, half := range [2]uint64{0, sign} {
		domain := expr.Span{Lo: half, Hi: half + greatest}
		if n.Op == expr.FDiv && s.Side == 1 {
			domain.Lo++
		}
		if span := s.preimage(domain, lo, hi); !span.Empty() {
			found.Include(span.Lo, span.Hi-span.Lo)
		}
	}
	if nan := expr.DefaultNaN(from); found.Empty() && n.Op != expr.IntToF && want.Contains(s.Result(nan)) {
		found.Include(nan, 0)
	}
	found.Tighten()
	return found
}

func (s *Step) floatEquality(equal bool) expr.Range {
	from := int(s.Node.From)
	switch {
	case equal:
		return expr.Exactly(from, s.Other)
	case s.Node.A == s.Node.B:
		return expr.Exactly(from, expr.DefaultNaN(from))
	}
	return expr.Between(from, (s.Other+1)&expr.Mask(from), (s.Other-1)&expr.Mask(from))
}

// resultNumber reads a result of the node as a number.
func (s *Step) resultNumber(v uint64) float64 {
	switch n := s.Node; {
	case n.Op.IsPredicate():
		return float64(v)
	case n.Op == expr.FToInt:
		return float64(expr.Signed(v, int(n.Width)))
	}
	return expr.Float(v, int(s.Node.Width))
}

// numberAt is the node's result for operand x, without the jump that FToInt makes out of range.
func (s *Step) numberAt(x uint64) float64 {
	if s.Node.Op == expr.FToInt {
		return math.Trunc(expr.Float(x, int(s.Node.From)))
	}
	return s.resultNumber(s.Result(x))
}

// preimage returns the part of domain on which the result lies from lo to hi.
func (s *Step) preimage(domain expr.Span, lo, hi float64) expr.Span {
	first, last := s.numberAt(domain.Lo), s.numberAt(domain.Hi)
	if !(min(first, last) <= hi && max(first, last) >= lo) { // also if one is NaN
		return expr.Span{Lo: 1}
	}
	direction := 1.0
	if first > last {
		direction, lo, hi = -1, -hi, -lo
	}
	firstPast := func(bound float64, inclusive bool) uint64 {
		left, right := domain.Lo, domain.Hi
		for count := right - left + 1; count > 0; {
			half := count / 2
			if v := direction * s.numberAt(left+half); v > bound || inclusive && v == bound {
				count = half
			} else {
				left, count = left+half+1, count-half-1
			}
		}
		return left
	}
	start, end := firstPast(lo, true), firstPast(hi, false)
	if start == end {
		return expr.Span{Lo: 1}
	}
	return expr.Span{Lo: start, Hi: end - 1}
}

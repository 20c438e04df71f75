package expr

import "math/bits"

// The functions here return a range that holds every result of an operator on members of their
// arguments, none of which may be empty.

// RangeNot returns the range of ~a.
func RangeNot(a *Range) Range {
	r := Nothing(int(a.Width))
	r.Zero, r.One = a.One, a.Zero
	for i, h := range a.Halves {
		if !h.Empty() {
			r.Halves[1-i] = Span{h.Hi ^ a.mask(), h.Lo ^ a.mask()}
		}
	}
	return r
}

// RangeAdd returns the range of a + b.
func RangeAdd(a, b *Range) Range { return rangeSum(a, b, 0) }

// RangeSub returns the range of a - b.
func RangeSub(a, b *Range) Range {
	complement := RangeNot(b)
	return rangeSum(a, &complement, 1)
}

func rangeSum(a, b *Range, carry uint64) Range {
	r := Nothing(int(a.Width))
	for _, x := range a.Halves {
		for _, y := range b.Halves {
			if !x.Empty() && !y.Empty() {
				r.Include(x.Lo+y.Lo+carry, x.Hi-x.Lo+y.Hi-y.Lo)
			}
		}
	}
	// A bit is known if it is known in both operands and the least and greatest sums agree on it.
	least, greatest := a.One+b.One+carry, a.MaybeOne()+b.MaybeOne()+carry
	known := (a.Zero | a.One) & (b.Zero | b.One) &^ (least ^ greatest)
	r.Zero, r.One = known&^least, known&least
	r.Tighten()
	return r
}

// Magnitudes returns the absolute values of one half of a range, read as signed numbers.
func (r *Range) Magnitudes(half int) Span {
	h := r.Halves[half]
	if half == 0 || h.Empty() {
		return h
	}
	return Span{-h.Hi & r.mask(), -h.Lo & r.mask()}
}

// IncludeSigned is Include for the values of the given magnitudes and sign.
func (r *Range) IncludeSigned(magnitudes Span, negative bool) {
	start := magnitudes.Lo
	if negative {
		start = -magnitudes.Hi
	}
	r.Include(start, magnitudes.Hi-magnitudes.Lo)
}

// RangeMul returns the range of a * b.
func RangeMul(a, b *Range) Range {
	r := Nothing(int(a.Width))
	for i := range a.Halves {
		for j := range b.Halves {
			x, y := a.Magnitudes(i), b.Magnitudes(j)
			if x.Empty() || y.Empty() {
				continue
			}
			if high, most := bits.Mul64(x.Hi, y.Hi); high == 0 {
				r.IncludeSigned(Span{x.Lo * y.Lo, most}, i != j)
			} else {
				r.Include(0, r.mask())
			}
		}
	}
	zerosA, zerosB := bits.TrailingZeros64(^a.Zero), bits.TrailingZeros64(^b.Zero)
	knownA, knownB := bits.TrailingZeros64(^(a.Zero | a.One)), bits.TrailingZeros64(^(b.Zero | b.One))
	known := Mask(min(knownA+zerosB, knownB+zerosA)) & r.mask()
	r.Zero, r.One = known&^(a.One*b.One), known&(a.One*b.One)
	r.Tighten()
	return r
}

func rangeUnsignedDivision(op Op, a, b *Range) Range {
	r := Nothing(int(a.Width))
	if b.Contains(0) {
		if op == UDiv {
			r.Include(r.mask(), 0)
		} else {
			r.Include(a.Min(), a.Max()-a.Min())
		}
	}
	for _, x := range a.Halves {
		if !x.Empty() && b.Max() != 0 {
			r.IncludeSigned(divideSpans(x, Span{max(b.Min(), 1), b.Max()}, op == URem), false)
		}
	}
	r.Tighten()
	return r
}

func rangeSignedDivision(op Op, a, b *Range) Range {
	if b.Contains(0) {
		return Anything(int(a.Width))
	}
	r := Nothing(int(a.Width))
	for i := range a.Halves {
		for j := range b.Halves {
			if x, y := a.Magnitudes(i), b.Magnitudes(j); !x.Empty() && !y.Empty() {
				r.IncludeSigned(divideSpans(x, y, op == SRem), op == SRem && i == 1 || op == SDiv && i != j)
			}
		}
	}
	r.Tighten()
	return r
}

func divideSpans(x, y Span, remainder bool) Span {
	least, most := x.Lo/y.Hi, x.Hi/y.Lo
	switch {
	case !remainder:
		return Span{least, most}
	case least == most:
		return Span{x.Lo - least*y.Hi, x.Hi - least*y.Lo}
	}
	return Span{0, min(x.Hi, y.Hi-1)}
}

// RangeXor returns the range of a ^ b.
func RangeXor(a, b *Range) Range {
	return WithBits(int(a.Width), a.Zero&b.Zero|a.One&b.One, a.Zero&b.One|a.One&b.Zero)
}

func rangeAnd(a, b *Range) Range {
	r := Anything(int(a.Width))
	r.Zero, r.One = a.Zero|b.Zero, a.One&b.One
	least := uint64(0)
	// Clearing bits takes away at most their sum: this follows rounding down to an alignment.
	if cleared := r.mask() &^ b.One; a.Min() > cleared {
		least = a.Min() - cleared
	}
	r.Clamp(least, min(a.Max(), b.Max()))
	return r
}

func rangeOr(a, b *Range) Range {
	x, y := RangeNot(a), RangeNot(b)
	r := rangeAnd(&x, &y)
	return RangeNot(&r)
}

// RangeShift returns the range of a shifted by a constant with Shl, LShr or AShr.
func RangeShift(op Op, a *Range, by uint64) Range {
	width := int(a.Width)
	if op == AShr {
		by = min(by, uint64(width-1))
	} else if by >= uint64(width) {
		return Exactly(width, 0)
	}
	if op == Shl {
		r := Nothing(width)
		for _, h := range a.Halves {
			if !h.Empty() {
				r.Include(h.Lo<<by, min(h.Hi-h.Lo, r.mask()>>by)<<by)
			}
		}
		r.Zero, r.One = (a.Zero<<by|Mask(int(by)))&r.mask(), a.One<<by&r.mask()
		r.Tighten()
		return r
	}
	top := RangeExtract(a, int(by), width-int(by))
	return RangeExtend(&top, width, op == AShr)
}

func rangeVariableShift(op Op, a, b *Range) Range {
	least, most := min(b.Min(), uint64(a.Width)), min(b.Max(), uint64(a.Width))
	r := RangeShift(op, a, least)
	if least == most {
		return r
	}
	// Each amount has known bits of its own; only the spans are monotonic in the amount.
	if op == Shl {
		r = Anything(int(a.Width))
		r.Zero = Mask(bits.TrailingZeros64(^a.Zero)+int(least)) & r.mask()
		if uint64(bits.Len64(a.Max()))+most <= uint64(a.Width) {
			r.Clamp(a.Min()<<least, a.Max()<<most)
		}
	} else {
		last := RangeShift(op, a, most)
		r.Union(&last)
		r.Zero, r.One = 0, 0
		if op == LShr {
			lo, hi := r.Min(), r.Max()
			r.Include(lo, hi-lo)
		}
	}
	r.Tighten()
	return r
}

// RangeExtract returns the range of width bits of a, from bit low upwards.
func RangeExtract(a *Range, low, width int) Range {
	r := Nothing(width)
	for _, h := range a.Halves {
		if !h.Empty() {
			r.Include(h.Lo>>low, h.Hi>>low-h.Lo>>low)
		}
	}
	r.Zero, r.One = a.Zero>>low&r.mask(), a.One>>low&r.mask()
	r.Tighten()
	return r
}

// RangeConcat returns the range of high's bits above low's.
func RangeConcat(high, low *Range) Range {
	r := Nothing(int(high.Width + low.Width))
	r.Zero, r.One = high.Zero<<low.Width|low.Zero, high.One<<low.Width|low.One
	for i, h := range high.Halves {
		if !h.Empty() {
			r.Halves[i] = Span{h.Lo<<low.Width | low.Min(), h.Hi<<low.Width | low.Max()}
		}
	}
	return r
}

// RangeExtend returns the range of a extended to width.
func RangeExtend(a *Range, width int, signed bool) Range {
	if width == int(a.Width) {
		return *a
	}
	r := *a
	r.Width = uint8(width)
	added := r.mask() &^ a.mask()
	switch h := &r.Halves[1]; {
	case !signed || a.NonNegative():
		r.Zero |= added
		r.Halves = [2]Span{{a.Min(), a.Max()}, noSpan}
	case a.Halves[0].Empty():
		r.One |= added
		fallthrough
	default:
		*h = Span{h.Lo | added, h.Hi | added}
	}
	return r
}

// maxTableScan bounds the entries read to find the range of one look-up.
const maxTableScan = 32

func (t *Table) rangeAt(index *Range) Range {
	hull := NewHull(int(t.Width))
	if index.Max() >= uint64(len(t.Values)) {
		hull.Add(0)
	}
	end := min(index.Max(), uint64(len(t.Values))) + 1
	if index.Min() < end && end-index.Min() > maxTableScan {
		r := hull.Range()
		r.Union(&t.entries)
		return r
	}
	for i := index.Min(); i < end; i++ {
		if index.Contains(i) {
			hull.Add(t.At(i))
		}
	}
	return hull.Range()
}

package invert

import (
	"math/bits"

	"lurcher/internal/expr"
)

// oddInverse returns the x for which x * odd is 1 modulo 2^64. Each Newton step doubles the bits.
func oddInverse(odd uint64) uint64 {
	x := odd
	for range 5 {
		x *= 2 - odd*x
	}
	return x
}

func unsignedSpan(r *expr.Range) expr.Span { return expr.Span{Lo: r.Min(), Hi: r.Max()} }

// factors returns the x for which x * y is in product for some y in other, without wrapping.
func factors(product, other expr.Span) expr.Span {
	switch {
	case product.Empty() || other.Hi == 0 && product.Lo > 0:
		return expr.Span{Lo: 1}
	case other.Lo == 0 && product.Lo == 0:
		return expr.Span{Hi: ^uint64(0)}
	}
	least := product.Lo / other.Hi
	if least*other.Hi < product.Lo {
		least++
	}
	return expr.Span{Lo: least, Hi: product.Hi / max(other.Lo, 1)}
}

// dividends returns the x for which x / y is in quotient for some y in divisor, which lacks 0.
func dividends(quotient, divisor expr.Span) expr.Span {
	if quotient.Empty() {
		return quotient
	}
	most := saturatingAdd(saturatingMul(quotient.Hi, divisor.Hi), divisor.Hi-1)
	return expr.Span{Lo: saturatingMul(quotient.Lo, divisor.Lo), Hi: most}
}

// divisors returns the y above 0 for which x / y is in quotient for some x in dividend.
func divisors(quotient, dividend expr.Span) expr.Span {
	if quotient.Empty() {
		return quotient
	}
	span := expr.Span{Lo: 1, Hi: ^uint64(0)}
	if quotient.Hi != ^uint64(0) {
		span.Lo = saturatingAdd(dividend.Lo/(quotient.Hi+1), 1)
	}
	if quotient.Lo > 0 {
		span.Hi = dividend.Hi / quotient.Lo
	}
	return span
}

// narrowByMagnitude applies an unsigned rule to each pair of signs of a product or a quotient.
func narrowByMagnitude(r, result, other *expr.Range, rule func(result, other expr.Span) expr.Span) {
	kept := expr.Nothing(int(r.Width))
	for i := range r.Halves {
		for j := range other.Halves {
			x, y := r.Magnitudes(i), other.Magnitudes(j)
			if x.Empty() || y.Empty() {
				continue
			}
			wanted := result.Magnitudes(i ^ j)
			if i != j && result.Contains(0) {
				wanted.Lo = 0
			}
			span := rule(wanted, y)
			if span = (expr.Span{Lo: max(span.Lo, x.Lo), Hi: min(span.Hi, x.Hi)}); !span.Empty() {
				kept.IncludeSigned(span, i == 1)
			}
		}
	}
	r.Intersect(&kept)
}

func narrowFactor(r, result, other *expr.Range) {
	width := int(r.Width)
	magnitude := func(r *expr.Range) uint64 { return max(expr.Magnitude(r.SMin()), expr.Magnitude(r.SMax())) }
	switch {
	case !expr.Overflows(expr.UMulOverflow, r.Max(), other.Max(), width):
		span := factors(unsignedSpan(result), unsignedSpan(other))
		r.Clamp(span.Lo, span.Hi)
	case saturatingMul(magnitude(r), magnitude(other)) <= expr.Mask(width-1):
		narrowByMagnitude(r, result, other, factors)
	case !result.Contains(0):
		r.Remove(0)
	}
	// The low bits of a product by a constant fix the low bits of the other factor.
	if k, ok := other.Single(); ok && k != 0 {
		zeros := bits.TrailingZeros64(k)
		known := expr.Mask(max(bits.TrailingZeros64(^(result.Zero|result.One))-zeros, 0))
		low := result.One >> zeros * oddInverse(k>>zeros)
		r.Zero, r.One = r.Zero|known&^low, r.One|known&low
		r.Tighten()
	}
}

func narrowDivision(r *expr.Range, op expr.Op, side int, result, other *expr.Range) {
	mask := expr.Mask(int(r.Width))
	dividend, divisor, rule := r, other, dividends
	if side == 1 {
		dividend, divisor, rule = other, r, divisors
		if op == expr.UDiv && !result.Contains(mask) {
			r.Remove(0)
		}
	}
	switch {
	case op == expr.URem && side == 0:
		r.Clamp(result.Min(), mask)
	case divisor.Contains(0):
	case op == expr.URem:
		r.Clamp(saturatingAdd(result.Min(), 1), mask)
	case op == expr.UDiv:
		span := rule(unsignedSpan(result), unsignedSpan(other))
		r.Clamp(span.Lo, span.Hi)
	case op == expr.SDiv && (!dividend.Contains(mask/2+1) || !divisor.Contains(mask)):
		narrowByMagnitude(r, result, other, rule)
	case op == expr.SRem && side == 0 && result.SMin() > 0:
		r.Clamp(result.Min(), mask/2)
	case op == expr.SRem && side == 0 && result.SMax() < 0:
		r.Clamp(mask/2+1, result.Max())
	}
}

// never stands for a magnitude that no value has.
const never = ^uint64(0)

// leastOverflowing returns the least magnitude of an operand of the given sign at which a signed
// operation with y overflows.
func leastOverflowing(op expr.Op, side int, negative bool, y int64, width int) uint64 {
	limit := func(negative bool) uint64 {
		if negative {
			return 1 << (width - 1)
		}
		return expr.Mask(width - 1)
	}
	switch sameSign := negative == (y < 0); {
	case op == expr.SMulOverflow && y != 0:
		return limit(!sameSign)/expr.Magnitude(y) + 1
	case op == expr.SAddOverflow && sameSign, op == expr.SSubOverflow && !sameSign && side == 0:
		return limit(negative) + 1 - expr.Magnitude(y)
	case op == expr.SSubOverflow && !sameSign:
		return limit(!negative) + 1 - expr.Magnitude(y)
	}
	return never
}

func narrowOverflow(r *expr.Range, op expr.Op, side int, holds bool, other *expr.Range) {
	width := int(r.Width)
	if op == expr.UAddOverflow || op == expr.UMulOverflow {
		narrowUnsignedOverflow(r, op, holds, other)
		return
	}
	kept := expr.Nothing(width)
	for i := range r.Halves {
		soonest, latest := never, uint64(0)
		for _, h := range other.Halves {
			for _, y := range [2]uint64{h.Lo, h.Hi} {
				if !h.Empty() {
					least := leastOverflowing(op, side, i == 1, expr.Signed(y, width), width)
					soonest, latest = min(soonest, least), max(latest, least)
				}
			}
		}
		x := r.Magnitudes(i)
		if holds {
			x.Lo = max(x.Lo, soonest)
		} else {
			x.Hi = min(x.Hi, latest-1)
		}
		if !x.Empty() && (holds || latest > 0) {
			kept.IncludeSigned(x, i == 1)
		}
	}
	r.Intersect(&kept)
}

func narrowUnsignedOverflow(r *expr.Range, op expr.Op, holds bool, other *expr.Range) {
	mask := expr.Mask(int(r.Width))
	greatestSafe := func(y uint64) uint64 {
		if op == expr.UAddOverflow {
			return mask - y
		}
		return mask / max(y, 1)
	}
	if !holds {
		r.Clamp(0, greatestSafe(other.Min()))
	} else if safe := greatestSafe(other.Max()); safe < mask {
		r.Clamp(safe+1, mask)
	} else {
		*r = expr.Nothing(int(r.Width))
	}
}

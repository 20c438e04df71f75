package expr

import (
	"math"
	"math/big"
)

// Extended is the width of x87's long double: a sign, 15 bits of exponent, and a
// significand of 64 bits whose leading bit is stored.
const Extended = 80

const (
	extendedBias        = 16383
	extendedMaxExponent = 0x7fff
	extendedSign        = 0x8000
	leadingBit          = 1 << 63
	// workingPrecision is over twice the significand's, so rounding twice is exact.
	workingPrecision = 192
)

// FloatPattern rounds f to a float of any width.
func FloatPattern(f float64, width int) Wide {
	switch {
	case width != Extended:
		return Wide{Low: FloatBits(f, width)}
	case math.IsNaN(f):
		return Wide{Low: leadingBit | leadingBit>>1, High: extendedSign | extendedMaxExponent}
	}
	return encodeExtended(big.NewFloat(f))
}

// decodeFloat returns nil for a NaN, and for the patterns that x87 takes as one.
func decodeFloat(pattern Wide, width int) *big.Float {
	x, exponent := new(big.Float).SetPrec(workingPrecision), int(pattern.High&extendedMaxExponent)
	switch {
	case width != Extended:
		if f := Float(pattern.Low, width); !math.IsNaN(f) {
			return x.SetFloat64(f)
		}
		return nil
	case exponent == extendedMaxExponent && pattern.Low == leadingBit:
		x.SetInf(false)
	case exponent == extendedMaxExponent || exponent > 0 && pattern.Low < leadingBit:
		return nil
	default:
		x.SetMantExp(x.SetUint64(pattern.Low), max(exponent, 1)-extendedBias-63)
	}
	if pattern.High&extendedSign != 0 {
		x.Neg(x)
	}
	return x
}

func encodeExtended(x *big.Float) (pattern Wide) {
	if x.IsInf() {
		pattern = Wide{leadingBit, extendedMaxExponent}
	} else {
		exponent := max(x.MantExp(nil)-1+extendedBias, 1)
		scaled := new(big.Float).Abs(x)
		significand := roundToInteger(scaled.SetMantExp(scaled, 63+extendedBias-exponent), NearestEven)
		if significand.BitLen() > 64 {
			significand.Rsh(significand, 1)
			exponent++
		}
		switch {
		case exponent >= extendedMaxExponent:
			pattern = Wide{leadingBit, extendedMaxExponent}
		case significand.BitLen() < 64:
			pattern = Wide{Low: significand.Uint64()}
		default:
			pattern = Wide{significand.Uint64(), uint64(exponent)}
		}
	}
	if x.Signbit() {
		pattern.High |= extendedSign
	}
	return pattern
}

// roundToInteger rounds a finite number.
func roundToInteger(x *big.Float, direction Rounding) *big.Int {
	whole, _ := x.Int(nil)
	rest := new(big.Float).Sub(x, new(big.Float).SetInt(whole))
	step := rest.Sign()
	half := rest.Abs(rest).Cmp(big.NewFloat(0.5))
	if direction == Down && step < 0 || direction == Up && step > 0 ||
		direction == NearestEven && (half > 0 || half == 0 && whole.Bit(0) == 1) {
		whole.Add(whole, big.NewInt(int64(step)))
	}
	return whole
}

// applyExtended computes a float operator that reads or yields a long double.
func applyExtended(n *Node, a, b Wide) Wide {
	if n.Op == IntToF {
		return encodeExtended(new(big.Float).SetInt64(int64(a.Low)))
	}
	width, x, y := int(n.Width), decodeFloat(a, int(n.From)), decodeFloat(b, int(n.From))
	switch {
	case n.Op.IsPredicate():
		return Wide{Low: bit(x != nil && y != nil && (n.Op != FLt && x.Cmp(y) == 0 || n.Op != FEq && x.Cmp(y) < 0))}
	case n.Op == FToInt:
		if x != nil && !x.IsInf() {
			if whole := roundToInteger(x, TowardZero); whole.BitLen() < width {
				return Wide{Low: uint64(whole.Int64()) & Mask(width)}
			}
		}
		return Wide{Low: 1 << (width - 1)}
	case x == nil || y == nil || isInvalid(n.Op, x, y):
		return FloatPattern(math.NaN(), width)
	case width == 32:
		f, _ := x.Float32()
		return FloatPattern(float64(f), width)
	case width == 64:
		f, _ := x.Float64()
		return FloatPattern(f, width)
	}
	return encodeExtended(computeExtended(n, x, y))
}

// isInvalid reports whether an operator yields a NaN from these numbers.
func isInvalid(op Op, x, y *big.Float) bool {
	switch op {
	case FAdd, FSub:
		return x.IsInf() && y.IsInf() && (x.Signbit() == y.Signbit()) == (op == FSub)
	case FMul:
		return x.IsInf() && y.Sign() == 0 || x.Sign() == 0 && y.IsInf()
	case FDiv:
		return x.IsInf() && y.IsInf() || x.Sign() == 0 && y.Sign() == 0
	}
	return op == FSqrt && x.Sign() < 0
}

func computeExtended(n *Node, x, y *big.Float) *big.Float {
	result := new(big.Float).SetPrec(workingPrecision)
	switch {
	case n.Op == FAdd:
		return result.Add(x, y)
	case n.Op == FSub:
		return result.Sub(x, y)
	case n.Op == FMul:
		return result.Mul(x, y)
	case n.Op == FDiv:
		return result.Quo(x, y)
	case n.Op == FSqrt:
		return result.Sqrt(x)
	case n.Op == FRound && !x.IsInf() && !x.IsInt():
		if result.SetInt(roundToInteger(x, Rounding(n.Value))); result.Signbit() != x.Signbit() {
			result.Neg(result) // a zero keeps the sign
		}
		return result
	}
	return x
}

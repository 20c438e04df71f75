package expr

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// Mask returns a value with the low width bits set; all 64 from a width of 64 upwards.
func Mask(width int) uint64 { return 1<<uint(width) - 1 }

// Signed reads the low width bits of v, at most 64, as a signed number.
func Signed(v uint64, width int) int64 {
	spare := uint(64-width) & 63
	return int64(v<<spare) >> spare
}

func bit(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}

// Read returns the value of an Input node.
func (n *Node) Read(input []byte) uint64 {
	if n.Value+8 <= uint64(len(input)) {
		return binary.LittleEndian.Uint64(input[n.Value:]) & Mask(int(n.Width))
	}
	var value uint64
	for i := uint64(0); i < uint64(n.Width/8) && n.Value+i < uint64(len(input)); i++ {
		value |= uint64(input[n.Value+i]) << (8 * i)
	}
	return value
}

// Apply computes a node that is not wide, and is not Input or Length, from its operands' values.
// Values have no bits above their width.
func (g *Graph) Apply(n *Node, a, b, c uint64) uint64 {
	width, from := int(n.Width), int(n.From)
	mask := Mask(width)
	switch n.Op {
	case Const:
		return n.Value
	case Not:
		return a ^ mask
	case Popcount:
		return uint64(bits.OnesCount64(a))
	case Clz:
		return uint64(width - bits.Len64(a))
	case Ctz:
		return uint64(min(width, bits.TrailingZeros64(a)))
	case Add:
		return (a + b) & mask
	case Sub:
		return (a - b) & mask
	case Mul:
		return a * b & mask
	case UDiv, SDiv, URem, SRem:
		return divide(n.Op, a, b, width) & mask
	case And:
		return a & b
	case Or:
		return a | b
	case Xor:
		return a ^ b
	case Shl:
		return a << b & mask
	case LShr:
		return a >> b
	case AShr:
		return uint64(Signed(a, width)>>b) & mask
	case Eq:
		return bit(a == b)
	case Ne:
		return bit(a != b)
	case Ult:
		return bit(a < b)
	case Ule:
		return bit(a <= b)
	case Slt:
		return bit(Signed(a, from) < Signed(b, from))
	case Sle:
		return bit(Signed(a, from) <= Signed(b, from))
	case UAddOverflow, SAddOverflow, SSubOverflow, UMulOverflow, SMulOverflow:
		return bit(Overflows(n.Op, a, b, from))
	case Ite:
		if a != 0 {
			return b
		}
		return c
	case Extract:
		return a >> n.Value & mask
	case Concat:
		return a<<uint(width-from) | b
	case ZExt:
		return a
	case SExt:
		return uint64(Signed(a, from)) & mask
	case Lookup:
		return g.tables[n.Value].At(a)
	}
	return applyFloat(n, a, b)
}

func divide(op Op, a, b uint64, width int) uint64 {
	if b == 0 {
		switch {
		case op == URem || op == SRem:
			return a
		case op == SDiv && Signed(a, width) < 0:
			return 1
		}
		return math.MaxUint64
	}
	switch op {
	case UDiv:
		return a / b
	case URem:
		return a % b
	case SDiv:
		return uint64(Signed(a, width) / Signed(b, width))
	}
	return uint64(Signed(a, width) % Signed(b, width))
}

// Overflows evaluates an overflow predicate on values of at most 64 bits.
func Overflows(op Op, a, b uint64, width int) bool {
	switch op {
	case UAddOverflow:
		return (a+b)&Mask(width) < a
	case SAddOverflow:
		return Signed(^(a^b)&(a^(a+b)), width) < 0
	case SSubOverflow:
		return Signed((a^b)&(a^(a-b)), width) < 0
	case UMulOverflow:
		high, low := bits.Mul64(a, b)
		return high != 0 || low > Mask(width)
	}
	x, y := Signed(a, width), Signed(b, width)
	high, low := bits.Mul64(Magnitude(x), Magnitude(y))
	return high != 0 || low > Mask(width-1)+bit((x < 0) != (y < 0))
}

// Magnitude returns the absolute value of v, which for the least value only an unsigned type holds.
func Magnitude(v int64) uint64 {
	if v < 0 {
		return -uint64(v)
	}
	return uint64(v)
}

// IsFloatWidth reports whether there is a float of that many bits.
func IsFloatWidth(width int) bool { return width == 32 || width == 64 || width == Extended }

// DefaultNaN is the NaN that float operators yield: the one x86 makes for an invalid operation.
func DefaultNaN(width int) uint64 {
	if width == 32 {
		return 0xffc00000
	}
	return 0xfff8000000000000
}

// Float reads a bit pattern of 32 or 64 bits as a number.
func Float(pattern uint64, width int) float64 {
	if width == 32 {
		return float64(math.Float32frombits(uint32(pattern)))
	}
	return math.Float64frombits(pattern)
}

// FloatBits rounds f to 32 or 64 bits and returns the pattern.
func FloatBits(f float64, width int) uint64 {
	switch {
	case math.IsNaN(f):
		return DefaultNaN(width)
	case width == 32:
		return uint64(math.Float32bits(float32(f)))
	}
	return math.Float64bits(f)
}

var roundings = [...]func(float64) float64{
	NearestEven: math.RoundToEven, Down: math.Floor, Up: math.Ceil, TowardZero: math.Trunc,
}

// applyFloat computes in 64 bits. For these operators, rounding that result to 32 bits equals
// computing in 32, since a double has more than twice the precision.
func applyFloat(n *Node, a, b uint64) uint64 {
	width := int(n.Width)
	x, y := Float(a, int(n.From)), Float(b, int(n.From))
	switch n.Op {
	case FAdd:
		return FloatBits(x+y, width)
	case FSub:
		return FloatBits(x-y, width)
	case FMul:
		return FloatBits(x*y, width)
	case FDiv:
		return FloatBits(x/y, width)
	case FSqrt:
		return FloatBits(math.Sqrt(x), width)
	case FRound:
		return FloatBits(roundings[n.Value](x), width)
	case FConvert:
		return FloatBits(x, width)
	case FToInt:
		if limit := float64(uint64(1) << (width - 1)); x >= -limit && x < limit {
			return uint64(int64(x)) & Mask(width)
		}
		return 1 << (width - 1)
	case IntToF:
		if width == 32 {
			return uint64(math.Float32bits(float32(int64(a))))
		}
		return math.Float64bits(float64(int64(a)))
	case FEq:
		return bit(x == y)
	case FLt:
		return bit(x < y)
	case FLe:
		return bit(x <= y)
	}
	panic("expr: operator " + n.Op.String() + " has no operands to apply it to")
}

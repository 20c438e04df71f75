package jit

import "math"

// opcode is an operation on unsigned 64-bit values. A truth value is all ones or zero.
type opcode uint8

const (
	opConst  opcode = iota // an argument of the compiled code, so that shapes are shared
	opParam                // an argument that changes between runs
	opColumn               // the candidate's byte in column imm
	opHost                 // value imm of those that the reference evaluator supplies
	opAdd
	opSub
	opMul
	opAnd
	opAndNot // ^a & b
	opOr
	opXor
	opShlImm
	opShrImm
	opShl // 0 when the count is 64 or more
	opShr
	opEqual
	opLess
	opMin
	opMax
	opSelect // b where the truth value a holds, else c
	opDiv    // b is never 0
	opLookup // word a of the tables; a is always in range
	opFAdd   // floats are bit patterns of imm bits; the bits above a result are arbitrary
	opFSub
	opFMul
	opFDiv
	opFSqrt
	opFResize // from imm bits to the other width
	opFFromInt
	opFToInt // truncating; arbitrary out of the range of int64
	opStore  // to output imm
	opGuard  // lanes where a is false may stop here, with output 0 zero
)

// A lane holds a value modulo its width. That is harmless to operations whose
// low bits depend only on their operands' low bits; the others need operands
// that fit the lane exactly. This rule alone decides how narrow lanes can be.
const (
	exactA = 1 << iota
	exactB
)

var opcodes = [...]struct {
	operands int
	exact    uint8
	minLane  int // the narrowest lanes that the vector back ends implement
}{
	opConst: {}, opParam: {}, opColumn: {}, opHost: {minLane: 32},
	opAdd: {operands: 2}, opSub: {operands: 2}, opMul: {operands: 2},
	opAnd: {operands: 2}, opAndNot: {operands: 2}, opOr: {operands: 2}, opXor: {operands: 2},
	opShlImm:   {operands: 1},
	opShrImm:   {1, exactA, 0},
	opShl:      {2, exactB, 32},
	opShr:      {2, exactA | exactB, 32},
	opEqual:    {2, exactA | exactB, 0},
	opLess:     {2, exactA | exactB, 0},
	opMin:      {2, exactA | exactB, 0},
	opMax:      {2, exactA | exactB, 0},
	opSelect:   {operands: 3},
	opDiv:      {2, exactA | exactB, 32},
	opLookup:   {1, exactA, 32},
	opFAdd:     {2, 0, 32},
	opFSub:     {2, 0, 32},
	opFMul:     {2, 0, 32},
	opFDiv:     {2, 0, 32},
	opFSqrt:    {1, 0, 32},
	opFResize:  {1, 0, 64},
	opFFromInt: {1, 0, 64},
	opFToInt:   {1, 0, 64},
	opStore:    {1, exactA, 0},
	opGuard:    {operands: 1},
}

func (op opcode) isFloatArithmetic() bool { return op >= opFAdd && op <= opFSqrt }

// Value names the result of an instruction.
type Value int32

type instruction struct {
	op opcode
	// small says that the operands leave room in the lane for a cheaper sequence: see smallBits.
	small bool
	imm   int32
	args  [3]Value
}

func (in *instruction) operands() []Value { return in.args[:opcodes[in.op].operands] }

func truth(holds bool) uint64 {
	if holds {
		return math.MaxUint64
	}
	return 0
}

// apply defines the operations that depend on their operands alone.
func apply(op opcode, imm int32, a, b, c uint64) uint64 {
	switch op {
	case opAdd:
		return a + b
	case opSub:
		return a - b
	case opMul:
		return a * b
	case opAnd:
		return a & b
	case opAndNot:
		return b &^ a
	case opOr:
		return a | b
	case opXor:
		return a ^ b
	case opShlImm:
		return a << imm
	case opShrImm:
		return a >> imm
	case opShl:
		return a << b
	case opShr:
		return a >> b
	case opEqual:
		return truth(a == b)
	case opLess:
		return truth(a < b)
	case opMin:
		return min(a, b)
	case opMax:
		return max(a, b)
	case opSelect:
		return a&b | c&^a
	case opDiv:
		return a / b
	default:
		return applyFloat(op, imm, a, b)
	}
}

// applyFloat works in double precision, which rounds single-precision
// arithmetic correctly too: it has more than twice the digits.
func applyFloat(op opcode, width int32, a, b uint64) uint64 {
	x, y := math.Float64frombits(a), math.Float64frombits(b)
	if width == 32 {
		x, y = float64(math.Float32frombits(uint32(a))), float64(math.Float32frombits(uint32(b)))
	}
	switch op {
	case opFAdd:
		x += y
	case opFSub:
		x -= y
	case opFMul:
		x *= y
	case opFDiv:
		x /= y
	case opFSqrt:
		x = math.Sqrt(x)
	case opFResize:
		width ^= 32 | 64
	case opFToInt:
		return uint64(int64(x))
	default: // opFFromInt, where going through a double would round twice
		if x = float64(int64(a)); width == 32 {
			x = float64(float32(int64(a)))
		}
	}
	if width == 32 {
		return uint64(math.Float32bits(float32(x)))
	}
	return math.Float64bits(x)
}

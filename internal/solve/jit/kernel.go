package jit

import (
	"math/bits"
	"slices"

	"lurcher/internal/expr"
)

// Batch is the most candidates that one run evaluates.
const Batch = 256

// The frame is the memory of generated code. It starts with these slots of 64
// bytes, then holds the arguments, host values, outputs and spilled registers.
const (
	slotCount = 64 * iota // candidates in this run
	slotSavedRDX
	slotTempA
	slotTempB
	slotSign16 // from here on, constants: see frameConstants
	slotSign32
	slotSign64
	slotLow32
	slotTwo52
	slotZero
	frameHeader
)

var frameConstants = [...]struct {
	slot int
	word uint64
}{
	{slotSign16, 0x8000800080008000},
	{slotSign32, 0x8000000080000000},
	{slotSign64, 0x8000000000000000},
	{slotLow32, 0xffffffff},
	{slotTwo52, 0x4330000000000000}, // the double 2^52, whose low bits count in ones
}

// shape is all that generated code depends on. Constants are not part of it.
type shape struct {
	backend Backend
	lane    int // bits
	code    []instruction
}

func (s *shape) hash() uint64 {
	h := uint64(s.backend)<<8 | uint64(s.lane)
	for i := range s.code {
		in := &s.code[i]
		hi, lo := bits.Mul64(h^uint64(in.op)^uint64(in.imm)<<8^uint64(in.args[2])<<40^0x9e3779b97f4a7c15,
			uint64(in.args[0])^uint64(in.args[1])<<32^0xd6e8feb86659fd93)
		h = hi ^ lo
	}
	return h
}

func (s *shape) equal(t *shape) bool {
	return s.backend == t.backend && s.lane == t.lane && slices.Equal(s.code, t.code)
}

// kernel is a builder's instructions, trimmed and fitted to one back end.
type kernel struct {
	shape
	arguments []uint64
	hosts     []int32 // for each host value in use, its number in the builder
	outputs   int
	renamed   []Value // by the builder's value; dead if unused
}

const dead Value = -1

func (k *kernel) laneBytes() int         { return k.lane / 8 }
func (k *kernel) argumentAt(i int32) int { return frameHeader + int(i)*k.backend.slotBytes() }
func (k *kernel) hostAt(i int32) int {
	return (k.argumentAt(int32(len(k.arguments)))+63)&^63 + int(i)*Batch*k.laneBytes()
}
func (k *kernel) outputAt(i int32) int { return k.hostAt(int32(len(k.hosts)) + i) }
func (k *kernel) spillAt(i int) int {
	return k.outputAt(int32(k.outputs)) + i*k.backend.slotBytes()
}

// markLive finds the instructions that outputs depend on, and the narrowest lanes for them.
func (k *kernel) markLive(b *Builder) {
	k.renamed = slices.Grow(k.renamed[:0], len(b.code))[:len(b.code)]
	for i := range k.renamed {
		k.renamed[i] = dead
	}
	need, exact := 0, uint64(0)
	for i := len(b.code) - 1; i >= 0; i-- {
		in := &b.code[i]
		if in.op == opStore || in.op == opGuard {
			k.renamed[i] = 0
		} else if k.renamed[i] == dead {
			continue
		}
		need = max(need, opcodes[in.op].minLane)
		if in.op.isFloatArithmetic() {
			need = max(need, int(in.imm))
		}
		for j, v := range in.operands() {
			k.renamed[v] = 0
			if opcodes[in.op].exact>>j&1 != 0 {
				exact |= b.bounds[v]
			}
		}
	}
	switch need = max(need, bits.Len64(exact)); {
	case need > 32 || k.backend < AVX2:
		k.lane = 64
	case need > 16:
		k.lane = 32
	default:
		k.lane = 16
	}
}

// prepare fills k from b, reusing k's memory.
func (k *kernel) prepare(b *Builder, backend Backend) {
	k.backend, k.outputs = backend, b.outputs
	k.code, k.arguments, k.hosts = k.code[:0], k.arguments[:0], k.hosts[:0]
	k.markLive(b)
	for i := range b.code {
		if k.renamed[i] == dead {
			continue
		}
		from := &b.code[i]
		if from.op == opAnd && b.isConst(from.args[1]) && ^b.bounds[from.args[1]]&expr.Mask(k.lane) == 0 {
			k.renamed[i] = k.renamed[from.args[0]] // the lane's own width does the masking
			continue
		}
		k.renamed[i] = Value(len(k.code))
		k.code = append(k.code, *from)
		in := &k.code[len(k.code)-1]
		switch from.op {
		case opConst, opParam:
			in.imm = int32(len(k.arguments))
			k.arguments = append(k.arguments, b.bounds[i]&truth(from.op == opConst))
		case opHost:
			in.imm = int32(len(k.hosts))
			k.hosts = append(k.hosts, from.imm)
		case opMul, opDiv, opLess, opMin, opMax:
			n := k.smallBits(from.op)
			in.small = n > 0 && (b.bounds[from.args[0]]|b.bounds[from.args[1]])>>n == 0
		}
		for j, v := range from.operands() {
			in.args[j] = k.renamed[v]
		}
	}
}

// smallBits is the operand size up to which op has a cheaper sequence, or 0 if it has none.
func (k *kernel) smallBits(op opcode) int {
	switch {
	case k.backend < AVX2:
		return 0
	case op == opDiv && k.lane == 32:
		return 23 // exact in a float
	case op == opDiv:
		return 51 // exact in a double
	case op == opMul && k.lane == 64:
		return 32
	case k.backend == AVX2 && (op == opLess || k.lane == 64 && (op == opMin || op == opMax)):
		return k.lane - 1 // a signed comparison will do
	default:
		return 0
	}
}

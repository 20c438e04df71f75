package jit

import (
	"math"
	"math/bits"
	"slices"

	"lurcher/internal/expr"
)

// Builder collects the instructions of one kernel. It folds constants and keeps
// an upper bound for each value. The zero Builder is ready for Reset.
type Builder struct {
	code    []instruction
	bounds  []uint64 // for a constant, its value
	outputs int

	graph   *expr.Graph
	input   []byte
	free    []uint64 // offset<<32 | column, sorted
	columns []Value  // dead until first read
	lowered []loweredNode
	epoch   uint32
	words   []uint64 // the tables, each followed by a zero
	tables  []placedTable
	hosts   []expr.ID // nodes left to the reference evaluator
}

// Reset starts a kernel over g in which column i stands for the byte at offset
// free[i]. The other bytes, and the length, are those of input. The builder
// reads g and input for as long as the kernel is in use, and
// lowers only the nodes that g has now.
func (b *Builder) Reset(g *expr.Graph, input []byte, free []uint32) {
	b.code, b.bounds, b.outputs = b.code[:0], b.bounds[:0], 0
	b.graph, b.input = g, input
	b.words, b.tables, b.hosts = b.words[:0], b.tables[:0], b.hosts[:0]
	b.free, b.columns = b.free[:0], b.columns[:0]
	for i, offset := range free {
		b.free = append(b.free, uint64(offset)<<32|uint64(i))
		b.columns = append(b.columns, dead)
	}
	slices.Sort(b.free)
	if missing := g.Len() - len(b.lowered); missing > 0 {
		b.lowered = append(b.lowered, make([]loweredNode, missing)...)
	}
	if b.epoch++; b.epoch == 0 {
		clear(b.lowered)
		b.epoch = 1
	}
}

// Column returns the column that stands for the byte at offset, if that byte is free.
func (b *Builder) Column(offset uint64) (int, bool) {
	if offset >= uint64(len(b.input)) {
		return 0, false
	}
	i, _ := slices.BinarySearch(b.free, offset<<32)
	if i == len(b.free) || b.free[i]>>32 != offset {
		return 0, false
	}
	return int(uint32(b.free[i])), true
}

// hostCost is roughly how many vector instructions' share of time the reference evaluator takes for a node.
const hostCost = 4096

// Cost estimates the instructions that one candidate takes.
func (b *Builder) Cost() int { return len(b.code) + hostCost*len(b.hosts) }

// add writes the fields in place: copying a struct that was just assembled stalls the processor.
func (b *Builder) add(op opcode, imm int, bound uint64, x, y, z Value) Value {
	b.code, b.bounds = append(b.code, instruction{}), append(b.bounds, bound)
	in := &b.code[len(b.code)-1]
	in.op, in.imm, in.args[0], in.args[1], in.args[2] = op, int32(imm), x, y, z
	return Value(len(b.code) - 1)
}

func (b *Builder) leaf(op opcode, imm int, bound uint64) Value { return b.add(op, imm, bound, 0, 0, 0) }

// emit adds an operation, or its result if all operands are constant.
func (b *Builder) emit(op opcode, imm int, bound uint64, x, y, z Value) Value {
	if n := opcodes[op].operands; !b.isConst(x) || n > 1 && !b.isConst(y) || n > 2 && !b.isConst(z) {
		return b.add(op, imm, bound, x, y, z)
	}
	return b.Const(apply(op, int32(imm), b.bounds[x], b.bounds[y], b.bounds[z]))
}

func (b *Builder) isConst(v Value) bool      { return b.code[v].op == opConst }
func (b *Builder) is(v Value, c uint64) bool { return b.bounds[v] == c && b.isConst(v) }

// ConstValue returns the value of v if it is the same for all candidates.
func (b *Builder) ConstValue(v Value) (uint64, bool) { return b.bounds[v], b.isConst(v) }

// atMost records a bound that holds for every candidate but that v's operands do not show.
func (b *Builder) atMost(v Value, bound uint64) Value {
	b.bounds[v] = min(b.bounds[v], bound)
	return v
}

func (b *Builder) constLast(x, y Value) (Value, Value) {
	if b.isConst(x) {
		return y, x
	}
	return x, y
}

// smear sets every bit below the highest set bit.
func smear(v uint64) uint64 { return expr.Mask(bits.Len64(v)) }

// Const is a constant.
func (b *Builder) Const(c uint64) Value { return b.leaf(opConst, 0, c) }

// Param is a value of at most bound that Machine.Set changes between runs. It starts as 0.
func (b *Builder) Param(bound uint64) Value { return b.leaf(opParam, 0, bound) }

// Store makes v the next output. Outputs are numbered from 0.
func (b *Builder) Store(v Value) {
	b.add(opStore, b.outputs, 0, v, 0, 0)
	b.outputs++
}

// Guard lets the kernel skip the rest for candidates where the truth value v is
// false. The caller ensures that output 0 is zero for those; their other outputs are lost.
func (b *Builder) Guard(v Value) { b.add(opGuard, 0, 0, v, 0, 0) }

func (b *Builder) plus(x, y Value) Value {
	if x, y = b.constLast(x, y); b.is(y, 0) {
		return x
	}
	sum, carry := bits.Add64(b.bounds[x], b.bounds[y], 0)
	return b.emit(opAdd, 0, sum|-carry, x, y, 0)
}

// Sum is x+y, or the greatest value if that overflows.
func (b *Builder) Sum(x, y Value) Value {
	if x, y = b.constLast(x, y); b.bounds[x]+b.bounds[y] < b.bounds[x] {
		return b.plus(b.Min(x, b.Not(y)), y)
	}
	return b.plus(x, y)
}

func (b *Builder) minus(x, y Value) Value {
	if b.is(y, 0) {
		return x
	}
	return b.emit(opSub, 0, math.MaxUint64, x, y, 0)
}

func (b *Builder) times(x, y Value) Value {
	high, low := bits.Mul64(b.bounds[x], b.bounds[y])
	return b.emit(opMul, 0, low|truth(high != 0), x, y, 0)
}

// And is bitwise, and so serves for truth values too, like Or and Not.
func (b *Builder) And(x, y Value) Value {
	x, y = b.constLast(x, y)
	switch {
	case b.is(y, 0):
		return y
	case b.isConst(y) && smear(b.bounds[x])&^b.bounds[y] == 0:
		return x
	}
	return b.emit(opAnd, 0, min(b.bounds[x], b.bounds[y]), x, y, 0)
}

// Unless is y without the bits of x: for a truth value x, zero where it holds.
func (b *Builder) Unless(x, y Value) Value {
	if b.isConst(x) {
		return b.And(y, b.Not(x))
	}
	return b.emit(opAndNot, 0, b.bounds[y], x, y, 0)
}

// Or is bitwise.
func (b *Builder) Or(x, y Value) Value { return b.merge(opOr, x, y) }

// Not is bitwise.
func (b *Builder) Not(x Value) Value { return b.xor(x, b.Const(math.MaxUint64)) }

func (b *Builder) xor(x, y Value) Value { return b.merge(opXor, x, y) }

func (b *Builder) merge(op opcode, x, y Value) Value {
	if x, y = b.constLast(x, y); b.is(y, 0) {
		return x
	}
	return b.emit(op, 0, smear(b.bounds[x]|b.bounds[y]), x, y, 0)
}

func (b *Builder) shiftLeft(x Value, count uint64) Value {
	switch bound := b.bounds[x]; {
	case count == 0:
		return x
	case count >= 64:
		return b.Const(0)
	default:
		return b.emit(opShlImm, int(count), bound<<count|truth(bound<<count>>count != bound), x, 0, 0)
	}
}

func (b *Builder) shiftRight(x Value, count uint64) Value {
	switch {
	case count == 0:
		return x
	case b.bounds[x]>>count == 0:
		return b.Const(0)
	}
	return b.emit(opShrImm, int(count), b.bounds[x]>>count, x, 0, 0)
}

// Equal is the truth of x == y.
func (b *Builder) Equal(x, y Value) Value {
	if x, y = b.constLast(x, y); b.isConst(y) && b.bounds[x] < b.bounds[y] {
		return b.Const(0)
	}
	return b.emit(opEqual, 0, math.MaxUint64, x, y, 0)
}

func (b *Builder) less(x, y Value) Value {
	switch {
	case b.isConst(x) && b.bounds[y] <= b.bounds[x]:
		return b.Const(0)
	case b.isConst(y) && b.bounds[x] < b.bounds[y]:
		return b.Const(math.MaxUint64)
	}
	return b.emit(opLess, 0, math.MaxUint64, x, y, 0)
}

// Min is the lesser of x and y.
func (b *Builder) Min(x, y Value) Value {
	return b.emit(opMin, 0, min(b.bounds[x], b.bounds[y]), x, y, 0)
}

func (b *Builder) max(x, y Value) Value {
	return b.emit(opMax, 0, max(b.bounds[x], b.bounds[y]), x, y, 0)
}

// Select is x where the truth value holds, else y.
func (b *Builder) Select(holds, x, y Value) Value {
	switch {
	case b.is(holds, 0):
		return y
	case b.isConst(holds):
		return x
	}
	return b.emit(opSelect, 0, max(b.bounds[x], b.bounds[y]), holds, x, y)
}

// wrap keeps the low width bits.
func (b *Builder) wrap(x Value, width int) Value {
	if b.bounds[x] <= expr.Mask(width) {
		return x
	}
	return b.And(x, b.Const(expr.Mask(width)))
}

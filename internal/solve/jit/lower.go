package jit

import (
	"math"

	"lurcher/internal/expr"
)

// loweredNode remembers a node's two forms. Either is dead until it is asked for.
type loweredNode struct {
	epoch        uint32
	value, truth Value
}

type placedTable struct {
	table *expr.Table
	start int // in Builder.words
	bound uint64
}

func (b *Builder) memo(id expr.ID) *loweredNode {
	m := &b.lowered[id]
	if m.epoch != b.epoch {
		*m = loweredNode{b.epoch, dead, dead}
	}
	return m
}

// isLogical reports whether n is best computed as a truth value.
func isLogical(n *expr.Node) bool {
	switch n.Op {
	case expr.Not, expr.And, expr.Or, expr.Xor, expr.Ite:
		return n.Width == 1
	default:
		return n.Op.IsPredicate() && !n.IsWide()
	}
}

// Value lowers a node of at most 64 bits.
func (b *Builder) Value(id expr.ID) Value {
	m := b.memo(id)
	if m.value != dead {
		return m.value
	}
	switch n := b.graph.Node(id); {
	case n.IsWide():
		b.hosts = append(b.hosts, id)
		m.value = b.wrap(b.leaf(opHost, len(b.hosts)-1, math.MaxUint64), int(n.Width))
	case isLogical(n):
		m.value = b.wrap(b.Truth(id), 1)
	default:
		m.value = b.atMost(b.wrap(b.lowerValue(n), int(n.Width)), b.graph.Range(id).Max())
	}
	return m.value
}

// Truth lowers a condition to all ones where it holds and zero elsewhere.
func (b *Builder) Truth(id expr.ID) Value {
	m := b.memo(id)
	if m.truth != dead {
		return m.truth
	}
	if n := b.graph.Node(id); isLogical(n) {
		m.truth = b.lowerTruth(n)
	} else {
		m.truth = b.minus(b.Const(0), b.Value(id))
	}
	return m.truth
}

// lowerValue may leave bits above the node's width.
func (b *Builder) lowerValue(n *expr.Node) Value {
	switch n.Op {
	case expr.Const:
		return b.Const(n.Value)
	case expr.Length:
		return b.Const(uint64(len(b.input)))
	case expr.Input:
		return b.inputWord(n)
	case expr.Ite:
		return b.Select(b.Truth(n.A), b.Value(n.B), b.Value(n.C))
	}
	switch x := b.Value(n.A); {
	case n.Op.IsFloat():
		return b.lowerFloat(n, x)
	case n.Op.Arity() == 1:
		return b.lowerUnary(n, x)
	default:
		return b.lowerBinary(n, x, b.Value(n.B))
	}
}

func (b *Builder) inputWord(n *expr.Node) Value {
	fixed, word := n.Read(b.input), b.Const(0)
	for i := range uint64(n.Width / 8) {
		c, free := b.Column(n.Value + i)
		if !free {
			continue
		}
		if b.columns[c] == dead {
			b.columns[c] = b.leaf(opColumn, c, math.MaxUint8)
		}
		fixed &^= 0xff << (8 * i)
		word = b.Or(word, b.shiftLeft(b.columns[c], 8*i))
	}
	if fixed == 0 {
		return word
	}
	return b.Or(word, b.Const(fixed))
}

func (b *Builder) lowerUnary(n *expr.Node, x Value) Value {
	width, from := int(n.Width), int(n.From)
	switch n.Op {
	case expr.Not:
		return b.xor(x, b.Const(expr.Mask(width)))
	case expr.Popcount:
		return b.popcount(x, width)
	case expr.Clz:
		for count := uint64(1); count < uint64(width); count *= 2 {
			x = b.Or(x, b.shiftRight(x, count))
		}
		return b.atMost(b.minus(b.Const(uint64(width)), b.popcount(x, width)), uint64(width))
	case expr.Ctz:
		return b.popcount(b.wrap(b.Unless(x, b.minus(x, b.Const(1))), width), width)
	case expr.Extract:
		return b.shiftRight(x, n.Value)
	case expr.ZExt:
		return x
	case expr.SExt:
		return b.Or(x, b.And(b.negative(x, from), b.Const(expr.Mask(width)&^expr.Mask(from))))
	case expr.Lookup:
		return b.lookup(b.graph.TableOf(n), x)
	}
	panic("jit: no lowering for " + n.Op.String())
}

func (b *Builder) lowerBinary(n *expr.Node, x, y Value) Value {
	width := int(n.Width)
	switch n.Op {
	case expr.Add:
		return b.plus(x, y)
	case expr.Sub:
		return b.minus(x, y)
	case expr.Mul:
		return b.times(x, y)
	case expr.UDiv:
		return b.divide(x, y)
	case expr.URem:
		return b.remainder(x, y)
	case expr.SDiv:
		quotient := b.divide(b.magnitude(x, width), b.magnitude(y, width))
		return b.negateIf(b.xor(b.negative(x, width), b.negative(y, width)), quotient)
	case expr.SRem:
		return b.negateIf(b.negative(x, width), b.remainder(b.magnitude(x, width), b.magnitude(y, width)))
	case expr.And:
		return b.And(x, y)
	case expr.Or:
		return b.Or(x, y)
	case expr.Xor:
		return b.xor(x, y)
	case expr.Shl:
		if b.isConst(y) {
			return b.shiftLeft(x, b.bounds[y])
		}
		return b.emit(opShl, 0, math.MaxUint64, x, y, 0)
	case expr.LShr:
		return b.shiftRightBy(x, y)
	case expr.AShr:
		sign := b.wrap(b.negative(x, width), width)
		return b.xor(b.shiftRightBy(b.xor(x, sign), y), sign)
	case expr.Concat:
		return b.Or(b.shiftLeft(x, uint64(n.Width-n.From)), y)
	}
	panic("jit: no lowering for " + n.Op.String())
}

func (b *Builder) shiftRightBy(x, count Value) Value {
	if b.isConst(count) {
		return b.shiftRight(x, b.bounds[count])
	}
	return b.emit(opShr, 0, b.bounds[x], x, count, 0)
}

// negative is the truth of x < 0 for a signed x.
func (b *Builder) negative(x Value, width int) Value { return b.less(b.Const(expr.Mask(width-1)), x) }

func (b *Builder) negateIf(holds, x Value) Value { return b.minus(b.xor(x, holds), holds) }

func (b *Builder) magnitude(x Value, width int) Value {
	return b.atMost(b.wrap(b.negateIf(b.negative(x, width), x), width), 1<<(width-1))
}

// quotient divides by 1 in place of 0, so the processor never traps.
func (b *Builder) quotient(x, y Value) Value {
	bound := b.bounds[x]
	if y = b.max(y, b.Const(1)); b.isConst(y) {
		bound /= b.bounds[y]
	}
	return b.emit(opDiv, 0, bound, x, y, 0)
}

func (b *Builder) divide(x, y Value) Value { return b.Or(b.quotient(x, y), b.Equal(y, b.Const(0))) }

func (b *Builder) remainder(x, y Value) Value {
	bound := b.bounds[x]
	if b.isConst(y) {
		bound = min(bound, b.bounds[y]-1) // no limit for a divisor of 0
	}
	return b.atMost(b.minus(x, b.times(b.quotient(x, y), y)), bound)
}

// popcount adds neighbouring groups of 1, 2, 4... bits.
func (b *Builder) popcount(x Value, width int) Value {
	for group := uint64(1); group < uint64(width); group *= 2 {
		evenGroups := b.Const(math.MaxUint64 / (1<<group + 1) & expr.Mask(width))
		x = b.plus(b.And(x, evenGroups), b.And(b.shiftRight(x, group), evenGroups))
	}
	return b.atMost(x, uint64(width))
}

func (b *Builder) lookup(table *expr.Table, index Value) Value {
	if b.isConst(index) {
		return b.Const(table.At(b.bounds[index]))
	}
	placed := b.place(table)
	// The clamp stays even when a bound makes it needless: it alone keeps the read in memory.
	word := b.plus(b.Min(index, b.Const(uint64(len(table.Values)))), b.Const(uint64(placed.start)))
	return b.add(opLookup, 0, placed.bound, word, 0, 0)
}

func (b *Builder) place(table *expr.Table) placedTable {
	for _, placed := range b.tables {
		if placed.table == table {
			return placed
		}
	}
	placed := placedTable{table: table, start: len(b.words)}
	for _, v := range table.Values {
		placed.bound = max(placed.bound, v)
	}
	b.words, b.tables = append(append(b.words, table.Values...), 0), append(b.tables, placed)
	return placed
}

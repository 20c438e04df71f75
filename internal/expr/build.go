package expr

import "fmt"

// Const returns the low width bits of value.
func (g *Graph) Const(width int, value uint64) ID { return g.WideConst(width, Wide{Low: value}) }

// WideConst returns the low width bits of value.
func (g *Graph) WideConst(width int, value Wide) ID {
	require(width >= 1 && width <= MaxWidth, Const, width, width)
	value = value.Truncate(width)
	return g.intern(Node{Op: Const, Width: uint8(width), Value: value.Low, High: value.High})
}

// Ones returns the constant with all bits set.
func (g *Graph) Ones(width int) ID { return g.WideConst(width, Wide{}.not()) }

// Bool returns True or False.
func Bool(b bool) ID {
	if b {
		return True
	}
	return False
}

// Input returns one byte of the input.
func (g *Graph) Input(offset int) ID { return g.InputWord(offset, 1) }

// InputWord returns the little-endian integer in size bytes of the input, 1 to 16.
func (g *Graph) InputWord(offset, size int) ID {
	require(offset >= 0 && size >= 1 && size <= 16, Input, offset, size)
	if size > 8 {
		return g.Concat(g.InputWord(offset+8, size-8), g.InputWord(offset, 8))
	}
	return g.intern(Node{Op: Input, Width: uint8(8 * size), Value: uint64(offset)})
}

// Length returns the size of the input, 64 bits wide.
func (g *Graph) Length() ID { return g.intern(Node{Op: Length, Width: 64}) }

// Not returns the complement of a, which for a condition is its negation.
func (g *Graph) Not(a ID) ID { return g.Unary(Not, a) }

// Unary applies Not, Popcount, Clz, Ctz or FSqrt.
func (g *Graph) Unary(op Op, a ID) ID {
	width := g.Width(a)
	require(op >= Not && op <= Ctz || op == FSqrt && IsFloatWidth(width), op, width, width)
	return g.build(Node{Op: op, Width: uint8(width), A: a})
}

// Binary applies an arithmetic, bitwise or shift operator, or a predicate, to operands of one width.
func (g *Graph) Binary(op Op, a, b ID) ID {
	width := g.Width(a)
	valid := op.Arity() == 2 && op != Concat && (!op.IsFloat() || IsFloatWidth(width))
	require(valid && width == g.Width(b), op, width, g.Width(b))
	switch op {
	case Ugt:
		op, a, b = Ult, b, a
	case Uge:
		op, a, b = Ule, b, a
	case Sgt:
		op, a, b = Slt, b, a
	case Sge:
		op, a, b = Sle, b, a
	case USubOverflow:
		op = Ult
	}
	if op.IsPredicate() {
		width = 1
	}
	return g.build(Node{Op: op, Width: uint8(width), A: a, B: b})
}

// Compare applies a comparison or an overflow predicate. The result has width 1.
func (g *Graph) Compare(op Op, a, b ID) ID {
	require(op.IsPredicate(), op, g.Width(a), g.Width(b))
	return g.Binary(op, a, b)
}

// Ite returns a if cond holds, else b.
func (g *Graph) Ite(cond, a, b ID) ID {
	require(g.Width(cond) == 1 && g.Width(a) == g.Width(b), Ite, g.Width(a), g.Width(b))
	return g.build(Node{Op: Ite, Width: g.nodes[a].Width, A: cond, B: a, C: b})
}

// Extract returns width bits of a, from bit low upwards.
func (g *Graph) Extract(a ID, low, width int) ID {
	require(low >= 0 && width >= 1 && low+width <= g.Width(a), Extract, g.Width(a), low+width)
	if width == g.Width(a) {
		return a
	}
	return g.build(Node{Op: Extract, Width: uint8(width), A: a, Value: uint64(low)})
}

// Concat returns the bits of high above those of low.
func (g *Graph) Concat(high, low ID) ID {
	width := g.Width(high) + g.Width(low)
	require(width <= MaxWidth, Concat, g.Width(high), g.Width(low))
	return g.build(Node{Op: Concat, Width: uint8(width), A: high, B: low})
}

// ZExt extends a with zeros.
func (g *Graph) ZExt(a ID, width int) ID { return g.extend(ZExt, a, width) }

// SExt extends a with copies of its sign.
func (g *Graph) SExt(a ID, width int) ID { return g.extend(SExt, a, width) }

func (g *Graph) extend(op Op, a ID, width int) ID {
	require(width >= g.Width(a) && width <= MaxWidth, op, g.Width(a), width)
	if width == g.Width(a) {
		return a
	}
	return g.build(Node{Op: op, Width: uint8(width), A: a})
}

// Resize truncates a or extends it with zeros.
func (g *Graph) Resize(a ID, width int) ID {
	if width < g.Width(a) {
		return g.Extract(a, 0, width)
	}
	return g.ZExt(a, width)
}

// Lookup returns the entry of a table at an unsigned index of at most 64 bits, or 0 past its end.
func (g *Graph) Lookup(table TableID, index ID) ID {
	require(g.Width(index) <= 64, Lookup, g.Width(index), 64)
	return g.build(Node{Op: Lookup, Width: g.tables[table].Width, A: index, Value: uint64(table)})
}

func (g *Graph) build(n Node) ID {
	n.From = g.nodes[n.A].Width
	if g.verbatim {
		return g.intern(n)
	}
	return g.simplify(n)
}

func require(ok bool, op Op, a, b int) {
	if !ok {
		panic(fmt.Sprintf("expr: operator %v does not take operands of sizes %d and %d", op, a, b))
	}
}

// Rebuild returns a node like n, which came from another graph. Its operands, and the table of a
// Lookup, must have been given their ids in this one.
func (g *Graph) Rebuild(n Node) ID {
	if n.Op.Arity() == 0 {
		return g.intern(n)
	}
	return g.build(n)
}

package expr

// This file builds the operations that need no operator of their own.

// All returns the conjunction of conds, as a balanced tree.
func (g *Graph) All(conds ...ID) ID { return g.balance(And, True, conds) }

// Any returns the disjunction of conds, as a balanced tree.
func (g *Graph) Any(conds ...ID) ID { return g.balance(Or, False, conds) }

func (g *Graph) balance(op Op, empty ID, conds []ID) ID {
	switch len(conds) {
	case 0:
		return empty
	case 1:
		return conds[0]
	}
	half := len(conds) / 2
	return g.Binary(op, g.balance(op, empty, conds[:half]), g.balance(op, empty, conds[half:]))
}

// Neg returns 0 - a.
func (g *Graph) Neg(a ID) ID { return g.Binary(Sub, g.Const(g.Width(a), 0), a) }

// IsNegative returns the condition that the top bit of a is set.
func (g *Graph) IsNegative(a ID) ID { return g.Compare(Slt, a, g.Const(g.Width(a), 0)) }

// ByteSwap reverses the bytes of a.
func (g *Graph) ByteSwap(a ID) ID { return g.reverse(a, 8) }

// BitReverse reverses the bits of a.
func (g *Graph) BitReverse(a ID) ID { return g.reverse(a, 1) }

func (g *Graph) reverse(a ID, unit int) ID {
	result := g.Extract(a, 0, unit)
	for low := unit; low < g.Width(a); low += unit {
		result = g.Concat(result, g.Extract(a, low, unit))
	}
	return result
}

// FloatRelation is a set of outcomes of comparing two floats. Its values are LLVM's fcmp predicates.
type FloatRelation uint8

// The outcomes of comparing two floats.
const (
	FloatEqual FloatRelation = 1 << iota
	FloatGreater
	FloatLess
	FloatUnordered
)

// FCompare returns the condition that comparing a with b has one of the given outcomes.
func (g *Graph) FCompare(relation FloatRelation, a, b ID) ID {
	if relation&FloatUnordered != 0 {
		return g.Not(g.FCompare(^relation&(FloatUnordered-1), a, b))
	}
	switch relation {
	case FloatEqual:
		return g.Compare(FEq, a, b)
	case FloatGreater:
		return g.Compare(FLt, b, a)
	case FloatGreater | FloatEqual:
		return g.Compare(FLe, b, a)
	case FloatLess:
		return g.Compare(FLt, a, b)
	case FloatLess | FloatEqual:
		return g.Compare(FLe, a, b)
	case FloatLess | FloatGreater:
		return g.Any(g.Compare(FLt, a, b), g.Compare(FLt, b, a))
	case FloatLess | FloatGreater | FloatEqual:
		return g.All(g.Compare(FEq, a, a), g.Compare(FEq, b, b))
	}
	return False
}

// Round returns the integral float next to a in the given direction.
func (g *Graph) Round(a ID, direction Rounding) ID {
	require(IsFloatWidth(g.Width(a)) && direction <= TowardZero, FRound, g.Width(a), int(direction))
	return g.build(Node{Op: FRound, Width: g.nodes[a].Width, A: a, Value: uint64(direction)})
}

// FloatToFloat converts a float to another width.
func (g *Graph) FloatToFloat(a ID, width int) ID {
	require(IsFloatWidth(g.Width(a)) && IsFloatWidth(width), FConvert, g.Width(a), width)
	if width == g.Width(a) {
		return a
	}
	return g.build(Node{Op: FConvert, Width: uint8(width), A: a})
}

// FloatToInt truncates a float to an integer of at most 64 bits. Out of range, where C leaves the
// result undefined, it yields what clang's x86-64 code does.
func (g *Graph) FloatToInt(a ID, width int, signed bool) ID {
	from := g.Width(a)
	require(IsFloatWidth(from) && width <= 64, FToInt, from, width)
	if width == 64 && !signed {
		small := g.FloatToInt(a, 64, true)
		large := g.FloatToInt(g.Binary(FSub, a, g.WideConst(from, FloatPattern(1<<63, from))), 64, true)
		return g.Ite(g.IsNegative(small), g.Binary(Or, small, large), small)
	}
	through := uint8(64)
	if width < 32 || width == 32 && signed {
		through = 32
	}
	return g.Extract(g.build(Node{Op: FToInt, Width: through, A: a}), 0, width)
}

// IntToFloat converts an integer of at most 64 bits to a float.
func (g *Graph) IntToFloat(a ID, width int, signed bool) ID {
	require(g.Width(a) <= 64 && IsFloatWidth(width), IntToF, g.Width(a), width)
	convert := func(x ID) ID { return g.build(Node{Op: IntToF, Width: uint8(width), A: x}) }
	if signed {
		return convert(g.SExt(a, 64))
	}
	if g.Width(a) < 64 {
		return convert(g.ZExt(a, 64))
	}
	if width == Extended { // which holds every such integer
		return g.Binary(FAdd, convert(g.Binary(Xor, a, g.Const(64, 1<<63))), g.WideConst(width, FloatPattern(1<<63, width)))
	}
	// Halving keeps the lost bit sticky, so that the result is rounded only once.
	one := g.Const(64, 1)
	half := convert(g.Binary(Or, g.Binary(LShr, a, one), g.Binary(And, a, one)))
	return g.Ite(g.IsNegative(a), g.Binary(FAdd, half, half), convert(a))
}

package expr

func (g *Graph) rewriteComparison(n *Node) ID {
	op, width := n.Op, int(n.From)
	if n.A == n.B {
		return Bool(op == Eq || op == Ule || op == Sle)
	}
	if !n.IsWide() {
		// The rules below may assume that both outcomes are possible within the ranges.
		if canFail, canHold := comparisonOutcomes(op, &g.ranges[n.A], &g.ranges[n.B]); canFail != canHold {
			return Bool(canHold)
		}
	}
	if (op == Slt || op == Sle) && g.nonNegative(n.A) && g.nonNegative(n.B) {
		return g.Compare(op-Slt+Ult, n.A, n.B)
	}
	if id := g.compareNarrower(n); id != None {
		return id
	}
	if id := g.compareArms(n); id != None {
		return id
	}
	switch {
	case op == Eq || op == Ne:
		return g.rewriteEquality(n)
	case n.IsWide():
		return None
	case (op == Ule || op == Sle) && g.IsConst(n.B):
		return g.Compare(op-1, n.A, g.Const(width, g.nodes[n.B].Value+1))
	case (op == Ule || op == Sle) && g.IsConst(n.A):
		return g.Compare(op-1, g.Const(width, g.nodes[n.A].Value-1), n.B)
	case op == Ult && g.is(n.B, 1):
		return g.Compare(Eq, n.A, g.Const(width, 0))
	case op == Ult && g.is(n.A, 0):
		return g.Compare(Ne, n.B, n.A)
	case op == Ult || op == Ule:
		return g.cancelOffsets(n)
	}
	return None
}

// compareNarrower compares extended values at their own width.
func (g *Graph) compareNarrower(n *Node) ID {
	a, b := g.nodes[n.A], g.nodes[n.B]
	extended := a
	if a.Op == Const {
		extended = b
	}
	if extended.Op != SExt && (extended.Op != ZExt || n.Op >= Slt) {
		return None
	}
	width := int(extended.From)
	if a.Op == b.Op {
		width = int(max(a.From, b.From))
	} else if a.Op != Const && b.Op != Const {
		return None
	}
	for _, operand := range [2]Node{a, b} {
		if operand.Op != Const {
			continue
		}
		back := operand.wide().Truncate(width)
		if extended.Op == SExt {
			back = back.or(back.signFill(width, width)).Truncate(int(n.From))
		}
		if back != operand.wide() {
			return None
		}
	}
	return g.Compare(n.Op, g.Extract(n.A, 0, width), g.Extract(n.B, 0, width))
}

// compareArms moves a comparison with a constant into an Ite if that decides one arm. The results
// of strlen, strchr and memcmp are chains of those, and become plain conditions on bytes.
func (g *Graph) compareArms(n *Node) ID {
	choice, constantFirst := g.nodes[n.A], g.IsConst(n.A)
	if constantFirst {
		choice = g.nodes[n.B]
	}
	if choice.Op != Ite || !constantFirst && !g.IsConst(n.B) {
		return None
	}
	if id, ok := g.comparedArms[*n]; ok {
		return id
	}
	compare := func(arm ID) ID {
		if constantFirst {
			return g.Compare(n.Op, n.A, arm)
		}
		return g.Compare(n.Op, arm, n.B)
	}
	decided := func(arm ID) bool {
		if g.nodes[arm].Op == Ite {
			return false
		}
		cond := compare(arm)
		return g.IsConst(cond) || cond == choice.A || g.opposite(cond, choice.A)
	}
	if !decided(choice.B) && !decided(choice.C) {
		return None
	}
	id := g.Ite(choice.A, compare(choice.B), compare(choice.C))
	g.comparedArms[*n] = id // without it, testing each link of a growing chain would be quadratic
	return id
}

func (g *Graph) rewriteEquality(n *Node) ID {
	a, b := g.nodes[n.A], g.nodes[n.B]
	if b.Op != Const {
		return g.cancelCommon(n)
	}
	switch {
	case n.From == 1:
		return g.complementIf((b.Value == 0) == (n.Op == Eq), n.A)
	case a.Op == Not:
		return g.Compare(n.Op, a.A, g.Not(n.B))
	case a.Op == Add && g.IsConst(a.B):
		return g.Compare(n.Op, a.A, g.Binary(Sub, n.B, a.B))
	case a.Op == Xor && g.IsConst(a.B):
		return g.Compare(n.Op, a.A, g.Binary(Xor, n.B, a.B))
	case a.Op == Sub && g.IsConst(a.A):
		return g.Compare(n.Op, a.B, g.Binary(Sub, a.A, n.B))
	case (a.Op == Sub || a.Op == Xor) && g.is(n.B, 0):
		return g.Compare(n.Op, a.A, a.B)
	case a.Op == Shl && g.IsConst(a.B) && !n.IsWide():
		by := int(g.nodes[a.B].Value)
		return g.Compare(n.Op, g.Extract(a.A, 0, int(a.Width)-by), g.Extract(n.B, by, int(a.Width)-by))
	case a.Op == Concat && n.IsWide():
		split := g.Width(a.B)
		same := g.All(g.Compare(Eq, a.B, g.Extract(n.B, 0, split)), g.Compare(Eq, a.A, g.Extract(n.B, split, int(a.From))))
		return g.complementIf(n.Op == Ne, same)
	}
	return None
}

// offset splits a node into a base and a constant added to it. A constant has no base.
func (g *Graph) offset(id ID) (base ID, k uint64) {
	if x, constant, ok := g.withConst(id, Add); ok {
		return x, g.nodes[constant].Value
	}
	if g.IsConst(id) {
		return None, g.nodes[id].Value
	}
	return id, 0
}

// cancelCommon takes what both sides of an equation add off them.
func (g *Graph) cancelCommon(n *Node) ID {
	a, b := g.nodes[n.A], g.nodes[n.B]
	switch {
	case a.Op == Add && b.Op == Add && g.IsConst(a.B) && g.IsConst(b.B):
		return g.Compare(n.Op, a.A, g.Binary(Add, b.A, g.Binary(Sub, b.B, a.B)))
	case a.Op == Add && (a.A == n.B || a.B == n.B), b.Op == Add && (b.A == n.A || b.B == n.A):
		return g.Compare(n.Op, g.Binary(Sub, n.A, n.B), g.Const(int(n.From), 0))
	}
	return None
}

// cancelOffsets takes a common constant off both sides of an unsigned comparison when neither sum
// can wrap, which reduces a comparison of two pointers into one buffer to one of their offsets.
func (g *Graph) cancelOffsets(n *Node) ID {
	width := int(n.From)
	x, j := g.offset(n.A)
	y, k := g.offset(n.B)
	common := min(j, k)
	wraps := func(base ID, k uint64) bool {
		return base != None && Overflows(UAddOverflow, g.ranges[base].Max(), k, width)
	}
	switch {
	case wraps(x, j) || wraps(y, k):
		return None
	case x == y:
		return Bool(j < k || j == k && n.Op == Ule)
	case common == 0:
		return None
	}
	by := g.Const(width, common)
	return g.Compare(n.Op, g.Binary(Sub, n.A, by), g.Binary(Sub, n.B, by))
}

// outcomesOf gives, as bits, whether a comparison holds for operands that are less, equal and greater.
var outcomesOf = [...]uint8{Eq: 0b010, Ne: 0b101, Ult: 0b001, Ule: 0b011, Slt: 0b001, Sle: 0b011}

// joinComparisons makes one comparison of two with the same operands, as in a != b && a < b.
func (g *Graph) joinComparisons(op Op, a, b Node) ID {
	signed, first, second := max(a.Op, b.Op) >= Slt, outcomesOf[a.Op], outcomesOf[b.Op]
	switch {
	case signed && (min(a.Op, b.Op) == Ult || min(a.Op, b.Op) == Ule):
		return None
	case a.A == b.B && a.B == b.A:
		second = second&0b010 | second>>2 | second&1<<2
	case a.A != b.A || a.B != b.B:
		return None
	}
	joined := g.Apply(&Node{Op: op, Width: 3}, uint64(first), uint64(second), 0)
	if joined == 0 || joined == 0b111 {
		return Bool(joined != 0)
	}
	comparisons := [...]Op{1: Ult, Eq, Ule, Ugt, Ne, Uge}
	if signed {
		comparisons = [...]Op{1: Slt, Eq, Sle, Sgt, Ne, Sge}
	}
	return g.Compare(comparisons[joined], a.A, a.B)
}

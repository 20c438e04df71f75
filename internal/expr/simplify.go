package expr

import "math/bits"

// The simplifier keeps nodes in a normal form:
//   - a constant is the second operand of a commutative operator, and is added last in a sum;
//   - a comparison with a constant is strict, and no comparison is negated;
//   - a right shift or low mask by a constant is an Extract, and pieces joined by Or are a Concat,
//     so a node depends on as few input bytes as can be seen and a parsed field is one Input;
//   - a node whose range has one value is a constant.
//
// A rule returns None if it does not apply. Rules copy the nodes they inspect, or read them before
// building anything, since building may move the graph's memory.

// simplify returns a node equal to n on every input.
func (g *Graph) simplify(n Node) ID {
	a, b, c := &g.nodes[n.A], &g.nodes[n.B], &g.nodes[n.C]
	if a.Op == Const && b.Op <= Const && c.Op <= Const {
		return g.WideConst(int(n.Width), g.ApplyWide(&n, a.wide(), b.wide(), c.wide()))
	}
	if n.Op.Commutative() && (a.Op == Const || b.Op != Const && n.A > n.B) {
		n.A, n.B = n.B, n.A
	}
	if id := *g.slotOf(&n); id != None {
		return id
	}
	if id := g.rewrite(&n); id != None {
		return id
	}
	r := g.rangeOf(&n)
	if v, ok := r.Single(); ok && !n.IsWide() {
		return g.Const(int(n.Width), v)
	}
	return g.insert(g.slotOf(&n), &n, &r)
}

func (g *Graph) rewrite(n *Node) ID {
	switch n.Op {
	case Not:
		return g.rewriteNot(n.A)
	case Add:
		return g.rewriteAdd(n)
	case Sub:
		return g.rewriteSub(n)
	case Mul:
		return g.rewriteMul(n)
	case UDiv, URem, SDiv, SRem:
		return g.rewriteDivision(n)
	case And, Or, Xor:
		return g.rewriteBitwise(n)
	case Shl, LShr, AShr:
		return g.rewriteShift(n)
	case Eq, Ne, Ult, Ule, Slt, Sle:
		return g.rewriteComparison(n)
	case UAddOverflow:
		if g.IsConst(n.B) {
			return g.Compare(Ult, g.Not(n.B), n.A)
		}
	case Ite:
		return g.rewriteIte(n)
	case Extract:
		return g.rewriteExtract(n.A, int(n.Value), int(n.Width))
	case Concat:
		return g.rewriteConcat(n.A, n.B)
	case ZExt, SExt:
		return g.rewriteExtension(n)
	}
	return None
}

func (n *Node) wide() Wide { return Wide{Low: n.Value, High: n.High} }

func (g *Graph) is(id ID, value uint64) bool {
	v, ok := g.ConstValue(id)
	return ok && v == value
}

func (g *Graph) nonNegative(id ID) bool {
	return g.nodes[id].Op == ZExt || g.nodes[id].Width <= 64 && g.ranges[id].NonNegative()
}

// withConst splits a node of the form "x op constant".
func (g *Graph) withConst(id ID, op Op) (x, constant ID, ok bool) {
	n := &g.nodes[id]
	return n.A, n.B, n.Op == op && g.IsConst(n.B)
}

func (g *Graph) rewriteAdd(n *Node) ID {
	if g.is(n.B, 0) {
		return n.A
	}
	if x, k, ok := g.withConst(n.A, Add); ok {
		if g.IsConst(n.B) {
			return g.Binary(Add, x, g.Binary(Add, k, n.B))
		}
		return g.Binary(Add, g.Binary(Add, x, n.B), k)
	}
	if y, k, ok := g.withConst(n.B, Add); ok {
		return g.Binary(Add, g.Binary(Add, n.A, y), k)
	}
	for _, pair := range [2][2]ID{{n.A, n.B}, {n.B, n.A}} {
		switch difference, other := g.nodes[pair[0]], pair[1]; {
		case difference.Op != Sub:
		case difference.B == other:
			return difference.A
		case g.IsConst(difference.A) && (g.IsConst(other) || g.is(difference.A, 0)):
			return g.Binary(Sub, g.Binary(Add, difference.A, other), difference.B)
		}
	}
	if g.IsConst(n.B) {
		return None
	}
	return g.joinDisjoint(n.A, n.B)
}

func (g *Graph) rewriteSub(n *Node) ID {
	a, b := g.nodes[n.A], g.nodes[n.B]
	switch {
	case n.A == n.B:
		return g.Const(int(n.Width), 0)
	case b.Op == Const:
		return g.Binary(Add, n.A, g.Neg(n.B))
	case a.Op == Add && g.IsConst(a.B):
		return g.Binary(Add, g.Binary(Sub, a.A, n.B), a.B)
	case b.Op == Add && g.IsConst(b.B):
		return g.Binary(Sub, g.Binary(Sub, n.A, b.A), b.B)
	case a.Op == Add && a.A == n.B:
		return a.B
	case a.Op == Add && a.B == n.B:
		return a.A
	case b.Op == Add && b.A == n.A:
		return g.Neg(b.B)
	case b.Op == Add && b.B == n.A:
		return g.Neg(b.A)
	case b.Op == Sub && b.A == n.A:
		return b.B
	case b.Op == Sub && a.Op == Const && g.IsConst(b.A):
		return g.Binary(Add, b.B, g.Binary(Sub, n.A, b.A))
	}
	return None
}

func (g *Graph) powerOfTwo(id ID) (exponent ID, ok bool) {
	v, ok := g.ConstValue(id)
	if !ok || bits.OnesCount64(v) != 1 {
		return None, false
	}
	return g.Const(g.Width(id), uint64(bits.TrailingZeros64(v))), true
}

func (g *Graph) rewriteMul(n *Node) ID {
	if exponent, ok := g.powerOfTwo(n.B); ok {
		return g.Binary(Shl, n.A, exponent)
	}
	if x, k, ok := g.withConst(n.A, Mul); ok && g.IsConst(n.B) {
		return g.Binary(Mul, x, g.Binary(Mul, k, n.B))
	}
	if g.is(n.B, 0) {
		return n.B
	}
	return None
}

func (g *Graph) rewriteDivision(n *Node) ID {
	if n.Op == SDiv || n.Op == SRem {
		switch {
		case !g.nonNegative(n.A) || !g.nonNegative(n.B):
			return None
		case n.Op == SDiv:
			return g.Binary(UDiv, n.A, n.B)
		}
		return g.Binary(URem, n.A, n.B)
	}
	exponent, ok := g.powerOfTwo(n.B)
	switch {
	case ok && n.Op == UDiv:
		return g.Binary(LShr, n.A, exponent)
	case ok:
		return g.Binary(And, n.A, g.Binary(Sub, n.B, g.Const(int(n.Width), 1)))
	case n.Op == URem && !n.IsWide() && g.ranges[n.A].Max() < g.ranges[n.B].Min():
		return n.A
	}
	return None
}

func (g *Graph) rewriteShift(n *Node) ID {
	width := int(n.Width)
	if n.Op == AShr && g.nonNegative(n.A) {
		return g.Binary(LShr, n.A, n.B)
	}
	if !g.IsConst(n.B) {
		return None
	}
	by := int(g.nodes[n.B].wide().amount())
	switch {
	case by == 0:
		return n.A
	case n.Op == AShr:
		by = min(by, width-1)
		return g.SExt(g.Extract(n.A, by, width-by), width)
	case by >= width:
		return g.Const(width, 0)
	case n.Op == LShr:
		return g.ZExt(g.Extract(n.A, by, width-by), width)
	}
	if x, k, ok := g.withConst(n.A, Shl); ok {
		return g.Binary(Shl, x, g.Const(width, min(g.nodes[k].Value+uint64(by), uint64(width))))
	}
	return None
}

func (g *Graph) rewriteNot(id ID) ID {
	switch a := g.nodes[id]; a.Op {
	case Not:
		return a.A
	case Eq:
		return g.Compare(Ne, a.A, a.B)
	case Ne:
		return g.Compare(Eq, a.A, a.B)
	case Ult:
		return g.Compare(Ule, a.B, a.A)
	case Ule:
		return g.Compare(Ult, a.B, a.A)
	case Slt:
		return g.Compare(Sle, a.B, a.A)
	case Sle:
		return g.Compare(Slt, a.B, a.A)
	}
	return None
}

// opposite reports whether two nodes are plainly each other's complement.
func (g *Graph) opposite(x, y ID) bool {
	a, b := &g.nodes[x], &g.nodes[y]
	if a.Op == Not && a.A == y || b.Op == Not && b.A == x {
		return true
	}
	return (a.Op == Eq && b.Op == Ne || a.Op == Ne && b.Op == Eq) && a.A == b.A && a.B == b.B
}

func (g *Graph) rewriteIte(n *Node) ID {
	cond, then, otherwise := g.nodes[n.A], g.nodes[n.B], g.nodes[n.C]
	switch {
	case n.A == True || n.B == n.C:
		return n.B
	case n.A == False:
		return n.C
	case cond.Op == Not:
		return g.Ite(cond.A, n.C, n.B)
	case then.Op == Ite && then.A == n.A:
		return g.Ite(n.A, then.B, n.C)
	case otherwise.Op == Ite && otherwise.A == n.A:
		return g.Ite(n.A, n.B, otherwise.C)
	case n.Width > 1:
		return None
	case n.B == True || n.B == n.A:
		return g.Binary(Or, n.A, n.C)
	case n.B == False || g.opposite(n.A, n.B):
		return g.Binary(And, g.Not(n.A), n.C)
	case n.C == False || n.C == n.A:
		return g.Binary(And, n.A, n.B)
	case n.C == True || g.opposite(n.A, n.C):
		return g.Binary(Or, g.Not(n.A), n.B)
	}
	return None
}

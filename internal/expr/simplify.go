package expr

// simplify returns a node equal to n on every input.
func (g *Graph) simplify(n Node) ID {
	a, b, c := &g.nodes[n.A], &g.nodes[n.B], &g.nodes[n.C]
	if a.Op == Const && b.Op <= Const && c.Op <= Const {
		return g.WideConst(int(n.Width), g.ApplyWide(&n, a.wide(), b.wide(), c.wide()))
	}
	if n.Op.Commutative() && a.Op == Const {
		n.A, n.B = n.B, n.A
	}
	return g.intern(n)
}

func (n *Node) wide() Wide { return Wide{Low: n.Value, High: n.High} }

package solve

import "lurcher/internal/expr"

// order is a set of outcomes of comparing two nodes.
type order uint8

const (
	equal order = 1 << iota
	less
	greater
	signedLess
	signedGreater
	orderCount = iota

	unsignedOrders = equal | less | greater
	signedOrders   = equal | signedLess | signedGreater
)

func (o order) swapped() order {
	return o&equal | o&(less|signedLess)<<1 | o&(greater|signedGreater)>>1
}

// relation says since when each outcome of comparing two nodes is ruled out. Ranges cannot hold
// that: they forget a < b, and any a != k for k inside a span.
type relation [orderCount]position

// comparisons gives the outcomes under which each comparison holds, and those that it tells apart.
var comparisons = [...]struct{ holds, among order }{
	expr.Eq:  {equal, unsignedOrders | signedOrders},
	expr.Ne:  {(unsignedOrders | signedOrders) &^ equal, unsignedOrders | signedOrders},
	expr.Ult: {less, unsignedOrders},
	expr.Ule: {less | equal, unsignedOrders},
	expr.Slt: {signedLess, signedOrders},
	expr.Sle: {signedLess | equal, signedOrders},
}

// recordRelation notes that a comparison has the value in r.
func (p *Path) recordRelation(n *expr.Node, r *expr.Range) {
	if !n.Op.IsComparison() {
		return
	}
	excluded := comparisons[n.Op].holds
	if r.One == 1 {
		excluded ^= comparisons[n.Op].among
	}
	pair := [2]expr.ID{n.A, n.B}
	if n.A > n.B {
		pair, excluded = [2]expr.ID{n.B, n.A}, excluded.swapped()
	}
	known := p.relations[pair]
	if known == nil {
		known = &relation{}
		p.relations[pair] = known
	}
	for i := range known {
		if excluded>>i&1 != 0 && known[i] == 0 {
			known[i] = p.prefix
		}
	}
}

// possibleOrders returns the outcomes of comparing a with b that the path leaves.
func (p *Path) possibleOrders(a, b expr.ID) order {
	if a > b {
		return p.possibleOrders(b, a).swapped()
	}
	possible := unsignedOrders | signedOrders
	if known := p.relations[[2]expr.ID{a, b}]; known != nil {
		for i, since := range known {
			if since != 0 && since <= p.prefix {
				possible &^= 1 << i
			}
		}
	}
	return possible
}

// applyRelation narrows r, the range of a comparison or a difference with operands in a and b.
func (p *Path) applyRelation(n *expr.Node, a, b, r *expr.Range) {
	if _, decided := r.Single(); decided || n.Op != expr.Sub && !n.Op.IsComparison() {
		return
	}
	possible := p.possibleOrders(n.A, n.B)
	if possible&(less|greater) == 0 || possible&(signedLess|signedGreater) == 0 {
		possible &= equal
	}
	if n.Op != expr.Sub {
		comparison := comparisons[n.Op]
		*r = *truthRange(possible&comparison.among&^comparison.holds != 0, possible&comparison.holds != 0)
		return
	}
	if possible&less == 0 && a.Max() >= b.Min() {
		r.Clamp(0, a.Max()-b.Min())
	}
	if possible&equal == 0 {
		r.Remove(0)
	}
}

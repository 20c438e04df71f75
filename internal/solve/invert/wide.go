package invert

import "lurcher/internal/expr"

// Guesses are values to try for an operand, best first.
type Guesses struct {
	Values [3]expr.Wide
	Count  int
}

// wideArithmetic computes at one width.
type wideArithmetic struct {
	graph *expr.Graph
	width uint8
}

func (w wideArithmetic) apply(op expr.Op, a, b expr.Wide) expr.Wide {
	return w.graph.ApplyWide(&expr.Node{Op: op, Width: w.width, From: w.width}, a, b, expr.Wide{})
}

func (w wideArithmetic) guesses(values ...expr.Wide) Guesses {
	guesses := Guesses{Count: len(values)}
	for i, v := range values {
		guesses.Values[i] = v.Truncate(int(w.width))
	}
	return guesses
}

var one = expr.Wide{Low: 1}

// Wide returns values of one operand of a wide node that give target, or come close to it: often
// only some bits of a wide result are used. Concat and Ite are left to the caller.
func Wide(g *expr.Graph, n *expr.Node, side int, target, own, other expr.Wide) Guesses {
	w := wideArithmetic{g, n.From}
	ones := expr.Wide{Low: ^uint64(0), High: ^uint64(0)}.Truncate(int(n.From))
	switch {
	case n.Op.IsFloat():
		return w.guessExtended(n, side, target, other)
	case n.Op.IsComparison():
		return w.guesses(other, w.apply(expr.Add, other, one), w.apply(expr.Sub, other, one))
	case n.Op.IsOverflow():
		greatest := w.apply(expr.LShr, ones, one)
		return w.guesses(ones, greatest, w.apply(expr.Xor, ones, greatest))
	case n.Op == expr.Extract:
		low := expr.Wide{Low: n.Value}
		placed, field := w.apply(expr.Shl, target, low), w.apply(expr.Shl, ones.Truncate(int(n.Width)), low)
		return w.guesses(w.replace(own, field, placed), placed)
	case side == 1 && n.Op != expr.Sub && !n.Op.Commutative():
		return w.guessSecond(n.Op, target, other)
	}
	switch n.Op {
	case expr.ZExt, expr.SExt:
		return w.guesses(target)
	case expr.Not:
		return w.guesses(w.apply(expr.Xor, target, ones))
	case expr.Add:
		return w.guesses(w.apply(expr.Sub, target, other))
	case expr.Sub:
		if side == 1 {
			return w.guesses(w.apply(expr.Sub, other, target))
		}
		return w.guesses(w.apply(expr.Add, target, other))
	case expr.Xor:
		return w.guesses(w.apply(expr.Xor, target, other))
	case expr.And:
		return w.guesses(w.replace(own, other, target))
	case expr.Or:
		return w.guesses(w.replace(target, other, own))
	case expr.Mul:
		quotient := w.apply(expr.UDiv, target, other)
		return w.guesses(w.exactFactor(target, other), w.apply(expr.Add, quotient, one), w.apply(expr.SDiv, target, other))
	case expr.UDiv, expr.SDiv:
		return w.guesses(w.apply(expr.Mul, target, other))
	case expr.URem, expr.SRem:
		return w.guesses(w.apply(expr.Add, w.apply(expr.Sub, own, w.apply(n.Op, own, other)), target), target)
	case expr.Shl:
		return w.guesses(w.apply(expr.LShr, target, other))
	case expr.LShr, expr.AShr:
		return w.guesses(w.apply(expr.Shl, target, other))
	case expr.Popcount:
		return w.guesses(w.apply(expr.Sub, w.apply(expr.Shl, one, target), one))
	case expr.Clz:
		return w.guesses(w.apply(expr.LShr, ones, target))
	case expr.Ctz:
		return w.guesses(w.apply(expr.Shl, ones, target))
	}
	return Guesses{}
}

// guessSecond finds a divisor or a shift amount.
func (w wideArithmetic) guessSecond(op expr.Op, target, first expr.Wide) Guesses {
	var none expr.Wide
	switch op {
	case expr.UDiv, expr.SDiv:
		return w.guesses(w.apply(op, first, target))
	case expr.URem, expr.SRem:
		return w.guesses(w.apply(expr.Sub, first, target))
	case expr.Shl:
		return w.guesses(w.apply(expr.Sub, w.apply(expr.Ctz, target, none), w.apply(expr.Ctz, first, none)))
	}
	return w.guesses(w.apply(expr.Sub, w.apply(expr.Clz, target, none), w.apply(expr.Clz, first, none)))
}

// replace returns x with the bits in mask taken from y.
func (w wideArithmetic) replace(x, mask, y expr.Wide) expr.Wide {
	return w.apply(expr.Xor, x, w.apply(expr.And, w.apply(expr.Xor, x, y), mask))
}

func (w wideArithmetic) exactFactor(product, factor expr.Wide) expr.Wide {
	zeros := w.apply(expr.Ctz, factor, expr.Wide{})
	odd := w.apply(expr.LShr, factor, zeros)
	inverse := expr.Wide{Low: oddInverse(odd.Low)}
	inverse = w.apply(expr.Mul, inverse, w.apply(expr.Sub, expr.Wide{Low: 2}, w.apply(expr.Mul, odd, inverse)))
	return w.apply(expr.Mul, w.apply(expr.LShr, product, zeros), inverse)
}

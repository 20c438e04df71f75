package invert

import "lurcher/internal/expr"

// guessExtended is Wide for an operator that reads or yields a long double.
func (w wideArithmetic) guessExtended(n *expr.Node, side int, target, other expr.Wide) Guesses {
	convert := func(op expr.Op) expr.Wide {
		return w.graph.ApplyWide(&expr.Node{Op: op, Width: n.From, From: n.Width}, target, expr.Wide{}, expr.Wide{})
	}
	switch n.Op {
	case expr.FEq, expr.FLt, expr.FLe:
		return w.around(other)
	case expr.IntToF:
		whole := convert(expr.FToInt)
		return w.guesses(whole, w.apply(expr.Add, whole, one), w.apply(expr.Sub, whole, one))
	case expr.FToInt:
		target.Low = uint64(expr.Signed(target.Low, int(n.Width)))
		return w.around(convert(expr.IntToF))
	case expr.FConvert:
		return w.around(convert(expr.FConvert))
	case expr.FRound:
		// A comparison may ask for a value just beside a whole number.
		unit := expr.FloatPattern(1, expr.Extended)
		return w.guesses(target, w.apply(expr.FAdd, target, unit), w.apply(expr.FSub, target, unit))
	case expr.FSqrt:
		return w.around(w.apply(expr.FMul, target, target))
	case expr.FAdd:
		return w.around(w.apply(expr.FSub, target, other))
	case expr.FMul:
		return w.around(w.apply(expr.FDiv, target, other))
	}
	switch {
	case side == 1:
		return w.around(w.apply(n.Op, other, target))
	case n.Op == expr.FSub:
		return w.around(w.apply(expr.FAdd, target, other))
	}
	return w.around(w.apply(expr.FMul, target, other))
}

// around guesses a float, and then a close neighbour on each side, since results are rounded.
func (w wideArithmetic) around(x expr.Wide) Guesses {
	width := int(w.width)
	if w.apply(expr.FEq, x, expr.Wide{}) == one {
		return w.guesses(x, expr.FloatPattern(1, width), expr.FloatPattern(-1, width))
	}
	if width != expr.Extended {
		return w.guesses(x, w.apply(expr.Add, x, one), w.apply(expr.Sub, x, one))
	}
	// The stored leading bit keeps patterns from counting up as their values do.
	step := w.apply(expr.FMul, x, expr.FloatPattern(0x1.8p-64, width))
	return w.guesses(x, w.apply(expr.FAdd, x, step), w.apply(expr.FSub, x, step))
}

package invert

import (
	"math/bits"

	"lurcher/internal/expr"
)

// Step is one node with the present values of its operands, one of which is to change.
type Step struct {
	Graph      *expr.Graph
	Node       *expr.Node
	Side       int
	Own, Other uint64
}

// Result returns the node's value if the chosen operand were x.
func (s *Step) Result(x uint64) uint64 {
	if s.Side == 0 {
		return s.Graph.Apply(s.Node, x, s.Other, 0)
	}
	return s.Graph.Apply(s.Node, s.Other, x, 0)
}

// OtherRange returns the other operand's present value as a range.
func (s *Step) OtherRange() expr.Range {
	width := int(s.Node.From)
	if s.Node.Op == expr.Concat && s.Side == 0 {
		width = int(s.Node.Width) - width
	}
	return expr.Exactly(width, s.Other)
}

// Value returns a member of allowed that gives the result target, as like the operand's present
// value as it can. If allowed is every value, it finds one whenever there is one. The node must
// not be wide, an Ite or a float operation.
func (s *Step) Value(target uint64, allowed *expr.Range) (uint64, bool) {
	works := func(x uint64) bool { return x <= allowed.Max() && allowed.Contains(x) && s.Result(x) == target }
	if x := s.guess(target, allowed) & expr.Mask(int(allowed.Width)); works(x) {
		return x, true
	}
	result, other := expr.Exactly(int(s.Node.Width), target), s.OtherRange()
	r := Narrow(s.Graph, s.Node, s.Side, &result, allowed, &other)
	if r.Empty() {
		return 0, false
	}
	h := &r.Halves
	for _, x := range [...]uint64{r.Similar(s.Own), h[0].Lo, h[1].Hi, h[0].Hi, h[1].Lo} {
		if works(x) {
			return x, true
		}
	}
	return 0, false
}

// guess applies the closed form of an operator's inverse. The result may be wrong if none exists.
func (s *Step) guess(target uint64, allowed *expr.Range) uint64 {
	n := s.Node
	switch n.Op {
	case expr.Not:
		return ^target
	case expr.Add:
		return target - s.Other
	case expr.Sub:
		if s.Side == 0 {
			return target + s.Other
		}
		return s.Other - target
	case expr.Xor:
		return target ^ s.Other
	case expr.And:
		return s.Own&^s.Other | target
	case expr.Or:
		return s.Own&s.Other | target&^s.Other
	case expr.ZExt, expr.SExt:
		return target
	case expr.Extract:
		return s.Own&^(expr.Mask(int(n.Width))<<n.Value) | target<<n.Value
	case expr.Concat:
		if s.Side == 0 {
			return target >> (n.Width - n.From)
		}
		return target
	case expr.Popcount:
		return withPopcount(s.Own&^allowed.Zero|allowed.One, target, allowed)
	case expr.URem, expr.SRem:
		return s.guessRemainder(target, allowed)
	case expr.SDiv:
		return s.guessSignedQuotient(target)
	case expr.Lookup:
		return s.guessIndex(target, allowed)
	}
	return s.Own
}

// withPopcount flips the lowest unknown bits of x until count of its bits are set.
func withPopcount(x, count uint64, allowed *expr.Range) uint64 {
	for free := allowed.MaybeOne() &^ allowed.One; free != 0; free &= free - 1 {
		switch bit, have := free&-free, uint64(bits.OnesCount64(x)); {
		case have < count:
			x |= bit
		case have > count:
			x &^= bit
		}
	}
	return x
}

func (s *Step) guessRemainder(target uint64, allowed *expr.Range) uint64 {
	width := int(s.Node.Width)
	magnitude := func(v uint64) uint64 {
		if s.Node.Op == expr.SRem {
			return expr.Magnitude(expr.Signed(v, width))
		}
		return v
	}
	if s.Side == 1 {
		if target == s.Other && allowed.Contains(magnitude(target)+1) {
			return magnitude(target) + 1
		}
		return magnitude(s.Other - target)
	}
	// The dividends that work are a divisor apart: try those around the nearest allowed value.
	divisor, rest, near := magnitude(s.Other), magnitude(target), allowed.Nearest(s.Own)
	if divisor == 0 {
		return target
	}
	negative := rest != target
	if rest == 0 {
		negative = magnitude(near) != near
	}
	quotient := magnitude(near) / divisor
	for _, k := range [...]uint64{quotient, quotient + 1, quotient - 1} {
		x := k*divisor + rest
		if negative {
			x = -x
		}
		if x &= expr.Mask(width); allowed.Contains(x) && s.Result(x) == target {
			return x
		}
	}
	return target
}

// guessSignedQuotient covers what Narrow leaves out: division by zero and by -1.
func (s *Step) guessSignedQuotient(target uint64) uint64 {
	width := int(s.Node.Width)
	other, quotient := expr.Signed(s.Other, width), expr.Signed(target, width)
	switch {
	case s.Side == 0 && other == 0:
		return -target
	case s.Side == 0:
		return target * s.Other
	case quotient == 0 && other == 0:
		return 1
	case quotient == 0:
		return 1 << (width - 1)
	}
	return uint64(other / quotient)
}

// guessIndex returns the next index after the present one that holds target.
func (s *Step) guessIndex(target uint64, allowed *expr.Range) uint64 {
	values := s.Graph.TableOf(s.Node).Values
	first, end := allowed.Min(), min(uint64(len(values)), saturatingAdd(allowed.Max(), 1))
	start := min(max(s.Own, first), end)
	for _, span := range [2][2]uint64{{start, end}, {first, start}} {
		for i := span[0]; i < span[1]; i++ {
			if values[i] == target && allowed.Contains(i) {
				return i
			}
		}
	}
	return uint64(len(values))
}

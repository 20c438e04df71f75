package expr

import "math/bits"

func (g *Graph) rewriteBitwise(n *Node) ID {
	width := int(n.Width)
	a, b := g.nodes[n.A], g.nodes[n.B]
	switch {
	case n.A == n.B && n.Op == Xor, n.Op == And && (g.is(n.B, 0) || g.opposite(n.A, n.B)):
		return g.Const(width, 0)
	case n.A == n.B, g.is(n.B, 0):
		return n.A
	case g.opposite(n.A, n.B):
		return g.Ones(width)
	case b.Op == Const:
		return g.rewriteBitwiseConst(n)
	case a.Op == ZExt && b.Op == ZExt && a.From == b.From:
		return g.ZExt(g.Binary(n.Op, a.A, b.A), width)
	case a.Op.IsComparison() && b.Op.IsComparison():
		return g.joinComparisons(n.Op, a, b)
	case width == 1 && n.Op != Xor:
		return g.factor(n.Op, n.A, n.B)
	case n.Op == And:
		return None
	}
	return g.joinDisjoint(n.A, n.B)
}

// factor takes out a condition that both sides share: x | x&y is x, and x&y | x&z is x & (y|z).
func (g *Graph) factor(op Op, left, right ID) ID {
	inner, a, b := And+Or-op, g.nodes[left], g.nodes[right]
	switch {
	case a.Op == inner && (a.A == right || a.B == right):
		return right
	case b.Op == inner && (b.A == left || b.B == left):
		return left
	case a.Op != inner || b.Op != inner:
		return None
	}
	for _, own := range [2][2]ID{{a.A, a.B}, {a.B, a.A}} {
		if shared := own[0]; shared == b.A || shared == b.B {
			return g.Binary(inner, shared, g.Binary(op, own[1], b.A+b.B-shared))
		}
	}
	return None
}

func (g *Graph) rewriteBitwiseConst(n *Node) ID {
	width := int(n.Width)
	a, k := g.nodes[n.A], g.nodes[n.B].wide()
	if k == (Wide{}).not().Truncate(width) {
		if n.Op == Or {
			return n.B
		}
		return g.complementIf(n.Op == Xor, n.A)
	}
	if a.Op == n.Op && g.IsConst(a.B) {
		return g.Binary(n.Op, a.A, g.Binary(n.Op, a.B, n.B))
	}
	if a.Op == ZExt && (n.Op == And || k.bitLen() <= int(a.From)) {
		return g.ZExt(g.Binary(n.Op, a.A, g.Extract(n.B, 0, int(a.From))), width)
	}
	if n.Op != And {
		return None
	}
	if width <= 64 && g.ranges[n.A].MaybeOne()&^k.Low == 0 {
		return n.A
	}
	// Rounding up what is aligned already adds a constant.
	if cleared := Mask(width) &^ k.Low; width <= 64 && cleared&(cleared+1) == 0 && a.Op == Add && g.IsConst(a.B) && cleared&^g.ranges[a.A].Zero == 0 {
		return g.Binary(Add, a.A, g.Binary(And, a.B, n.B))
	}
	top := k.bitLen()
	if k == (Wide{}).not().Truncate(top) {
		return g.ZExt(g.Extract(n.A, 0, top), width)
	}
	// A mask within one byte of a word reads only that byte.
	if low := bits.TrailingZeros64(k.Low) &^ 7; a.Op == Input && width > 8 && top <= low+8 {
		masked := g.Binary(And, g.Extract(n.A, low, 8), g.Extract(n.B, low, 8))
		return g.Binary(Shl, g.ZExt(masked, width), g.Const(width, uint64(low)))
	}
	return None
}

func (g *Graph) complementIf(complement bool, id ID) ID {
	if complement {
		return g.Not(id)
	}
	return id
}

// maxPieces bounds the parts into which joinDisjoint cuts its operands.
const maxPieces = 4

// joinDisjoint turns the Or, Xor or sum of shifted fields that share no bit into their Concat.
func (g *Graph) joinDisjoint(a, b ID) ID {
	width := g.Width(a)
	if width > 64 || !g.isField(a) || !g.isField(b) {
		return None
	}
	own, other := g.ranges[a].MaybeOne(), g.ranges[b].MaybeOne()
	if own&other != 0 {
		return None
	}
	if own&-own > other&-other {
		a, b, own, other = b, a, other, own
	}
	var ends [maxPieces]int
	count := 0
	for low := 0; low < width; count++ {
		if count == maxPieces {
			return None
		}
		low = min(width, bits.TrailingZeros64(other&^Mask(low)))
		ends[count], own, other = low, other, own
	}
	joined := g.Extract(a, 0, ends[0])
	for i := 1; i < count; i++ {
		a, b = b, a
		joined = g.Concat(g.Extract(a, ends[i-1], ends[i]-ends[i-1]), joined)
	}
	return joined
}

func (g *Graph) isField(id ID) bool {
	n := &g.nodes[id]
	return n.Op == ZExt || n.Op == Concat || (n.Op == Shl || n.Op == And) && g.IsConst(n.B)
}

func (g *Graph) rewriteExtract(id ID, low, width int) ID {
	a := g.nodes[id]
	from, end := int(a.From), low+width
	switch a.Op {
	case Input:
		if first, last := low/8, (end+7)/8; last-first < int(a.Width/8) {
			return g.Extract(g.InputWord(int(a.Value)+first, last-first), low%8, width)
		}
	case Extract:
		return g.Extract(a.A, int(a.Value)+low, width)
	case ZExt, SExt:
		switch {
		case end <= from:
			return g.Extract(a.A, low, width)
		case low < from:
			return g.extend(a.Op, g.Extract(a.A, low, from-low), width)
		case a.Op == ZExt:
			return g.Const(width, 0)
		}
	case Concat:
		return g.extractAcross(a.A, a.B, low, width)
	case Shl:
		if by, ok := g.ConstValue(a.B); ok {
			return g.extractAcross(a.A, g.Const(int(by), 0), low, width)
		}
	case And, Or, Xor:
		if g.IsConst(a.B) {
			return g.Binary(a.Op, g.Extract(a.A, low, width), g.Extract(a.B, low, width))
		}
	case Add, Sub, Mul:
		if low == 0 && g.fitsIn(a.A, width) && g.fitsIn(a.B, width) {
			return g.Binary(a.Op, g.Extract(a.A, 0, width), g.Extract(a.B, 0, width))
		}
	case Ite:
		if g.IsConst(a.B) && g.IsConst(a.C) {
			return g.Ite(a.A, g.Extract(a.B, low, width), g.Extract(a.C, low, width))
		}
	}
	return None
}

// fitsIn reports whether truncating a node to width costs no new operation.
func (g *Graph) fitsIn(id ID, width int) bool {
	n := &g.nodes[id]
	return n.Op == Const || (n.Op == ZExt || n.Op == SExt) && int(n.From) <= width && n.Width > 64
}

// extractAcross returns bits of the concatenation of upper and lower.
func (g *Graph) extractAcross(upper, lower ID, low, width int) ID {
	split := g.Width(lower)
	switch {
	case low >= split:
		return g.Extract(upper, low-split, width)
	case low+width <= split:
		return g.Extract(lower, low, width)
	}
	return g.Concat(g.Extract(upper, 0, low+width-split), g.Extract(lower, low, split-low))
}

// rewriteConcat nests concatenations to the left and merges neighbouring pieces.
func (g *Graph) rewriteConcat(upper, lower ID) ID {
	high, low := g.nodes[upper], g.nodes[lower]
	width := int(high.Width) + int(low.Width)
	switch {
	case g.is(upper, 0):
		return g.ZExt(lower, width)
	case high.Op == ZExt:
		return g.ZExt(g.Concat(high.A, lower), width)
	}
	if merged := g.merge(upper, lower); merged != None {
		return merged
	}
	if low.Op == Concat {
		return g.Concat(g.Concat(upper, low.A), low.B)
	}
	if high.Op == Concat {
		if merged := g.merge(high.B, lower); merged != None && g.nodes[merged].Op != Concat {
			return g.Concat(high.A, merged)
		}
	}
	return None
}

// merge returns one node for two adjacent pieces of a constant, of the input or of another node.
func (g *Graph) merge(upper, lower ID) ID {
	high, low := g.nodes[upper], g.nodes[lower]
	lowWidth, width := int(low.Width), int(high.Width)+int(low.Width)
	switch {
	case high.Op == Const && low.Op == Const:
		return g.Concat(upper, lower)
	case high.Op == Input && low.Op == Input && width <= 64 && high.Value == low.Value+uint64(lowWidth/8):
		return g.InputWord(int(low.Value), width/8)
	case high.Op != Extract || int(high.Value) < lowWidth:
		return None
	}
	start := int(high.Value) - lowWidth
	if low.Op == Extract && low.A == high.A && int(low.Value) == start {
		return g.Extract(high.A, start, width)
	}
	// The low piece of a sign extension has been reduced to the extended node.
	if whole := g.nodes[high.A]; whole.Op == SExt && g.Extract(high.A, start, lowWidth) == lower {
		return g.Extract(high.A, start, width)
	}
	return None
}

func (g *Graph) rewriteExtension(n *Node) ID {
	width := int(n.Width)
	switch a := g.nodes[n.A]; {
	case a.Op == n.Op || a.Op == ZExt:
		return g.extend(a.Op, a.A, width)
	case n.Op == SExt && g.nonNegative(n.A):
		return g.ZExt(n.A, width)
	case a.Op == Extract && a.Value == 0 && a.From <= 64:
		// Truncating and extending again changes nothing if the value fits.
		r, sign := &g.ranges[a.A], int64(1)<<(a.Width-1)
		if n.Op == ZExt && r.Max() <= Mask(int(a.Width)) {
			return g.resizeKeeping(ZExt, a.A, width)
		}
		if n.Op == SExt && r.SMin() >= -sign && r.SMax() < sign {
			return g.resizeKeeping(SExt, a.A, width)
		}
	}
	return None
}

func (g *Graph) resizeKeeping(extension Op, id ID, width int) ID {
	if width < g.Width(id) {
		return g.Extract(id, 0, width)
	}
	return g.extend(extension, id, width)
}

package solve

import (
	"slices"

	"lurcher/internal/expr"
	"lurcher/internal/solve/invert"
)

// A pivot is a node that both operands of another read, as x is in x + x/8 or (x + 3) * x. No
// operator can be inverted through one operand while the other moves, so the few nodes above the
// pivot are searched as a function of one variable, and the pivot is then achieved once.
type pivot struct {
	job  *job
	node expr.ID
	// above holds the nodes between the pivot and the goal's, which comes first.
	above  []expr.ID
	values []expr.Wide
}

const (
	maxPivotNodes = 32
	// maxBrackets bounds the intervals that are bisected, since each wrap-around looks like a root.
	maxBrackets = 6
)

// throughPivot meets a goal by way of a pivot, if its node has one.
func (j *job) throughPivot(g *goal) bool {
	p, ok := j.findPivot(g.node)
	return ok && p.search(g)
}

// throughExtended meets a goal on long doubles, with each integer or narrower float that they
// are converted from as the pivot in turn.
func (j *job) throughExtended(g *goal) bool {
	var above, sources []expr.ID
	for open := []expr.ID{g.node}; len(open) > 0; open = open[1:] {
		switch id, n := open[0], j.graph.Node(open[0]); {
		case j.nodes[id].reads == 0 || slices.Contains(above, id) || slices.Contains(sources, id):
		case !n.IsWide():
			sources = append(sources, id)
		case len(above) == maxPivotNodes:
			return false
		default:
			above, open = append(above, id), append(open, n.A, n.B, n.C)
		}
	}
	slices.Sort(above)
	slices.Reverse(above)
	return slices.ContainsFunc(sources, func(source expr.ID) bool {
		p := pivot{j, source, above, make([]expr.Wide, len(above))}
		return j.pivots > 0 && p.search(g)
	})
}

func (p *pivot) search(g *goal) bool {
	j := p.job
	j.pivots--
	allowed := *j.known(p.node)
	try := func(x uint64) bool {
		if !allowed.Contains(x) || !g.want.Contains(p.at(x)) {
			return false
		}
		want := expr.Exactly(int(allowed.Width), x)
		return j.achieve(p.node, &want, x)
	}
	return p.iterate(g, try) || p.bisect(g, &allowed, try)
}

// iterateWide gives a wide sum or xor the value target by rewriting its operands in turn, each
// time keeping the closest guess. That reaches the fixed point of x + (x >> 9), and splits a
// value into a * k + b. It reports whether root is met; if not, the candidate is as it was.
func (j *job) iterateWide(id expr.ID, target expr.Wide, root *goal) bool {
	mark, n := len(j.changes), j.graph.Node(id)
	if n.Op != expr.Add && n.Op != expr.Sub && n.Op != expr.Xor || j.nodes[n.A].reads == 0 || j.nodes[n.B].reads == 0 {
		return false
	}
	j.pivots--
	overlap := j.nodes[n.A].reads&j.nodes[n.B].reads != 0
	for first := range 2 {
		for round := 0; round < 2 || overlap && round < int(n.Width)/2; round++ {
			side := first
			if !overlap {
				side ^= round
			}
			own, other := operandsOf(n, side)
			rest := j.wideValue(other)
			if !overlap && round == 0 {
				rest = expr.Wide{} // the other operand is to take up what is left
			}
			guesses := invert.Wide(j.graph, n, side, target, j.wideValue(own), rest)
			if j.approach(own, guesses.Values[0]); j.met(root) {
				return true
			}
		}
		j.undo(mark)
	}
	return false
}

// approach brings a node to target, or failing that a product to just below it.
func (j *job) approach(id expr.ID, target expr.Wide) {
	n := j.graph.Node(id)
	if n.Op != expr.Mul || j.nodes[n.B].reads != 0 {
		j.assign(id, target)
		return
	}
	division := expr.Node{Op: expr.UDiv, Width: n.Width, From: n.Width}
	if j.graph.Node(n.A).Op == expr.SExt {
		division.Op = expr.SDiv
	}
	j.assign(n.A, j.graph.ApplyWide(&division, target, j.wideValue(n.B), expr.Wide{}))
}

// findPivot descends from root, the newest node first, until the paths from its operands meet in
// a node that shares no byte with the rest.
func (j *job) findPivot(root expr.ID) (pivot, bool) {
	type end struct {
		node  expr.ID
		sides uint8
	}
	const bothSides = 3
	n := j.graph.Node(root)
	if j.nodes[n.A].reads&j.nodes[n.B].reads == 0 {
		return pivot{}, false
	}
	var ends []end
	reach := func(id expr.ID, sides uint8) {
		at, found := slices.BinarySearchFunc(ends, id, func(e end, id expr.ID) int { return int(e.node) - int(id) })
		if found {
			ends[at].sides |= sides
		} else if j.nodes[id].reads != 0 {
			ends = slices.Insert(ends, at, end{id, sides})
		}
	}
	reach(n.A, 1)
	reach(n.B, 2)
	for above := []expr.ID{root}; len(ends) > 0 && len(above) < maxPivotNodes; {
		last := ends[len(ends)-1]
		ends = ends[:len(ends)-1]
		shared := slices.ContainsFunc(ends, func(e end) bool { return j.nodes[e.node].reads&j.nodes[last.node].reads != 0 })
		switch n := j.graph.Node(last.node); {
		case !shared && last.sides == bothSides:
			return pivot{j, last.node, above, make([]expr.Wide, len(above))}, true
		case !shared:
		case n.Op.Arity() == 0 || n.IsWide():
			return pivot{}, false
		default:
			above = append(above, last.node)
			for _, operand := range n.Operands() {
				reach(operand, last.sides)
			}
		}
	}
	return pivot{}, false
}

// at returns the value that the goal's node would have if the pivot were x.
func (p *pivot) at(x uint64) uint64 {
	j := p.job
	j.work++
	for i, id := range slices.Backward(p.above) {
		n := j.graph.Node(id)
		p.values[i] = j.graph.ApplyWide(n, p.operand(n.A, x), p.operand(n.B, x), p.operand(n.C, x))
	}
	return p.values[0].Low
}

// operand is a node's value during, and just after, a call of at.
func (p *pivot) operand(id expr.ID, x uint64) expr.Wide {
	if id == p.node {
		return expr.Wide{Low: x}
	} else if at := slices.Index(p.above, id); at >= 0 {
		return p.values[at]
	} else if p.job.graph.Width(id) <= 64 {
		return expr.Wide{Low: p.job.value(id)}
	}
	return p.job.wideValue(id)
}

// iterate looks for a fixed point, which solves x combined with a shifted or divided copy of itself.
func (p *pivot) iterate(g *goal, try func(uint64) bool) bool {
	graph := p.job.graph
	n, x := graph.Node(g.node), p.job.value(p.node)
	if n.Op.IsFloat() || int(n.Width) < graph.Width(p.node) {
		return false
	}
	for range n.Width + 1 {
		have := p.at(x)
		switch {
		case have == g.target:
			return try(x)
		case n.Op == expr.Xor:
			x ^= have ^ g.target
		default:
			x += g.target - have
		}
		x &= expr.Mask(graph.Width(p.node))
	}
	return false
}

// bisect samples the pivot's range, and closes in on each place where the result passes the
// target. Bit patterns of one sign are ordered as their floats are, so it serves those too.
func (p *pivot) bisect(g *goal, allowed *expr.Range, try func(uint64) bool) bool {
	width, brackets := int(g.want.Width), 0
	below := func(x uint64) bool { return expr.Signed(p.at(x), width) < expr.Signed(g.target, width) }
	switch n := *p.job.graph.Node(g.node); {
	case n.Op == expr.FEq && g.target == 1:
		n.Op = expr.FLt
		below = func(x uint64) bool {
			p.at(x)
			return p.job.graph.ApplyWide(&n, p.operand(n.A, x), p.operand(n.B, x), expr.Wide{}).Low == 1
		}
	case width == 1:
		below = func(x uint64) bool { return p.at(x) != g.target }
	case n.Op.IsFloat() && n.Op != expr.FToInt && expr.Signed(g.target, width) < 0:
		below = func(x uint64) bool { return p.at(x) < g.target }
	}
	for _, span := range allowed.Halves {
		if span.Empty() {
			continue
		}
		points := samples(span, p.job.value(p.node))
		left, leftBelow := points[0], below(points[0])
		for _, right := range points[1:] {
			if below(right) != leftBelow {
				lo, hi := left, right
				for hi-lo > 1 {
					if middle := lo + (hi-lo)/2; below(middle) == leftBelow {
						lo = middle
					} else {
						hi = middle
					}
				}
				if try(hi) || try(lo) {
					return true
				}
				if brackets++; brackets == maxBrackets {
					return false
				}
				leftBelow = !leftBelow
			}
			left = right
		}
	}
	return false
}

// samples returns ascending members of a span: the present value, ever closer steps towards each
// end, where small integers lie, and even steps, which are a float's orders of magnitude.
func samples(span expr.Span, current uint64) []uint64 {
	const evenSteps = 32
	size := span.Hi - span.Lo
	points := []uint64{span.Lo, span.Hi, min(max(current, span.Lo), span.Hi)}
	for step := size / 4; step > 0; step /= 4 {
		points = append(points, span.Lo+step, span.Hi-step)
	}
	for i := range uint64(evenSteps) {
		points = append(points, span.Lo+size/evenSteps*i)
	}
	slices.Sort(points)
	return slices.Compact(points)
}

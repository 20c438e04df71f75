package solve

import (
	"lurcher/internal/expr"
	"lurcher/internal/solve/invert"
	"lurcher/internal/solve/search"
)

var (
	isFalse = expr.Truth(true, false)
	isTrue  = expr.Truth(false, true)
	isBool  = expr.Truth(true, true)
)

func truthRange(canFail, canHold bool) *expr.Range {
	switch {
	case !canFail:
		return &isTrue
	case !canHold:
		return &isFalse
	}
	return &isBool
}

// How many operators deep ranges are followed. The limits keep a long chain of nodes with a
// condition on each link from costing quadratic time.
const (
	indexDepth   = 6
	shallowDepth = 8
	deepDepth    = 256
	roundFuel    = 2048 // nodes in one round
)

// view is what is known at one prefix, narrowed by the assumptions made since it was opened.
type view struct {
	prefix     position
	committing bool // assumptions become facts since prefix
	conflict   bool // the assumptions cannot all hold
	narrowings int  // counts up whenever something was narrowed
	reach      int  // how deep ranges are recomputed from operands
	fuel       int
	narrowed   []search.ByteSet
	stamp      uint32 // of the ranges and byte sets that belong to this view
	round      uint32 // of the ranges that have been recomputed from their operands
}

func (v *view) reset() { *v = view{narrowed: v.narrowed[:0]} }

func (p *Path) open(prefix position, committing bool) {
	p.prefix, p.committing, p.conflict, p.narrowed = prefix, committing, false, p.narrowed[:0]
	p.stamp++
	p.startRound(indexDepth)
}

// startRound lets what was narrowed so far flow upwards again.
func (p *Path) startRound(reach int) {
	p.round++
	p.reach, p.fuel = reach, roundFuel
}

// setAt returns the values that the byte at offset may have. The caller must not change them.
func (p *Path) setAt(offset int32) *search.ByteSet {
	state := &p.bytes[offset]
	if state.narrowedStamp == p.stamp {
		return &p.narrowed[state.narrowed]
	}
	if set := p.sets.at(state.set, p.prefix); set != nil {
		return set
	}
	return &search.AnyByte
}

func (p *Path) narrowByte(offset int32, allowed *search.ByteSet) {
	state, old := &p.bytes[offset], p.setAt(offset)
	switch set := old.And(allowed); {
	case set == *old:
		return
	case set.Empty():
		p.conflict = true
	case p.committing:
		state.set = p.sets.push(state.set, p.prefix, &set)
	default:
		state.narrowed, state.narrowedStamp = int32(len(p.narrowed)), p.stamp
		p.narrowed = append(p.narrowed, set)
	}
	p.narrowings++
}

// known returns the values that a node may have. The range is never empty.
func (p *Path) known(id expr.ID) *expr.Range { return p.knownWithin(id, p.reach) }

func (p *Path) knownWithin(id expr.ID, reach int) *expr.Range {
	state, r := &p.nodes[id], &p.ranges[id]
	if state.reads == 0 {
		return p.graph.Range(id)
	}
	if shape := p.shapeOf(id); shape != noShape {
		*r = *p.shapes.hull(shape, p.setAt(state.first))
		return r
	}
	if state.rangeStamp != p.stamp {
		state.rangeStamp = p.stamp
		if fact := p.facts.at(state.fact, p.prefix); fact != nil {
			*r = *fact
		} else {
			*r = *p.graph.Range(id)
		}
	}
	if state.roundStamp == p.round || reach <= 0 || p.fuel <= 0 {
		return r
	}
	state.roundStamp = p.round
	p.fuel--
	if forward := p.forward(p.graph.Node(id), reach-1); !r.Within(&forward) {
		if forward.Intersect(r); forward.Empty() {
			p.conflict = true
		} else {
			*r = forward
		}
	}
	return r
}

// forward computes a node's range from what is known of its operands.
func (p *Path) forward(n *expr.Node, reach int) expr.Range {
	switch {
	case n.Op == expr.Input:
		return p.wordRange(n)
	case n.IsWide():
		return p.graph.Transfer(n, nil, nil, nil)
	}
	a, b := p.knownWithin(n.A, reach), p.knownWithin(n.B, reach)
	r := p.graph.Transfer(n, a, b, p.knownWithin(n.C, reach))
	p.applyRelation(n, a, b, &r)
	return r
}

func (p *Path) wordRange(n *expr.Node) expr.Range {
	var word expr.Range
	for i := range int32(n.Width / 8) {
		part := &anyByteRange
		if set := p.setAt(int32(n.Value) + i); set != &search.AnyByte {
			part = p.shapes.hull(identityShape, set)
		}
		if i == 0 {
			word = *part
		} else {
			word = expr.RangeConcat(part, &word)
		}
	}
	return word
}

var anyByteRange = expr.Anything(8)

// narrow assumes that a node of at most 64 bits lies in want, and draws the consequences for the
// nodes below it, down to the given depth. It sets p.conflict if that is impossible.
func (p *Path) narrow(id expr.ID, want *expr.Range, depth int) {
	if shape := p.shapeOf(id); shape != noShape {
		allowed := p.shapes.preimage(shape, want)
		p.narrowByte(p.nodes[id].first, &allowed)
		return
	}
	current := p.known(id)
	if current.Within(want) {
		return
	}
	before, r := *current, *want
	if r.Intersect(current); r == before {
		return
	}
	if r.Empty() || p.nodes[id].reads == 0 {
		p.conflict = true
		return
	}
	*current = r
	p.narrowings++
	p.descend(id, &r, depth)
	if p.committing {
		p.commit(id, &before, &r)
	}
}

// commit records a fact. Unless the facts on the node's operands imply it, the node is watched.
// So a loop bound is one fact that tightens, not a condition to check for each turn.
func (p *Path) commit(id expr.ID, before, r *expr.Range) {
	state, n := &p.nodes[id], p.graph.Node(id)
	state.fact = p.facts.push(state.fact, p.prefix, r)
	implied := p.forward(n, 0)
	if implied.Intersect(before); !implied.Within(r) {
		p.watch(id)
		p.recordRelation(n, r)
	}
}

// descend narrows the operands of a node that lies in r.
func (p *Path) descend(id expr.ID, r *expr.Range, depth int) {
	n := p.graph.Node(id)
	if n.Width > 1 {
		depth-- // a conjunction is always taken apart
	}
	switch {
	case n.Op == expr.Input:
		for i := range int(n.Width / 8) {
			if part := expr.RangeExtract(r, 8*i, 8); part != anyByteRange {
				allowed := setOf(&part)
				p.narrowByte(int32(n.Value)+int32(i), &allowed)
			}
		}
	case depth < 0 || n.IsWide() || n.Op.IsFloat():
	case n.Op == expr.Ite:
		p.descendIte(n, r, depth)
	default:
		operands := [2]expr.ID{n.A, n.B}
		for side := range n.Op.Arity() {
			if own := operands[side]; p.nodes[own].reads != 0 && !p.conflict {
				allowed := invert.Narrow(p.graph, n, side, r, p.known(own), p.known(operands[1-side]))
				p.narrow(own, &allowed, depth)
			}
		}
	}
}

func (p *Path) descendIte(n *expr.Node, r *expr.Range, depth int) {
	canBe := func(arm expr.ID) bool {
		common := *p.known(arm)
		common.Intersect(r)
		return !common.Empty()
	}
	if !canBe(n.B) {
		p.narrow(n.A, &isFalse, depth)
	}
	if !canBe(n.C) {
		p.narrow(n.A, &isTrue, depth)
	}
	if holds, decided := p.known(n.A).Single(); decided && holds == 1 {
		p.narrow(n.B, r, depth)
	} else if decided {
		p.narrow(n.C, r, depth)
	}
}

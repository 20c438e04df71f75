package solve

import (
	"lurcher/internal/expr"
	"lurcher/internal/solve/linear"
)

// wideSum is the width from which no form can wrap round: all lie within a signed integer of 61 bits.
const wideSum = 61

// prefersSign reports whether a range's values lie closer together as signed numbers.
func prefersSign(r *expr.Range) bool {
	return r.Max() >= linear.Limit || uint64(r.SMax()-r.SMin()) < r.Max()-r.Min()
}

// boundsOf returns the ends of a range. An end beyond every form is cut off there.
func boundsOf(r *expr.Range, signed bool) (lo, hi int64) {
	if signed {
		return min(max(r.SMin(), -unbounded), unbounded), max(min(r.SMax(), unbounded), -unbounded)
	}
	return int64(min(r.Min(), unbounded)), int64(min(r.Max(), unbounded))
}

// readingOf returns a node's reading, which is valid until the next call.
func (j *job) readingOf(id expr.ID) *reading {
	state := &j.nodes[id]
	if state.readingStamp != j.sumStamp {
		state.reading, state.readingStamp = int32(len(j.readings)), j.sumStamp
		j.readings = append(j.readings, reading{})
	}
	return &j.readings[state.reading]
}

// variableOf returns a form that stands for a node's value, whatever the node is made of.
func (j *job) variableOf(id expr.ID, signed bool) linear.Form {
	r := j.known(id)
	if j.nodes[id].reads == 0 {
		return j.system.Variable(boundsOf(r, signed))
	}
	signed = signed && !r.NonNegative()
	f := &j.readingOf(id).variable[boolToInt(signed)]
	if !f.Valid() {
		*f = j.system.Variable(boundsOf(r, signed))
	}
	return *f
}

func (j *job) isExpanded(id expr.ID) bool {
	return j.nodes[id].readingStamp == j.sumStamp && j.readingOf(id).expanded
}

// modular returns a form that equals a node modulo 2^width.
func (j *job) modular(id expr.ID) linear.Form {
	if j.isExpanded(id) {
		return j.readingOf(id).modular
	}
	return j.variableOf(id, j.nodes[id].reads == 0 || prefersSign(j.known(id)))
}

// exact returns a form that equals a node's unsigned or signed value.
func (j *job) exact(id expr.ID, signed bool) linear.Form {
	if j.isExpanded(id) {
		if f := j.readingOf(id).modular; j.unwrap(&f, j.known(id), signed) {
			return f
		}
	}
	return j.variableOf(id, signed)
}

// unwrap makes a form equal to a value in r, given that it is so modulo 2^width. That takes
// knowing how often it wraps round.
func (j *job) unwrap(f *linear.Form, r *expr.Range, signed bool) bool {
	s := &j.system
	if r.Width >= wideSum {
		return signed || r.NonNegative() || s.Proves(-1, f, 0)
	}
	lo, hi := boundsOf(r, signed)
	period := int64(1) << r.Width
	least, most := (f.Lo-hi+period-1)>>r.Width, (f.Hi-lo)>>r.Width
	if least == most {
		f.Shift(-least * period)
		return f.Valid()
	}
	return least <= 0 && most >= 0 && (least == 0 || s.Proves(-1, f, period-hi-1)) && (most == 0 || s.Proves(1, f, lo+period-1))
}

// expand reads a node as a sum of its operands, or else bounds it by them.
func (j *job) expand(id expr.ID, n *expr.Node) {
	if !isSum(n) {
		return
	}
	r := j.known(id)
	if _, single := r.Single(); single && !j.isWatched(id) {
		return
	}
	f := j.sumOf(n)
	if !f.Valid() {
		j.boundByOperands(id, n)
		return
	}
	own := j.readingOf(id)
	own.modular, own.expanded = f, true
	if signed := prefersSign(r); f.Terms() > 1 && j.isWatched(id) && j.facts.at(j.nodes[id].fact, j.prefix) != nil && j.unwrap(&f, r, signed) {
		lo, hi := boundsOf(r, signed)
		j.assumeBetween(&f, lo, hi)
	}
}

func (j *job) sumOf(n *expr.Node) linear.Form {
	s := &j.system
	switch n.Op {
	case expr.ZExt, expr.SExt:
		return j.exact(n.A, n.Op == expr.SExt)
	case expr.Extract:
		if n.Value == 0 {
			return j.modular(n.A)
		}
	case expr.Concat:
		if high, low := j.exact(n.A, false), j.exact(n.B, false); n.Width < wideSum {
			return s.Combine(1<<(n.Width-n.From), &high, 1, &low)
		}
	case expr.Ite:
		if holds, decided := j.known(n.A).Single(); decided {
			return j.modular([2]expr.ID{n.C, n.B}[holds])
		}
	case expr.Not:
		a, one := j.modular(n.A), linear.Constant(1)
		return s.Combine(-1, &a, -1, &one)
	case expr.Add, expr.Sub:
		a, b := j.modular(n.A), j.modular(n.B)
		return s.Combine(1, &a, int64(1-2*boolToInt(n.Op == expr.Sub)), &b)
	case expr.Mul:
		if a, b := j.modular(n.A), j.modular(n.B); a.Terms() == 0 {
			return s.Combine(0, &a, a.Lo, &b)
		} else if b.Terms() == 0 {
			return s.Combine(b.Lo, &a, 0, &b)
		}
	case expr.Shl:
		if by, single := j.known(n.B).Single(); single && by < wideSum {
			a := j.modular(n.A)
			return s.Combine(1<<by, &a, 0, &a)
		}
	}
	return linear.Form{}
}

// boundByOperands assumes what holds between a node that is no sum and its operands.
func (j *job) boundByOperands(id expr.ID, n *expr.Node) {
	// between assumes that an operand, less factor times the node, lies from lo to hi, or its negation does.
	between := func(operand expr.ID, factor, lo, hi uint64, negate bool) {
		if j.nodes[operand].reads != 0 && factor < unbounded {
			x, own := j.exact(operand, false), j.variableOf(id, false)
			sign := int64(1 - 2*boolToInt(negate))
			f := j.system.Combine(sign, &x, -sign*int64(factor), &own)
			j.assumeBetween(&f, int64(min(lo, unbounded)), int64(min(hi, unbounded)))
		}
	}
	a, b := j.known(n.A), j.known(n.B)
	switch n.Op {
	case expr.Extract:
		if n.Value > 0 && a.Max()>>n.Value <= expr.Mask(int(n.Width)) && j.graph.Node(n.A).Op != expr.Input {
			between(n.A, 1<<n.Value, 0, 1<<n.Value-1, false)
		}
	case expr.UDiv:
		if divisor, single := b.Single(); single && divisor > 0 {
			between(n.A, divisor, 0, divisor-1, false)
		} else if b.Min() > 0 {
			between(n.A, b.Min(), 0, unbounded, false)
		}
	case expr.URem:
		if between(n.A, 1, 0, unbounded, false); b.Min() > 0 {
			between(n.B, 1, 1, unbounded, false)
		}
	case expr.LShr:
		between(n.A, 1, 0, unbounded, false)
	case expr.And:
		between(n.A, 1, 0, a.MaybeOne()&^b.One, false)
		between(n.B, 1, 0, b.MaybeOne()&^a.One, false)
	case expr.Or:
		between(n.A, 1, 0, b.MaybeOne()&^a.One, true)
		between(n.B, 1, 0, a.MaybeOne()&^b.One, true)
	case expr.Mul:
		if !expr.Overflows(expr.UMulOverflow, a.Max(), b.Max(), int(n.Width)) && min(a.Min(), b.Min()) > 0 {
			between(n.A, 1, 0, unbounded, true)
			between(n.B, 1, 0, unbounded, true)
		}
	}
}

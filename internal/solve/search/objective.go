package search

import (
	"math"

	"lurcher/internal/expr"
	"lurcher/internal/solve/jit"
)

// maxWeight keeps the sum of weights within narrow lanes.
const maxWeight = 255

// conjunct is one of the parts that must all hold.
type conjunct struct {
	id       expr.ID
	weighted jit.Value // the parameter that holds weight
	weight   uint64
	distance uint64 // at the current point
	fields   span   // in fieldFinder.fields; empty until first needed
}

// disjunction has two truth parameters. Setting one makes the distance that of
// this alternative alone; with neither, it is that of the nearer.
type disjunction [2]jit.Value

// objective is a problem in normal form, as a kernel of distances. Negations
// are pushed down to the predicates and the top conjunctions are split. Picking
// an alternative in each disjunction gives one clause of the disjunctive normal
// form, so clauses are searched separately without being multiplied out.
//
// Output i is the distance of conjunct i, zero exactly where it holds. Then come
// the total weight of the false conjuncts, and the sum of all distances.
type objective struct {
	builder      *jit.Builder
	graph        *expr.Graph
	conjuncts    []conjunct
	disjunctions []disjunction
	never        bool // a conjunct is false whatever the free bytes are

	split         map[literal]bool
	distances     map[literal]jit.Value
	broken, total jit.Value
}

// literal is a condition, or its negation.
type literal struct {
	id      expr.ID
	negated bool
}

func (o *objective) brokenOutput() int { return len(o.conjuncts) }
func (o *objective) totalOutput() int  { return len(o.conjuncts) + 1 }

func (o *objective) build(b *jit.Builder, p *Problem) {
	if o.distances == nil {
		o.split, o.distances = map[literal]bool{}, map[literal]jit.Value{}
	}
	clear(o.split)
	clear(o.distances)
	o.builder, o.graph, o.never = b, p.Graph, false
	o.conjuncts, o.disjunctions = o.conjuncts[:0], o.disjunctions[:0]
	o.broken, o.total = b.Const(0), b.Const(0)
	for _, condition := range p.Conditions {
		o.require(literal{id: condition})
	}
	b.Store(o.broken)
	b.Store(o.total)
}

// connective returns And or Or for what n means under the literal's sign, and otherwise n's operator.
func connective(n *expr.Node, negated bool) expr.Op {
	switch {
	case negated && n.Op == expr.And:
		return expr.Or
	case negated && n.Op == expr.Or:
		return expr.And
	default:
		return n.Op
	}
}

func (o *objective) require(l literal) {
	if o.split[l] {
		return
	}
	o.split[l] = true
	switch n := o.graph.Node(l.id); connective(n, l.negated) {
	case expr.Not:
		o.require(literal{n.A, !l.negated})
	case expr.And:
		o.require(literal{n.A, l.negated})
		o.require(literal{n.B, l.negated})
	default:
		o.addConjunct(l)
	}
}

func (o *objective) addConjunct(l literal) {
	b := o.builder
	if value, constant := b.ConstValue(b.Truth(l.id)); constant {
		o.never = o.never || (value != 0) == l.negated
		return
	}
	distance := o.distance(l)
	c := conjunct{id: l.id, weighted: b.Param(maxWeight)}
	b.Store(distance)
	o.broken = b.Sum(o.broken, o.whereFalse(l, c.weighted))
	o.total = b.Sum(o.total, distance)
	o.conjuncts = append(o.conjuncts, c)
}

// whereFalse is v where the literal is false, and zero elsewhere.
func (o *objective) whereFalse(l literal, v jit.Value) jit.Value {
	b := o.builder
	if l.negated {
		return b.And(b.Truth(l.id), v)
	}
	return b.Unless(b.Truth(l.id), v)
}

func (o *objective) distance(l literal) jit.Value {
	if d, ok := o.distances[l]; ok {
		return d
	}
	var d jit.Value
	b, n := o.builder, o.graph.Node(l.id)
	first, second := literal{n.A, l.negated}, literal{n.B, l.negated}
	switch connective(n, l.negated) {
	case expr.Not:
		d = o.distance(literal{n.A, !l.negated})
	case expr.And:
		d = o.both(first, second)
	case expr.Or:
		d = o.either(l, o.distance(first), o.distance(second))
	case expr.Ite:
		d = o.either(l, o.both(literal{n.A, false}, second), o.both(literal{n.A, true}, literal{n.C, l.negated}))
	case expr.Xor:
		d = o.either(l, o.both(literal{n.A, true}, second), o.both(literal{n.A, false}, literal{n.B, !l.negated}))
	default:
		d = o.whereFalse(l, b.Sum(b.Gap(l.id), b.Const(1)))
	}
	o.distances[l] = d
	return d
}

func (o *objective) both(x, y literal) jit.Value { return o.builder.Sum(o.distance(x), o.distance(y)) }

func (o *objective) either(whole literal, x, y jit.Value) jit.Value {
	b := o.builder
	pick := disjunction{b.Param(math.MaxUint64), b.Param(math.MaxUint64)}
	o.disjunctions = append(o.disjunctions, pick)
	return o.whereFalse(whole, b.Select(pick[0], x, b.Select(pick[1], y, b.Min(x, y))))
}

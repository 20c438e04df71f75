// Package smt is the complete solver: it translates expression nodes for Z3, in this process
// (Session), in a child that can be killed (Child), or as SMT-LIB text (Write).
package smt

import (
	"math"
	"math/bits"

	"lurcher/internal/expr"
)

// Source is where nodes come from. An *expr.Graph is one.
type Source interface {
	Node(expr.ID) *expr.Node
	TableOf(*expr.Node) *expr.Table
}

// lengthVariable stands for the input's size where variables are named by input offsets.
const lengthVariable = expr.MaxLength

// builder makes terms of type T. Functions go by their SMT-LIB names.
type builder[T any] interface {
	constant(width int, value expr.Wide) T
	variable(offset int) T
	apply(function string, args ...T) T
	indexed(function string, indices []int, args ...T) T
	// share is called on a term that may be used many times. Width 1 means Bool.
	share(term T, width int) T
}

// translator turns nodes into terms: Bool for width 1, else bit vectors.
type translator[T any] struct {
	builder[T]
	source Source
	terms  map[expr.ID]T
}

func newTranslator[T any](b builder[T], source Source) *translator[T] {
	return &translator[T]{builder: b, source: source, terms: map[expr.ID]T{}}
}

var functions = map[expr.Op]string{
	expr.Add: "bvadd", expr.Sub: "bvsub", expr.Mul: "bvmul",
	expr.UDiv: "bvudiv", expr.SDiv: "bvsdiv", expr.URem: "bvurem", expr.SRem: "bvsrem",
	expr.And: "bvand", expr.Or: "bvor", expr.Xor: "bvxor",
	expr.Shl: "bvshl", expr.LShr: "bvlshr", expr.AShr: "bvashr", expr.Concat: "concat",
	expr.Eq: "=", expr.Ult: "bvult", expr.Ule: "bvule", expr.Slt: "bvslt", expr.Sle: "bvsle",
	expr.ZExt: "zero_extend", expr.SExt: "sign_extend",
	expr.FAdd: "fp.add", expr.FSub: "fp.sub", expr.FMul: "fp.mul", expr.FDiv: "fp.div",
	expr.FEq: "fp.eq", expr.FLt: "fp.lt", expr.FLe: "fp.leq",
}

var connectives = map[expr.Op]string{expr.And: "and", expr.Or: "or", expr.Xor: "xor"}

func (t *translator[T]) term(id expr.ID) T {
	term, ok := t.terms[id]
	if !ok {
		n := t.source.Node(id)
		term = t.share(t.translate(n), int(n.Width))
		t.terms[id] = term
	}
	return term
}

// vector returns a node as a bit vector even if it is a condition.
func (t *translator[T]) vector(id expr.ID) T {
	if t.source.Node(id).Width > 1 {
		return t.term(id)
	}
	return t.apply("ite", t.term(id), t.number(1, 1), t.number(1, 0))
}

func (t *translator[T]) number(width int, v uint64) T { return t.constant(width, expr.Wide{Low: v}) }

func (t *translator[T]) slice(x T, low, width int) T {
	return t.indexed("extract", []int{low + width - 1, low}, x)
}

func (t *translator[T]) bitSet(x T, bit int) T {
	return t.apply("=", t.slice(x, bit, 1), t.number(1, 1))
}

func (t *translator[T]) translate(n *expr.Node) T {
	switch {
	case n.Op == expr.Ite:
		return t.apply("ite", t.term(n.A), t.term(n.B), t.term(n.C))
	case n.Op == expr.Ne:
		return t.apply("not", t.apply("=", t.vector(n.A), t.vector(n.B)))
	case n.Op.IsOverflow():
		return t.overflow(n)
	case n.Op.IsComparison():
		return t.apply(functions[n.Op], t.vector(n.A), t.vector(n.B))
	case n.Op.IsPredicate():
		return t.apply(functions[n.Op], t.float(n.A), t.float(n.B))
	case n.Width > 1:
		return t.operation(n)
	case n.Op == expr.Not:
		return t.apply("not", t.term(n.A))
	case connectives[n.Op] != "":
		return t.apply(connectives[n.Op], t.term(n.A), t.term(n.B))
	}
	return t.apply("=", t.operation(n), t.number(1, 1))
}

func (t *translator[T]) operation(n *expr.Node) T {
	width := int(n.Width)
	switch n.Op {
	case expr.Const:
		return t.constant(width, expr.Wide{Low: n.Value, High: n.High})
	case expr.Input:
		word := t.variable(int(n.Value))
		for i := 1; i < width/8; i++ {
			word = t.apply("concat", t.variable(int(n.Value)+i), word)
		}
		return word
	case expr.Length:
		length, most := t.variable(lengthVariable), t.number(width, expr.MaxLength)
		return t.apply("ite", t.apply("bvule", length, most), length, most)
	case expr.Not:
		return t.apply("bvnot", t.vector(n.A))
	case expr.Popcount, expr.Clz, expr.Ctz:
		return t.countBits(n.Op, t.vector(n.A), width)
	case expr.Extract:
		return t.slice(t.vector(n.A), int(n.Value), width)
	case expr.ZExt, expr.SExt:
		return t.indexed(functions[n.Op], []int{width - int(n.From)}, t.vector(n.A))
	case expr.Lookup:
		return t.entry(t.source.TableOf(n), t.vector(n.A), 0, int(n.From))
	}
	if n.Op.IsFloat() {
		return t.floatOperation(n)
	}
	return t.apply(functions[n.Op], t.vector(n.A), t.vector(n.B))
}

func (t *translator[T]) countBits(op expr.Op, x T, width int) T {
	if op == expr.Popcount {
		sum := t.number(width, 0)
		for bit := range width {
			sum = t.apply("bvadd", sum, t.apply("ite", t.bitSet(x, bit), t.number(width, 1), t.number(width, 0)))
		}
		return sum
	}
	result := t.number(width, uint64(width))
	for count := width - 1; count >= 0; count-- {
		bit := count
		if op == expr.Clz {
			bit = width - 1 - count
		}
		result = t.apply("ite", t.bitSet(x, bit), t.number(width, uint64(count)), result)
	}
	return result
}

// entry selects among the 2^depth entries from first by the low bits of index, as a decision tree
// in which a run of equal entries is one leaf.
func (t *translator[T]) entry(table *expr.Table, index T, first uint64, depth int) T {
	uniform := true
	for i := first + 1; uniform && i <= min(first+expr.Mask(depth), uint64(len(table.Values))); i++ {
		uniform = table.At(i) == table.At(first)
	}
	if uniform || first >= uint64(len(table.Values)) {
		return t.number(int(table.Width), table.At(first))
	}
	upper := t.entry(table, index, first+1<<(depth-1), depth-1)
	return t.apply("ite", t.bitSet(index, depth-1), upper, t.entry(table, index, first, depth-1))
}

// overflow asks whether the exact result, computed in enough bits, differs from the wrapped one.
func (t *translator[T]) overflow(n *expr.Node) T {
	extension, function, extra := "sign_extend", "bvadd", 1
	if n.Op == expr.UAddOverflow || n.Op == expr.UMulOverflow {
		extension = "zero_extend"
	}
	switch n.Op {
	case expr.SSubOverflow:
		function = "bvsub"
	case expr.UMulOverflow, expr.SMulOverflow:
		function, extra = "bvmul", int(n.From)
	}
	extend := func(x T) T { return t.indexed(extension, []int{extra}, x) }
	exact := t.share(t.apply(function, extend(t.vector(n.A)), extend(t.vector(n.B))), int(n.From)+extra)
	return t.apply("not", t.apply("=", exact, extend(t.slice(exact, 0, int(n.From)))))
}

// floatFormat returns the exponent and significand widths of a float.
func floatFormat(width uint8) []int {
	switch width {
	case 32:
		return []int{8, 24}
	case expr.Extended:
		return []int{15, 64}
	}
	return []int{11, 53}
}

var roundingModes = [...]string{expr.NearestEven: "RNE", expr.Down: "RTN", expr.Up: "RTP", expr.TowardZero: "RTZ"}

func (t *translator[T]) float(id expr.ID) T { return t.floatOf(t.term(id), t.source.Node(id).Width) }

// floatOf reads a bit pattern. That of a long double stores its leading bit, which Z3 implies:
// where it is set the exponent is at least 1, and where it is wrongly clear the value is NaN.
func (t *translator[T]) floatOf(pattern T, width uint8) T {
	if width == expr.Extended {
		exponent, leading := t.slice(pattern, 64, 15), t.bitSet(pattern, 63)
		least := t.apply("=", exponent, t.number(15, 0))
		valid := t.apply("or", least, leading)
		exponent = t.apply("ite", t.apply("and", least, leading), t.number(15, 1), exponent)
		packed := t.apply("concat", t.apply("concat", t.slice(pattern, 79, 1), exponent), t.slice(pattern, 0, 63))
		pattern = t.apply("ite", valid, packed, t.apply("bvnot", t.number(79, 0)))
	}
	return t.indexed("to_fp", floatFormat(width), pattern)
}

// patternOf is the inverse of floatOf.
func (t *translator[T]) patternOf(float T, width int) T {
	pattern := t.apply("fp.to_ieee_bv", float)
	if width == expr.Extended {
		pattern = t.share(pattern, width-1)
		leading := t.apply("ite", t.apply("=", t.slice(pattern, 63, 15), t.number(15, 0)), t.number(1, 0), t.number(1, 1))
		pattern = t.apply("concat", t.apply("concat", t.slice(pattern, 63, 16), leading), t.slice(pattern, 0, 63))
	}
	return t.apply("ite", t.apply("fp.isNaN", float), t.constant(width, expr.FloatPattern(math.NaN(), width)), pattern)
}

func (t *translator[T]) floatOperation(n *expr.Node) T {
	var result T
	switch nearest := t.apply("RNE"); n.Op {
	case expr.FToInt:
		return t.floatToInt(n)
	case expr.IntToF:
		result = t.indexed("to_fp", floatFormat(n.Width), nearest, t.term(n.A))
	case expr.FConvert:
		result = t.indexed("to_fp", floatFormat(n.Width), nearest, t.float(n.A))
	case expr.FSqrt:
		result = t.apply("fp.sqrt", nearest, t.float(n.A))
	case expr.FRound:
		result = t.apply("fp.roundToIntegral", t.apply(roundingModes[n.Value]), t.float(n.A))
	default:
		result = t.apply(functions[n.Op], nearest, t.float(n.A), t.float(n.B))
	}
	return t.patternOf(result, int(n.Width))
}

func (t *translator[T]) floatToInt(n *expr.Node) T {
	width, from := int(n.Width), int(n.From)
	bound := func(f float64) T { return t.floatOf(t.constant(from, expr.FloatPattern(f, from)), n.From) }
	x, limit := t.float(n.A), float64(uint64(1)<<(width-1))
	fits := t.apply("and", t.apply("fp.lt", bound(-limit), x), t.apply("fp.lt", x, bound(limit)))
	return t.apply("ite", fits, t.indexed("fp.to_sbv", []int{width}, t.apply("RTZ"), x), t.number(width, 1<<(width-1)))
}

// PastEndIsZero returns the condition that ties the bytes read by conds to the input's length,
// which Z3 otherwise takes to be independent. It is true if conds do not read the length.
func PastEndIsZero(g *expr.Graph, conds ...expr.ID) expr.ID {
	readsLength := false
	g.Walk(func(_ expr.ID, n *expr.Node) { readsLength = readsLength || n.Op == expr.Length }, conds...)
	if !readsLength {
		return expr.True
	}
	var rules []expr.ID
	for _, offset := range g.Bytes(conds...) {
		present := g.Compare(expr.Ult, g.Const(64, uint64(offset)), g.Length())
		rules = append(rules, g.Any(present, g.Compare(expr.Eq, g.Input(offset), g.Const(8, 0))))
	}
	return g.All(rules...)
}

// Gates estimates the size of the circuit that Z3 makes of conditions.
func Gates(g *expr.Graph, conds []expr.ID) (gates int64) {
	g.Walk(func(id expr.ID, n *expr.Node) {
		width := int64(max(n.Width, n.From))
		if !n.IsWide() && !n.Op.IsPredicate() {
			width = int64(bits.Len64(g.Range(id).MaybeOne()))
		}
		switch {
		case n.Op == expr.Lookup:
			gates += width * int64(len(g.TableOf(n).Values)) / 2
		case n.Op >= expr.Mul && n.Op <= expr.SRem, n.Op == expr.UMulOverflow, n.Op == expr.SMulOverflow, n.Op.IsFloat():
			gates += width * width / 2
		case n.Op >= expr.Shl && n.Op <= expr.AShr && !g.IsConst(n.B):
			gates += 6 * width
		case n.Op.Arity() > 1 && n.Op != expr.Concat:
			gates += width
		}
	}, conds...)
	return gates
}

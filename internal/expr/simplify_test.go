package expr_test

import (
	"testing"

	"lurcher/internal/expr"
	"lurcher/internal/expr/exprtest"
)

func generator(g *expr.Graph, seed uint64) *exprtest.Generator {
	r := exprtest.New(g, seed)
	r.MaxWidth = []int{8, 16, 64, 64, 128}[seed%5]
	r.InputSize = []int{2, 8, 16}[seed%3]
	r.Floats, r.Length = r.MaxWidth >= 64 && seed%4 == 0, r.MaxWidth >= 64
	return r
}

func randomRoot(r *exprtest.Generator, seed uint64) expr.ID {
	depth := 1 + int(seed/15%4)
	if seed%2 == 0 {
		return r.Condition(depth)
	}
	return r.Expr(r.Width(), depth)
}

func TestSimplifierKeepsValues(t *testing.T) {
	simple, verbatim := expr.NewGraph(), expr.NewVerbatimGraph()
	got, want := expr.NewEvaluator(simple), expr.NewEvaluator(verbatim)
	for seed := range uint64(exprtest.Rounds(60000)) {
		simple.Reset()
		verbatim.Reset()
		r := generator(verbatim, seed)
		original, simplified := randomRoot(r, seed), randomRoot(generator(simple, seed), seed)
		if simple.Width(simplified) != verbatim.Width(original) {
			t.Fatalf("seed %d: %s changed its width", seed, verbatim.Format(original))
		}
		for range 12 {
			input := r.Input()
			got.SetInput(input)
			want.SetInput(input)
			if got.WideValue(simplified) != want.WideValue(original) {
				t.Fatalf("seed %d, input %x:\n%s = %x\n%s = %x", seed, input,
					verbatim.Format(original), want.WideValue(original), simple.Format(simplified), got.WideValue(simplified))
			}
		}
	}
}

func TestSimplifierReachesNormalForms(t *testing.T) {
	g := expr.NewGraph()
	k := func(v uint64) expr.ID { return g.Const(32, v) }
	byteAt := func(offset int) expr.ID { return g.ZExt(g.Input(offset), 32) }
	assemble := func(op expr.Op, order ...int) expr.ID {
		word := k(0)
		for _, i := range order {
			word = g.Binary(op, word, g.Binary(expr.Shl, byteAt(i), k(uint64(8*i))))
		}
		return word
	}
	word, other := g.InputWord(0, 4), g.InputWord(4, 4)
	product := g.Binary(expr.Mul, word, other)
	isNul := func(offset int) expr.ID { return g.Compare(expr.Eq, g.Input(offset), g.Const(8, 0)) }
	strlen := g.Ite(isNul(0), k(0), g.Ite(isNul(1), k(1), k(2)))
	differ := func(offset int, rest expr.ID) expr.ID {
		return g.Ite(g.Compare(expr.Ne, g.Input(offset), g.Const(8, 7)), g.Binary(expr.Sub, byteAt(offset), k(7)), rest)
	}
	pointer := func(offset expr.ID) expr.ID {
		return g.Binary(expr.Add, g.Const(64, 0x7f0000001000), g.ZExt(offset, 64))
	}
	for _, c := range []struct {
		node expr.ID
		want string
	}{
		{assemble(expr.Or, 0, 1, 2, 3), "input[0..3]"},
		{assemble(expr.Or, 3, 2, 1, 0), "input[0..3]"},
		{assemble(expr.Add, 0, 1, 2), "zext32(input[0..2])"},
		{g.ByteSwap(g.ByteSwap(word)), "input[0..3]"},
		{g.Concat(g.Extract(product, 8, 24), g.Extract(product, 0, 8)), "input[0..3] * input[4..7]"},
		{g.Binary(expr.And, g.Binary(expr.LShr, word, k(16)), k(0xff)), "zext32(input[2])"},
		{g.Compare(expr.Ne, g.Binary(expr.And, word, k(0x400)), k(0)), "(input[1] & 4) != 0"},
		{g.Compare(expr.Sgt, byteAt(0), k(255)), "false"},
		{g.Compare(expr.SMulOverflow, byteAt(0), byteAt(1)), "false"},
		{g.Not(g.Compare(expr.Sgt, byteAt(0), k(9))), "input[0] <u 0xa"},
		{g.Compare(expr.Eq, strlen, k(1)), "(input[1] == 0) & (input[0] != 0)"},
		{g.Compare(expr.Eq, differ(0, differ(1, k(0))), k(0)), "(input[0] == 7) & (input[1] == 7)"},
		{g.Compare(expr.Ult, pointer(word), pointer(other)), "input[0..3] <u input[4..7]"},
		{g.Binary(expr.Sub, pointer(word), pointer(k(0))), "zext64(input[0..3])"},
	} {
		if got := g.Format(c.node); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

func TestComparingEachLinkOfAChainIsLinear(t *testing.T) {
	const links = 20000
	g := expr.NewGraph()
	state := g.Const(32, 0)
	for i := range links {
		state = g.Ite(g.Compare(expr.Eq, g.Input(i), g.Const(8, 1)), g.Const(32, uint64(i%3)), state)
		g.Compare(expr.Eq, state, g.Const(32, 2))
	}
	if g.Len() > 10*links {
		t.Errorf("%d links made %d nodes", links, g.Len())
	}
}

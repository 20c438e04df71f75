package expr_test

import (
	"testing"

	"lurcher/internal/expr"
	"lurcher/internal/expr/exprtest"
)

func TestTransferHoldsEveryResult(t *testing.T) {
	g := expr.NewVerbatimGraph()
	eval := expr.NewEvaluator(g)
	for seed := range uint64(exprtest.Rounds(20000)) {
		g.Reset()
		r := generator(g, seed)
		root, input := randomRoot(r, seed), r.Input()
		eval.SetInput(input)
		g.Walk(func(id expr.ID, n *expr.Node) {
			if n.Width > 64 {
				return
			}
			value := eval.Value(id)
			if !g.Range(id).Contains(value) {
				t.Fatalf("seed %d: %s = %#x is outside %v", seed, g.Format(id), value, g.Range(id))
			}
			var operands [3]expr.Range
			for i, operand := range n.Operands() {
				if operand != expr.None && !n.IsWide() {
					operands[i] = r.RangeAround(g.Width(operand), eval.Value(operand))
				}
			}
			if got := g.Transfer(n, &operands[0], &operands[1], &operands[2]); !got.Contains(value) {
				t.Fatalf("seed %d: %s = %#x is outside %v for operands %v", seed, g.Format(id), value, got, operands)
			}
		}, root)
	}
}

func TestRangeOperationsMatchSets(t *testing.T) {
	g := expr.NewGraph()
	r, eval := exprtest.New(g, 1), expr.NewEvaluator(g)
	for range exprtest.Rounds(3000) {
		width := 1 + r.Rand.IntN(6)
		a, b := r.RangeAround(width, r.Value(width)), r.RangeAround(width, r.Value(width))
		both, either := a, a
		both.Intersect(&b)
		either.Union(&b)
		inA := g.InRange(g.Extract(g.Input(0), 0, width), &a)
		members := 0
		for v := range uint64(1) << width {
			if both.Contains(v) {
				members++
			}
			switch {
			case both.Contains(v) != (a.Contains(v) && b.Contains(v)):
				t.Fatalf("%v and %v: intersection %v is wrong at %d", a, b, both, v)
			case !either.Contains(v) && (a.Contains(v) || b.Contains(v)):
				t.Fatalf("%v and %v: union %v lacks %d", a, b, either, v)
			case a.Within(&b) && a.Contains(v) && !b.Contains(v):
				t.Fatalf("%v is not within %v", a, b)
			case !a.Contains(a.Nearest(v)) || !a.Contains(a.Similar(v)):
				t.Fatalf("%v: the member for %d is none", a, v)
			case (eval.Eval(inA, []byte{byte(v)}) == 1) != a.Contains(v):
				t.Fatalf("%v: %s is wrong at %d", a, g.Format(inA), v)
			}
		}
		if _, single := both.Single(); both.Empty() != (members == 0) || single != (members == 1) {
			t.Fatalf("%v has %d members", both, members)
		}
	}
}

func TestClearingTheLowestBitHasATightRange(t *testing.T) {
	g := expr.NewGraph()
	x, eval := g.Binary(expr.And, g.Input(0), g.Const(8, 0x7c)), expr.NewEvaluator(g)
	lowest := g.Binary(expr.And, x, g.Neg(x))
	for _, id := range []expr.ID{
		g.Binary(expr.Xor, x, lowest), g.Binary(expr.Sub, x, lowest), g.Binary(expr.And, x, g.Binary(expr.Add, x, g.Ones(8))),
	} {
		for v := range 256 {
			if r := g.Range(id); r.MaybeOne() != 0x78 || !r.Contains(eval.Eval(id, []byte{byte(v)})) {
				t.Fatalf("%s has the range %v", g.Format(id), r)
			}
		}
	}
}

package invert

import (
	"math"
	"testing"

	"lurcher/internal/expr"
	"lurcher/internal/expr/exprtest"
)

// eachOperand visits every operand of every integer operator, at one operand width.
func eachOperand(g *expr.Graph, width int, visit func(n *expr.Node, side int)) {
	w := uint8(width)
	table := g.AddTable(width, []uint64{3, 9, 3, 0, 12, 7, 7, 15, 1, 9, 4})
	nodes := []expr.Node{{Op: expr.Lookup, Width: w, Value: uint64(table)}}
	for op := expr.Not; op <= expr.SMulOverflow; op++ {
		n := expr.Node{Op: op, Width: w}
		if op.IsPredicate() {
			n.Width = 1
		}
		nodes = append(nodes, n)
	}
	if width <= 32 {
		nodes = append(nodes, expr.Node{Op: expr.Concat, Width: 2 * w},
			expr.Node{Op: expr.ZExt, Width: w + 2}, expr.Node{Op: expr.SExt, Width: w + 2})
	}
	for _, cut := range [][2]uint8{{0, w - 1}, {1, w - 1}, {1, w - 2}, {0, 1}, {w / 2, 1}} {
		nodes = append(nodes, expr.Node{Op: expr.Extract, Value: uint64(cut[0]), Width: cut[1]})
	}
	for _, n := range nodes {
		n.From = w
		if n.Op.Arity() == 2 {
			n.B = expr.True
		}
		for side := range n.Op.Arity() {
			visit(&n, side)
		}
	}
}

func TestValueMatchesBruteForceAtWidth4(t *testing.T) {
	g, anything := expr.NewGraph(), expr.Anything(4)
	eachOperand(g, 4, func(n *expr.Node, side int) {
		for values := range uint64(256) {
			step := Step{Graph: g, Node: n, Side: side, Own: values & 15, Other: values >> 4}
			reachable := map[uint64]bool{}
			for x := range uint64(16) {
				reachable[step.Result(x)] = true
			}
			for target := range uint64(1) << n.Width {
				x, ok := step.Value(target, &anything)
				if ok != reachable[target] || ok && step.Result(x) != target {
					t.Errorf("%v side %d, own %d, other %d, target %d: got %d, %v", n.Op, side, step.Own, step.Other, target, x, ok)
					return
				}
			}
		}
	})
}

func TestNarrowKeepsEverySolution(t *testing.T) {
	g := expr.NewGraph()
	r := exprtest.New(g, 1)
	for _, width := range []int{3, 4, 8, 32, 63, 64} {
		eachOperand(g, width, func(n *expr.Node, side int) {
			for range exprtest.Rounds(3000) {
				step := Step{Graph: g, Node: n, Side: side, Own: r.Value(width), Other: r.Value(width)}
				own, other := r.RangeAround(width, step.Own), r.RangeAround(width, step.Other)
				result := r.RangeAround(int(n.Width), step.Result(step.Own))
				if got := Narrow(g, n, side, &result, &own, &other); !got.Contains(step.Own) {
					t.Errorf("%v side %d at width %d: %v lacks %#x\nown %v\nother %#x in %v\nresult %v",
						n.Op, side, width, got, step.Own, own, step.Other, other, result)
					return
				}
			}
		})
	}
}

func TestFloatFindsAnOperandForEachReachableResult(t *testing.T) {
	g := expr.NewGraph()
	r := exprtest.New(g, 2)
	number := func(width int) uint64 {
		return expr.FloatBits(math.Ldexp(r.Rand.NormFloat64(), r.Rand.IntN(30)-8), width)
	}
	for op := expr.FAdd; op <= expr.FLe; op++ {
		for i := range 400 {
			from := 32 << (i % 2)
			n := expr.Node{Op: op, Width: uint8(from), From: uint8(from), B: expr.True, Value: uint64(i / 4 % 4)}
			x := number(from)
			switch {
			case op.IsPredicate():
				n.Width = 1
			case op == expr.FConvert:
				n.Width = 96 - n.From
			case op == expr.IntToF:
				n.From, x = 64, r.Value(64)
			}
			step := Step{Graph: g, Node: &n, Side: i / 2 % op.Arity(), Other: number(from)}
			target := step.Result(x)
			want := expr.Exactly(int(n.Width), target)
			found := step.Float(&want, target)
			if found.Empty() || step.resultNumber(step.Result(found.Min())) != step.resultNumber(target) &&
				step.Result(found.Min()) != target {
				t.Fatalf("%v side %d, other %#x: %#x gives %#x, but found %v", op, step.Side, step.Other, x, target, found)
			}
		}
	}
}

func TestWideInvertsExactly(t *testing.T) {
	g := expr.NewGraph()
	r := exprtest.New(g, 3)
	random := func() expr.Wide { return expr.Wide{Low: r.Value(64), High: r.Value(64)} }
	for _, op := range []expr.Op{
		expr.Not, expr.Add, expr.Sub, expr.Mul, expr.UDiv, expr.SDiv, expr.URem, expr.SRem, expr.And, expr.Or,
		expr.Xor, expr.Shl, expr.LShr, expr.Popcount, expr.Clz, expr.Ctz,
	} {
		n := &expr.Node{Op: op, Width: 128, From: 128}
		for range 500 {
			other := random()
			if other == (expr.Wide{}) {
				continue
			}
			target := g.ApplyWide(n, random(), other, expr.Wide{})
			guesses, hit := Wide(g, n, 0, target, random(), other), false
			for _, x := range guesses.Values[:guesses.Count] {
				hit = hit || g.ApplyWide(n, x, other, expr.Wide{}) == target
			}
			if !hit {
				t.Fatalf("%v with %x: no guess gives %x", op, other, target)
			}
		}
	}
}

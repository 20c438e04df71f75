package solve

import (
	"math"
	"testing"

	"lurcher/internal/expr"
)

func TestAValueThatBothOperandsReadIsInverted(t *testing.T) {
	g := expr.NewGraph()
	integer := func(v uint64) expr.ID { return g.Const(64, v) }
	float := func(v float64) expr.ID { return integer(math.Float64bits(v)) }
	decimal := integer(0)
	for i := range 10 {
		digit := g.Binary(expr.URem, g.ZExt(g.Input(i), 64), integer(10))
		decimal = g.Binary(expr.Add, g.Binary(expr.Mul, decimal, integer(10)), digit)
	}
	x := g.InputWord(0, 8)
	wide := g.Concat(g.InputWord(8, 8), x)
	split := g.Binary(expr.Add, g.Binary(expr.Mul, g.ZExt(x, 128), g.Const(128, 1000000007)), g.ZExt(g.InputWord(8, 8), 128))
	const key = 7302948615
	for name, goal := range map[string]expr.ID{
		"quotient": g.Compare(expr.Eq, g.Binary(expr.Add, decimal, g.Binary(expr.UDiv, decimal, integer(7))), integer(key+key/7)),
		"shift":    g.Compare(expr.Eq, g.Binary(expr.Xor, decimal, g.Binary(expr.LShr, decimal, integer(5))), integer(key^key>>5)),
		"square":   g.Compare(expr.Eq, g.Binary(expr.Mul, x, g.Binary(expr.Add, x, integer(1))), integer(1540483477*1540483478)),
		"wide":     g.Compare(expr.Eq, g.Binary(expr.Xor, wide, g.Binary(expr.LShr, wide, g.Const(128, 9))), g.WideConst(128, expr.Wide{High: 1 << 63, Low: key})),
		"split":    g.Compare(expr.Eq, split, g.WideConst(128, expr.Wide{High: 0x1234567, Low: key})),
		"float":    g.Compare(expr.FEq, g.Binary(expr.FMul, x, g.Binary(expr.FAdd, x, float(3))), float(1234.5*1237.5)),
	} {
		result := newSolver(t, Fast).Path(g, []byte("0123456789abcdef")).Solve(Task{Goal: goal})
		if result.Status != Sat || expr.NewEvaluator(g).Eval(goal, result.Inputs[0]) == 0 {
			t.Errorf("%s: %v at the rung %v", name, result.Status, result.Rung)
		}
	}
}

package solve

import (
	"testing"

	"lurcher/internal/expr"
)

func TestLongDoublesNeedNoZ3(t *testing.T) {
	g := expr.NewGraph()
	number := func(f float64) expr.ID { return g.WideConst(expr.Extended, expr.FloatPattern(f, expr.Extended)) }
	exact := func(n uint64) expr.ID { return g.IntToFloat(g.Const(64, n), expr.Extended, false) }
	tenth := g.Binary(expr.FDiv, number(1), number(10))
	// Each function must give, for the input, what it gives for the key.
	functions := map[string]func(x expr.ID) expr.ID{
		"scaled":  func(x expr.ID) expr.ID { return g.Binary(expr.FAdd, g.Binary(expr.FMul, x, tenth), number(0.25)) },
		"divisor": func(x expr.ID) expr.ID { return g.Binary(expr.FDiv, number(7), x) },
		"root":    func(x expr.ID) expr.ID { return g.Unary(expr.FSqrt, x) },
		"floor":   func(x expr.ID) expr.ID { return g.Round(g.Binary(expr.FMul, x, number(2.5)), expr.Down) },
	}
	word := g.IntToFloat(g.InputWord(0, 4), expr.Extended, true)
	square := func(x expr.ID) expr.ID { return g.Binary(expr.FMul, x, g.Binary(expr.FAdd, x, tenth)) }
	scaled := functions["scaled"](word)
	goals := map[string]expr.ID{
		"square":   g.Compare(expr.FEq, square(word), square(exact(918273645))),
		"window":   g.All(g.Compare(expr.FLt, number(-5000.3), scaled), g.Compare(expr.FLt, scaled, number(-5000.2))),
		"integer":  equals(g, g.FloatToInt(scaled, 32, true), 7654321),
		"narrowed": g.Compare(expr.FEq, g.FloatToFloat(g.Binary(expr.FDiv, word, number(8)), 64), g.Const(64, expr.FloatBits(1234567.125, 64))),
	}
	for source, pair := range map[string][2]expr.ID{
		"32 bits": {word, exact(918273645)},
		"64 bits": {g.IntToFloat(g.InputWord(0, 8), expr.Extended, false), exact(0x6123456789abcdef)},
		"double":  {g.FloatToFloat(g.InputWord(0, 8), expr.Extended), number(31415.9265)},
		"pattern": {g.InputWord(0, 10), exact(0xf123456789abcdef)},
	} {
		for name, f := range functions {
			goals[name+" of "+source] = g.Compare(expr.FEq, f(pair[0]), f(pair[1]))
		}
		goals["above "+source] = g.Compare(expr.FLt, functions["scaled"](pair[1]), functions["scaled"](pair[0]))
	}
	for name, goal := range goals {
		t.Run(name, func(t *testing.T) {
			mustSolve(t, newSolver(t, Fast).Path(g, make([]byte, 16)), Task{Goal: goal, Effort: Low})
		})
	}
}

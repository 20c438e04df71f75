package solve

import (
	"math/rand/v2"
	"testing"

	"lurcher/internal/expr"
)

func TestEquationsInTwoFieldsNeedNoZ3(t *testing.T) {
	g, random := expr.NewGraph(), rand.New(rand.NewPCG(3, 4))
	solver := newSolver(t, Fast)
	factor := func(most uint64) expr.ID { return g.Const(64, 3+random.Uint64N(most)) }
	field := func(offset, size int) expr.ID { return g.Resize(g.InputWord(offset, size), 64) }
	scaled := func(op expr.Op, size int, most uint64) expr.ID {
		return g.Binary(op, g.Binary(expr.Mul, field(0, size), factor(most)), g.Binary(expr.Mul, field(4, size), factor(most)))
	}
	for name, build := range map[string]func() expr.ID{
		"area":        func() expr.ID { return g.Binary(expr.Mul, field(0, 2), field(4, 2)) },
		"padded area": func() expr.ID { return g.Binary(expr.Mul, field(0, 2), g.Binary(expr.Add, field(4, 2), factor(60000))) },
		"narrow sum":  func() expr.ID { return scaled(expr.Add, 2, 60000) },
		"wide sum":    func() expr.ID { return scaled(expr.Add, 4, 1000) },
		"difference":  func() expr.ID { return scaled(expr.Sub, 2, 60000) },
	} {
		for range 50 {
			g.Reset()
			value, eval, witness := build(), expr.NewEvaluator(g), make([]byte, 8)
			for i := range witness {
				witness[i] = byte(random.Uint32())
			}
			goal := g.Compare(expr.Eq, value, g.Const(64, eval.Eval(value, witness)))
			result := solver.Path(g, []byte{1, 0, 0, 0, 2, 0, 0, 0}).Solve(Task{Goal: goal, Effort: Low})
			if result.Status != Sat || eval.Eval(goal, result.Inputs[0]) == 0 {
				t.Errorf("%s: %s is %v", name, g.Format(goal), result.Status)
				break
			}
		}
	}
}

package jit

import (
	"testing"
	"time"

	"lurcher/internal/expr"
	"lurcher/internal/expr/exprtest"
	"lurcher/internal/solve/smt"
)

// Z3 must find it impossible that an expression has another value than a back end gave it.
func TestBackendsAgreeWithZ3(t *testing.T) {
	session, err := smt.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	g, machines := expr.NewVerbatimGraph(), allMachines()
	for seed := range uint64(exprtest.Rounds(640)) {
		g.Reset()
		session.Use(g)
		r, width := exprtest.New(g, seed), 1+int(seed%64)
		r.MaxWidth, r.Floats = 128, seed%3 == 0
		x := r.Expr(width, 1)
		// Each width meets each division and shift, with an operand that is often zero or oversized.
		op := []expr.Op{expr.UDiv, expr.SDiv, expr.URem, expr.SRem, expr.Shl, expr.LShr, expr.AShr}[seed/64%7]
		risky := g.Ite(r.Condition(1), g.Const(width, 0), r.Expr(width, 0))
		c := newTrial(r, 2, false, g.Binary(op, x, risky), r.Expr(width, 2))
		for i, input := range c.inputs {
			conditions, differs := []expr.ID(nil), expr.False
			for offset, value := range input {
				conditions = append(conditions, g.Compare(expr.Eq, g.Input(offset), g.Const(8, uint64(value))))
			}
			conditions = append(conditions, g.Compare(expr.Eq, g.Length(), g.Const(64, uint64(len(input)))))
			for _, m := range machines {
				c.check(t, m)
				for output, root := range c.roots {
					differs = g.Any(differs, g.Compare(expr.Ne, root, g.Const(width, m.Output(output, i))))
				}
			}
			query := &smt.Query{Conditions: append(conditions, differs), Timeout: time.Minute, Strategy: smt.Preprocess}
			if answer, err := session.Check(query); err != nil || answer.Verdict != smt.Unsat {
				t.Fatalf("seed %d: %s on %x: %v, %v", seed, g.Format(differs), input, answer.Verdict, err)
			}
		}
	}
}

package solver

import (
	"path/filepath"
	"testing"

	"lurcher/bench/cache"
	"lurcher/internal/expr"
	"lurcher/internal/solve"
	"lurcher/internal/solve/smt"
)

func TestZ3ExposesAWrongRefutationAndIsCutShortOnAHardTask(t *testing.T) {
	g := expr.NewGraph()
	path := &recordedPath{graph: g, Seed: make([]byte, 16)}
	refuted := func(number int, goal expr.ID) *sampledTask {
		return &sampledTask{number: number, path: path, task: solve.Task{Goal: goal}, slice: []expr.ID{goal}, ours: solve.Unsat}
	}
	product := g.Binary(expr.Mul, g.ZExt(g.InputWord(0, 8), 128), g.ZExt(g.InputWord(8, 8), 128))
	prime := g.WideConst(128, expr.Wide{Low: ^uint64(0), High: 1<<43 - 1}) // 2^107 - 1
	sample := []*sampledTask{
		refuted(0, g.Compare(expr.Eq, g.Input(0), g.Const(8, 7))),
		refuted(1, g.Compare(expr.Eq, product, prime)),
	}
	reference := &z3Reference{file: filepath.Join(t.TempDir(), "reference.json"), known: map[int]z3Outcome{}}
	if err := reference.settleAll(t.Context(), sample); err != nil {
		t.Fatal(err)
	}
	var c z3Comparison
	for _, s := range sample {
		c.count(s)
	}
	if want := (z3Comparison{solutions: 1, wrong: 1, aloneProved: 1}); c != want {
		t.Errorf("got %+v", c)
	}
	var kept map[int]z3Outcome
	if err := cache.LoadJSON(reference.file, &kept); err != nil || kept[0].Verdict != smt.Sat || kept[1].Timeout != z3ConfirmTimeout {
		t.Errorf("kept %v, %v", kept, err)
	}
}

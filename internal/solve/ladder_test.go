package solve

import (
	"bytes"
	"hash/crc32"
	"testing"

	"lurcher/internal/expr"
)

// mustSolve checks that a goal has answers that satisfy it and the path.
func mustSolve(t *testing.T, p *Path, task Task) Result {
	t.Helper()
	task.Prefix = p.Len()
	result, conds := p.Solve(task), []expr.ID{task.Goal}
	for _, c := range p.conditions {
		if !c.soft || !result.Loosened {
			conds = append(conds, c.node)
		}
	}
	if result.Status != Sat {
		t.Fatalf("%v on rung %v:%s", result.Status, result.Rung, describe(p.graph, conds))
	}
	for _, input := range result.Inputs {
		if !allHold(expr.NewEvaluator(p.graph), conds, input) {
			t.Fatalf("%x breaks one of%s", input, describe(p.graph, conds))
		}
	}
	return result
}

func equals(g *expr.Graph, id expr.ID, v uint64) expr.ID {
	return g.Compare(expr.Eq, id, g.Const(g.Width(id), v))
}

func crcTable(g *expr.Graph) expr.TableID {
	var entries []uint64
	for _, entry := range crc32.IEEETable {
		entries = append(entries, uint64(entry))
	}
	return g.AddTable(32, entries)
}

func TestEachKindOfOperatorIsSolvedAtLowEffort(t *testing.T) {
	g := expr.NewGraph()
	word, long := g.InputWord(0, 4), g.InputWord(0, 8)
	with := func(op expr.Op, x expr.ID, k uint64) expr.ID { return g.Binary(op, x, g.Const(g.Width(x), k)) }
	var text []expr.ID
	for i, c := range []byte("a string longer than any integer") {
		text = append(text, equals(g, g.Input(i), uint64(c)))
	}
	for name, goal := range map[string]expr.ID{
		"xor and product": equals(g, with(expr.Mul, with(expr.Xor, word, 0x5bd1e995), 0x01000193), 0xdeadbeef),
		"division":        g.All(equals(g, with(expr.UDiv, word, 1000), 31337), equals(g, with(expr.URem, word, 1000), 421)),
		"float":           equals(g, g.FloatToInt(with(expr.FMul, long, expr.FloatBits(2.5, 64)), 32, true), 123456),
		"table":           equals(g, g.Lookup(crcTable(g), with(expr.LShr, word, 20)), uint64(crc32.IEEETable[77])),
		"128 bits":        g.Compare(expr.Eq, with(expr.Mul, g.InputWord(0, 16), 3), g.WideConst(128, expr.Wide{Low: 5, High: 7})),
		"byte string":     g.All(text...),
		"disjunction":     g.Any(equals(g, with(expr.And, word, 0xf0f0), 1), equals(g, g.InputWord(4, 4), 0xcafe)),
		"length":          equals(g, g.Length(), 100),
	} {
		t.Run(name, func(t *testing.T) {
			mustSolve(t, newSolver(t, Fast).Path(g, make([]byte, 32)), Task{Goal: goal, Effort: Low})
		})
	}
}

func TestAGoalThatThePathRulesOutIsSolvedAloneOnRequest(t *testing.T) {
	g := expr.NewGraph()
	p := newSolver(t, Fast).Path(g, []byte{1})
	p.Assume(g.Compare(expr.Ult, g.Input(0), g.Const(8, 10)), false)
	task := Task{Goal: equals(g, g.Input(0), 200), Prefix: p.Len()}
	if got := p.Solve(task); got.Status != Unsat || got.Relaxed || len(got.Inputs) > 0 {
		t.Errorf("without Relax: %+v", got)
	}
	task.Relax = true
	if got := p.Solve(task); got.Status != Unsat || !got.Relaxed || len(got.Inputs) != 1 || got.Inputs[0][0] != 200 {
		t.Errorf("with Relax: %+v", got)
	}
}

func TestABrokenChecksumIsMended(t *testing.T) {
	const size = 2000
	g, seed := expr.NewGraph(), bytes.Repeat([]byte{7}, size+4)
	table, sum := crcTable(g), g.Ones(32)
	for i := range size {
		index := g.Binary(expr.Xor, g.Extract(sum, 0, 8), g.Input(i))
		sum = g.Binary(expr.Xor, g.Lookup(table, index), g.Binary(expr.LShr, sum, g.Const(32, 8)))
	}
	for i := range 4 {
		seed[size+i] = byte(^crc32.ChecksumIEEE(seed[:size]) >> (8 * i))
	}
	s := newSolver(t, Fast)
	p := s.Path(g, seed)
	p.Assume(g.Compare(expr.Eq, sum, g.InputWord(size, 4)), false)
	mustSolve(t, p, Task{Goal: equals(g, g.InputWord(10, 4), 0x12345678), Effort: Low})
	if s.Stats().FalseConditions != 0 {
		t.Error("the seed's checksum is wrong")
	}
}

func TestSeveralAnswersKeepTheOtherBytes(t *testing.T) {
	g, seed := expr.NewGraph(), []byte("0123456789")
	p := newSolver(t, Fast).Path(g, seed)
	result := mustSolve(t, p, Task{Goal: g.Compare(expr.Ugt, g.InputWord(0, 4), g.Const(32, 1<<31)), Answers: 5})
	distinct := map[string]bool{}
	for _, input := range result.Inputs {
		if distinct[string(input)] = true; !bytes.Equal(input[4:], seed[4:]) {
			t.Errorf("%q changes bytes outside the task", input)
		}
	}
	if len(distinct) != 5 {
		t.Errorf("got %d different answers", len(distinct))
	}
}

func TestSoftConditionsAreKeptIfPossibleAndProveNothing(t *testing.T) {
	g := expr.NewGraph()
	p := newSolver(t, Fast).Path(g, []byte{1, 1})
	p.Assume(equals(g, g.Input(1), 1), true)
	if mustSolve(t, p, Task{Goal: equals(g, g.Binary(expr.Add, g.Input(0), g.Input(1)), 9)}).Loosened {
		t.Error("gave up a soft condition without need")
	}
	if !mustSolve(t, p, Task{Goal: equals(g, g.Input(1), 9)}).Loosened {
		t.Error("did not say that a soft condition was given up")
	}
}

// product returns the condition that two fields of the given size multiply to v.
func product(g *expr.Graph, size int, v uint64) expr.ID {
	return equals(g, g.Binary(expr.Mul, g.ZExt(g.InputWord(0, size), 64), g.ZExt(g.InputWord(size, size), 64)), v)
}

func TestAnswersAndRefutationsAreReused(t *testing.T) {
	g := expr.NewGraph()
	p := newSolver(t, Fast).Path(g, make([]byte, 2))
	p.Assume(g.Compare(expr.Ne, g.Input(0), g.Const(8, 3)), false)
	square := func(x expr.ID) expr.ID { return g.Binary(expr.Mul, x, x) }
	word := g.InputWord(0, 2)
	for want, goal := range map[Status]expr.ID{
		Sat:   equals(g, g.Binary(expr.Xor, square(word), g.ByteSwap(word)), uint64(uint16(0x1234*0x1234&0xffff)^0x3412)),
		Unsat: product(g, 1, 257),
	} {
		first, again := p.Solve(Task{Goal: goal}), p.Solve(Task{Goal: goal, Prefix: 1})
		if first.Status != want || again.Status != want || first.Rung > RungInvert && again.Rung != RungCache {
			t.Errorf("got %v on rung %v and then %v on rung %v", first.Status, first.Rung, again.Status, again.Rung)
		}
	}
}

func TestEnumerationSkipsValuesThatNoConstraintTellsApart(t *testing.T) {
	g := expr.NewGraph()
	sum := g.Const(32, 0)
	for i := range 4 {
		half := g.ZExt(g.Extract(g.Input(i), 4, 4), 32)
		sum = g.Binary(expr.Xor, sum, g.Binary(expr.Mul, half, half))
	}
	// No square has bit 1 set, which known bits do not show.
	goal := g.Compare(expr.Ne, g.Binary(expr.And, sum, g.Const(32, 2)), g.Const(32, 0))
	if result := newSolver(t, Fast).Path(g, make([]byte, 4)).Solve(Task{Goal: goal}); result.Status != Unsat {
		t.Errorf("got %v on rung %v", result.Status, result.Rung)
	}
}

func TestALostQueryCostsOneTask(t *testing.T) {
	g, s := expr.NewGraph(), newSolver(t, Z3)
	p := s.Path(g, make([]byte, 2))
	mustSolve(t, p, Task{Goal: product(g, 1, 35)})
	s.z3.Close()
	t.Run("while Z3 dies", func(t *testing.T) {
		t.Setenv(dieVariable, "1")
		if result := p.Solve(Task{Goal: product(g, 1, 77)}); result.Status != Unknown || s.Stats().Z3Lost != 1 {
			t.Errorf("got %v, and %d lost queries", result.Status, s.Stats().Z3Lost)
		}
	})
	if mustSolve(t, p, Task{Goal: product(g, 1, 143)}); s.Err() != nil {
		t.Error(s.Err())
	}
}

func TestTasksAllocateNothingOnceBuffersHaveGrown(t *testing.T) {
	g := expr.NewGraph()
	p := newSolver(t, Fast).Path(g, make([]byte, 12))
	a, b, c := g.InputWord(0, 4), g.InputWord(4, 4), g.InputWord(8, 4)
	p.Assume(g.Compare(expr.Ule, a, b), false)
	p.Assume(g.Compare(expr.Ule, b, c), false)
	mended, refuted := Task{Goal: equals(g, a, 1000), Prefix: 2}, Task{Goal: g.Compare(expr.Ult, c, a), Prefix: 2}
	allocations := testing.AllocsPerRun(10, func() {
		if p.Solve(mended).Status != Sat || p.Solve(refuted).Status != Unsat {
			t.Error("not settled")
		}
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestAnInputGrowsNoMoreThanItMust(t *testing.T) {
	g := expr.NewGraph()
	p := newSolver(t, Fast).Path(g, make([]byte, 100))
	for _, input := range mustSolve(t, p, Task{Goal: g.Not(equals(g, g.Length(), 100)), Answers: 4}).Inputs {
		if len(input) > 5000 {
			t.Errorf("an answer has %d bytes", len(input))
		}
	}
}

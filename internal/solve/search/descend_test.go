package search

import (
	"reflect"
	"testing"

	"lurcher/internal/expr"
	"lurcher/internal/expr/exprtest"
	"lurcher/internal/solve/jit"
)

// puzzles returns solvable problems of the kinds that parsers pose, each over 32 bytes.
func puzzles() map[string]Problem {
	g := expr.NewGraph()
	with := func(op expr.Op, a expr.ID, c uint64) expr.ID {
		if op.IsPredicate() {
			return g.Compare(op, a, g.Const(g.Width(a), c))
		}
		return g.Binary(op, a, g.Const(g.Width(a), c))
	}
	x, y, z, long := g.InputWord(0, 4), g.InputWord(4, 4), g.InputWord(8, 4), g.InputWord(16, 8)
	sum, text := g.Const(32, 0), []expr.ID(nil)
	for i := range 24 {
		sum = g.Binary(expr.Add, sum, g.ZExt(g.Input(i), 32))
		text = append(text, with(expr.Eq, with(expr.Add, g.Input(i), 3), uint64("a header of a known kind"[i])))
	}
	squares := make([]uint64, 256)
	for i := range squares {
		squares[i] = uint64(i * i * 37 % 251)
	}
	table := g.AddTable(32, squares)
	wideX, wideY := g.ZExt(x, 64), g.ZExt(y, 64)
	cube := g.Binary(expr.Mul, wideX, g.Binary(expr.Mul, wideX, wideX))
	root := g.Unary(expr.FSqrt, g.IntToFloat(x, 64, false))

	problems := map[string]Problem{}
	for name, conditions := range map[string][]expr.ID{
		"magic of 64 bits":  {with(expr.Eq, with(expr.Add, long, 77), 0xfedcba9876543210)},
		"big-endian":        {with(expr.Eq, with(expr.Mul, g.ZExt(g.ByteSwap(x), 64), 12), 12*0x12345678)},
		"xor":               {with(expr.Eq, g.Binary(expr.Xor, x, with(expr.Or, y, 0xffff)), 0xdeadbeef)},
		"division":          {with(expr.Eq, with(expr.UDiv, x, 1000), 123456), with(expr.Eq, with(expr.URem, x, 1000), 789)},
		"cube":              {with(expr.Eq, cube, 1234567*1234567*1234567), with(expr.Ult, x, 2000000)},
		"signed window":     {with(expr.Slt, long, 1<<63+5), with(expr.Sgt, long, 1<<63+3)},
		"text":              text,
		"sum of bytes":      {with(expr.Eq, sum, 5000)},
		"checksum":          {with(expr.Eq, x, 0xcafe1234), g.Compare(expr.Eq, sum, g.InputWord(28, 4))},
		"chain":             {with(expr.Ugt, x, 1<<30), g.Compare(expr.Ult, x, y), g.Compare(expr.Ult, y, z), with(expr.Ult, z, 1<<30+9)},
		"sum and remainder": {with(expr.Eq, g.Binary(expr.Add, wideX, wideY), 3000000), with(expr.Eq, g.Binary(expr.Sub, wideX, wideY), 123456)},
		"overflow":          {g.Compare(expr.SMulOverflow, x, y), with(expr.Ult, x, 50000), with(expr.Ult, y, 43000)},
		"table":             {with(expr.Eq, g.Binary(expr.Add, g.Lookup(table, g.Input(0)), with(expr.And, y, 0xffffff00)), 0x1200+squares[99])},
		"float":             {g.Compare(expr.FEq, root, g.Const(64, expr.FloatBits(40001, 64)))},
		"128 bits":          {with(expr.Eq, g.Extract(with(expr.Mul, g.ZExt(long, 128), 1000), 64, 64), 777)},
		// The nearer alternative leads into a wall, so the other clause must be tried on its own.
		"far alternative": {g.Any(with(expr.Eq, g.Binary(expr.Mul, x, x), 2), with(expr.Eq, with(expr.Add, y, 1), 0x76543210))},
	} {
		problems[name] = Problem{g, conditions, allFree(32), make([]byte, 32)}
	}
	return problems
}

func TestDescentSolvesPuzzles(t *testing.T) {
	const seeds = 20
	s := New(Options{})
	for name, p := range puzzles() {
		before := s.Stats().Steps
		for seed := range uint64(seeds) {
			s.Reseed(seed)
			s.Load(p)
			result := s.Descend(400, 1)
			if checkAnswers(t, p, result); result.Status != Found {
				t.Errorf("%s, seed %d: no answer; got as far as %x", name, seed, result.Best)
			}
		}
		t.Logf("%s: %d steps", name, (s.Stats().Steps-before)/seeds)
	}
}

// plantedProblem has conditions that all hold on a hidden input.
func plantedProblem(seed uint64) Problem {
	r := exprtest.New(expr.NewGraph(), seed)
	r.InputSize, r.Floats = 12, true
	p := Problem{Graph: r.Graph, Input: r.Input(), Free: allFree(r.InputSize)}
	hidden, e := r.Input(), expr.NewEvaluator(r.Graph)
	for range 2 + r.Rand.IntN(10) {
		condition := r.Condition(3)
		if e.Eval(condition, hidden) == 0 {
			condition = r.Graph.Not(condition)
		}
		p.Conditions = append(p.Conditions, condition)
	}
	limited := r.Rand.IntN(r.InputSize)
	p.Free[limited].Allowed = randomSet(r.Rand, 20)
	p.Free[limited].Allowed.Add(hidden[limited])
	return p
}

func TestDescentFindsPlantedSolutions(t *testing.T) {
	const problems, steps = 1000, 200
	s, found := New(Options{}), 0
	for seed := range uint64(problems) {
		p, before := plantedProblem(seed), s.Stats().Steps
		s.Load(p)
		result := s.Descend(steps, 3)
		checkAnswers(t, p, result)
		if used := s.Stats().Steps - before; used > steps || result.Status == Exhausted {
			t.Fatalf("seed %d: status %d after %d steps of %d", seed, result.Status, used, steps)
		}
		if result.Status == Found {
			found++
		}
	}
	if t.Logf("solved %d of %d", found, problems); found < problems*95/100 {
		t.Error("that is too few")
	}
}

func TestDescentGivesSeveralAnswers(t *testing.T) {
	s, p := New(Options{}), puzzles()["checksum"]
	s.Load(p)
	result := s.Descend(1000, 8)
	if checkAnswers(t, p, result); len(result.Answers) != 8 {
		t.Errorf("%d answers, want 8", len(result.Answers))
	}
}

func TestResultsDependOnTheSeedAlone(t *testing.T) {
	used := New(Options{})
	for seed := range uint64(40) {
		p := plantedProblem(seed)
		used.Reseed(seed)
		used.Load(p)
		want := used.Descend(30, 2)
		for _, backend := range jit.Available() {
			s := New(Options{Seed: seed, Backend: backend})
			s.Load(p)
			if got := s.Descend(30, 2); !reflect.DeepEqual(got, want) {
				t.Fatalf("seed %d, %v: %x, want %x", seed, backend, got, want)
			}
		}
	}
}

func TestSearchAllocatesNothing(t *testing.T) {
	s, large, small := New(Options{}), puzzles(), smallProblem(1)
	allocations := testing.AllocsPerRun(3, func() {
		for _, p := range large {
			s.Reseed(1)
			s.Load(p)
			s.Descend(50, 2)
		}
		s.Load(small)
		s.Enumerate(2)
	})
	if allocations != 0 {
		t.Errorf("%v allocations a round", allocations)
	}
}

func TestMeasureRunsEveryBackend(t *testing.T) {
	for _, backend := range jit.Available() {
		if rate, err := Measure([]Problem{puzzles()["xor"]}, backend); err != nil || rate <= 0 {
			t.Errorf("%v: rate %v, error %v", backend, rate, err)
		}
	}
}

func BenchmarkCandidates(b *testing.B) {
	for name, p := range puzzles() {
		for _, backend := range jit.Available()[1:] {
			b.Run(name+"/"+backend.String(), func(b *testing.B) {
				total := 0.0
				for b.Loop() {
					rate, err := Measure([]Problem{p}, backend)
					if err != nil {
						b.Fatal(err)
					}
					total += rate
				}
				b.ReportMetric(total/float64(b.N)/1e6, "Mcandidates/s")
			})
		}
	}
}

func BenchmarkDescend(b *testing.B) {
	var problems []Problem
	for seed := range uint64(200) {
		problems = append(problems, plantedProblem(seed))
	}
	s := New(Options{})
	for i := 0; b.Loop(); i++ {
		s.Load(problems[i%len(problems)])
		s.Descend(100, 1)
	}
	b.ReportMetric(float64(s.Stats().Steps)/float64(b.N), "steps/op")
}

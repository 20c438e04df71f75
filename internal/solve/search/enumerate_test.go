package search

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"lurcher/internal/expr"
	"lurcher/internal/expr/exprtest"
	"lurcher/internal/solve/jit"
)

func allFree(size int) []Byte {
	free := make([]Byte, size)
	for i := range free {
		free[i].Offset = uint32(i)
	}
	return free
}

func randomSet(r *rand.Rand, size int) (set ByteSet) {
	for _, v := range r.Perm(256)[:size] {
		set.Add(byte(v))
	}
	return set
}

// solves judges a point with the reference evaluator.
func solves(p Problem, e *expr.Evaluator, point []byte) bool {
	input := slices.Clone(p.Input)
	for i, free := range p.Free {
		if free.Allowed != (ByteSet{}) && !free.Allowed.Has(point[i]) {
			return false
		}
		input[free.Offset] = point[i]
	}
	e.SetInput(input)
	return !slices.ContainsFunc(p.Conditions, func(c expr.ID) bool { return !e.Holds(c) })
}

func checkAnswers(t *testing.T, p Problem, result Result) {
	t.Helper()
	if (result.Status == Found) != (len(result.Answers) > 0) {
		t.Fatalf("status %d with %d answers", result.Status, len(result.Answers))
	}
	e, seen := expr.NewEvaluator(p.Graph), map[string]bool{}
	for _, answer := range result.Answers {
		if seen[string(answer)] || !solves(p, e, answer) {
			t.Fatalf("answer %x is repeated or wrong", answer)
		}
		seen[string(answer)] = true
	}
}

func countSolutions(p Problem, e *expr.Evaluator, point []byte) int {
	if len(point) == len(p.Free) {
		if solves(p, e, point) {
			return 1
		}
		return 0
	}
	count := 0
	for v := range 256 {
		if p.Free[len(point)].Allowed.Has(byte(v)) {
			count += countSolutions(p, e, append(point, byte(v)))
		}
	}
	return count
}

func smallProblem(seed uint64) Problem {
	r := exprtest.New(expr.NewVerbatimGraph(), seed)
	r.InputSize, r.MaxWidth = 4, []int{16, 32, 64, 128}[seed%4]
	p := Problem{Graph: r.Graph, Input: r.Input()}
	for range 1 + r.Rand.IntN(3) {
		p.Conditions = append(p.Conditions, r.Condition(3))
	}
	room := 1500
	for _, offset := range r.Rand.Perm(4)[:r.Rand.IntN(5)] {
		size := min([]int{1, 2, 3, 17, 100, 129, 256}[r.Rand.IntN(7)], room)
		room /= size
		p.Free = append(p.Free, Byte{uint32(offset), randomSet(r.Rand, size)})
	}
	return p
}

func TestEnumerationFindsExactlyTheSolutions(t *testing.T) {
	var searchers []*Searcher
	for _, backend := range jit.Available() {
		searchers = append(searchers, New(Options{Backend: backend}))
	}
	refuted := 0
	for seed := range uint64(exprtest.Rounds(600)) {
		p := smallProblem(seed)
		want := countSolutions(p, expr.NewEvaluator(p.Graph), nil)
		for _, s := range searchers {
			s.Load(p)
			result := s.Enumerate(MaxDomain)
			checkAnswers(t, p, result)
			if len(result.Answers) != want || (result.Status == Exhausted) != (want == 0) {
				t.Fatalf("seed %d, %v: %d answers and status %d, want %d answers",
					seed, s.machine.Backend(), len(result.Answers), result.Status, want)
			}
		}
		if want == 0 {
			refuted++
		}
	}
	if refuted < exprtest.Rounds(100) || refuted > exprtest.Rounds(500) {
		t.Errorf("%d problems had no solution: the mix tests too little", refuted)
	}
}

func TestEnumerationCoversTheLargestDomain(t *testing.T) {
	g := expr.NewVerbatimGraph()
	x := g.ZExt(g.InputWord(0, 3), 32)
	scrambled := g.Binary(expr.Mul, x, g.Const(32, 0x9e3779b1))
	equals := func(x uint64) []expr.ID {
		return []expr.ID{g.Compare(expr.Eq, scrambled, g.Const(32, x*0x9e3779b1&0xffffffff))}
	}
	s := New(Options{})
	s.Load(Problem{g, equals(0x040404), allFree(3), []byte{5, 5, 5}}) // the very last point
	if result := s.Enumerate(2); len(result.Answers) != 1 || !bytes.Equal(result.Answers[0], []byte{4, 4, 4}) {
		t.Errorf("answers %x, want 040404 alone", result.Answers)
	}
	if tried := s.Stats().Candidates; tried != MaxDomain {
		t.Errorf("tried %d candidates, want each of %d once", tried, MaxDomain)
	}
	s.Load(Problem{g, equals(1 << 24), allFree(3), []byte{5, 5, 5}})
	if status := s.Enumerate(1).Status; status != Exhausted {
		t.Errorf("status %d, want Exhausted", status)
	}
	s.Load(Problem{g, equals(1 << 24), allFree(4), make([]byte, 4)})
	if status := s.Enumerate(1).Status; status != GaveUp {
		t.Errorf("status %d on four bytes, want GaveUp", status)
	}
}

func TestNearestMember(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	apart := func(a, b byte) byte { return min(a-b, b-a) }
	for _, size := range []int{1, 1, 2, 3, 10, 200} {
		set := randomSet(r, size)
		for v := range 256 {
			got := set.nearestGoingRound(byte(v))
			for other := range 256 {
				if !set.Has(got) || set.Has(byte(other)) && apart(byte(other), byte(v)) < apart(got, byte(v)) {
					t.Fatalf("nearest to %d in %x is not %d", v, set, got)
				}
			}
		}
	}
}

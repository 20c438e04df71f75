package solve

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"lurcher/internal/expr"
	"lurcher/internal/expr/exprtest"
	"lurcher/internal/solve/smt"
)

// dieVariable makes a Z3 child end before it has said a word.
const dieVariable = "LURCHER_TEST_DIE"

func TestMain(m *testing.M) {
	if os.Getenv(dieVariable) != "" {
		os.Exit(1)
	}
	smt.ServeIfChild()
	os.Exit(m.Run())
}

func newSolver(t *testing.T, mode Mode) *Solver {
	t.Helper()
	s := New(Options{Solver: mode, SMTTimeout: time.Minute})
	t.Cleanup(s.Close)
	return s
}

// randomPath is a path of random conditions, each of which holds on a random seed.
type randomPath struct {
	*exprtest.Generator
	eval  *expr.Evaluator
	seed  []byte
	conds []expr.ID
	soft  []bool
}

func newRandomPath(g *expr.Graph, seed uint64, inputSize int) *randomPath {
	g.Reset()
	r := &randomPath{Generator: exprtest.New(g, seed), eval: expr.NewEvaluator(g)}
	r.InputSize, r.MaxWidth = inputSize, []int{16, 32, 64, 128}[seed%4]
	r.Length, r.Floats = seed%8 >= 6, seed%16 == 2
	r.seed = r.Input()
	for range 1 + r.Rand.IntN(12) {
		r.conds, r.soft = append(r.conds, r.holding(r.Condition(1+r.Rand.IntN(3)))), append(r.soft, r.Rand.IntN(8) == 0)
	}
	return r
}

func (r *randomPath) holding(cond expr.ID) expr.ID {
	if r.eval.Eval(cond, r.seed) == 0 {
		return r.Graph.Not(cond)
	}
	return cond
}

func (r *randomPath) start(s *Solver) *Path {
	p := s.Path(r.Graph, r.seed)
	for i, cond := range r.conds {
		p.Assume(cond, r.soft[i])
	}
	return p
}

// tasks flips each condition, and adds goals that reuse the conditions' nodes, in a random order.
func (r *randomPath) tasks() []Task {
	var tasks []Task
	for i, cond := range r.conds {
		other := r.Graph.Not(r.holding(r.Condition(2)))
		tasks = append(tasks, Task{Goal: r.Graph.Not(cond), Prefix: i}, Task{Goal: other, Prefix: i + 1, Answers: i % 4})
	}
	r.Rand.Shuffle(len(tasks), func(i, k int) { tasks[i], tasks[k] = tasks[k], tasks[i] })
	return tasks
}

func (r *randomPath) required(task Task, withSoft bool) []expr.ID {
	conds := []expr.ID{task.Goal}
	for i, cond := range r.conds[:task.Prefix] {
		if withSoft || !r.soft[i] {
			conds = append(conds, cond)
		}
	}
	return conds
}

func allHold(eval *expr.Evaluator, conds []expr.ID, input []byte) bool {
	eval.SetInput(input)
	return !slices.ContainsFunc(conds, func(cond expr.ID) bool { return !eval.Holds(cond) })
}

func describe(g *expr.Graph, conds []expr.ID) string {
	var text strings.Builder
	for _, cond := range conds {
		text.WriteString("\n  " + g.Format(cond))
	}
	return text.String()
}

func (r *randomPath) checkAnswers(t *testing.T, seed uint64, task Task, result Result) {
	t.Helper()
	if (result.Status == Sat) != (len(result.Inputs) > 0) || len(result.Inputs) > max(task.Answers, 1) {
		t.Fatalf("seed %d: %v with %d inputs", seed, result.Status, len(result.Inputs))
	}
	conds := r.required(task, !result.Loosened)
	for i, input := range result.Inputs {
		if !allHold(r.eval, conds, input) {
			t.Fatalf("seed %d: %v changed %x to %.40x, which breaks one of%s", seed, result.Rung, r.seed, input, describe(r.Graph, conds))
		}
		if slices.ContainsFunc(result.Inputs[:i], func(other []byte) bool { return bytes.Equal(other, input) }) {
			t.Fatalf("seed %d: an answer is given twice", seed)
		}
	}
}

// The oracle here shares nothing with the ladder: it is the evaluator, on inputs near the seed,
// at boundary values and from other tasks' answers.
func TestAnswersHoldAndNoRefutedTaskHasOne(t *testing.T) {
	s, g := newSolver(t, Fast), expr.NewGraph()
	for seed := range uint64(exprtest.Rounds(1200)) {
		r := newRandomPath(g, seed, []int{1, 2, 3, 8, 16}[seed%5])
		p := r.start(s)
		var refuted []Task
		var inputs [][]byte
		for _, task := range r.tasks() {
			result := p.Solve(task)
			r.checkAnswers(t, seed, task, result)
			if result.Status == Unsat {
				refuted = append(refuted, task)
			} else if result.Status == Sat && len(result.Inputs[0]) < 100 {
				inputs = append(inputs, bytes.Clone(result.Inputs[0]))
			}
		}
		for i := range 256 {
			near := bytes.Clone(r.seed)
			near[r.Rand.IntN(len(near))] = byte(i)
			inputs = append(inputs, near, r.Input())
		}
		for _, task := range refuted {
			conds := r.required(task, false)
			if i := slices.IndexFunc(inputs, func(input []byte) bool { return allHold(r.eval, conds, input) }); i >= 0 {
				t.Fatalf("seed %d: refuted, but %x satisfies%s", seed, inputs[i], describe(g, conds))
			}
		}
	}
	stats := s.Stats()
	t.Logf("%+v", stats)
	if stats.Unknown > stats.Tasks/10 || stats.Sat < stats.Tasks/10 || stats.Unsat < stats.Tasks/10 {
		t.Errorf("of %d tasks, %d are satisfied and %d refuted", stats.Tasks, stats.Sat, stats.Unsat)
	}
}

func TestEveryModeAgreesWithZ3(t *testing.T) {
	oracle, err := smt.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer oracle.Close()
	solvers, g := []*Solver{newSolver(t, All), newSolver(t, Z3)}, expr.NewGraph()
	for seed := range uint64(exprtest.Rounds(12)) {
		r := newRandomPath(g, 4*seed, 3)
		if seed%4 == 0 {
			r.conds[0] = r.holding(g.Compare(expr.Ult, g.ZExt(g.Input(0), 64), g.Length()))
		}
		oracle.Use(g)
		paths := []*Path{r.start(solvers[0]), r.start(solvers[1])}
		for _, task := range r.tasks() {
			conds := r.required(task, false)
			query := smt.Query{Conditions: append(conds, smt.PastEndIsZero(g, conds...)), Timeout: time.Minute}
			want, err := oracle.Check(&query)
			if err != nil {
				t.Fatal(err)
			}
			for mode, p := range paths {
				result := p.Solve(task)
				r.checkAnswers(t, seed, task, result)
				if result.Status.String() != want.Verdict.String() {
					t.Fatalf("seed %d, solver %d: %v says %v, Z3 %v:%s", seed, mode, result.Rung, result.Status, want.Verdict, describe(g, conds))
				}
			}
		}
	}
}

func TestResultsRepeat(t *testing.T) {
	run := func() (all []byte) {
		s, g := newSolver(t, Fast), expr.NewGraph()
		for seed := range uint64(60) {
			r := newRandomPath(g, seed, 8)
			p := r.start(s)
			for _, task := range r.tasks() {
				result := p.Solve(task)
				all = append(all, byte(result.Status))
				for _, input := range result.Inputs {
					all = append(all, input[:min(len(input), 16)]...)
				}
			}
		}
		return all
	}
	if !bytes.Equal(run(), run()) {
		t.Error("two runs with one seed differ")
	}
}

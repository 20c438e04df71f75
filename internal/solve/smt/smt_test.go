package smt

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"lurcher/internal/expr"
	"lurcher/internal/expr/exprtest"
)

// dieVariable makes a child end before it has said a word.
const dieVariable = "LURCHER_TEST_DIE"

func TestMain(m *testing.M) {
	if os.Getenv(dieVariable) != "" {
		os.Exit(1)
	}
	ServeIfChild()
	os.Exit(m.Run())
}

// disagreement returns conditions that hold only if Z3 gives a random expression another value
// than the evaluator does.
func disagreement(g *expr.Graph, seed uint64) []expr.ID {
	r := exprtest.New(g, seed)
	r.MaxWidth, r.Floats, r.Length = 128, seed%3 == 0, true
	var root expr.ID
	switch depth := 1 + int(seed%2); {
	case seed%6 == 0:
		root = r.Float(32<<(seed/6%2), 2)
	case seed%5 == 0:
		root = r.Condition(depth)
	default:
		root = r.Expr(1+int(seed%128), depth)
	}
	input, eval := r.Input(), expr.NewEvaluator(g)
	eval.SetInput(input)
	conds := []expr.ID{g.Compare(expr.Eq, g.Length(), g.Const(64, uint64(len(input))))}
	for i, b := range input {
		conds = append(conds, g.Compare(expr.Eq, g.Input(i), g.Const(8, uint64(b))))
	}
	return append(conds, g.Compare(expr.Ne, root, g.WideConst(g.Width(root), eval.WideValue(root))))
}

func TestZ3AgreesWithEvaluator(t *testing.T) {
	session, err := Open()
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	g := expr.NewVerbatimGraph()
	for seed := range uint64(exprtest.Rounds(800)) {
		g.Reset()
		session.Use(g)
		conds := disagreement(g, seed)
		answer, err := session.Check(&Query{Conditions: conds, Timeout: time.Minute, Strategy: Preprocess})
		if err != nil || answer.Verdict != Unsat {
			t.Fatalf("seed %d: %s: %v, %v", seed, g.Format(conds[len(conds)-1]), answer.Verdict, err)
		}
	}
}

func TestZ3ProgramReadsExport(t *testing.T) {
	var script bytes.Buffer
	var want []string
	g := expr.NewVerbatimGraph()
	for seed := range uint64(120) {
		conds, verdict := disagreement(g, seed), "unsat"
		if last := len(conds) - 1; seed%7 == 0 {
			conds[last], verdict = g.Not(conds[last]), "sat"
		}
		if err := Write(&script, g, conds); err != nil {
			t.Fatal(err)
		}
		script.WriteString("(reset)\n")
		want = append(want, verdict)
	}
	z3 := exec.Command("z3", "-in")
	z3.Stdin = &script
	out, err := z3.CombinedOutput()
	if got := strings.Join(strings.Fields(string(out)), " "); err != nil || got != strings.Join(want, " ") {
		t.Fatalf("z3: %v\n%s", err, out)
	}
}

func squareRootQuery(g *expr.Graph, strategy Strategy) *Query {
	x := g.ZExt(g.InputWord(0, 2), 32)
	square := g.Compare(expr.Eq, g.Binary(expr.Mul, x, x), g.Const(32, 1234*1234))
	return &Query{Conditions: []expr.ID{square}, Bytes: []int{0, 1}, Timeout: time.Minute, Strategy: strategy}
}

func wantSquareRoot(t *testing.T, child *Child, q *Query) {
	t.Helper()
	answer, err := child.Check(q)
	if got := answer.Apply([]byte{0, 0, 9}); err != nil || !bytes.Equal(got, []byte{1234 & 0xff, 1234 >> 8, 9}) {
		t.Fatalf("got %v, %v", got, err)
	}
}

func startChild(t *testing.T, memoryLimit int64) (*Child, *expr.Graph) {
	t.Helper()
	child, g := NewChild(memoryLimit), expr.NewGraph()
	t.Cleanup(child.Close)
	child.Use(g)
	return child, g
}

func TestQueriesRetractWhatTheyDoNotShare(t *testing.T) {
	child, g := startChild(t, DefaultMemoryLimit)
	for _, strategy := range []Strategy{Incremental, Blast, Preprocess} {
		q := squareRootQuery(g, strategy)
		wantSquareRoot(t, child, q)
		more := *q
		more.Conditions = []expr.ID{q.Conditions[0], g.Compare(expr.Eq, g.Input(0), g.Const(8, 0))}
		if answer, err := child.Check(&more); err != nil || answer.Verdict != Unsat {
			t.Fatalf("strategy %d: %v, %v", strategy, answer.Verdict, err)
		}
		wantSquareRoot(t, child, q)
	}
	if child.CPU() <= 0 {
		t.Error("the child's processor time is not counted")
	}
}

func TestADeadOrHungChildCostsOneQuery(t *testing.T) {
	child, g := startChild(t, DefaultMemoryLimit)
	q := squareRootQuery(g, Incremental)
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGSTOP} {
		wantSquareRoot(t, child, q)
		if err := child.process.Process.Signal(signal); err != nil {
			t.Fatal(err)
		}
		brief := *q
		brief.Timeout = time.Millisecond
		if _, err := child.Check(&brief); err == nil || errors.Is(err, ErrUnavailable) {
			t.Fatalf("after %v: %v", signal, err)
		}
	}
	wantSquareRoot(t, child, q)
}

func TestAFailedRestartCostsOneQuery(t *testing.T) {
	child, g := startChild(t, DefaultMemoryLimit)
	q := squareRootQuery(g, Incremental)
	wantSquareRoot(t, child, q)
	child.Close()
	t.Run("while the child dies at once", func(t *testing.T) {
		t.Setenv(dieVariable, "1")
		for range 2 * maxFailedStarts {
			if _, err := child.Check(q); err == nil || errors.Is(err, ErrUnavailable) {
				t.Fatalf("got %v", err)
			}
		}
	})
	wantSquareRoot(t, child, q)
}

func TestAChildThatNeverStartsIsUnavailable(t *testing.T) {
	t.Setenv(dieVariable, "1")
	child, g := startChild(t, DefaultMemoryLimit)
	for try := 1; try <= maxFailedStarts; try++ {
		if _, err := child.Check(squareRootQuery(g, Incremental)); errors.Is(err, ErrUnavailable) != (try == maxFailedStarts) {
			t.Fatalf("try %d: %v", try, err)
		}
	}
}

func TestMemoryLimitCostsOneQuery(t *testing.T) {
	child, g := startChild(t, 64<<20)
	product := g.InputWord(0, 16)
	for i := range 200 {
		product = g.Binary(expr.UDiv, g.Binary(expr.Mul, product, product), g.InputWord(16*i, 16))
	}
	huge := &Query{Conditions: []expr.ID{g.Compare(expr.Eq, product, g.Const(128, 77))}, Timeout: time.Hour}
	if answer, err := child.Check(huge); err == nil || answer.Verdict != Unknown || errors.Is(err, ErrUnavailable) {
		t.Fatalf("got %v, %v", answer.Verdict, err)
	}
	wantSquareRoot(t, child, squareRootQuery(g, Incremental))
}

func TestMissingLibrarySaysHowToMendIt(t *testing.T) {
	t.Setenv(libraryVariable, t.TempDir()+"/libz3.so")
	child, g := startChild(t, DefaultMemoryLimit)
	_, err := child.Check(squareRootQuery(g, Incremental))
	if !errors.Is(err, ErrUnavailable) || !strings.Contains(err.Error(), "install libz3") {
		t.Fatalf("got %v", err)
	}
}

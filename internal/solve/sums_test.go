package solve

import (
	"math/rand/v2"
	"testing"

	"lurcher/internal/expr"
	"lurcher/internal/expr/exprtest"
)

// arithmetic builds the expressions that lengths and offsets are made of, over two bytes, at widths
// at which they wrap round often.
type arithmetic struct {
	graph  *expr.Graph
	random *rand.Rand
	nodes  []expr.ID
}

func (a *arithmetic) operand(width int) expr.ID {
	id := a.nodes[a.random.IntN(len(a.nodes))]
	if width > a.graph.Width(id) && a.random.IntN(4) == 0 {
		return a.graph.SExt(id, width)
	}
	return a.graph.Resize(id, width)
}

func (a *arithmetic) pair() (x, y expr.ID) {
	width := []int{5, 8, 8, 32, 64}[a.random.IntN(5)]
	if a.random.IntN(3) == 0 {
		return a.operand(width), a.graph.Const(width, uint64(a.random.IntN(24)-8))
	}
	return a.operand(width), a.operand(width)
}

func (a *arithmetic) condition() expr.ID {
	x, y := a.pair()
	cond := a.graph.Compare(expr.Eq+expr.Op(a.random.IntN(int(expr.SMulOverflow-expr.Eq)+1)), x, y)
	if a.random.IntN(6) == 0 {
		return a.graph.Binary(expr.And+expr.Op(a.random.IntN(2)), cond, a.condition())
	}
	return cond
}

func (a *arithmetic) grow() {
	operators := []expr.Op{expr.Add, expr.Add, expr.Sub, expr.Sub, expr.Mul, expr.UDiv, expr.URem, expr.And, expr.Or, expr.Xor, expr.Shl, expr.LShr}
	x, y := a.pair()
	switch choice := a.random.IntN(len(operators) + 2); {
	case choice < len(operators):
		a.nodes = append(a.nodes, a.graph.Binary(operators[choice], x, y))
	case choice == len(operators) && a.graph.Width(x) <= 32:
		a.nodes = append(a.nodes, a.graph.Concat(x, a.graph.Not(y)))
	default:
		a.nodes = append(a.nodes, a.graph.Ite(a.condition(), x, y))
	}
}

// The ladder finds most answers before it reasons on sums, so this asks for the refutation alone.
func TestSumsAndCasesRefuteNothingThatHasAnAnswer(t *testing.T) {
	s, g := newSolver(t, Fast), expr.NewGraph()
	eval, bySums := expr.NewEvaluator(g), 0
	for seed := range uint64(exprtest.Rounds(1500)) {
		g.Reset()
		a := arithmetic{graph: g, random: rand.New(rand.NewPCG(seed, 2))}
		for i := range 3 {
			a.nodes = append(a.nodes, g.Extract(g.Input(i), 0, 3))
		}
		for range 6 {
			a.grow()
		}
		r := randomPath{Generator: exprtest.New(g, seed), eval: eval}
		r.InputSize = 3
		r.seed = r.Input()
		for range 8 {
			r.conds, r.soft = append(r.conds, r.holding(a.condition())), append(r.soft, false)
		}
		p := r.start(s)
		for prefix := range len(r.conds) + 1 {
			task := Task{Goal: g.Not(r.holding(a.condition())), Prefix: prefix}
			j := &s.job
			j.begin(task)
			if j.assumeGoal(); !j.conflict {
				j.propagate()
			}
			if j.conflict || task.Goal == expr.False {
				continue
			}
			if j.deduce(); !j.conflict {
				j.refuteByCases()
			}
			if !j.conflict {
				continue
			}
			bySums++
			conds := r.required(task, false)
			for v := range 1 << 9 {
				if input := []byte{byte(v & 7), byte(v >> 3 & 7), byte(v >> 6)}; allHold(eval, conds, input) {
					t.Fatalf("seed %d: refuted, but %x satisfies%s", seed, input, describe(p.graph, conds))
				}
			}
		}
	}
	if bySums < 30 {
		t.Errorf("only %d tasks needed sums or cases", bySums)
	}
}

func TestGuardedArithmeticIsRefutedAtLowEffort(t *testing.T) {
	g := expr.NewGraph()
	field := func(offset int) expr.ID { return g.ZExt(g.InputWord(offset, 4), 64) }
	number := func(v uint64) expr.ID { return g.Const(64, v) }
	add := func(a, b expr.ID) expr.ID { return g.Binary(expr.Add, a, b) }
	atMost := func(a, b expr.ID) expr.ID { return g.Compare(expr.Ule, a, b) }
	offset, count, size, length := field(0), field(4), field(8), g.Length()
	end := add(offset, g.Binary(expr.Mul, count, number(12)))
	left, taken := g.InputWord(8, 4), g.InputWord(0, 4)
	for name, c := range map[string]struct {
		goal expr.ID
		path []expr.ID
	}{
		"a shorter read":   {g.Compare(expr.Ult, length, add(end, number(4))), []expr.ID{atMost(add(end, number(6)), length)}},
		"a chain":          {g.Compare(expr.Ult, size, offset), []expr.ID{atMost(offset, count), atMost(count, size)}},
		"a part of a sum":  {g.Compare(expr.USubOverflow, size, offset), []expr.ID{atMost(end, size)}},
		"a quotient":       {g.Compare(expr.Ult, size, g.Binary(expr.Mul, count, number(24))), []expr.ID{atMost(count, g.Binary(expr.UDiv, size, number(24)))}},
		"a minimum":        {g.Compare(expr.Ult, size, g.Ite(g.Compare(expr.Ult, count, size), count, size)), nil},
		"what is left":     {g.Compare(expr.UAddOverflow, taken, g.InputWord(4, 4)), []expr.ID{atMost(taken, left), atMost(g.InputWord(4, 4), g.Binary(expr.Sub, left, taken))}},
		"rounding upwards": {g.Compare(expr.Ult, g.Binary(expr.And, add(size, number(7)), number(^uint64(7))), size), nil},
	} {
		p := newSolver(t, Fast).Path(g, make([]byte, 16))
		for _, cond := range c.path {
			p.Assume(cond, false)
		}
		if result := p.Solve(Task{Goal: c.goal, Prefix: p.Len(), Effort: Low}); result.Status != Unsat {
			t.Errorf("%s: %v", name, result.Status)
		}
	}
}

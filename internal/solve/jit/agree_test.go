package jit

import (
	"testing"

	"lurcher/internal/expr"
	"lurcher/internal/expr/exprtest"
)

// trial is a kernel with an output for each root, and candidates to run it on.
type trial struct {
	graph   *expr.Graph
	roots   []expr.ID
	free    []uint32
	inputs  [][]byte
	builder Builder
}

// newTrial leaves some of the generator's bytes fixed when someFixed is set.
func newTrial(r *exprtest.Generator, candidates int, someFixed bool, roots ...expr.ID) *trial {
	c := &trial{graph: r.Graph, roots: roots}
	for _, offset := range r.Rand.Perm(r.InputSize) {
		if !someFixed || r.Rand.IntN(2) == 0 {
			c.free = append(c.free, uint32(offset))
		}
	}
	fixed := r.Input()
	for range candidates {
		input, fresh := append([]byte(nil), fixed...), r.Input()
		for _, offset := range c.free {
			input[offset] = fresh[offset]
		}
		c.inputs = append(c.inputs, input)
	}
	c.builder.Reset(c.graph, fixed, c.free)
	// Lowering all roots before storing any keeps many values alive, which forces spills.
	for _, root := range roots {
		c.builder.Value(root)
	}
	for _, root := range roots {
		c.builder.Store(c.builder.Value(root))
	}
	return c
}

func (c *trial) load(m *Machine) {
	m.Load(&c.builder)
	for column, offset := range c.free {
		for i, input := range c.inputs {
			m.Column(column)[i] = input[offset]
		}
	}
}

// verify compares the outputs of a run with the reference evaluator.
func (c *trial) verify(t *testing.T, m *Machine, nonzero bool) {
	t.Helper()
	reference := expr.NewEvaluator(c.graph)
	for i, input := range c.inputs {
		reference.SetInput(input)
		for output, root := range c.roots {
			got, want := m.Output(output, i), reference.Value(root)
			if got != want {
				t.Errorf("%v, lanes of %d bits: %s on %x is %#x, want %#x",
					m.backend, m.kernel.lane, c.graph.Format(root), input, got, want)
				return
			}
			if output == 0 && want != 0 && !nonzero {
				t.Errorf("%v: the run missed that %s is not zero on %x", m.backend, c.graph.Format(root), input)
				return
			}
		}
	}
}

func (c *trial) check(t *testing.T, m *Machine) {
	t.Helper()
	c.load(m)
	c.verify(t, m, m.Run(len(c.inputs)))
}

func allMachines() []*Machine {
	var machines []*Machine
	for _, backend := range Available() {
		machines = append(machines, NewMachine(backend))
	}
	return machines
}

// operatorTrials yields every integer operator at the given width, on operands
// of that width and on shorter ones, which take the cheaper sequences.
func operatorTrials(width int, visit func(*trial)) {
	g := expr.NewVerbatimGraph()
	r := exprtest.New(g, uint64(width))
	r.InputSize = 16
	for _, kind := range []struct {
		used   int
		extend func(expr.ID, int) expr.ID
	}{{width, g.ZExt}, {(width + 1) / 2, g.ZExt}, {(width + 1) / 2, g.SExt}} {
		operand := func(offset int) expr.ID {
			return kind.extend(g.Extract(g.InputWord(offset, (kind.used+7)/8), 0, kind.used), width)
		}
		x, y := operand(0), operand(8)
		roots := []expr.ID{g.Ite(g.Compare(expr.Slt, x, y), x, y), g.SExt(x, 64), g.SExt(x, min(width+3, 64))}
		for op := expr.Not; op <= expr.SMulOverflow; op++ {
			switch {
			case op.Arity() == 1:
				roots = append(roots, g.Unary(op, x))
			case op.IsPredicate():
				roots = append(roots, g.Compare(op, x, y), g.Compare(op, x, r.Const(width)))
			default:
				roots = append(roots, g.Binary(op, x, y), g.Binary(op, x, r.Const(width)), g.Binary(op, x, g.Const(width, 0)))
			}
		}
		for _, root := range roots {
			visit(newTrial(r, 64, false, root))
		}
	}
}

// randomTrial mixes widths, floats, tables, wide nodes, fixed bytes and batch sizes by seed.
func randomTrial(seed uint64) *trial {
	g := expr.NewVerbatimGraph()
	if seed%5 == 0 {
		g = expr.NewGraph()
	}
	r := exprtest.New(g, seed)
	r.MaxWidth = []int{8, 16, 32, 64, 64, 128}[r.Rand.IntN(6)]
	r.Floats, r.Length, r.Tables = r.MaxWidth >= 64, r.MaxWidth >= 64, r.MaxWidth > 16
	roots := make([]expr.ID, []int{1, 1, 1, 3, 40}[r.Rand.IntN(5)])
	for i := range roots {
		if r.Floats && r.Rand.IntN(3) == 0 {
			roots[i] = r.Float(32<<r.Rand.IntN(2), r.Rand.IntN(3))
		} else {
			roots[i] = r.Expr(min(r.Width(), 64), 1+r.Rand.IntN(4))
		}
	}
	return newTrial(r, 1+r.Rand.IntN(Batch/len(roots)), r.Rand.IntN(3) == 0, roots...)
}

// guardedTrial is a conjunction that leaves early after each condition.
func guardedTrial(seed uint64) *trial {
	r := exprtest.New(expr.NewVerbatimGraph(), seed)
	r.MaxWidth = 8 << (seed % 4)
	conditions := []expr.ID{r.Condition(1), r.Condition(2), r.Condition(2)}
	all := r.Graph.All(conditions...)
	c := newTrial(r, 100, false)
	b := &c.builder
	c.roots = []expr.ID{all}
	for _, condition := range conditions {
		b.Guard(b.Truth(condition))
	}
	b.Store(b.Value(all))
	return c
}

func TestEveryOperatorAtEveryWidth(t *testing.T) {
	machines := allMachines()
	for width := 1; width <= 64 && !t.Failed(); width++ {
		operatorTrials(width, func(c *trial) {
			for _, m := range machines {
				c.check(t, m)
			}
		})
	}
}

func TestRandomExpressions(t *testing.T) {
	machines := allMachines()
	for seed := uint64(0); seed < uint64(exprtest.Rounds(4000)) && !t.Failed(); seed++ {
		plain, guarded := randomTrial(seed), guardedTrial(seed)
		for _, m := range machines {
			plain.check(t, m)
			guarded.check(t, m)
		}
	}
}

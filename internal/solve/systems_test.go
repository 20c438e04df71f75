package solve

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"lurcher/internal/expr"
)

// follow solves for each condition in turn that the input so far breaks, as a campaign does.
func follow(t *testing.T, solver *Solver, g *expr.Graph, input []byte, effort Effort, conds []expr.ID) {
	t.Helper()
	eval := expr.NewEvaluator(g)
	for i, goal := range conds {
		if eval.Eval(goal, input) != 0 {
			continue
		}
		path := solver.Path(g, input)
		for _, cond := range conds[:i] {
			path.Assume(cond, false)
		}
		result := path.Solve(Task{Goal: goal, Prefix: i, Effort: effort})
		if result.Status != Sat || !allHold(eval, conds[:i+1], result.Inputs[0]) {
			t.Fatalf("condition %d is %v from %x", i, result.Status, input)
		}
		input = slices.Clone(result.Inputs[0])
	}
}

// bitBuilder builds checksums and permutations of bits in the ways that programs write them.
type bitBuilder struct{ *expr.Graph }

func (g bitBuilder) with(op expr.Op, a expr.ID, k uint64) expr.ID {
	return g.Binary(op, a, g.Const(g.Width(a), k))
}

func (g bitBuilder) tableCRC(width int, polynomial uint64, size int) expr.ID {
	entries := make([]uint64, 256)
	for i := range entries {
		entries[i] = uint64(i)
		for range 8 {
			entries[i] = entries[i]>>1 ^ entries[i]&1*polynomial
		}
	}
	table, crc := g.AddTable(width, entries), g.Ones(width)
	for i := range size {
		index := g.Binary(expr.Xor, g.Extract(crc, 0, 8), g.Input(i))
		crc = g.Binary(expr.Xor, g.Lookup(table, g.ZExt(index, 64)), g.with(expr.LShr, crc, 8))
	}
	return g.Not(crc)
}

func (g bitBuilder) bitwiseCRC(size int, step func(expr.ID) expr.ID) expr.ID {
	crc := g.Const(32, 0x1d0f)
	for i := range size {
		crc = g.Binary(expr.Xor, crc, g.ZExt(g.Input(i), 32))
		for range 8 {
			crc = step(crc)
		}
	}
	return crc
}

func (g bitBuilder) rotateRight(x, amount expr.ID) expr.ID {
	last := uint64(g.Width(x) - 1)
	return g.Binary(expr.Or, g.Binary(expr.LShr, x, g.with(expr.And, amount, last)), g.Binary(expr.Shl, x, g.with(expr.And, g.Neg(amount), last)))
}

func TestParityEquationsNeedNoZ3(t *testing.T) {
	g, random := bitBuilder{expr.NewGraph()}, rand.New(rand.NewPCG(5, 6))
	hits := func(value expr.ID) expr.ID { return g.with(expr.Eq, value, random.Uint64()) }
	for name, build := range map[string]func() []expr.ID{
		"CRC-64": func() []expr.ID { return []expr.ID{hits(g.tableCRC(64, 0xc96c5795d7870f42, 40))} },
		"fields under a CRC": func() []expr.ID {
			return []expr.ID{
				hits(g.tableCRC(32, 0xedb88320, 32)),
				hits(g.with(expr.Mul, g.InputWord(28, 4), 77)),
				g.with(expr.Ult, g.with(expr.Sub, g.InputWord(5, 4), 70000), 900),
			}
		},
		"Gray code under a CRC": func() []expr.ID {
			field := g.InputWord(9, 8)
			return []expr.ID{hits(g.tableCRC(32, 0xedb88320, 30)), hits(g.Binary(expr.Xor, field, g.with(expr.LShr, field, 1)))}
		},
		"CRC of lower-case letters": func() (conds []expr.ID) {
			for i := range 20 {
				conds = append(conds, g.with(expr.Ult, g.with(expr.Sub, g.Input(i), 'a'), 26))
			}
			return append(conds, hits(g.tableCRC(32, 0xeb31d82e, 20)))
		},
		"CRC by masks": func() []expr.ID {
			return []expr.ID{hits(g.bitwiseCRC(12, func(crc expr.ID) expr.ID {
				return g.Binary(expr.Xor, g.with(expr.LShr, crc, 1), g.with(expr.And, g.Neg(g.with(expr.And, crc, 1)), 0xd5828281))
			}))}
		},
		"CRC by selects": func() []expr.ID {
			return []expr.ID{hits(g.bitwiseCRC(12, func(crc expr.ID) expr.ID {
				shifted := g.with(expr.Shl, crc, 1)
				return g.Ite(g.IsNegative(crc), g.with(expr.Xor, shifted, 0x04c11db7), shifted)
			}))}
		},
		"reversed rotation": func() []expr.ID {
			return []expr.ID{hits(g.BitReverse(g.rotateRight(g.InputWord(3, 8), g.ZExt(g.Input(20), 64))))}
		},
		"rotated reversal": func() []expr.ID {
			return []expr.ID{hits(g.rotateRight(g.BitReverse(g.InputWord(0, 4)), g.InputWord(4, 4)))}
		},
	} {
		t.Run(name, func(t *testing.T) {
			solver := newSolver(t, Fast)
			for range 5 {
				g.Reset()
				follow(t, solver, g.Graph, []byte("thequickbrownfoxjumpsoverthelazydogagain"), Normal, build())
			}
		})
	}
}

func TestCoupledFloatsNeedNoZ3(t *testing.T) {
	g := expr.NewGraph()
	for _, width := range []int{32, 64} {
		size := width / 8
		x, y, z := g.InputWord(0, size), g.InputWord(8, size), g.ByteSwap(g.InputWord(16, size))
		number := func(v float64) expr.ID { return g.Const(width, expr.FloatBits(v, width)) }
		add := func(a, b expr.ID) expr.ID { return g.Binary(expr.FAdd, a, b) }
		mul := func(a, b expr.ID) expr.ID { return g.Binary(expr.FMul, a, b) }
		less := func(a, b expr.ID) expr.ID { return g.Compare(expr.FLt, a, b) }
		near := func(a expr.ID, v float64) expr.ID { return g.All(less(number(v-0.002), a), less(a, number(v+0.002))) }
		nearByMagnitude := func(a expr.ID, v float64) expr.ID {
			return less(g.ZExt(g.Extract(add(a, number(-v)), 0, width-1), width), number(0.002))
		}
		for name, conds := range map[string][]expr.ID{
			"lines":             {near(add(mul(x, number(3)), y), -412.5), near(add(x, mul(y, number(7))), 96.125)},
			"magnitudes":        {nearByMagnitude(add(x, y), 310.5), nearByMagnitude(g.Binary(expr.FSub, y, x), 44.25)},
			"sum and product":   {less(y, x), near(add(x, y), 50.5), near(mul(x, y), 301.75)},
			"radius and slope":  {near(g.Unary(expr.FSqrt, add(mul(x, x), mul(y, y))), 130), near(g.Binary(expr.FDiv, x, y), 2.4)},
			"three fields":      {near(add(x, y), 12.5), near(add(y, z), -80), near(add(x, z), 700.25)},
			"exact with bounds": {less(number(60), x), less(number(70), y), g.Compare(expr.FEq, mul(x, y), number(4321))},
		} {
			t.Run(name, func(t *testing.T) {
				solver := newSolver(t, Fast)
				ones := binary.LittleEndian.AppendUint64(nil, expr.FloatBits(1, width))
				infinite := binary.LittleEndian.AppendUint64(nil, expr.FloatBits(math.Inf(1), width))
				for _, word := range [][]byte{make([]byte, 8), []byte("textual!"), ones, infinite} {
					follow(t, solver, g, slices.Repeat(word, 3), Low, conds)
				}
			})
		}
	}
}

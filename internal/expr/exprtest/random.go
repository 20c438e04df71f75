// Package exprtest makes random expressions and inputs for property tests.
package exprtest

import (
	"math/rand/v2"
	"os"
	"strconv"

	"lurcher/internal/expr"
)

// Generator builds random expressions. Its choices do not depend on what the graph simplifies,
// so two generators with one seed and equal settings build equal expressions in any two graphs.
type Generator struct {
	Graph     *expr.Graph
	Rand      *rand.Rand
	InputSize int  // expressions read the bytes below it
	MaxWidth  int  // of operands that the generator is free to choose, at least 8
	Floats    bool // needs a MaxWidth of at least 64
	Tables    bool
	Length    bool // needs a MaxWidth of at least 64

	// Expressions are reused so that graphs share nodes and rules such as x - x fire.
	recent [expr.MaxWidth + 1]expr.ID
}

// New returns a generator of integer expressions of up to 64 bits over 8 bytes, with tables.
func New(g *expr.Graph, seed uint64) *Generator {
	return &Generator{Graph: g, Rand: rand.New(rand.NewPCG(seed, 1)), InputSize: 8, MaxWidth: 64, Tables: true}
}

// Input returns InputSize bytes, rich in boundary values.
func (r *Generator) Input() []byte {
	input := make([]byte, r.InputSize)
	for i := 0; i < len(input); {
		size := 1 << r.Rand.IntN(4)
		for value := r.Value(8 * size); size > 0 && i < len(input); size, i = size-1, i+1 {
			input[i] = byte(value)
			value >>= 8
		}
	}
	return input
}

// Value returns a value of at most 64 bits, often one at which operators change their behaviour.
func (r *Generator) Value(width int) uint64 {
	width = min(width, 64)
	nearby := uint64(r.Rand.IntN(3) - 1)
	choices := [...]uint64{
		0, nearby, 1<<(width-1) + nearby, 1<<r.Rand.IntN(width) + nearby, r.Rand.Uint64N(uint64(width) + 2),
		r.Rand.Uint64() >> r.Rand.IntN(64), r.Rand.Uint64(), r.Rand.Uint64(),
	}
	return choices[r.Rand.IntN(len(choices))] & expr.Mask(width)
}

// Width returns a width up to MaxWidth, usually one that C has.
func (r *Generator) Width() int {
	if r.Rand.IntN(4) == 0 {
		return 1 + r.Rand.IntN(r.MaxWidth)
	}
	return min(8<<r.Rand.IntN(5), r.MaxWidth)
}

// Condition returns a comparison or overflow predicate, or a Boolean combination of some.
func (r *Generator) Condition(depth int) expr.ID {
	g := r.Graph
	switch choice := r.Rand.IntN(12); {
	case choice == 0:
		return g.Not(r.Condition(depth))
	case choice == 1 && depth > 1:
		return g.Binary(r.between(expr.And, expr.Xor), r.Condition(depth-1), r.Condition(depth-1))
	case choice == 2 && r.Floats:
		width := 32 << r.Rand.IntN(2)
		return g.FCompare(expr.FloatRelation(r.Rand.IntN(16)), r.Float(width, depth-1), r.Float(width, depth-1))
	case choice < 5:
		width := r.Width()
		return g.Compare(r.between(expr.UAddOverflow, expr.SMulOverflow), r.Expr(width, depth-1), r.operand(width, depth-1))
	}
	width := r.Width()
	a, b := r.Expr(width, depth-1), r.operand(width, depth-1)
	if r.Rand.IntN(2) == 0 {
		a, b = b, a
	}
	return g.Compare(r.between(expr.Eq, expr.Sle), a, b)
}

// Expr returns an expression of the given width and about the given depth.
func (r *Generator) Expr(width, depth int) expr.ID {
	if r.recent[width] == expr.None || r.Rand.IntN(6) != 0 {
		r.recent[width] = r.fresh(width, depth)
	}
	return r.recent[width]
}

func (r *Generator) fresh(width, depth int) expr.ID {
	g := r.Graph
	if depth <= 0 {
		return r.leaf(width)
	}
	switch choice := r.Rand.IntN(20); {
	case choice == 0:
		return g.Unary(r.between(expr.Not, expr.Ctz), r.Expr(width, depth-1))
	case choice < 3:
		return g.Ite(r.Condition(depth-1), r.operand(width, depth-1), r.operand(width, depth-1))
	case choice < 7:
		return r.fit(r.Expr(r.Width(), depth-1), width)
	case choice < 9 && width > 1:
		low := 1 + r.Rand.IntN(width-1)
		if low > 8 && r.Rand.IntN(2) == 0 {
			low &^= 7
		}
		return g.Concat(r.operand(width-low, depth-1), r.operand(low, depth-1))
	case choice == 9 && r.Tables && width <= 64:
		values := make([]uint64, 1+r.Rand.IntN(300))
		for i := range values {
			values[i] = r.Value(width)
		}
		return g.Lookup(g.AddTable(width, values), r.Expr(min(r.Width(), 8<<r.Rand.IntN(4)), depth-1))
	case choice == 10 && r.Floats && width <= 64:
		return g.FloatToInt(r.Float(32<<r.Rand.IntN(2), depth-1), width, r.Rand.IntN(2) == 0)
	case choice == 11:
		return r.fit(r.Condition(depth), width)
	case choice == 12:
		return g.Binary(r.between(expr.Add, expr.AShr), r.Const(width), r.Expr(width, depth-1))
	}
	return g.Binary(r.between(expr.Add, expr.AShr), r.Expr(width, depth-1), r.operand(width, depth-1))
}

// Float returns an expression that yields a float.
func (r *Generator) Float(width, depth int) expr.ID {
	g := r.Graph
	switch choice := r.Rand.IntN(10); {
	case choice == 0:
		return g.WideConst(width, expr.FloatPattern(float64(r.Rand.IntN(2000)-1000)/8, width))
	case depth <= 0 || choice == 1:
		return r.Expr(width, 0)
	case choice < 4:
		return g.IntToFloat(r.Expr(min(r.Width(), 64), depth-1), width, r.Rand.IntN(2) == 0)
	case choice == 4 && width == expr.Extended:
		return g.FloatToFloat(r.Float(32<<r.Rand.IntN(2), depth-1), width)
	case choice == 4 && r.MaxWidth >= expr.Extended && r.Rand.IntN(2) == 0:
		return g.FloatToFloat(r.Float(expr.Extended, depth), width)
	case choice == 4:
		return g.FloatToFloat(r.Float(96-width, depth-1), width)
	case choice == 5:
		return g.Round(r.Float(width, depth-1), expr.Rounding(r.Rand.IntN(4)))
	case choice == 6:
		return g.Unary(expr.FSqrt, r.Float(width, depth-1))
	}
	return g.Binary(r.between(expr.FAdd, expr.FDiv), r.Float(width, depth-1), r.Float(width, depth-1))
}

// Const returns a constant, often a boundary value.
func (r *Generator) Const(width int) expr.ID {
	value := expr.Wide{Low: r.Value(width)}
	if width > 64 && r.Rand.IntN(2) == 0 {
		value.High = r.Value(width - 64)
	}
	return r.Graph.WideConst(width, value)
}

func (r *Generator) operand(width, depth int) expr.ID {
	if r.Rand.IntN(2) == 0 {
		return r.Const(width)
	}
	return r.Expr(width, depth)
}

func (r *Generator) leaf(width int) expr.ID {
	if r.Length && r.Rand.IntN(8) == 0 {
		return r.fit(r.Graph.Length(), width)
	}
	size := min((width+7)/8, r.InputSize)
	if r.Rand.IntN(2) == 0 {
		size = 1 + r.Rand.IntN(size)
	}
	return r.fit(r.Graph.InputWord(r.Rand.IntN(r.InputSize-size+1), size), width)
}

func (r *Generator) fit(id expr.ID, width int) expr.ID {
	g := r.Graph
	switch spare := g.Width(id) - width; {
	case spare >= 0:
		return g.Extract(id, r.Rand.IntN(spare+1)*r.Rand.IntN(2), width)
	case r.Rand.IntN(3) == 0:
		return g.SExt(id, width)
	}
	return g.ZExt(id, width)
}

func (r *Generator) between(first, last expr.Op) expr.Op {
	return first + expr.Op(r.Rand.IntN(int(last-first)+1))
}

// RangeAround returns a random range that holds v.
func (r *Generator) RangeAround(width int, v uint64) expr.Range {
	hull := expr.NewHull(width)
	hull.Add(v)
	for range r.Rand.IntN(4) {
		hull.Add([...]uint64{r.Value(width), v + r.Value(width), v - r.Rand.Uint64N(5)}[r.Rand.IntN(3)] & expr.Mask(width))
	}
	around := hull.Range()
	if r.Rand.IntN(2) == 0 {
		around.Zero, around.One = 0, 0
	}
	around.Tighten()
	return around
}

// Rounds scales the length of a property test by $LURCHER_TEST_SCALE, for a soak after a change.
func Rounds(usual int) int {
	if scale, err := strconv.Atoi(os.Getenv("LURCHER_TEST_SCALE")); err == nil && scale > 0 {
		return usual * scale
	}
	return usual
}

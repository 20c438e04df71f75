package tracing

import (
	"slices"

	"lurcher/internal/llvm"
	"lurcher/internal/program/wire"
)

// A term is one step of a recipe, with the steps that it reads. Terms are never
// changed once they are in use, and may share operands.
type term struct {
	op    wire.Op
	width int
	// args fill the step's fields a and b, then the bytes of `more`. A nil arg
	// leaves its field alone.
	args []*term
	b    uint8
	more uint32

	literal uint64     // of a constant
	source  lane       // of a word or leaf: the program's own value
	node    llvm.Value // of a leaf
	memory  region     // whose marks decide whether a load or store is symbolic

	// leaves are the nodes that the term reads, and steps is its size as a tree.
	leaves []llvm.Value
	steps  int
	// reads is set if the term depends on memory, and so must be used before the next write.
	reads bool
}

// lane is one scalar of a value of the program.
type lane struct {
	value llvm.Value
	path  []int
}

type region struct {
	pointer      llvm.Value
	offset, size int
}

func (t *term) symbolic() bool { return len(t.leaves) > 0 || t.reads }

// settled tells whether the term's node is at hand without a recipe.
func (t *term) settled() bool { return t.op == wire.StepLeaf || !t.symbolic() }

// isImmediate tells whether the term is a constant that fits in a step.
func (t *term) isImmediate() bool {
	return t.op == wire.StepConst && (t.width <= 32 || int64(int32(t.literal)) == int64(t.literal))
}

func constant(width int, value uint64) *term {
	if width > 64 {
		return apply(wire.OpZExt, width, constant(64, value))
	}
	return &term{op: wire.StepConst, width: width, literal: value, steps: 1}
}

func word(source lane, width int) *term {
	return &term{op: wire.StepWord, width: width, source: source, steps: 1}
}

func leaf(source lane, width int, node llvm.Value) *term {
	return &term{op: wire.StepLeaf, width: width, source: source, node: node, leaves: []llvm.Value{node}, steps: 1}
}

func apply(op wire.Op, width int, args ...*term) *term {
	t := &term{op: op, width: width, args: args, steps: 1}
	for _, arg := range args {
		if arg == nil {
			continue
		}
		t.steps += arg.steps
		t.reads = t.reads || arg.reads
		for _, node := range arg.leaves {
			if !slices.Contains(t.leaves, node) {
				t.leaves = append(t.leaves, node)
			}
		}
	}
	return t
}

// action is a step that yields no value.
func action(op wire.Op, more uint32, args ...*term) *term {
	t := apply(op, 0, args...)
	t.more = more
	return t
}

// watching makes the marks of a region one of the term's inputs.
func (t *term) watching(memory region) *term {
	t.memory, t.reads = memory, true
	return t
}

func combine(op wire.Op, a, b *term) *term {
	switch {
	case op == wire.OpConcat:
		return apply(op, a.width+b.width, a, b)
	case op >= wire.OpEq:
		return apply(op, 1, a, b)
	}
	return apply(op, a.width, a, b)
}

func with(op wire.Op, a *term, b uint64) *term { return combine(op, a, constant(a.width, b)) }

func ite(condition, then, otherwise *term) *term {
	return apply(wire.OpIte, then.width, condition, then, otherwise)
}

func extract(a *term, low, width int) *term {
	if width == a.width {
		return a
	}
	t := apply(wire.OpExtract, width, a)
	t.more = uint32(low)
	return t
}

func resize(a *term, width int, signed bool) *term {
	switch {
	case width <= a.width:
		return extract(a, 0, width)
	case signed:
		return apply(wire.OpSExt, width, a)
	}
	return apply(wire.OpZExt, width, a)
}

func ones(width int) *term { return resize(constant(min(width, 64), 1<<64-1), width, true) }

func signBit(width int) *term {
	if width > 64 {
		return with(wire.OpShl, constant(width, 1), uint64(width-1))
	}
	return constant(width, 1<<(width-1))
}

func not(a *term) *term        { return combine(wire.OpXor, a, ones(a.width)) }
func isNegative(a *term) *term { return with(wire.OpSlt, a, 0) }

// choose is a if `a less b`, else b.
func choose(less wire.Op, a, b *term) *term { return ite(combine(less, a, b), a, b) }

// chooseGreater is b if `a less b`, else a.
func chooseGreater(less wire.Op, a, b *term) *term { return ite(combine(less, a, b), b, a) }

// join concatenates lanes, the first lowest.
func join(lanes []*term) *term {
	whole := lanes[0]
	for _, next := range lanes[1:] {
		whole = combine(wire.OpConcat, next, whole)
	}
	return whole
}

func anySymbolic(terms []*term) bool { return slices.ContainsFunc(terms, (*term).symbolic) }

package search

import (
	"lurcher/internal/expr"
	"lurcher/internal/solve/jit"
)

// field is the free bytes of an integer that the program reads from its input.
type field struct {
	columns [8]int32 // least significant first
	size    int
}

func (f *field) bits() int { return 8 * f.size }

func (f *field) read(point []byte) uint64 {
	var value uint64
	for i, column := range f.columns[:f.size] {
		value |= uint64(point[column]) << (8 * i)
	}
	return value
}

type span struct{ from, to int }

// fieldFinder lists the fields that conditions read.
type fieldFinder struct {
	graph   *expr.Graph
	builder *jit.Builder
	fields  []field
	visited []uint32 // by node; equal to epoch if seen in this walk
	epoch   uint32
}

func (f *fieldFinder) reset(g *expr.Graph, b *jit.Builder) {
	f.graph, f.builder, f.fields = g, b, f.fields[:0]
	if missing := g.Len() - len(f.visited); missing > 0 {
		f.visited = append(f.visited, make([]uint32, missing)...)
	}
}

// find appends the fields below root.
func (f *fieldFinder) find(root expr.ID) span {
	if f.epoch++; f.epoch == 0 {
		clear(f.visited)
		f.epoch = 1
	}
	from := len(f.fields)
	f.walk(root)
	return span{from, len(f.fields)}
}

func (f *fieldFinder) walk(id expr.ID) {
	if id == expr.None || f.visited[id] == f.epoch {
		return
	}
	f.visited[id] = f.epoch
	n := f.graph.Node(id)
	if whole := (field{}); n.Width <= 64 && f.gather(n, &whole) {
		if whole.size > 0 {
			f.fields = append(f.fields, whole)
		}
		return
	}
	for _, operand := range n.Operands() {
		f.walk(operand)
	}
}

// gather appends n's free bytes to whole, and reports whether n is just input bytes side by side.
func (f *fieldFinder) gather(n *expr.Node, whole *field) bool {
	switch n.Op {
	case expr.Input:
		for i := range uint64(n.Width / 8) {
			if column, free := f.builder.Column(n.Value + i); free {
				whole.columns[whole.size] = int32(column)
				whole.size++
			}
		}
		return true
	case expr.Concat:
		return f.gather(f.graph.Node(n.B), whole) && f.gather(f.graph.Node(n.A), whole)
	default:
		return false
	}
}

package expr

import (
	"fmt"
	"strings"
	"unicode"
)

// formatBudget bounds the operators that Format prints: as a tree, a node can be exponentially large.
const formatBudget = 48

// Format prints a node for people, in C-like notation. What does not fit becomes "...".
func (g *Graph) Format(id ID) string {
	f := formatter{graph: g, budget: formatBudget}
	f.node(id, false)
	return f.String()
}

type formatter struct {
	strings.Builder
	graph  *Graph
	budget int
}

func (f *formatter) node(id ID, nested bool) {
	n := f.graph.Node(id)
	if n.Op.Arity() == 0 {
		f.WriteString(formatLeaf(n))
		return
	}
	if f.budget--; f.budget < 0 {
		f.WriteString("...")
		return
	}
	switch name := n.Op.String(); n.Op {
	case Not:
		if n.Width == 1 {
			name = "!"
		}
		f.WriteString(name)
		f.node(n.A, true)
	case Extract:
		f.node(n.A, true)
		fmt.Fprintf(f, "{%d:%d}", n.Value+uint64(n.Width)-1, n.Value)
	case Lookup:
		f.call(fmt.Sprint(name, n.Value), n)
	case ZExt, SExt, FConvert, FToInt, IntToF:
		f.call(fmt.Sprint(name, n.Width), n)
	default:
		if unicode.IsLetter(rune(name[0])) {
			f.call(name, n)
		} else {
			f.infix(n, nested)
		}
	}
}

func (f *formatter) infix(n *Node, nested bool) {
	if nested {
		f.WriteByte('(')
	}
	f.node(n.A, true)
	f.WriteString(" " + n.Op.String() + " ")
	f.node(n.B, true)
	if nested {
		f.WriteByte(')')
	}
}

func (f *formatter) call(name string, n *Node) {
	separator := name + "("
	operands := n.Operands()
	for _, operand := range operands[:n.Op.Arity()] {
		f.WriteString(separator)
		f.node(operand, false)
		separator = ", "
	}
	f.WriteByte(')')
}

func formatLeaf(n *Node) string {
	switch {
	case n.Op == Input && n.Width == 8:
		return fmt.Sprintf("input[%d]", n.Value)
	case n.Op == Input:
		return fmt.Sprintf("input[%d..%d]", n.Value, n.Value+uint64(n.Width/8)-1)
	case n.Op != Const:
		return n.Op.String()
	case n.Width == 1:
		return fmt.Sprint(n.Value != 0)
	case n.High != 0:
		return fmt.Sprintf("%#x%016x", n.High, n.Value)
	case n.Value < 10:
		return fmt.Sprint(n.Value)
	}
	return fmt.Sprintf("%#x", n.Value)
}

package solve

import (
	"io"
	"slices"

	"lurcher/internal/expr"
	"lurcher/internal/solve/smt"
)

// slicer groups conditions that share input bytes, transitively. It is a union-find forest whose
// links carry the position at which they were made, so it answers for any prefix.
type slicer struct {
	groups  []group // group 0 is that of the length, and of what reads no byte
	ofNode  map[expr.ID]int32
	ofByte  map[int]int32
	grouped int // the conditions before it are in groups
}

type group struct {
	parent     int32
	since      position // of the link to parent; 0 for a root
	size       int32
	children   []int32 // in order of since
	conditions []int32 // in order
}

func (s *slicer) reset() {
	s.groups, s.grouped = append(s.groups[:0], group{}), 0
	s.ofNode, s.ofByte = emptied(s.ofNode), emptied(s.ofByte)
}

func (s *slicer) root(g int32, prefix position) int32 {
	for s.groups[g].since != 0 && s.groups[g].since <= prefix {
		g = s.groups[g].parent
	}
	return g
}

func (s *slicer) union(a, b int32, since position) int32 {
	if a == 0 || b == 0 {
		return max(a, b)
	}
	if a, b = s.root(a, since), s.root(b, since); a == b {
		return a
	}
	if s.groups[a].size < s.groups[b].size {
		a, b = b, a
	}
	s.groups[b].parent, s.groups[b].since = a, since
	s.groups[a].size += s.groups[b].size
	s.groups[a].children = append(s.groups[a].children, b)
	return a
}

// join puts all bytes of a node in one group, and returns it.
func (s *slicer) join(graph *expr.Graph, id expr.ID, since position) int32 {
	g, ok := s.ofNode[id]
	if ok || id == expr.None {
		return g
	}
	n := graph.Node(id)
	for offset := int(n.Value); n.Op == expr.Input && offset < int(n.Value)+int(n.Width/8); offset++ {
		if s.ofByte[offset] == 0 {
			s.ofByte[offset] = int32(len(s.groups))
			s.groups = append(s.groups, group{size: 1})
		}
		g = s.union(g, s.ofByte[offset], since)
	}
	for _, operand := range n.Operands() {
		g = s.union(g, s.join(graph, operand, since), since)
	}
	s.ofNode[id] = g
	return g
}

func (s *slicer) collect(g int32, prefix position, indices []int32) []int32 {
	conditions := s.groups[g].conditions
	count, _ := slices.BinarySearch(conditions, prefix)
	indices = append(indices, conditions[:count]...)
	for _, child := range s.groups[g].children {
		if s.groups[child].since > prefix {
			break
		}
		indices = s.collect(child, prefix, indices)
	}
	return indices
}

// Slice returns the hard conditions that bind a task and share input bytes with its goal,
// transitively, in path order, and then the goal. The length links nothing, or it would link
// everything: a slice that reads it gets only the conditions that read nothing else.
func (p *Path) Slice(task Task) []expr.ID {
	s, prefix := &p.slicer, position(p.binding(task))
	p.sync()
	for ; s.grouped < int(prefix); s.grouped++ {
		if c := p.conditions[s.grouped]; !c.soft && p.nodes[c.node].seed != 0 {
			g := s.join(p.graph, c.node, position(s.grouped+1))
			s.groups[g].conditions = append(s.groups[g].conditions, int32(s.grouped))
		}
	}
	var indices []int32
	roots := map[int32]bool{0: true}
	for _, offset := range p.graph.Bytes(task.Goal) {
		if root := s.root(s.ofByte[offset], prefix); !roots[root] {
			roots[root] = true
			indices = s.collect(root, prefix, indices)
		}
	}
	usesLength := func(i int32) bool { return p.nodes[p.conditions[i].node].reads&readsLength != 0 }
	if p.nodes[task.Goal].reads&readsLength != 0 || slices.ContainsFunc(indices, usesLength) {
		indices = s.collect(0, prefix, indices)
	}
	slices.Sort(indices)
	var slice []expr.ID
	p.visitStamp++
	for _, i := range indices {
		if id := p.conditions[i].node; p.nodes[id].visitStamp != p.visitStamp {
			p.nodes[id].visitStamp = p.visitStamp
			slice = append(slice, id)
		}
	}
	return append(slice, task.Goal)
}

// WriteSMT2 prints the slice of a task as an SMT-LIB script.
func (p *Path) WriteSMT2(w io.Writer, task Task) error {
	conds := p.Slice(task)
	if rules := smt.PastEndIsZero(p.graph, conds...); rules != expr.True {
		conds = append(conds, rules)
	}
	return smt.Write(w, p.graph, conds)
}

package expr

import (
	"math/bits"
	"slices"
)

// ID names a node of one Graph. Operands have smaller ids than the nodes that use them.
type ID uint32

// The ids that every graph starts with.
const (
	None  ID = iota // no node
	False           // the constant 0 of width 1
	True            // the constant 1 of width 1
)

// MaxWidth is the width of the widest node.
const MaxWidth = 128

// Node is one operation. Unused operands are None.
type Node struct {
	Op      Op
	Width   uint8 // of the result, 1 to MaxWidth
	From    uint8 // the width of A
	A, B, C ID
	Value   uint64 // see Op
	High    uint64 // bits 64 and up of a constant
}

// IsWide reports whether the node or its operands have more than 64 bits.
func (n *Node) IsWide() bool { return n.Width > 64 || n.From > 64 }

// Operands returns A, B and C; the first Op.Arity() of them are nodes.
func (n *Node) Operands() [3]ID { return [3]ID{n.A, n.B, n.C} }

// TableID names a table of one Graph.
type TableID uint32

// Table is constant memory that Lookup reads at a symbolic index.
type Table struct {
	Width  uint8 // of an entry, at most 64
	Values []uint64

	entries Range
}

// At returns an entry, or 0 past the end.
func (t *Table) At(index uint64) uint64 {
	if index < uint64(len(t.Values)) {
		return t.Values[index]
	}
	return 0
}

// Graph is a set of nodes in which equal nodes have one id. Its constructors simplify, so they
// may return a node of another operator. They panic on operands of the wrong width.
// A Graph is not safe for concurrent use.
type Graph struct {
	nodes        []Node
	ranges       []Range // by id
	comparedArms map[Node]ID
	slots        []ID // open addressing over nodes, at most half full
	tables       []Table
	tablesByHash map[uint64][]TableID
	verbatim     bool
}

const initialSlots = 1 << 10

// NewGraph returns a graph that holds only False and True.
func NewGraph() *Graph {
	g := &Graph{tablesByHash: map[uint64][]TableID{}, comparedArms: map[Node]ID{}}
	g.Reset()
	return g
}

// NewVerbatimGraph returns a graph whose constructors do not simplify: the oracle for the
// simplifier, and the way to test a consumer on every operator.
func NewVerbatimGraph() *Graph {
	g := NewGraph()
	g.verbatim = true
	return g
}

// Reset forgets all nodes and tables but keeps their memory.
func (g *Graph) Reset() {
	if IsOversized(g.nodes) {
		g.nodes, g.ranges, g.slots = nil, nil, nil
	}
	if g.slots == nil || len(g.slots) > 64*max(len(g.nodes), initialSlots) {
		g.slots = make([]ID, initialSlots) // clearing what one huge trace left would tax every later one
	} else {
		clear(g.slots)
	}
	g.nodes = append(g.nodes[:0], Node{})
	g.ranges = append(g.ranges[:0], Anything(1))
	clear(g.comparedArms)
	g.tables = g.tables[:0]
	clear(g.tablesByHash)
	g.Const(1, 0)
	g.Const(1, 1)
}

// IsOversized reports whether an array with an item for each node is large and mostly
// unused, as one huge trace leaves it. To keep it would be to hold that memory for good.
func IsOversized[T any](items []T) bool { return cap(items) > max(1<<15, 8*len(items)) }

// Len is one more than the greatest id.
func (g *Graph) Len() int { return len(g.nodes) }

// Node returns a node, which the caller must not change.
func (g *Graph) Node(id ID) *Node { return &g.nodes[id] }

// Width is the width of a node in bits.
func (g *Graph) Width(id ID) int { return int(g.nodes[id].Width) }

// IsConst reports whether a node is a constant.
func (g *Graph) IsConst(id ID) bool { return g.nodes[id].Op == Const }

// ConstValue returns the value of a node that is a constant below 2^64.
func (g *Graph) ConstValue(id ID) (value uint64, ok bool) {
	n := &g.nodes[id]
	return n.Value, n.Op == Const && n.High == 0
}

// AddTable copies a table into the graph. Equal tables get one id.
func (g *Graph) AddTable(width int, values []uint64) TableID {
	hash := uint64(width)
	for _, v := range values {
		hash = mix(hash, v&Mask(width))
	}
	same := func(stored, given uint64) bool { return stored == given&Mask(width) }
	for _, id := range g.tablesByHash[hash] {
		if t := &g.tables[id]; int(t.Width) == width && slices.EqualFunc(t.Values, values, same) {
			return id
		}
	}
	table := Table{Width: uint8(width), Values: make([]uint64, len(values))}
	hull := NewHull(width)
	for i, v := range values {
		table.Values[i] = v & Mask(width)
		hull.Add(table.Values[i])
	}
	table.entries = hull.Range()
	id := TableID(len(g.tables))
	g.tables = append(g.tables, table)
	g.tablesByHash[hash] = append(g.tablesByHash[hash], id)
	return id
}

// TableOf returns the table that a Lookup node reads.
func (g *Graph) TableOf(n *Node) *Table { return &g.tables[n.Value] }

func mix(a, b uint64) uint64 {
	high, low := bits.Mul64(a^0x9e3779b97f4a7c15, b^0xd6e8feb86659fd93)
	return high ^ low
}

func (n *Node) hash() uint64 {
	head := uint64(n.Op) | uint64(n.Width)<<8 | uint64(n.A)<<32
	return mix(mix(head, n.Value)+n.High, uint64(n.B)|uint64(n.C)<<32)
}

// slotOf returns the slot that holds n, or the empty one where it belongs.
func (g *Graph) slotOf(n *Node) *ID {
	mask := uint64(len(g.slots) - 1)
	for i := n.hash() & mask; ; i = (i + 1) & mask {
		if id := g.slots[i]; id == None || g.nodes[id] == *n {
			return &g.slots[i]
		}
	}
}

func (g *Graph) intern(n Node) ID {
	slot := g.slotOf(&n)
	if *slot != None {
		return *slot
	}
	r := g.rangeOf(&n)
	return g.insert(slot, &n, &r)
}

func (g *Graph) rangeOf(n *Node) Range {
	return g.Transfer(n, &g.ranges[n.A], &g.ranges[n.B], &g.ranges[n.C])
}

func (g *Graph) insert(slot *ID, n *Node, r *Range) ID {
	if *slot != None {
		return *slot
	}
	id := ID(len(g.nodes))
	*slot = id
	g.nodes = append(g.nodes, *n)
	g.ranges = append(g.ranges, *r)
	if 2*len(g.nodes) > len(g.slots) {
		g.slots = make([]ID, 4*len(g.slots))
		for i := 1; i < len(g.nodes); i++ {
			*g.slotOf(&g.nodes[i]) = ID(i)
		}
	}
	return id
}

// Walk visits each node below the roots once, operands first.
func (g *Graph) Walk(visit func(ID, *Node), roots ...ID) {
	seen := map[ID]bool{None: true}
	var walk func(ID)
	walk = func(id ID) {
		if seen[id] {
			return
		}
		seen[id] = true
		n := &g.nodes[id]
		for _, operand := range n.Operands() {
			walk(operand)
		}
		visit(id, n)
	}
	for _, root := range roots {
		walk(root)
	}
}

// Bytes returns the input offsets that the roots read, in ascending order.
func (g *Graph) Bytes(roots ...ID) []int {
	var offsets []int
	g.Walk(func(_ ID, n *Node) {
		if n.Op == Input {
			for i := range int(n.Width / 8) {
				offsets = append(offsets, int(n.Value)+i)
			}
		}
	}, roots...)
	slices.Sort(offsets)
	return slices.Compact(offsets)
}

package solve

import (
	"math"
	"slices"

	"lurcher/internal/expr"
	"lurcher/internal/solve/search"
)

// Path is the conditions that held on one run.
type Path struct {
	solver     *Solver
	shapes     *shapes
	graph      *expr.Graph
	seed       []byte
	conditions []condition
	indexed    int // the conditions before it have been digested

	nodes     []nodeState // by id
	ranges    []expr.Range
	highs     map[expr.ID]uint64 // bits 64 and up of wide nodes on the seed
	bytes     []byteState        // by offset, as far as the graph reads
	length    expr.ID            // the Length node, if the graph has it
	links     []link
	facts     history[expr.Range]
	sets      history[search.ByteSet]
	relations map[[2]expr.ID]*relation
	outcomes  map[expr.ID]outcome // by goal
	slicer    slicer

	view
	candidate
}

type condition struct {
	node expr.ID
	soft bool
}

// position counts conditions. A fact "since" n holds for every prefix of at least n; 0 means never.
type position = int32

// nodeState is what the solver keeps for each node.
type nodeState struct {
	seed, value uint64 // on the seed, and on the candidate if valueStamp is current
	reads       uint64 // bit offset%63 for each byte that it depends on, and readsLength
	first, last int32  // the least and greatest of those offsets
	size        uint32 // as a tree, saturating
	shape       shapeID
	fact        entry    // the newest
	users       list     // watched nodes that have it as an operand
	watched     position // since when a change of its value can break a condition
	soft        position // since when it is a soft condition
	wide        bool     // it or a node below it is wide

	reading int32 // index in sums.readings

	valueStamp, rangeStamp, roundStamp, visitStamp, readingStamp uint32
}

const readsLength = 1 << 63

// byteState is what the solver keeps for each input byte.
type byteState struct {
	set     entry // the newest
	readers list  // watched Input nodes

	narrowed                               int32 // index in view.narrowed, if narrowedStamp is current
	narrowedStamp, frozenStamp, visitStamp uint32
}

// list is a list of nodes in Path.links, in the order in which they became watched.
type list struct{ head, tail int32 }

type link struct {
	node           expr.ID
	next, previous int32
}

func (p *Path) reset(g *expr.Graph, seed []byte) {
	p.graph, p.seed, p.length = g, seed, expr.None
	p.conditions, p.indexed = p.conditions[:0], 0
	p.nodes, p.bytes = append(p.nodes[:0], nodeState{first: math.MaxInt32}), p.bytes[:0]
	p.links = append(p.links[:0], link{})
	p.facts.reset()
	p.sets.reset()
	p.highs, p.relations, p.outcomes = emptied(p.highs), emptied(p.relations), emptied(p.outcomes)
	p.slicer.reset()
	p.view.reset()
	p.candidate.reset(seed)
}

// emptied clears a map, or replaces one so large that clearing it for each path would be slow.
func emptied[K comparable, V any](m map[K]V) map[K]V {
	if m == nil || len(m) > 1<<10 {
		return map[K]V{}
	}
	clear(m)
	return m
}

// Assume appends a condition that is true on the seed. A soft one, such as a pinned address, is
// kept if that is easy and otherwise given up.
func (p *Path) Assume(cond expr.ID, soft bool) {
	p.conditions = append(p.conditions, condition{cond, soft})
}

// Len is the number of conditions.
func (p *Path) Len() int { return len(p.conditions) }

// Value returns the low 64 bits of a node on the seed.
func (p *Path) Value(id expr.ID) uint64 {
	p.sync()
	return p.nodes[id].seed
}

// binding is the number of conditions that bind a task.
func (p *Path) binding(task Task) int {
	if task.LastBranch {
		return 0
	}
	return max(0, min(task.Prefix, len(p.conditions)))
}

// sync describes the nodes added to the graph since the last call. It may move p.nodes and p.ranges.
func (p *Path) sync() {
	known, count := len(p.nodes), p.graph.Len()
	if known == count {
		return
	}
	p.nodes = slices.Grow(p.nodes, count-known)[:count]
	if count > len(p.ranges) {
		// Few ranges are ever used, and a new array's pages cost nothing until they are.
		ranges := make([]expr.Range, 2*count)
		copy(ranges, p.ranges[:min(known, len(p.ranges))])
		p.ranges = ranges
	}
	for id := known; id < count; id++ {
		p.describe(expr.ID(id))
	}
}

func (p *Path) describe(id expr.ID) {
	n, state := p.graph.Node(id), &p.nodes[id]
	a, b, c := &p.nodes[n.A], &p.nodes[n.B], &p.nodes[n.C]
	*state = nodeState{
		reads: a.reads | b.reads | c.reads,
		first: min(a.first, b.first, c.first),
		last:  max(a.last, b.last, c.last),
		size:  min(1+a.size+b.size+c.size, 1<<30),
		wide:  n.IsWide() || a.wide || b.wide || c.wide,
	}
	switch {
	case n.Op == expr.Input:
		state.seed = n.Read(p.seed)
		state.first, state.last = int32(n.Value), int32(n.Value)+int32(n.Width/8)-1
		for offset := state.first; offset <= state.last; offset++ {
			state.reads |= offsetBit(offset)
		}
		if missing := int(state.last) + 1 - len(p.bytes); missing > 0 {
			p.bytes = append(p.bytes, make([]byteState, missing)...)
			p.cover(len(p.bytes))
		}
	case n.Op == expr.Length:
		state.seed, state.reads, p.length = uint64(len(p.seed)), readsLength, id
	case n.IsWide():
		value := p.graph.ApplyWide(n, p.wideSeed(n.A), p.wideSeed(n.B), p.wideSeed(n.C))
		state.seed, p.highs[id] = value.Low, value.High
	default:
		state.seed = p.graph.Apply(n, a.seed, b.seed, c.seed)
	}
}

func offsetBit(offset int32) uint64 { return 1 << (uint32(offset) % 63) }

func (p *Path) wideSeed(id expr.ID) expr.Wide {
	return expr.Wide{Low: p.nodes[id].seed, High: p.highs[id]}
}

// index digests conditions until the first count are facts.
func (p *Path) index(count int) {
	for ; p.indexed < count; p.indexed++ {
		cond := p.conditions[p.indexed]
		p.open(position(p.indexed+1), true)
		switch state := &p.nodes[cond.node]; {
		case state.seed == 0:
			p.solver.stats.FalseConditions++ // it would make every later task look infeasible
		case !cond.soft:
			p.narrow(cond.node, &isTrue, indexDepth)
		case state.soft == 0:
			state.soft = p.prefix
			p.watch(cond.node)
		}
	}
}

// watch makes a node reachable from the bytes it depends on, so that a change to them checks it.
func (p *Path) watch(id expr.ID) {
	state, n := &p.nodes[id], p.graph.Node(id)
	if state.watched != 0 {
		return
	}
	state.watched = p.prefix
	if n.Op == expr.Input {
		for offset := state.first; offset <= state.last; offset++ {
			p.appendTo(&p.bytes[offset].readers, id)
		}
	}
	for _, operand := range n.Operands() {
		if p.nodes[operand].reads != 0 {
			p.watch(operand)
			p.appendTo(&p.nodes[operand].users, id)
		}
	}
}

func (p *Path) appendTo(l *list, id expr.ID) {
	index := int32(len(p.links))
	p.links = append(p.links, link{node: id, previous: l.tail})
	if l.head == 0 {
		l.head = index
	} else {
		p.links[l.tail].next = index
	}
	l.tail = index
}

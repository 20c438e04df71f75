package solve

import (
	"math"

	"lurcher/internal/expr"
)

// candidate is the input being worked on: the seed and a log of changes.
type candidate struct {
	input   []byte // covers the seed and every byte that the graph reads, whatever size is
	size    int32
	changes []change
	// A node that reads no byte within these bounds has its value on the seed.
	touched                   uint64
	firstTouched, lastTouched int32
	valueStamp, visitStamp    uint32
	wides                     map[expr.ID]uint64 // bits 64 and up, where valueStamp is current
	work                      int                // nodes evaluated or visited, the unit of budgets
}

// change is the value that a byte had, or the size if offset is resize.
type change struct{ offset, old int32 }

const resize = -1

func (c *candidate) reset(seed []byte) {
	*c = candidate{input: append(c.input[:0], seed...), size: int32(len(seed)), changes: c.changes[:0], wides: emptied(c.wides)}
	c.restart()
}

func (c *candidate) cover(size int) {
	if missing := size - len(c.input); missing > 0 {
		c.input = append(c.input, make([]byte, missing)...)
	}
}

// restart goes back to the seed.
func (c *candidate) restart() {
	c.undo(0)
	c.touched, c.firstTouched, c.lastTouched = 0, math.MaxInt32, 0
}

// undo keeps only the first count changes.
func (c *candidate) undo(count int) {
	for len(c.changes) > count {
		last := c.changes[len(c.changes)-1]
		c.changes = c.changes[:len(c.changes)-1]
		if last.offset == resize {
			c.size = last.old
		} else {
			c.input[last.offset] = byte(last.old)
		}
		c.valueStamp++
	}
}

// byteAt returns a byte as Input nodes see it.
func (c *candidate) byteAt(offset int32) byte {
	if offset >= c.size {
		return 0
	}
	return c.input[offset]
}

// setByte changes a byte, and extends the input if it ended before it.
func (c *candidate) setByte(offset int32, v byte) {
	if c.byteAt(offset) == v {
		return
	}
	if offset >= c.size {
		c.setSize(offset + 1)
	}
	c.changes = append(c.changes, change{offset, int32(c.input[offset])})
	c.input[offset] = v
	c.touched |= offsetBit(offset)
	c.firstTouched, c.lastTouched = min(c.firstTouched, offset), max(c.lastTouched, offset)
	c.valueStamp++
}

func (c *candidate) setSize(size int32) {
	if size != c.size {
		c.changes = append(c.changes, change{resize, c.size})
		c.size = size
		c.valueStamp++
	}
}

func (c *candidate) visible() []byte { return c.input[:min(int(c.size), len(c.input))] }

// disturbed reports whether a node's value may differ from that on the seed.
func (p *Path) disturbed(state *nodeState) bool {
	if state.reads&p.touched != 0 && state.first <= p.lastTouched && state.last >= p.firstTouched {
		return true
	}
	return int(p.size) != len(p.seed) && (state.reads&readsLength != 0 || state.reads != 0 && state.last >= p.size)
}

// value returns the low 64 bits of a node on the candidate.
func (p *Path) value(id expr.ID) uint64 {
	state := &p.nodes[id]
	if !p.disturbed(state) {
		return state.seed
	}
	if state.valueStamp != p.valueStamp {
		state.value, state.valueStamp = p.evaluate(id), p.valueStamp
	}
	return state.value
}

func (p *Path) evaluate(id expr.ID) uint64 {
	p.work++
	switch n := p.graph.Node(id); {
	case n.Op == expr.Input:
		return n.Read(p.visible())
	case n.Op == expr.Length:
		return uint64(p.size)
	case n.IsWide():
		value := p.graph.ApplyWide(n, p.wideValue(n.A), p.wideValue(n.B), p.wideValue(n.C))
		p.wides[id] = value.High
		return value.Low
	case n.Op == expr.Ite && p.value(n.A) != 0:
		return p.value(n.B)
	case n.Op == expr.Ite:
		return p.value(n.C)
	default:
		return p.graph.Apply(n, p.value(n.A), p.value(n.B), 0)
	}
}

func (p *Path) wideValue(id expr.ID) expr.Wide {
	if !p.disturbed(&p.nodes[id]) {
		return p.wideSeed(id)
	}
	low := p.value(id)
	return expr.Wide{Low: low, High: p.wides[id]}
}

func (p *Path) seedByte(offset int32) byte {
	if int(offset) >= len(p.seed) {
		return 0
	}
	return p.seed[offset]
}

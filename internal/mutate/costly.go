package mutate

import (
	"encoding/binary"
	"slices"
)

const (
	// Costly bytes are sought at an input's start, where sizes are declared.
	costlyReach = 4096
	maxCostly   = 24
	// maxBlamed is the most changed bytes among which one is sought.
	maxBlamed = 64
	// One mutation in so many may change costly bytes all the same.
	daring = 32
)

// Costly knows the bytes, such as the top of an image's width, whose change makes
// a run slow. It knows them by their neighbours, and so finds them again in an
// input's relatives. The zero value knows none.
type Costly struct {
	marks [1 << 14]uint64
	count int
}

func (c *Costly) mark(data []byte, at int) (word *uint64, bit uint64) {
	var around [8]byte
	copy(around[max(0, 3-at):], data[max(0, at-3):min(len(data), at+4)])
	hash := binary.LittleEndian.Uint64(around[:]) * 0x9e3779b97f4a7c15 >> 44
	return &c.marks[hash>>6], 1 << (hash & 63)
}

// Blame bisects the changes that made slow from parent, and remembers the one
// that suffices, if there is one. isSlow must not keep its argument.
func (c *Costly) Blame(parent, slow []byte, isSlow func([]byte) bool) {
	if len(parent) != len(slow) {
		return
	}
	var changed []int
	for at := range parent[:min(len(parent), costlyReach)] {
		if parent[at] != slow[at] {
			changed = append(changed, at)
		}
	}
	if len(changed) == 0 || len(changed) > maxBlamed {
		return
	}
	suffice := func(offsets []int) bool {
		candidate := slices.Clone(parent)
		for _, at := range offsets {
			candidate[at] = slow[at]
		}
		return isSlow(candidate)
	}
	proven := false
	for len(changed) > 1 {
		half := len(changed) / 2
		if proven = suffice(changed[:half]); proven {
			changed = changed[:half]
		} else {
			changed = changed[half:]
		}
	}
	if !proven && !suffice(changed) {
		return
	}
	// Starting afresh keeps chance matches rare in a long campaign.
	if c.count++; c.count > len(c.marks)/4 {
		*c = Costly{}
	}
	word, bit := c.mark(parent, changed[0])
	*word |= bit
}

// Find appends the offsets of data's costly bytes.
func (c *Costly) Find(offsets []int, data []byte) []int {
	for at := 0; c.count > 0 && at < min(len(data), costlyReach) && len(offsets) < maxCostly; at++ {
		if word, bit := c.mark(data, at); *word&bit != 0 {
			offsets = append(offsets, at)
		}
	}
	return offsets
}

// spared is a byte of the parent that a mutation puts back, wherever it has moved.
type spared struct {
	offset int
	value  byte
}

func (m *Mutator) planSparing(parent []byte) {
	m.spared = m.spared[:0]
	if len(m.hints.Costly) == 0 || m.oneIn(daring) {
		return
	}
	for _, at := range m.hints.Costly {
		if at >= 0 && at < len(parent) {
			m.spared = append(m.spared, spared{at, parent[at]})
		}
	}
}

// moveSpared follows the change of a span's length to n.
func (m *Mutator) moveSpared(span Span, n int) {
	for i := range m.spared {
		if s := &m.spared[i]; s.offset >= span.end() {
			s.offset += n - span.Len
		} else if s.offset >= span.Offset+n {
			s.offset = -1
		}
	}
}

func (m *Mutator) restoreSpared() {
	for _, s := range m.spared {
		if s.offset >= 0 && s.offset < len(m.data) {
			m.data[s.offset] = s.value
		}
	}
}

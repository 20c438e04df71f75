package mutate

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

const (
	// Costly bytes are sought at an input's start, where sizes are declared.
	costlyReach = 4096
	maxCostly   = 32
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

// keys hashes the four bytes before a place, the four after it, and both. One side
// alone counts only if it is more than a small number, which many places would share.
func keys(data []byte, at int) [3]uint64 {
	var around [9]byte
	if at >= 4 && at+5 <= len(data) {
		around = [9]byte(data[at-4:])
	} else {
		copy(around[max(0, 4-at):], data[max(0, at-4):min(len(data), at+5)])
	}
	hash := func(value uint64) uint64 { return (value + 1) * 0x9e3779b97f4a7c15 >> 44 }
	before, after := binary.LittleEndian.Uint32(around[:]), binary.LittleEndian.Uint32(around[5:])
	both := hash(uint64(before)<<32 | uint64(after))
	all := [3]uint64{both, both, both}
	for i, side := range [...]uint32{before, after} {
		if set := bits.OnesCount32(side); side&0xffff != 0 && side>>16 != 0 && set >= 4 && set <= 24 {
			all[i] = hash(uint64(side)<<8 | uint64(i+1))
		}
	}
	return all
}

func (c *Costly) has(key uint64) bool { return c.marks[key>>6]>>(key&63)&1 != 0 }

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
	if c.count++; c.count > len(c.marks)/16 {
		*c = Costly{}
	}
	for _, key := range keys(parent, changed[0]) {
		c.marks[key>>6] |= 1 << (key & 63)
	}
}

// Find appends the offsets of data's costly bytes.
func (c *Costly) Find(offsets []int, data []byte) []int {
	for at := 0; c.count > 0 && at < min(len(data), costlyReach) && len(offsets) < maxCostly; at++ {
		if all := keys(data, at); c.has(all[0]) || c.has(all[1]) || c.has(all[2]) {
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

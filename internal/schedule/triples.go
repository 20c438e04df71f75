package schedule

import "math/bits"

// tripleTable remembers triples of goal, calling context and occurrence in
// fixed memory. Two triples that collide only lose an attempt.
type tripleTable struct {
	slots []uint8 // takenBit, and a count that wraps to the middle of its range
	used  int
}

const (
	tripleBits = 24
	takenBit   = 0x80
	countMask  = takenBit - 1
)

func newTripleTable() tripleTable { return tripleTable{slots: make([]uint8, 1<<tripleBits)} }

func (t *tripleTable) slot(key, context uint64, occurrence uint32) uint32 {
	if occurrence > exactOccurrences {
		occurrence = exactOccurrences + uint32(bits.Len32(occurrence))
	}
	return uint32(mix(mix(key, context), uint64(occurrence)) >> (64 - tripleBits))
}

// beside gives the sides of one visit neighbouring slots, or a large switch would
// cost a cache miss for each case.
func beside(slot uint32, side int) uint32 { return (slot + uint32(side)) % (1 << tripleBits) }

func (t *tripleTable) taken(slot uint32) bool { return t.slots[slot]&takenBit != 0 }

func (t *tripleTable) counted(slot uint32) uint8 { return t.slots[slot] & countMask }

func (t *tripleTable) take(slot uint32) {
	t.occupy(slot)
	t.slots[slot] |= takenBit
}

// first takes a slot, and reports whether it was free.
func (t *tripleTable) first(slot uint32) bool {
	free := !t.taken(slot)
	t.take(slot)
	return free
}

// count adds one to the slot's count and returns it. The count passes 64 again
// and again, so a back-off by powers of two never stops for good.
func (t *tripleTable) count(slot uint32) uint8 {
	t.occupy(slot)
	next := t.counted(slot) + 1
	if next > countMask {
		next = takenBit / 2
	}
	t.slots[slot] = t.slots[slot]&takenBit | next
	return next
}

// occupy forgets everything once the table is so full that new triples would
// pass for old ones, which takes a campaign of days.
func (t *tripleTable) occupy(slot uint32) {
	if t.slots[slot] != 0 {
		return
	}
	if t.used++; t.used > len(t.slots)/2 {
		clear(t.slots)
		t.used = 1
	}
}

func mix(a, b uint64) uint64 {
	high, low := bits.Mul64(a^0x9e3779b97f4a7c15, b^0xd1b54a32d192ed03)
	return (high ^ low) * 0xff51afd7ed558ccd
}

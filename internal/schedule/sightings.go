package schedule

import (
	"math/bits"
	"sync/atomic"
)

// sightings remembers, in fixed memory, how often a goal has come up in a calling
// context, and whether it is settled there. Two that collide only lose an attempt.
type sightings struct {
	// words holds four slots each: settledBit, and a count that wraps to the middle of its range.
	words []atomic.Uint32
	used  atomic.Int64
}

const (
	slotBits   = 24
	settledBit = 0x80
	countMask  = settledBit - 1
	// exactOccurrences is the count beyond which occurrences merge by powers of two.
	exactOccurrences = 256
)

func slotOf(key, context uint64, occurrence uint32) uint32 {
	if occurrence > exactOccurrences {
		occurrence = exactOccurrences + uint32(bits.Len32(occurrence))
	}
	return uint32(mix(mix(key, context), uint64(occurrence)) >> (64 - slotBits))
}

// beside gives the sides of one visit neighbouring slots, or a large switch would
// cost a cache miss for each case.
func beside(slot uint32, side int) uint32 { return (slot + uint32(side)) % (1 << slotBits) }

func (s *sightings) get(slot uint32) uint8 { return uint8(s.words[slot/4].Load() >> (slot % 4 * 8)) }

// set forgets everything once the table is so full that new goals would pass for
// old ones, which takes a campaign of days.
func (s *sightings) set(slot uint32, value uint8) {
	old := s.get(slot)
	if old == 0 && s.used.Add(1)%(1<<slotBits/2) == 0 {
		for i := range s.words {
			s.words[i].Store(0)
		}
	}
	if word := &s.words[slot/4]; old != value {
		word.Store(word.Load()&^(0xff<<(slot%4*8)) | uint32(value)<<(slot%4*8))
	}
}

func (s *sightings) settled(slot uint32) bool { return s.get(slot)&settledBit != 0 }

func (s *sightings) count(slot uint32) uint8 { return s.get(slot) & countMask }

// settle reports whether the slot was not settled before.
func (s *sightings) settle(slot uint32) bool {
	old := s.get(slot)
	s.set(slot, old|settledBit)
	return old&settledBit == 0
}

// due counts a sighting, and is the back-off: it is true at sightings 1, 2, 3, 4,
// 6, 8, 12, 16 and so on up to 64, and then at every 32nd, so it never stops for good.
func (s *sightings) due(slot uint32) bool {
	next := s.count(slot) + 1
	if next > countMask {
		next = settledBit / 2
	}
	s.set(slot, s.get(slot)&settledBit|next)
	return next>>bits.TrailingZeros8(next) <= 3
}

func mix(a, b uint64) uint64 {
	high, low := bits.Mul64(a^0x9e3779b97f4a7c15, b^0xd1b54a32d192ed03)
	return (high ^ low) * 0xff51afd7ed558ccd
}

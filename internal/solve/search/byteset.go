package search

import (
	"math"
	"math/bits"
)

// ByteSet is a set of byte values: bit v%64 of word v/64 stands for v.
type ByteSet [4]uint64

// AnyByte holds every value.
var AnyByte = ByteSet{math.MaxUint64, math.MaxUint64, math.MaxUint64, math.MaxUint64}

// Has reports whether v is in the set.
func (s *ByteSet) Has(v byte) bool { return s[v/64]>>(v%64)&1 != 0 }

// Add puts v in the set.
func (s *ByteSet) Add(v byte) { s[v/64] |= 1 << (v % 64) }

// Empty reports whether the set has no value.
func (s *ByteSet) Empty() bool { return s[0]|s[1]|s[2]|s[3] == 0 }

// Len is the number of values in the set.
func (s *ByteSet) Len() int {
	return bits.OnesCount64(s[0]) + bits.OnesCount64(s[1]) + bits.OnesCount64(s[2]) + bits.OnesCount64(s[3])
}

// And returns the values that are in both sets.
func (s *ByteSet) And(t *ByteSet) ByteSet {
	return ByteSet{s[0] & t[0], s[1] & t[1], s[2] & t[2], s[3] & t[3]}
}

// Not returns the values that are not in the set.
func (s *ByteSet) Not() ByteSet { return ByteSet{^s[0], ^s[1], ^s[2], ^s[3]} }

// Next returns the least member from v upwards, or 256.
func (s *ByteSet) Next(v int) int {
	for ; v < 256; v = v&^63 + 64 {
		if rest := s[v>>6] >> (v & 63); rest != 0 {
			return v + bits.TrailingZeros64(rest)
		}
	}
	return 256
}

// Previous returns the greatest member from v downwards, or -1.
func (s *ByteSet) Previous(v int) int {
	for ; v >= 0; v = v&^63 - 1 {
		if rest := s[v>>6] << (63 - v&63); rest != 0 {
			return v - bits.LeadingZeros64(rest)
		}
	}
	return -1
}

// Nearest returns the member closest to v. The set is not empty.
func (s *ByteSet) Nearest(v byte) byte {
	above, below := s.Next(int(v)), s.Previous(int(v))
	if below < 0 || above < 256 && above-int(v) <= int(v)-below {
		return byte(above)
	}
	return byte(below)
}

// from returns the first member at or after v, going round. The set is not empty.
func (s *ByteSet) from(v byte) byte {
	if next := s.Next(int(v)); next < 256 {
		return byte(next)
	}
	return byte(s.Next(0))
}

// nearestGoingRound is Nearest with 255 next to 0.
func (s *ByteSet) nearestGoingRound(v byte) byte {
	above, below := s.from(v), s.Previous(int(v))
	if below < 0 {
		below = s.Previous(255)
	}
	if above-v <= v-byte(below) {
		return above
	}
	return byte(below)
}

package search

import (
	"math"
	"math/bits"
)

// ByteSet is a set of byte values: bit v%64 of word v/64 stands for v.
type ByteSet [4]uint64

var anyByte = ByteSet{math.MaxUint64, math.MaxUint64, math.MaxUint64, math.MaxUint64}

// Has reports whether v is in the set.
func (s *ByteSet) Has(v byte) bool { return s[v/64]>>(v%64)&1 != 0 }

// Add puts v in the set.
func (s *ByteSet) Add(v byte) { s[v/64] |= 1 << (v % 64) }

// Len is the number of values in the set.
func (s *ByteSet) Len() int {
	return bits.OnesCount64(s[0]) + bits.OnesCount64(s[1]) + bits.OnesCount64(s[2]) + bits.OnesCount64(s[3])
}

// from returns the first member at or after v, going round. The set is not empty.
func (s *ByteSet) from(v byte) byte {
	for {
		if rest := s[v/64] >> (v % 64); rest != 0 {
			return v + byte(bits.TrailingZeros64(rest))
		}
		v = v&^63 + 64
	}
}

// nearest returns the member closest to v, going round. The set is not empty.
func (s *ByteSet) nearest(v byte) byte {
	above, below := s.from(v), v
	if above == v {
		return v
	}
	for s[below/64]<<(63-below%64) == 0 {
		below = below&^63 - 1
	}
	below -= byte(bits.LeadingZeros64(s[below/64] << (63 - below%64)))
	if above-v <= v-below {
		return above
	}
	return below
}

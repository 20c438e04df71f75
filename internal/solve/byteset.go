package solve

import (
	"math/bits"

	"lurcher/internal/expr"
)

// byteSet is a set of values of one byte.
type byteSet [4]uint64

var anyByte = byteSet{^uint64(0), ^uint64(0), ^uint64(0), ^uint64(0)}

func (s *byteSet) has(v byte) bool { return s[v>>6]>>(v&63)&1 != 0 }
func (s *byteSet) add(v byte)      { s[v>>6] |= 1 << (v & 63) }
func (s *byteSet) empty() bool     { return s[0]|s[1]|s[2]|s[3] == 0 }

func (s *byteSet) count() int {
	return bits.OnesCount64(s[0]) + bits.OnesCount64(s[1]) + bits.OnesCount64(s[2]) + bits.OnesCount64(s[3])
}

func (s *byteSet) and(t *byteSet) byteSet {
	return byteSet{s[0] & t[0], s[1] & t[1], s[2] & t[2], s[3] & t[3]}
}

func (s *byteSet) not() byteSet { return byteSet{^s[0], ^s[1], ^s[2], ^s[3]} }

// next returns the least member from v upwards, or 256.
func (s *byteSet) next(v int) int {
	for ; v < 256; v = v&^63 + 64 {
		if rest := s[v>>6] >> (v & 63); rest != 0 {
			return v + bits.TrailingZeros64(rest)
		}
	}
	return 256
}

// previous returns the greatest member from v downwards, or -1.
func (s *byteSet) previous(v int) int {
	for ; v >= 0; v = v&^63 - 1 {
		if rest := s[v>>6] << (63 - v&63); rest != 0 {
			return v - bits.LeadingZeros64(rest)
		}
	}
	return -1
}

// nearest returns the member closest to v. The set must not be empty.
func (s *byteSet) nearest(v byte) byte {
	above, below := s.next(int(v)), s.previous(int(v))
	if below < 0 || above < 256 && above-int(v) <= int(v)-below {
		return byte(above)
	}
	return byte(below)
}

// valuesWithBit[i] is the set of bytes in which bit i is 1.
var valuesWithBit = func() (sets [8]byteSet) {
	for v := range 256 {
		for i := range sets {
			if v>>i&1 != 0 {
				sets[i].add(byte(v))
			}
		}
	}
	return sets
}()

// setOf returns the members of a range of width 8.
func setOf(r *expr.Range) byteSet {
	var set byteSet
	for i := range set {
		h, base := r.Halves[i/2], uint64(64*i)
		if !h.Empty() && h.Hi >= base && h.Lo < base+64 {
			set[i] = expr.Mask(int(h.Hi-base)+1) &^ expr.Mask(int(max(h.Lo, base)-base))
		}
	}
	for known := r.Zero | r.One; known != 0; known &= known - 1 {
		i := bits.TrailingZeros64(known)
		with := valuesWithBit[i]
		if r.Zero>>i&1 != 0 {
			with = with.not()
		}
		set = set.and(&with)
	}
	return set
}

// condition returns the condition that the byte at offset is in the set.
func (s *byteSet) condition(g *expr.Graph, offset int) expr.ID {
	var runs []expr.ID
	outside, input := s.not(), g.Input(offset)
	for lo := s.next(0); lo < 256; {
		end := outside.next(lo)
		past := g.Binary(expr.Sub, input, g.Const(8, uint64(lo)))
		runs = append(runs, g.Compare(expr.Ule, past, g.Const(8, uint64(end-1-lo))))
		lo = s.next(end)
	}
	return g.Any(runs...)
}

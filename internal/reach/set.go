package reach

import (
	"iter"
	"math/bits"
)

// object is a function, a variable or the memory from one allocating call.
type object int32

// set holds objects as bits. It never changes once made, so that the many nodes
// which point at the same objects can share one; its last word is never zero.
type set []uint64

func setOf(objects ...object) set {
	var s set
	for _, o := range objects {
		if missing := int(o)/64 + 1 - len(s); missing > 0 {
			s = append(s, make(set, missing)...)
		}
		s[o/64] |= 1 << (o % 64)
	}
	return s
}

// same tells whether two sets are one and the same; equal sets need not be.
func (s set) same(t set) bool { return len(s) == len(t) && (len(s) == 0 || &s[0] == &t[0]) }

func (s set) includes(t set) bool {
	if len(t) > len(s) {
		return false
	}
	for i, word := range t {
		if word&^s[i] != 0 {
			return false
		}
	}
	return true
}

// union returns s itself if t adds nothing.
func (s set) union(t set) set {
	switch {
	case s.same(t) || s.includes(t):
		return s
	case t.includes(s):
		return t
	}
	both := make(set, max(len(s), len(t)))
	copy(both, s)
	for i, word := range t {
		both[i] |= word
	}
	return both
}

func (s set) all() iter.Seq[object] {
	return func(yield func(object) bool) {
		for i, word := range s {
			for ; word != 0; word &= word - 1 {
				if !yield(object(64*i + bits.TrailingZeros64(word))) {
					return
				}
			}
		}
	}
}

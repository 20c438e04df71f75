package solve

import (
	"math/bits"

	"lurcher/internal/expr"
	"lurcher/internal/solve/search"
)

// valuesWithBit[i] is the set of bytes in which bit i is 1.
var valuesWithBit = func() (sets [8]search.ByteSet) {
	for v := range 256 {
		for i := range sets {
			if v>>i&1 != 0 {
				sets[i].Add(byte(v))
			}
		}
	}
	return sets
}()

// setOf returns the members of a range of width 8.
func setOf(r *expr.Range) search.ByteSet {
	var set search.ByteSet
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
			with = with.Not()
		}
		set = set.And(&with)
	}
	return set
}

// isIn returns the condition that the byte at offset is in the set.
func isIn(g *expr.Graph, offset int, s *search.ByteSet) expr.ID {
	var runs []expr.ID
	outside, input := s.Not(), g.Input(offset)
	for lo := s.Next(0); lo < 256; {
		end := outside.Next(lo)
		past := g.Binary(expr.Sub, input, g.Const(8, uint64(lo)))
		runs = append(runs, g.Compare(expr.Ule, past, g.Const(8, uint64(end-1-lo))))
		lo = s.Next(end)
	}
	return g.Any(runs...)
}

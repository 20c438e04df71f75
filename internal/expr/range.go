package expr

import (
	"fmt"
	"math/bits"
)

// Span is the values from Lo to Hi, both included. It is empty if Lo > Hi.
type Span struct{ Lo, Hi uint64 }

// Empty reports whether the span holds no value.
func (s Span) Empty() bool { return s.Lo > s.Hi }

var noSpan = Span{Lo: ^uint64(0)}

// Range is a set of values of one width up to 64: those that have the known bits and lie in one
// of two spans, the first among the values whose sign bit is clear and the second among the rest.
// Two spans give unsigned and signed bounds at once, and survive most wrapping.
//
// Ranges are kept tight: the ends of each span are members.
type Range struct {
	Zero, One uint64 // the bits known to be 0 and 1
	Halves    [2]Span
	Width     uint8
}

// Nothing returns the empty range.
func Nothing(width int) Range { return Range{Halves: [2]Span{noSpan, noSpan}, Width: uint8(width)} }

// Anything returns the range of all values.
func Anything(width int) Range {
	sign := uint64(1) << (width - 1)
	return Range{Halves: [2]Span{{0, sign - 1}, {sign, Mask(width)}}, Width: uint8(width)}
}

// Exactly returns the range of one value.
func Exactly(width int, v uint64) Range {
	r := Range{Zero: ^v & Mask(width), One: v, Halves: [2]Span{noSpan, noSpan}, Width: uint8(width)}
	r.Halves[v>>(width-1)&1] = Span{v, v}
	return r
}

// Between returns the least range with the values from lo up to hi, wrapping round if lo > hi.
func Between(width int, lo, hi uint64) Range {
	r := Nothing(width)
	r.Include(lo, (hi-lo)&Mask(width))
	r.Tighten()
	return r
}

// WithBits returns the range of all values that have the given known bits.
func WithBits(width int, zero, one uint64) Range {
	r := Anything(width)
	r.Zero, r.One = zero&Mask(width), one&Mask(width)
	r.Tighten()
	return r
}

// Include widens the spans to hold start and the extent values after it, with wrapping.
// The caller must call Tighten when it has included everything.
func (r *Range) Include(start, extent uint64) {
	mask := r.mask()
	start &= mask
	switch {
	case extent >= mask:
		r.includeSpan(0, mask)
	case extent > mask-start:
		r.includeSpan(start, mask)
		r.includeSpan(0, (start+extent)&mask)
	default:
		r.includeSpan(start, start+extent)
	}
}

func (r *Range) includeSpan(lo, hi uint64) {
	sign := r.sign()
	if h := &r.Halves[0]; lo < sign {
		h.Lo, h.Hi = min(h.Lo, lo), max(h.Hi, min(hi, sign-1))
	}
	if h := &r.Halves[1]; hi >= sign {
		h.Lo, h.Hi = min(h.Lo, max(lo, sign)), max(h.Hi, hi)
	}
}

func (r *Range) mask() uint64 { return Mask(int(r.Width)) }
func (r *Range) sign() uint64 { return 1 << ((r.Width - 1) & 63) }

// Tighten makes the known bits and the spans agree after either was changed.
func (r *Range) Tighten() {
	zero, one := r.mask(), r.mask()
	for i := range r.Halves {
		h := &r.Halves[i]
		if h.Empty() {
			*h = noSpan
			continue
		}
		lo, okLo := nextWithBits(h.Lo, r.Zero, r.One)
		hi, okHi := nextWithBits(^h.Hi, r.One, r.Zero)
		if hi = ^hi; !okLo || !okHi || lo > hi || r.Zero&r.One != 0 {
			*h = noSpan
			continue
		}
		*h = Span{lo, hi}
		shared := ^Mask(bits.Len64(lo ^ hi))
		zero &= ^lo & shared
		one &= lo & shared
	}
	r.Zero |= zero
	r.One |= one
}

// nextWithBits returns the least value from v upwards that has the known bits.
func nextWithBits(v, zero, one uint64) (uint64, bool) {
	wrong := v&zero | ^v&one
	if wrong == 0 {
		return v, true
	}
	raise := uint64(1) << ((bits.Len64(wrong) - 1) & 63)
	if raise&one == 0 {
		free := ^v &^ zero &^ (raise | (raise - 1))
		if free == 0 {
			return 0, false
		}
		raise = free & -free
	}
	return v&^(raise-1) | raise | one&(raise-1), true
}

// Empty reports whether the range holds no value.
func (r *Range) Empty() bool { return r.Halves[0].Empty() && r.Halves[1].Empty() }

// Single returns the range's value if it has exactly one.
func (r *Range) Single() (uint64, bool) { return r.One, r.Zero^r.One == r.mask() }

// Contains reports whether v is in the range.
func (r *Range) Contains(v uint64) bool {
	h := &r.Halves[v>>((r.Width-1)&63)&1]
	return v&r.Zero|^v&r.One == 0 && v >= h.Lo && v <= h.Hi
}

// Min is the least unsigned value. Like the other bounds, it is meaningless for an empty range.
func (r *Range) Min() uint64 { return min(r.Halves[0].Lo, r.Halves[1].Lo) }

// Max is the greatest unsigned value.
func (r *Range) Max() uint64 { return max(r.Halves[0].Hi, r.Halves[1].Hi) }

// SMin is the least signed value.
func (r *Range) SMin() int64 {
	if r.NonNegative() {
		return int64(r.Halves[0].Lo)
	}
	return Signed(r.Halves[1].Lo, int(r.Width))
}

// SMax is the greatest signed value.
func (r *Range) SMax() int64 {
	if r.Halves[0].Empty() {
		return Signed(r.Halves[1].Hi, int(r.Width))
	}
	return int64(r.Halves[0].Hi)
}

// NonNegative reports whether no value has its sign bit set.
func (r *Range) NonNegative() bool { return r.Halves[1].Empty() }

// MaybeOne returns the bits that are not known to be 0.
func (r *Range) MaybeOne() uint64 { return r.mask() &^ r.Zero }

// Within reports whether the bits and spans of r show it to be a subset of outer.
func (r *Range) Within(outer *Range) bool {
	a, b := &r.Halves, &outer.Halves
	return outer.Zero&^r.Zero|outer.One&^r.One == 0 &&
		a[0].Lo >= b[0].Lo && a[0].Hi <= b[0].Hi && a[1].Lo >= b[1].Lo && a[1].Hi <= b[1].Hi
}

// Intersect removes the values that are not in other.
func (r *Range) Intersect(other *Range) {
	r.Zero |= other.Zero
	r.One |= other.One
	for i := range r.Halves {
		h, o := &r.Halves[i], &other.Halves[i]
		h.Lo, h.Hi = max(h.Lo, o.Lo), min(h.Hi, o.Hi)
	}
	r.Tighten()
}

// Clamp removes the values outside the unsigned bounds lo and hi.
func (r *Range) Clamp(lo, hi uint64) {
	for i := range r.Halves {
		h := &r.Halves[i]
		h.Lo, h.Hi = max(h.Lo, lo), min(h.Hi, hi)
	}
	r.Tighten()
}

// Union widens r to hold the values of other too.
func (r *Range) Union(other *Range) {
	switch {
	case other.Empty():
	case r.Empty():
		*r = *other
	default:
		r.Zero &= other.Zero
		r.One &= other.One
		for i := range r.Halves {
			h, o := &r.Halves[i], &other.Halves[i]
			h.Lo, h.Hi = min(h.Lo, o.Lo), max(h.Hi, o.Hi)
		}
	}
}

// Remove takes v out if it is at the end of a span; a range has no holes elsewhere.
func (r *Range) Remove(v uint64) {
	switch h := &r.Halves[v>>((r.Width-1)&63)&1]; {
	case h.Empty() || v != h.Lo && v != h.Hi:
		return
	case h.Lo == h.Hi:
		*h = noSpan
	case v == h.Lo:
		h.Lo++
	default:
		h.Hi--
	}
	r.Tighten()
}

// Nearest returns the member closest to v, counting round the wrap. The range must not be empty.
func (r *Range) Nearest(v uint64) uint64 {
	if r.Contains(v) {
		return v
	}
	mask := r.mask()
	best, bestDistance := r.Min(), ^uint64(0)
	consider := func(member uint64) {
		if distance := min((member-v)&mask, (v-member)&mask); distance < bestDistance {
			best, bestDistance = member, distance
		}
	}
	for _, h := range r.Halves {
		if v > h.Lo && v < h.Hi {
			above, _ := nextWithBits(v, r.Zero, r.One)
			below, _ := nextWithBits(^v, r.One, r.Zero)
			h = Span{^below, above}
		}
		if !h.Empty() {
			consider(h.Hi)
			consider(h.Lo)
		}
	}
	return best
}

// Similar returns a member that keeps v's unknown bits if there is one, else the nearest.
func (r *Range) Similar(v uint64) uint64 {
	if forced := v&^r.Zero | r.One; r.Contains(forced) {
		return forced
	}
	return r.Nearest(v)
}

func (r Range) String() string {
	text := ""
	for _, h := range r.Halves {
		if !h.Empty() {
			text += fmt.Sprintf("[%#x, %#x] ", h.Lo, h.Hi)
		}
	}
	return text + fmt.Sprintf("zero %#x one %#x", r.Zero, r.One)
}

// Hull collects values into the least range that holds them.
type Hull struct {
	spans   Range
	and, or uint64
}

// NewHull returns a hull of no values.
func NewHull(width int) Hull { return Hull{spans: Nothing(width), and: ^uint64(0)} }

// Add includes one value.
func (h *Hull) Add(v uint64) {
	span := &h.spans.Halves[v>>((h.spans.Width-1)&63)&1]
	span.Lo, span.Hi = min(span.Lo, v), max(span.Hi, v)
	h.and &= v
	h.or |= v
}

// Range returns the range of the values added so far.
func (h *Hull) Range() Range {
	r := h.spans
	r.Zero, r.One = ^h.or&r.mask(), h.and&r.mask()
	return r
}

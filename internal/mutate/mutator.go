// Package mutate makes new inputs from old ones: stacks of random edits for
// binary and text formats, replacements guided by comparisons, and trimming.
package mutate

import (
	"math/bits"
	"time"
)

// Span is a run of bytes in an input.
type Span struct{ Offset, Len int }

// Hints is what tracing has learnt about an input. Offsets outside the input
// are ignored.
type Hints struct {
	// Fields are the spans that the program reads as one integer.
	Fields []Span
	// Hot are the offsets that decide a branch with an uncovered side.
	Hot []int
	// Tokens are the constants that the program compares the input with.
	Tokens [][]byte
	// Changed are offsets at which the input differs from its parent, and so
	// are near the cause of what was new in it.
	Changed []int
	// Costly are the offsets of bytes that are seldom to be changed.
	Costly []int
}

// Mutator is a seeded source of mutations. It is not safe for concurrent use.
type Mutator struct {
	random
	dictionary *Dictionary
	tactics    tactics
	last       Tactic

	// The mutation under way.
	data, other []byte
	hints       *Hints
	maxLen      int
	// near is the place of the previous edit, or -1.
	near    int
	scratch []byte
	spared  []spared
}

// New returns a Mutator. dictionary may be nil, and may grow while in use.
func New(seed uint64, dictionary *Dictionary) *Mutator {
	if dictionary == nil {
		dictionary = new(Dictionary)
	}
	m := &Mutator{random: random{seed}, dictionary: dictionary}
	m.tactics.rebalance()
	return m
}

var noHints Hints

// Havoc overwrites dst with parent after a stack of random edits, and returns
// it. The result has at most maxLen bytes, or as many as parent if that is more.
// spliceWith, another input to borrow from, and hints may be nil. Nothing is
// allocated once dst has room.
func (m *Mutator) Havoc(dst, parent, spliceWith []byte, hints *Hints, maxLen int) []byte {
	m.data, m.other, m.hints, m.near = append(dst[:0], parent...), spliceWith, hints, -1
	m.maxLen = max(maxLen, len(parent))
	if hints == nil {
		m.hints = &noHints
	}
	if len(spliceWith) == 0 {
		m.other = parent
	}
	m.planSparing(parent)
	m.last = m.tactics.pick(&m.random, m.looksLikeText(parent))
	menu := menus[m.last.style()]
	// More edits than bytes would leave nothing of the parent.
	edits := min(m.last.edits(), 2+len(parent)/2)
	for tries := 4*edits + 16; edits > 0 && tries > 0; tries-- {
		edit := insertRandom
		if len(m.data) > 0 {
			edit = menu[m.below(len(menu))]
		}
		if edit(m) {
			edits--
		}
	}
	m.restoreSpared()
	result := m.data
	m.data, m.other, m.hints = nil, nil, nil
	return result
}

// Tactic returns how the last Havoc worked, for Reward.
func (m *Mutator) Tactic() Tactic { return m.last }

// Charge reports the time that a mutation by tactic took to run.
func (m *Mutator) Charge(tactic Tactic, cost time.Duration) {
	m.tactics.spent[tactic] += float64(cost + editTime*time.Duration(tactic.edits()))
}

// Reward reports that a mutation by tactic found something new, so that the
// tactics that suit the program are used more. A new edge is worth 1.
func (m *Mutator) Reward(tactic Tactic, worth float64) { m.tactics.reward(tactic, worth) }

// looksLikeText judges by a sample, so that long inputs cost no more.
func (m *Mutator) looksLikeText(data []byte) bool {
	const samples = 16
	printable := 0
	for i := 0; i < samples && len(data) > 0; i++ {
		if c := data[i*len(data)/samples]; c-' ' < 0x5f || c-'\t' < 5 {
			printable++
		}
	}
	return printable >= samples*3/4
}

// place picks an offset below limit, which must be positive.
func (m *Mutator) place(limit int) int {
	at := -1
	switch choice := m.below(16); {
	case choice < 4 && len(m.hints.Hot) > 0:
		at = m.hints.Hot[m.below(len(m.hints.Hot))]
	case choice == 4 && len(m.hints.Fields) > 0:
		at = m.hints.Fields[m.below(len(m.hints.Fields))].Offset
	case choice >= 5 && choice < 8 && m.near >= 0: // related fields lie together
		at = m.near + m.below(33) - 16
	case choice == 8 && m.oneIn(2): // headers come first
		at = m.skewed(limit)
	case choice >= 11 && len(m.hints.Changed) > 0: // what a new tag stands for follows it
		at = m.hints.Changed[m.below(len(m.hints.Changed))] + m.skewed(64) - m.skewed(8)
	}
	if at < 0 || at >= limit {
		at = m.below(limit)
	}
	m.near = at
	return at
}

// gap picks a place to insert at.
func (m *Mutator) gap() int { return m.place(len(m.data) + 1) }

// blockLen picks a length from 1 to limit, mostly a short one.
func (m *Mutator) blockLen(limit int) int {
	bound := 32
	switch choice := m.below(32); {
	case choice < 10:
		bound = 4
	case choice == 10:
		bound = 1 << 15
	case choice < 14:
		bound = 1024
	case choice < 19:
		bound = 128
	}
	return 1 + m.below(min(bound, limit))
}

// block picks a run of at most limit bytes from source, which is not empty.
func (m *Mutator) block(source []byte, limit int) []byte {
	n := m.blockLen(min(len(source), limit))
	return source[m.below(len(source)-n+1):][:n]
}

// room is the number of bytes by which the input may still grow.
func (m *Mutator) room() int { return m.maxLen - len(m.data) }

// resize makes the span n bytes long and returns them, with undefined content.
// The caller has checked that there is room.
func (m *Mutator) resize(span Span, n int) []byte {
	oldLen := len(m.data)
	newLen := oldLen + n - span.Len
	if newLen > cap(m.data) {
		m.data = append(make([]byte, 0, 2*newLen), m.data...)
	}
	if n != span.Len {
		m.moveSpared(span, n)
		rest := m.data[span.Offset+span.Len : oldLen]
		m.data = m.data[:newLen]
		copy(m.data[span.Offset+n:], rest)
	}
	return m.data[span.Offset:][:n]
}

// replace puts text, which may be part of the input, in place of span.
func (m *Mutator) replace(span Span, text []byte) bool {
	if len(text)-span.Len > m.room() {
		return false
	}
	m.scratch = append(m.scratch[:0], text...)
	copy(m.resize(span, len(text)), m.scratch)
	return true
}

func (s Span) of(data []byte) []byte { return data[s.Offset:][:s.Len] }

func (s Span) end() int { return s.Offset + s.Len }

// random is a multiply-and-fold generator. Unlike math/rand's, its calls inline.
type random struct{ state uint64 }

func (r *random) next() uint64 {
	r.state += 0x9e3779b97f4a7c15
	high, low := bits.Mul64(r.state, r.state^0xd1b54a32d192ed03)
	return high ^ low
}

// below picks a number from 0 to n-1.
func (r *random) below(n int) int {
	high, _ := bits.Mul64(r.next(), uint64(n))
	return int(high)
}

func (r *random) oneIn(n int) bool { return r.below(n) == 0 }

// skewed picks a number below n whose length in bits is uniform.
func (r *random) skewed(n int) int {
	return r.below(min(n, 2<<r.below(bits.Len(uint(n)))))
}

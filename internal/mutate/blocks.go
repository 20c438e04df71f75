package mutate

import "bytes"

// source picks an input to borrow from. It is not empty.
func (m *Mutator) source() []byte {
	if len(m.other) > 0 && m.oneIn(2) {
		return m.other
	}
	return m.data
}

// span picks a run of the input of at most limit bytes.
func (m *Mutator) span(limit int) Span {
	n := m.blockLen(min(limit, len(m.data)))
	return Span{m.place(len(m.data) - n + 1), n}
}

func (m *Mutator) fill(block []byte, like byte) {
	value := [...]byte{0, 0xff, like, like, byte(m.next())}[m.below(5)]
	for i := range block {
		block[i] = value
	}
}

func (m *Mutator) scramble(block []byte) {
	for i := range block {
		block[i] = byte(m.next())
	}
}

// overwrite copies block, which is no longer than the input, to some place.
func (m *Mutator) overwrite(block []byte) bool {
	copy(m.data[m.place(len(m.data)-len(block)+1):], block)
	return true
}

func fillBlock(m *Mutator) bool {
	block := m.span(len(m.data)).of(m.data)
	m.fill(block, block[0])
	return true
}

func randomBlock(m *Mutator) bool {
	m.scramble(m.span(32).of(m.data))
	return true
}

func overwriteBlock(m *Mutator) bool { return m.overwrite(m.block(m.source(), len(m.data))) }

// overwriteSamePlace takes over what a relative has changed: it starts where the
// two differ.
func overwriteSamePlace(m *Mutator) bool {
	common := min(len(m.data), len(m.other))
	if common == 0 {
		return false
	}
	at := m.below(common)
	for end := min(common, at+512); at < end; at++ {
		if m.data[at] != m.other[at] {
			copy(m.data[at:], m.other[at:][:m.blockLen(common-at)])
			return true
		}
	}
	return false
}

// overwriteEnd joins the changes of two relatives, one before a place and one after.
func overwriteEnd(m *Mutator) bool {
	common := min(len(m.data), len(m.other))
	if common < 2 {
		return false
	}
	at := 1 + m.below(common-1)
	if m.oneIn(2) {
		copy(m.data[at:], m.other[at:])
	} else {
		copy(m.data, m.other[:at])
	}
	return true
}

func swapBlocks(m *Mutator) bool {
	a := m.span(128).of(m.data)
	b := m.data[m.below(len(m.data)-len(a)+1):]
	for i := range a {
		a[i], b[i] = b[i], a[i]
	}
	return true
}

// token picks from the hints or the dictionary. It is empty if they are.
func (m *Mutator) token() []byte {
	tokens := m.dictionary.Tokens()
	if len(m.hints.Tokens) > 0 && (len(tokens) == 0 || m.oneIn(2)) {
		tokens = m.hints.Tokens
	}
	if len(tokens) == 0 {
		return nil
	}
	return tokens[m.below(len(tokens))]
}

func overwriteToken(m *Mutator) bool {
	token := m.token()
	return len(token) > 0 && len(token) <= len(m.data) && m.overwrite(token)
}

func insertToken(m *Mutator) bool {
	token := m.token()
	return len(token) > 0 && m.replace(Span{m.gap(), 0}, token)
}

func insertBlock(m *Mutator) bool {
	return m.room() > 0 && m.replace(Span{m.gap(), 0}, m.block(m.source(), m.room()))
}

func insertFill(m *Mutator) bool {
	if m.room() == 0 {
		return false
	}
	at := m.gap()
	like := m.data[max(at-1, 0)]
	m.fill(m.resize(Span{at, 0}, m.blockLen(m.room())), like)
	return true
}

// insertRandom also works on an empty input.
func insertRandom(m *Mutator) bool {
	if m.room() == 0 {
		return false
	}
	at := len(m.data)
	if !m.oneIn(3) {
		at = m.gap()
	}
	m.scramble(m.resize(Span{at, 0}, m.blockLen(min(m.room(), 32))))
	return true
}

// repeat follows span with copies of itself: mostly a few, at times enough to
// pass the end of a table or a limit on depth.
func (m *Mutator) repeat(span Span) bool {
	if span.Len == 0 || span.Len > m.room() {
		return false
	}
	copies := 1 + m.skewed(8)
	if m.oneIn(8) {
		copies += m.skewed(1 + 4096/span.Len)
	}
	m.addCopies(span, min(copies, m.room()/span.Len))
	return true
}

func (m *Mutator) addCopies(span Span, copies int) {
	for added := m.resize(Span{span.end(), 0}, copies*span.Len); len(added) > 0; {
		added = added[copy(added, span.of(m.data)):]
	}
}

func repeatBlock(m *Mutator) bool { return m.repeat(m.span(64)) }

func deleteBlock(m *Mutator) bool {
	return len(m.data) > 1 && m.replace(m.span(len(m.data)-1), nil)
}

func truncate(m *Mutator) bool {
	if len(m.data) < 2 {
		return false
	}
	m.data = m.data[:len(m.data)-1-m.skewed(len(m.data)-1)]
	return true
}

// crossOver ends the input with the end of the other.
func crossOver(m *Mutator) bool {
	if len(m.other) == 0 {
		return false
	}
	at := m.gap()
	from := at
	if from >= len(m.other) || m.oneIn(2) {
		from = m.below(len(m.other))
	}
	rest := m.other[from:]
	return m.replace(Span{at, len(m.data) - at}, rest[:min(len(rest), m.maxLen-at)])
}

// spliceAtLikePlace finds a place in the source that follows the same bytes as a
// place in the input, and so is likely to play the same part in the format.
func spliceAtLikePlace(m *Mutator) bool {
	at := 1 + m.place(len(m.data))
	source := m.source()
	from := m.findFromAnywhere(source, m.data[max(0, at-1-m.below(3)):at])
	if from < 0 || from == len(source) {
		return false
	}
	block := source[from:][:m.blockLen(len(source)-from)]
	if m.oneIn(2) {
		return m.replace(Span{at, 0}, block)
	}
	// Rejoin the input where it has the byte that the block ends with.
	ahead := m.data[at:min(len(m.data), at+4*len(block)+16)]
	return m.replace(Span{at, bytes.IndexByte(ahead, block[len(block)-1]) + 1}, block)
}

// findFromAnywhere returns the end of some match of pattern in data, or -1.
func (m *Mutator) findFromAnywhere(data, pattern []byte) int {
	start := m.below(len(data))
	for _, start := range [...]int{start, max(0, start-reach)} {
		if i := bytes.Index(data[start:min(len(data), start+reach)], pattern); i >= 0 {
			return start + i + len(pattern)
		}
	}
	return -1
}

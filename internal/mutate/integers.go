package mutate

import "math/bits"

// integer is a place in the input that is taken for a number.
type integer struct {
	bytes     []byte
	bigEndian bool
}

func (n integer) get() (value uint64) {
	for i, b := range n.bytes {
		if n.bigEndian {
			value = value<<8 | uint64(b)
		} else {
			value |= uint64(b) << (8 * i)
		}
	}
	return value
}

// set stores the low bytes of value, and reports whether that changed anything.
func (n integer) set(value uint64) (changed bool) {
	for i := range n.bytes {
		if n.bigEndian {
			i = len(n.bytes) - 1 - i
		}
		changed = changed || n.bytes[i] != byte(value)
		n.bytes[i] = byte(value)
		value >>= 8
	}
	return changed
}

// integerAt guesses the byte order: most numbers in files are small.
func (m *Mutator) integerAt(span Span) integer {
	bytes := span.of(m.data)
	first, last := bytes[0], bytes[len(bytes)-1]
	if first == last || m.oneIn(4) {
		return integer{bytes, m.oneIn(2)}
	}
	return integer{bytes, first < last}
}

func (m *Mutator) integerSpan() Span {
	width := [...]int{1, 1, 1, 2, 2, 2, 4, 4, 4, 8}[m.below(10)]
	for width > len(m.data) {
		width /= 2
	}
	at := m.place(len(m.data) - width + 1)
	if m.oneIn(2) {
		at &^= width - 1
	}
	return Span{at, width}
}

// boundary picks a value where arithmetic of the given width tends to go wrong.
func (m *Mutator) boundary(width int) uint64 {
	top := uint64(1) << (8*width - 1)
	switch m.below(10) {
	case 0:
		return 0
	case 1:
		return 1
	case 2:
		return ^uint64(0)
	case 3:
		return top - uint64(m.below(2))
	case 4:
		return -uint64(1 + m.skewed(256))
	case 5:
		return top - uint64(m.skewed(256))
	case 6: // wraps round to little when multiplied by an element's size
		return (top|(top-1))/uint64(2+m.skewed(64)) + 1
	case 7:
		return [...]uint64{10, 100, 1000, 10000}[m.below(4)]
	}
	return uint64(1)<<m.below(8*width) + uint64(m.below(3)) - 1
}

// step picks a small difference that is not zero.
func (m *Mutator) step() uint64 {
	step := uint64(1 + m.skewed(36))
	if m.oneIn(2) {
		return -step
	}
	return step
}

func flipBit(m *Mutator) bool {
	m.data[m.place(len(m.data))] ^= 1 << m.below(8)
	return true
}

func randomByte(m *Mutator) bool {
	m.data[m.place(len(m.data))] ^= byte(1 + m.below(255))
	return true
}

func boundaryInteger(m *Mutator) bool {
	span := m.integerSpan()
	return m.integerAt(span).set(m.boundary(span.Len))
}

func addToInteger(m *Mutator) bool {
	n := m.integerAt(m.integerSpan())
	return n.set(n.get() + m.step())
}

// smallInteger tries for a type code, an index or a count.
func smallInteger(m *Mutator) bool {
	return m.integerAt(m.integerSpan()).set(uint64(m.below(8 << m.below(6))))
}

// sizeInteger tries for an offset or a length that fits the input.
func sizeInteger(m *Mutator) bool {
	span := m.integerSpan()
	value := uint64([...]int{len(m.data), len(m.data) - span.end(), m.below(len(m.data)), span.end()}[m.below(4)])
	if m.oneIn(2) {
		value += m.step()
	}
	return m.integerAt(span).set(value)
}

// borrowInteger copies a number from a place that is aligned alike, as the same
// field of another record would be.
func borrowInteger(m *Mutator) bool {
	span, source := m.integerSpan(), m.source()
	from := m.below(len(source))&^(span.Len-1) | span.Offset&(span.Len-1)
	if m.oneIn(2) {
		source, from = m.data, span.Offset+4*(m.below(65)-32)
	}
	if from < 0 || from+span.Len > len(source) {
		return false
	}
	return integer{bytes: span.of(m.data)}.set(integer{bytes: source[from:][:span.Len]}.get())
}

func changeField(m *Mutator) bool {
	if len(m.hints.Fields) == 0 {
		return false
	}
	span := m.hints.Fields[m.below(len(m.hints.Fields))]
	span.Len = min(span.Len, 8)
	if span.Offset < 0 || span.Len < 1 || span.end() > len(m.data) {
		return false
	}
	m.near = span.Offset
	n := m.integerAt(span)
	switch m.below(6) {
	case 0:
		return n.set(n.get() + m.step())
	case 1:
		return n.set(bits.RotateLeft64(n.get(), m.below(9)-4))
	case 2:
		return n.set(m.next() >> m.below(64))
	case 3:
		return n.set(uint64(m.skewed(256)))
	}
	return n.set(m.boundary(span.Len))
}

// resizeRecord looks for a number that could be the length of what follows it,
// and changes the two together, so that later records are still found.
func resizeRecord(m *Mutator) bool {
	span := m.integerSpan()
	for end := min(span.Offset+64, len(m.data)-span.Len); span.Offset <= end; span.Offset++ {
		n := m.integerAt(span)
		rest := len(m.data) - span.end()
		if length := n.get(); length >= 1 && length <= uint64(rest) {
			return m.resizeBody(span, n.bigEndian, int(length))
		}
	}
	return false
}

func (m *Mutator) resizeBody(field Span, bigEndian bool, length int) bool {
	// The end of the record is inside it even when a tag follows the length.
	end := field.end() + length
	var change int
	if m.oneIn(2) {
		change = -m.blockLen(length)
		m.resize(Span{end + change, -change}, 0)
	} else {
		if m.room() == 0 {
			return false
		}
		block := m.block(m.source(), m.room())
		change = len(block)
		m.replace(Span{end, 0}, block)
	}
	// A length is often given twice in a row, as stored and as in truth.
	for at := field.Offset - field.Len; at <= field.end(); at += field.Len {
		if at < 0 || at+field.Len > len(m.data) {
			continue
		}
		if n := (integer{m.data[at:][:field.Len], bigEndian}); n.get() == uint64(length) {
			n.set(uint64(length + change))
		}
	}
	return true
}

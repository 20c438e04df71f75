package layout

import (
	"cmp"
	"slices"

	"lurcher/internal/argv"
)

// maxGrowth is the most bytes that an edit adds: enough to pass any 16-bit size.
const maxGrowth = 1<<16 + 1<<10

// splice keeps the first bytes of a span, and follows them with a pattern over and over.
type splice struct {
	old          span
	kept, filled int
	pattern      []byte
}

func replace(old span, text []byte) splice { return splice{old: old, filled: len(text), pattern: text} }

// resize cuts a span to a length, or fills it up to that.
func resize(old span, length int, pattern []byte) splice {
	return splice{old, min(length, old.len()), max(length-old.len(), 0), pattern}
}

func (s splice) removed() span { return span{s.old.start + s.kept, s.old.end} }

// growth is what a splice adds to a body. Bytes at the body's end join it only if they
// extend something inside it, and not its own header.
func (s splice) growth(m *measure) int {
	removed := s.removed()
	switch {
	case removed.len() == s.filled:
		return 0
	case m.body.contains(s.old) && !s.old.contains(m.span):
		return s.filled - removed.len()
	}
	return -m.body.overlap(removed)
}

// edit is some splices, and which measures to mend after them.
type edit struct {
	splices []splice
	// wrong is left as it is, and with raw all are.
	wrong *measure
	raw   bool
}

// apply overwrites dst with an input of this layout after an edit.
func (l *Layout) apply(dst, input []byte, e edit) []byte {
	splices := slices.Clone(e.splices)
	// A field that changes its own length moves others, but seldom. The rest are kept apart, for speed.
	var overwrites []splice
	for _, m := range l.measures {
		if e.raw || m == e.wrong {
			continue
		}
		if mended, ok := l.mend(m, splices); ok && mended.filled == m.len() {
			overwrites = append(overwrites, mended)
		} else if ok {
			splices = append(splices, mended)
		}
	}
	splices = append(splices, overwrites...)
	slices.SortStableFunc(splices, func(a, b splice) int {
		return cmp.Or(cmp.Compare(a.removed().start, b.removed().start), cmp.Compare(a.old.end, b.old.end))
	})
	dst, done := dst[:0], 0
	for _, s := range splices {
		if removed := s.removed(); removed.start >= done {
			dst, done = appendPattern(append(dst, input[done:removed.start]...), s.pattern, s.filled), removed.end
		}
	}
	return append(dst, input[done:]...)
}

// mend spells a measure anew, if the splices change its body, and it is still there and can tell the new length.
func (l *Layout) mend(m *measure, splices []splice) (_ splice, ok bool) {
	growth := 0
	for _, s := range splices {
		if s.removed().overlap(m.span) > 0 {
			return splice{}, false
		}
		growth += s.growth(m)
	}
	value := m.value + uint64(growth/m.unit)
	if growth == 0 || growth%m.unit != 0 || value > m.most() {
		return splice{}, false
	}
	return replace(m.span, m.spell(l.input, value)), true
}

func appendPattern(dst, pattern []byte, n int) []byte {
	start := len(dst)
	dst = append(dst, pattern[:min(len(pattern), n)]...)
	for done := len(dst) - start; done > 0 && done < n; done = len(dst) - start {
		dst = append(dst, dst[start:start+min(done, n-done)]...)
	}
	return dst
}

// resizeTo gives a measure's body the length that a value stands for, if that is within reach.
func (l *Layout) resizeTo(m *measure, value uint64) (_ splice, ok bool) {
	content := m.content()
	if value > min(m.most(), m.value+maxGrowth/uint64(m.unit)) {
		return splice{}, false
	}
	length, pattern := content.len()+(int(value)-int(m.value))*m.unit, content.of(l.input)
	if len(pattern) == 0 {
		pattern = []byte{'A'}
	}
	return resize(content, length, pattern), length >= 0
}

// Resized returns an answer of the solver's with each record resized whose length it
// changed, or nil if there is none. The solver only overwrites, so in the answer such a
// record runs into the next one, or leaves its tail behind.
func (l *Layout) Resized(answer []byte) []byte {
	answer, options := argv.Cut(answer)
	var splices []splice
	for _, m := range l.measures {
		if m.end > len(answer) || string(m.of(answer)) == string(m.of(l.input)) || !m.isRecord() && m.evidence != byExtent {
			continue
		}
		// An outer length has changed to make room, and is mended with the others.
		encloses := slices.ContainsFunc(splices, func(s splice) bool { return m.body.contains(s.old) })
		if value, ok := m.read(answer); ok && value != m.value && !encloses {
			if s, ok := l.resizeTo(m, value); ok {
				splices = append(splices, s)
			}
		}
	}
	if splices == nil {
		return nil
	}
	overlaid := slices.Clone(l.input)
	copy(overlaid, answer)
	if resized := l.apply(nil, overlaid, edit{splices: splices}); !slices.Equal(resized, answer) {
		return append(resized, options...)
	}
	return nil
}

package mutate

import (
	"bytes"
	"math"
	"math/bits"
	"strconv"
)

// Step is an edit that can be made any number of times at once. What it did to a run
// then tells how far to take it.
type Step struct {
	// Times is how often it is made, from 1 to Most.
	Times int

	kind            stepKind
	span            Span
	down, bigEndian bool
}

type stepKind uint8

const (
	// These two add one to a number, or take one from it.
	countInteger stepKind = iota
	countDecimal
	// repeatSpan follows the span with a copy of it.
	repeatSpan
	// deleteByte drops the byte at the span's offset, and cutByte the input's last.
	deleteByte
	cutByte
)

// Cut is the step that drops the last n bytes.
func Cut(n int) Step { return Step{Times: n, kind: cutByte} }

// Offset is where the step changes its input.
func (s Step) Offset() int { return s.span.Offset }

func (s Step) number(data []byte) uint64 {
	if s.kind == countInteger {
		return integer{s.span.of(data), s.bigEndian}.get()
	}
	value, _ := strconv.ParseUint(string(s.span.of(data)), 10, 32) // the greatest, if it is more
	return value
}

// Most is how often the step can be made on the input that it was chosen for.
func (s Step) Most(data []byte, maxLen int) int {
	switch {
	case s.kind == repeatSpan:
		return max(maxLen-len(data), 0) / s.span.Len
	case s.kind == deleteByte || s.kind == cutByte:
		return len(data) - s.span.Offset
	case s.down:
		return int(s.number(data))
	case s.kind == countInteger:
		return int(1<<(8*s.span.Len) - 1 - s.number(data))
	case len(data)+len("4294967295") > maxLen:
		return 0
	}
	return int(math.MaxUint32 - s.number(data))
}

// Apply overwrites dst with data after the step, and returns it.
func (s Step) Apply(dst, data []byte) []byte {
	dst = append(dst[:0], data[:s.span.Offset]...)
	change := uint64(s.Times)
	if s.down {
		change = -change
	}
	switch s.kind {
	case cutByte:
		return append(dst, data[:len(data)-s.Times]...)
	case deleteByte:
		return append(dst, data[s.span.Offset+s.Times:]...)
	case repeatSpan:
		dst = append(dst, bytes.Repeat(s.span.of(data), 1+s.Times)...)
	case countDecimal:
		dst = strconv.AppendUint(dst, s.number(data)+change, 10)
	case countInteger:
		dst = append(dst, s.span.of(data)...)
		integer{s.span.of(dst), s.bigEndian}.set(s.number(data) + change)
	}
	return append(dst, data[s.span.end():]...)
}

// Step chooses a short step on parent at random. It reports false if that one cannot be made.
func (m *Mutator) Step(parent []byte, hints *Hints, maxLen int) (step Step, ok bool) {
	if len(parent) == 0 {
		return step, false
	}
	m.data, m.hints, m.near = parent, hints, -1
	counting := 6
	if m.looksLikeText(parent) {
		counting = 1
	}
	switch choice := m.below(32); {
	case choice == 0:
		step = Cut(0)
	case choice < 3:
		step = Step{kind: deleteByte, span: Span{m.place(len(parent)), 0}}
	case choice < 3+4*counting:
		step = m.countingStep()
	default:
		step = Step{kind: repeatSpan, span: m.repeatable()}
	}
	m.data, m.hints = nil, nil
	step.Times = min(1+m.skewed(64), step.Most(parent, maxLen))
	return step, step.Times > 0
}

func (m *Mutator) countingStep() Step {
	span := m.integerSpan()
	if digits, ok := runAt(m.data, span.Offset, isDigit); ok && m.looksLikeText(m.data) {
		return Step{kind: countDecimal, span: digits, down: m.oneIn(3)}
	}
	span.Len = min(span.Len, 4)
	return Step{kind: countInteger, span: span, down: m.oneIn(2), bigEndian: m.integerAt(span).bigEndian}
}

// repeatable picks a span that may well be an item of a list.
func (m *Mutator) repeatable() Span {
	const longest = 256
	at := m.place(len(m.data))
	ahead := m.data[at+1 : min(len(m.data), at+longest)]
	switch m.below(5) {
	case 0:
		return Span{at, 1}
	case 1:
		if line, ok := lineAt(m, m.data, at); ok && line.Len > 0 {
			return line
		}
	case 2, 3: // from a tag or a separator to the next
		if next := bytes.Index(ahead, m.data[at:min(len(m.data), at+1+m.below(2))]); next >= 0 {
			return Span{at, 1 + next}
		}
	}
	return Span{at, 1 + m.skewed(1+min(len(ahead), 32))}
}

// Counting returns the steps that move by so much the numbers in data that equal value. A short
// pattern matches by chance, so there are none if it has many matches.
func Counting(data []byte, value uint32, by int) (steps []Step) {
	const mostMatches = 4
	find := func(pattern []byte, step Step) (found []Step) {
		step.Times, step.down = max(by, -by), by < 0
		for at := 0; len(found) <= mostMatches; at++ {
			next := bytes.Index(data[at:], pattern)
			if next < 0 {
				return found
			}
			at += next
			step.span = Span{at, len(pattern)}
			found = append(found, step)
		}
		return nil
	}
	for width := 4; 8*width >= bits.Len32(value|1) && len(steps) == 0; width /= 2 {
		for _, bigEndian := range []bool{false, true}[:min(width, 2)] {
			pattern := integer{make([]byte, width), bigEndian}
			pattern.set(uint64(value))
			steps = append(steps, find(pattern.bytes, Step{kind: countInteger, bigEndian: bigEndian})...)
		}
	}
	return append(steps, find(strconv.AppendUint(nil, uint64(value), 10), Step{kind: countDecimal})...)
}

// Package layout learns from a trace which numbers of an input are lengths, counts and
// offsets, and of what. It edits the input with those numbers mended, or with one left wrong.
package layout

import (
	"cmp"
	"slices"

	"lurcher/internal/mutate"
)

// Layout is what one trace shows of its input. It never changes once it is learnt.
type Layout struct {
	// input is the file alone, and options the tail that every edit keeps.
	input, options []byte
	// measures has the shortest body first, and so each before those that enclose it.
	measures []*measure
	lists    []*list
	// numbers are the fields that decide a size, an address or a loop, in the order of their use.
	numbers []addend
	// news is what the trace is the first to show.
	news news
}

// measure is a field that tells how long some part of the input is. An offset measures
// all that lies between its base and its target.
type measure struct {
	field
	body span
	// unit is the number of bytes that the field counts as one.
	unit     int
	evidence evidence
}

// list is a field that counts items, which may differ in size.
type list struct {
	field
	items, item span
}

// news holds the places to edit.
type news struct {
	// read are the offsets of the bytes that new code looked at, and ends where it stopped reading.
	read, ends []int
	numbers    []addend
	limits     []limit
	lists      []*list
}

// limit is the value of a field at which a comparison turns.
type limit struct {
	field
	turn uint64
}

// maxHeader is the most bytes between a record's length and its body.
const maxHeader = 32

// isRecord tells a length that stands at its body from an offset, or an entry of a directory.
func (m *measure) isRecord() bool {
	return m.body.start >= m.start-maxHeader && m.body.start <= m.end+maxHeader && m.body.end >= m.end
}

// content is the part of the body that can change: all but the field and what precedes it.
func (m *measure) content() span {
	if m.body.contains(m.span) {
		return span{m.end, m.body.end}
	}
	return m.body
}

func (l *Layout) sortMeasures() {
	slices.SortStableFunc(l.measures, func(a, b *measure) int { return cmp.Compare(a.body.len(), b.body.len()) })
}

// enclosing lists the measures whose bodies hold a span, the innermost first.
func (l *Layout) enclosing(s span, most int) (measures []*measure) {
	for _, m := range l.measures {
		if len(measures) < most && m.body.contains(s) && !s.contains(m.span) {
			measures = append(measures, m)
		}
	}
	return measures
}

// whole is a record with its header. What stands before the length, such as a tag, is
// taken to be as long as the gap to a neighbour, or else as the length itself.
func (l *Layout) whole(m *measure) span {
	before := maxHeader + 1
	for _, other := range l.measures {
		for _, gap := range [...]int{other.start - m.body.end, m.start - other.body.end} {
			if other != m && gap >= 0 && other.len() == m.len() && other.body.start-other.start == m.body.start-m.start {
				before = min(before, gap)
			}
		}
	}
	if before > maxHeader {
		if before = m.len(); m.body.start <= m.start {
			before = 0
		}
	}
	return span{max(0, min(m.start-before, m.body.start)), m.body.end}
}

// Numbers lists the fields that decide a size, an address or a loop.
func (l *Layout) Numbers() (spans []mutate.Span) {
	for _, number := range l.numbers {
		spans = append(spans, mutate.Span{Offset: number.start, Len: number.len()})
	}
	return spans
}

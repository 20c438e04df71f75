package layout

import (
	"math"
	"slices"

	"lurcher/internal/argv"
	"lurcher/internal/trace"
)

// Bounds on what is learnt from one trace.
const (
	maxMeasures = 1024
	maxNumbers  = 512
	// lastAddends is how many of a value's fields count as used by it. The earlier ones
	// of a long sum have had their turn.
	lastAddends = 3
)

// evidence ranks the ways in which a trace shows what a field measures.
type evidence uint8

const (
	// byBound is a comparison with the size of the input, or of a record.
	byBound evidence = iota
	// byLoop is a loop that the field ends, and that reads on with each turn.
	byLoop
	// byTightBound is byBound where the body then comes right after the field.
	byTightBound
	// byPosition is a pointer or a seek that the field moves.
	byPosition
	// byExtent is a read or a copy of that many bytes.
	byExtent
)

type learner struct {
	*Layout
	isNew func(place uint64) bool
	loads []trace.Load
	// measured and numbered are by the offset of a field.
	measured map[int]*measure
	numbered map[int]bool
	loops    map[uint64]*loop
	// loaded counts the loads before this event, and latest are those since the last one.
	loaded int
	latest []trace.Load
	// wasNew is set by an event at a new place.
	wasNew  bool
	addends []addend
}

// Learn reads a trace. isNew tells whether a place in the program deserves edits of
// the input that came to it; it is asked once for each.
func Learn(t *trace.Trace, isNew func(place uint64) bool) *Layout {
	loads, uses := t.Uses()
	file, options := argv.Cut(t.Input)
	l := &learner{
		Layout: &Layout{input: file, options: options}, isNew: isNew, loads: loads,
		measured: map[int]*measure{}, numbered: map[int]bool{}, loops: map[uint64]*loop{},
	}
	event := -1
	for use := range uses {
		if use.Event != event {
			event = use.Event
			l.advance(use.Loads)
		}
		l.addends = appendAddends(l.addends[:0], use.Terms, l.input)
		switch use.Role {
		case trace.Visit:
			l.visit(use)
		case trace.Position:
			l.position(use)
		case trace.Extent:
			l.extent(use)
		case trace.Order, trace.Equality:
			l.comparison(use)
		default:
			l.size(use)
		}
	}
	l.advance(len(loads))
	l.sortMeasures()
	return l.Layout
}

// The ways in which a place can be new. The first run to come there need not show a loop, say.
const (
	asVisit = iota
	asNumber
	asLoop
	asList
	ways
)

func placeOf(use trace.Use, way uint64) uint64 {
	return (use.Place + uint64(use.Role)*ways + way) * 0x9e3779b97f4a7c15
}

func (l *learner) visit(use trace.Use) {
	if !l.isNew(placeOf(use, asVisit)) {
		return
	}
	l.noteEnd()
	if l.wasNew = true; use.At >= 0 {
		if l.news.read = append(l.news.read, use.At); len(l.latest) == 0 {
			l.news.ends = append(l.news.ends, use.At)
		}
	}
}

// advance moves on to an event that follows so many loads.
func (l *learner) advance(loads int) {
	if l.latest, l.loaded = l.loads[l.loaded:loads], loads; l.wasNew {
		l.noteEnd()
	}
	l.wasNew = false
}

// noteEnd notes how far the latest loads went. No test of the size stands between them,
// so an input that ends just inside the last passes all the tests that it can.
func (l *learner) noteEnd() {
	end := 0
	for _, load := range l.latest {
		end = max(end, load.End)
	}
	if end > 0 {
		l.news.ends = append(l.news.ends, end-1)
	}
}

// unitOf is the number of bytes that a slope stands for, if it can be that.
func unitOf(slope float64) (unit int, ok bool) {
	return int(slope), slope >= 1 && slope <= maxGrowth && slope == math.Trunc(slope)
}

// measure records that a field's body ends somewhere, unless something better is known.
func (l *learner) measure(f field, unit, end int, by evidence) {
	if f.value > uint64(len(l.input)) || end > len(l.input) || end < int(f.value)*unit {
		return
	}
	found := measure{f, span{end - int(f.value)*unit, end}, unit, by}
	if by == byBound && found.isRecord() && found.body.start > 0 {
		found.evidence = byTightBound
	}
	switch old := l.measured[f.start]; {
	case old == nil && len(l.measures) < maxMeasures:
		m := found
		l.measured[f.start], l.measures = &m, append(l.measures, &m)
	case old == nil:
	case found.evidence > old.evidence && (old.evidence != byTightBound || by != byPosition || !near(end, old.body.end)):
		*old = found
	case by == byPosition && old.evidence == by && end < old.body.end && near(end, old.body.end):
		*old = found // a program need not read a record's first field first
	}
}

func near(a, b int) bool { return max(a-b, b-a) <= maxHeader/2 }

// position takes a sum of fields for bodies that lie one after another.
func (l *learner) position(use trace.Use) {
	end, last := use.At, true
	for _, a := range slices.Backward(l.addends) {
		unit, ok := unitOf(a.slope)
		if !ok || a.factor || a.value > uint64(len(l.input)) {
			continue
		}
		// The headers between them are not in the sum, so only the last is sure.
		if last || l.measured[a.start] == nil {
			l.measure(a.field, unit, end, byPosition)
		}
		end, last = end-int(a.value)*unit, false
	}
}

func (l *learner) extent(use trace.Use) {
	for _, a := range slices.Backward(l.addends) {
		if unit, ok := unitOf(a.slope); ok && !a.factor && use.Value >= 0 {
			// A length may count its header, and a read may take a trailer too.
			l.measure(a.field, unit, use.At+min(int(use.Value), int(min(a.value, math.MaxInt32))*unit), byExtent)
			return
		}
	}
}

// used returns the fields that a use is about: not the lengths of records that it has only stepped over.
func (l *learner) used(use trace.Use) []addend {
	addends := l.addends[max(0, len(l.addends)-lastAddends):]
	if use.Role == trace.Amount {
		return addends
	}
	var reached int
	if use.Loads > 0 {
		reached = l.loads[use.Loads-1].End
	}
	return slices.DeleteFunc(slices.Clone(addends), func(a addend) bool {
		m := l.measured[a.start]
		return m != nil && m.isRecord() && m.body.end < reached
	})
}

// number records fields that matter, and whether they do so at a new place.
func (l *learner) number(addends []addend, isNew bool) {
	for _, a := range addends {
		if isNew {
			l.news.numbers = append(l.news.numbers, a)
		}
		if !l.numbered[a.start] && len(l.numbers) < maxNumbers {
			l.numbered[a.start], l.numbers = true, append(l.numbers, a)
		}
	}
}

func (l *learner) size(use trace.Use) {
	used := l.used(use)
	l.number(used, len(used) > 0 && l.isNew(placeOf(use, asNumber)))
}

func (l *learner) comparison(use trace.Use) {
	size := use.Terms[len(use.Terms)-1]
	if size.Offset != trace.InputSize {
		size.Slope = 0
	}
	if len(l.addends) > 0 {
		l.bound(use, size.Slope)
	}
	if len(l.addends) > 0 && size.Slope == 0 {
		l.turn(use)
	}
	if !use.First || use.Role != trace.Order && size.Slope == 0 && len(l.addends) < 2 {
		return
	}
	isNew, used := l.isNew(placeOf(use, asNumber)), l.used(use)
	// Text is full of tests for ranges of characters, which are no numbers.
	used = slices.DeleteFunc(used, func(a addend) bool {
		return a.len() == 1 && len(use.Terms) == 1 && isText(l.input, a.start)
	})
	if l.number(used, isNew); !isNew {
		return
	}
	for _, a := range used {
		l.news.limits = append(l.news.limits, limit{a.field, a.value + uint64(int64(float64(use.Value)/a.slope))})
	}
	if size.Slope != 0 { // the least size that passes is this or the next
		end := len(l.input) + int(float64(use.Value)/size.Slope)
		l.news.ends = append(l.news.ends, end, end+1)
	}
}

// bound learns where a body ends from the room that a test finds behind it.
func (l *learner) bound(use trace.Use, sizeSlope float64) {
	outer, inner := l.addends[0], l.addends[len(l.addends)-1]
	end, slope := len(l.input), sizeSlope
	if m := l.measured[outer.start]; slope == 0 && m != nil && m.body.contains(inner.span) && outer.start != inner.start {
		end, slope = m.body.end, outer.slope/float64(m.unit)
	}
	if unit, ok := unitOf(-inner.slope / slope); ok && !inner.factor {
		l.measure(inner.field, unit, end+int(float64(use.Value)/slope), byBound)
	}
}

package layout

import (
	"math"

	"lurcher/internal/trace"
)

// loop follows one comparison, while it is made with the same field.
type loop struct {
	start int // of the field
	// first is its first test, and loads and gap are of the latest.
	first trace.Use
	loads int
	gap   float64
	turns int
	// end is one more than the index in the news of where a new loop stopped reading.
	end int
	// learnt is set once a turn has read the input, and list if the field counts items.
	learnt bool
	list   *list
}

// turn learns from a comparison that comes ever nearer to a field's value.
func (l *learner) turn(use trace.Use) {
	bound, gap := l.addends[0], math.Abs(float64(use.Value))
	state := l.loops[use.Site]
	if state == nil {
		state = &loop{start: -1}
		l.loops[use.Site] = state
	}
	if state.start != bound.start || gap >= state.gap && !state.learnt {
		*state = loop{start: bound.start, first: use, loads: use.Loads, gap: gap}
		return
	}
	if state.turns++; state.turns == 1 && state.first.First {
		isNew := l.isNew(placeOf(state.first, asLoop))
		if l.number([]addend{bound}, isNew); isNew {
			l.news.ends = append(l.news.ends, 0)
			state.end = len(l.news.ends)
		}
	}
	// A test of the size before a loop may allow for its first turn, but not for its last.
	if state.end > 0 && use.Loads > state.loads {
		l.news.ends[state.end-1] = l.loads[use.Loads-1].End - 1
	}
	if !state.learnt && use.Loads > state.loads {
		state.learnt = true
		l.learnLoop(state, bound, l.item(state.loads, use.Loads, gap > 0), state.gap-gap)
	}
	if state.list != nil && use.Loads > 0 {
		state.list.items.end = max(state.list.items.end, l.loads[use.Loads-1].End)
	}
	state.loads, state.gap = use.Loads, gap
}

// item is the part of the input that a turn went through, with the loads between two counts.
func (l *learner) item(from, to int, goesOn bool) span {
	// A load further off than this has followed an offset.
	const reach = 256
	item := span{l.loads[from].Start, l.loads[from].End}
	for _, load := range l.loads[from:to] {
		if load.Start >= item.start && load.Start <= item.end+reach {
			item.end = max(item.end, load.End)
		}
	}
	if goesOn && to < len(l.loads) && l.loads[to].Start > item.start {
		item.end = l.loads[to].Start
	}
	return item
}

// learnLoop tells a length, whose test moves by as much as a turn reads, from a count.
func (l *learner) learnLoop(state *loop, bound addend, item span, step float64) {
	slope := math.Abs(bound.slope)
	if unit, ok := unitOf(slope); ok && float64(item.len()) == step {
		l.measure(bound.field, unit, item.start+int(state.gap), byLoop)
	} else if step == slope && item.start >= bound.end && len(l.lists) < maxMeasures {
		state.list = &list{bound.field, span{bound.end, item.end}, item}
		if l.lists = append(l.lists, state.list); state.first.First && l.isNew(placeOf(state.first, asList)) {
			l.news.lists = append(l.news.lists, state.list)
		}
	}
}

package directed

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"

	"lurcher/internal/change"
	"lurcher/internal/program"
)

// Miss tells why a changed line is listed. Its spelling is part of the JSON.
type Miss string

// The misses, the surest first.
const (
	// Absent means that no program has code for the line's function.
	Absent Miss = "absent"
	// Unreached means that no run has got to it.
	Unreached Miss = "unreached"
	// Unsure means that the line has no code of its own, and lies behind a branch with a side never taken, or in an #if.
	Unsure Miss = "unsure"

	reached Miss = "reached"
)

// Lines are changed lines of one file, with one miss and nothing that ran between them.
type Lines struct {
	File  string `json:"file"`
	First int    `json:"first_line"`
	Last  int    `json:"last_line"`
	Miss  Miss   `json:"why"`
}

// Note records that a run has taken an edge, even a run that failed.
func (t *Target) Note(edge program.EdgeID) { t.taken[edge].Store(true) }

func (t *Target) miss(s site) Miss {
	taken := func(edge program.EdgeID) bool { return edge == program.NoEdge || t.taken[edge].Load() }
	switch {
	case !slices.ContainsFunc(s.witnesses, taken):
		return Unreached
	case s.unsure || slices.ContainsFunc(s.guards, func(side program.EdgeID) bool { return !taken(side) }):
		return Unsure
	}
	return reached
}

// Missed lists the changed lines that no run of any of the programs has reached, and counts them and all the
// changed lines that could run. A macro, constant or type is reached if one of its uses is.
func Missed(changes *change.Set, targets []*Target) (missed []Lines, count, all int) {
	order := []Miss{Absent, Unreached, Unsure, reached}
	misses := map[change.Place]Miss{}
	for _, place := range changes.Statements() {
		misses[place] = Absent
	}
	for _, t := range targets {
		for _, s := range t.sites {
			if miss := t.miss(s); s.change.Line > 0 && !changes.IsPunctuation(s.change) && slices.Index(order, miss) > slices.Index(order, misses[s.change]) {
				misses[s.change] = miss
			}
		}
	}
	missed = []Lines{}
	var previous change.Place
	for _, place := range slices.SortedFunc(maps.Keys(misses), func(a, b change.Place) int { return cmp.Or(cmp.Compare(a.Path, b.Path), a.Line-b.Line) }) {
		switch miss := misses[place]; {
		case miss == reached:
		case miss == misses[previous] && changes.Adjoin(previous, place):
			missed[len(missed)-1].Last = place.Line
			count++
		default:
			missed = append(missed, Lines{filepath.Join(changes.Root, place.Path), place.Line, place.Line, miss})
			count++
		}
		previous = place
	}
	return missed, count, len(misses)
}

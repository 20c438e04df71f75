package concolic

import (
	"slices"

	"lurcher/internal/program"
	"lurcher/internal/store"
)

// The machines of a cluster share their attempts as counters, which only grow. Each
// edge or check has one of every kind that applies to it.
const (
	sideTried = iota
	checkRefuted
	checkUnrefuted
	// sideFailed is followed by a kind for each of the other sharedReasons.
	sideFailed
	counterKinds = sideFailed + uint32(len(sharedReasons))
)

var sharedReasons = [...]store.Reason{store.Unsat, store.Unknown, store.Diverged}

func counter[ID ~uint32](id ID, kind uint32) uint32 { return uint32(id)*counterKinds + kind }

// Counters bounds the ids of a build's counters.
func Counters(manifest *program.Manifest) uint32 {
	return uint32(max(len(manifest.Edges), len(manifest.Checks))) * counterKinds
}

func appendSideCounters(counters []uint32, side program.EdgeID, reason store.Reason) []uint32 {
	if index := slices.Index(sharedReasons[:], reason); index >= 0 {
		counters = append(counters, counter(side, sideFailed+uint32(index)))
	}
	return append(counters, counter(side, sideTried))
}

// Totals spells a snapshot as counters.
func Totals(progress store.Progress) map[uint32]uint32 {
	totals := make(map[uint32]uint32)
	for edge, side := range progress.Sides {
		for _, id := range appendSideCounters(nil, edge, side.Reason) {
			totals[id] = 1
		}
		totals[counter(edge, sideTried)] = uint32(side.Attempts)
	}
	for id, check := range progress.Checks {
		totals[counter(id, checkRefuted)] = uint32(max(check.InfeasiblePaths, 0))
		totals[counter(id, checkUnrefuted)] = uint32(max(check.Attempts-check.InfeasiblePaths, 0))
	}
	return totals
}

// Raise brings what a counter stands for up to the campaign's total.
func (e *Engine) Raise(counter, total uint32) {
	r := &e.record
	r.mu.Lock()
	defer r.mu.Unlock()
	switch id, kind := counter/counterKinds, counter%counterKinds; {
	case kind == checkRefuted || kind == checkUnrefuted:
		if int(id) >= len(e.manifest.Checks) {
			return
		}
		check := r.checks[program.CheckID(id)]
		unrefuted := check.Attempts - check.InfeasiblePaths
		if kind == checkRefuted {
			check.InfeasiblePaths = max(check.InfeasiblePaths, int(total))
		} else {
			unrefuted = max(unrefuted, int(total))
		}
		check.Attempts = check.InfeasiblePaths + unrefuted
		r.checks[program.CheckID(id)] = check
		e.planner.RestoreTries(program.CheckID(id), uint32(check.Attempts))
	case int(id) >= len(e.manifest.Edges):
	case kind == sideTried:
		e.Frontier.RaiseAttempts(program.EdgeID(id), total)
	default:
		r.reasons[program.EdgeID(id)] = sharedReasons[kind-sideFailed]
	}
}

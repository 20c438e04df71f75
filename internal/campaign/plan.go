package campaign

import (
	"slices"

	"lurcher/internal/finding"
	"lurcher/internal/program"
	"lurcher/internal/schedule"
	"lurcher/internal/trace"
)

// callerFrames is how many return sites count towards a side's worth.
const callerFrames = 3

// plan is the goals of one trace, each list the best first.
type plan struct {
	checks, accesses, uncovered, pins, repeated []schedule.Goal
}

// plan sorts the trace's events by kind and lets the planner choose among them.
func (s *solving) plan() (p plan) {
	var branches, checks, accesses, pins []schedule.Visit
	for i, event := range s.trace.Events {
		visit := schedule.Visit{
			Event: i, ID: event.ID, Taken: event.Taken,
			Context: s.trace.ContextHash(event.Context), Occurrence: event.Occurrence,
		}
		switch event.Kind {
		case trace.Branch:
			branches = append(branches, visit)
		case trace.Check:
			if s.OnlyChecks == nil || slices.Contains(s.OnlyChecks, program.CheckID(event.ID)) {
				checks = append(checks, visit)
			}
		case trace.Access:
			accesses, pins = append(accesses, visit), append(pins, visit)
		case trace.Copy, trace.Alloc:
			accesses = append(accesses, visit)
		case trace.Pin:
			pins = append(pins, visit)
		}
	}

	b := s.board
	b.Lock()
	defer b.Unlock()
	even := func(uint32) float32 { return 1 }
	if !s.NoVerify {
		p.checks = b.planner.Checks.Plan(checks, s.job, func(id uint32) float32 {
			return float32(finding.Weight(b.manifest.Checks[id].Kind))
		})
		p.accesses = b.planner.Sites.Plan(accesses, s.job, even)
	}
	if !s.NoFlip {
		p.pins = b.planner.Pins.Plan(pins, s.job, even)
	}
	if !s.NoFlip || !s.NoVerify {
		callers := make(map[trace.ContextID]uint32)
		p.uncovered, p.repeated = b.planner.Sides(branches, s.job, func(visit schedule.Visit) uint32 {
			context := s.trace.Events[visit.Event].Context
			if _, known := callers[context]; !known {
				callers[context] = b.weightAfter(s.trace.CallSites(context))
			}
			return callers[context]
		})
	}
	if s.NoFlip {
		// A call of abort is a check too, whose condition is the branch before it.
		p.uncovered = slices.DeleteFunc(p.uncovered, func(goal schedule.Goal) bool { return !b.doomed[b.manifest.Edges[goal.Edge].Block] })
		p.repeated = nil
	}
	return p
}

// weightAfter is the weight of the checks that the innermost callers go on to.
func (b *board) weightAfter(sites []program.SiteID) (weight uint32) {
	for depth, site := range sites[:min(len(sites), callerFrames)] {
		block := b.manifest.Sites[site].Block
		if int(block) >= len(b.blockWeights) {
			continue // a call within a model of a library function
		}
		var most uint32
		for _, next := range b.manifest.Blocks[block].Succs {
			most = max(most, b.blockWeights[next])
		}
		weight += most >> depth
	}
	return weight
}

package schedule

import (
	"math/bits"

	"lurcher/internal/program"
)

const (
	// retakeTries is how often a covered side is tried in one context.
	retakeTries = 3
	// pathsPerBranch bounds the stepping stones of the pass that explores paths, so that it ends.
	pathsPerBranch = 3072
)

// Sides chooses the sides to solve for, the best first: those never covered,
// and then those not yet taken in their context and at their occurrence.
// callers gives the weight of the checks that a visit's call stack reaches.
func (p *Planner) Sides(visits []Visit, job *Job, callers func(Visit) uint32) (uncovered, repeated []Goal) {
	firstSlot := func(visit Visit) uint32 {
		return slotOf(goalKey(RetakeSide, visit.ID, 0), visit.Context, visit.Occurrence)
	}
	last := make(map[uint64]int)
	for _, visit := range visits {
		p.sightings.settle(beside(firstSlot(visit), visit.Taken))
		last[mix(uint64(visit.ID), visit.Context)] = visit.Event
	}
	planned := make(map[program.EdgeID]int)
	path := job.lineage
	for _, visit := range visits {
		prefix, taken := path, goalKey(RetakeSide, visit.ID, visit.Taken)
		if path = mix(path, taken); job.Depth == Paths {
			p.sightings.settle(slotOf(taken, prefix, 0))
		}
		if visit.Event < job.From {
			continue
		}
		sides, slot := p.frontier.manifest.Branches[visit.ID].Sides, firstSlot(visit)
		isLast := last[mix(uint64(visit.ID), visit.Context)] == visit.Event
		for side, edge := range sides {
			if side == visit.Taken || edge != program.NoEdge && edge == sides[visit.Taken] && job.Depth == Quick {
				continue
			}
			goal := Goal{Aim: RetakeSide, Event: visit.Event, ID: visit.ID, Side: side, Edge: edge, Last: isLast, slot: beside(slot, side)}
			if edge != program.NoEdge && !p.frontier.Covered(edge) {
				if rank := planned[edge]; rank < visitLimit(job.Depth) && (p.sightings.due(goal.slot) || job.Depth > Quick) {
					planned[edge]++
					goal.Aim, goal.Tries = TakeNewSide, p.frontier.Attempts(edge)+uint32(rank)
					goal.Fresh = p.sightings.settle(slotOf(goalKey(TakeNewSide, visit.ID, side), visit.Context, 0))
					goal.Worth = float32(p.frontier.promise(edge, callers(visit))) / float32(1+4*rank)
					uncovered = append(uncovered, goal)
				}
			} else if p.isUntaken(&goal, job, prefix) {
				goal.Tries, goal.Fresh = p.tries[RetakeSide][visit.ID].Load(), visit.Occurrence == 0
				if goal.Worth = 1 / float32(1+goal.Tries) / float32(1+bits.Len32(visit.Occurrence)); isLast {
					goal.Worth *= 8
				}
				repeated = append(repeated, goal)
			}
		}
	}
	sortByWorth(uncovered)
	sortByWorth(repeated)
	return uncovered, repeated
}

// isUntaken reports whether a covered side is still to be taken in its context or,
// in the pass that explores paths, after its prefix.
func (p *Planner) isUntaken(goal *Goal, job *Job, prefix uint64) bool {
	if !p.sightings.settled(goal.slot) && (job.Depth > Quick || p.sightings.count(goal.slot) < retakeTries) {
		return true
	}
	if job.Depth < Paths {
		return false
	}
	// Entries that share a prefix may differ in bytes that are tested only later.
	if job.Entry != nil {
		goal.slot = slotOf(goalKey(RetakeSide, goal.ID, goal.Side), mix(prefix, job.order), 0)
		return true
	}
	if p.paths[goal.ID].Load() >= pathsPerBranch {
		return false
	}
	if goal.slot = slotOf(goalKey(RetakeSide, goal.ID, goal.Side), prefix, 0); p.sightings.get(goal.slot) != 0 {
		return false
	}
	p.paths[goal.ID].Add(1)
	return true
}

// TryRepeated claims a repeated side or an entry of a table, unless an equal goal was answered since
// it was planned.
func (p *Planner) TryRepeated(goal Goal) bool {
	if p.sightings.settled(goal.slot) {
		return false
	}
	p.sightings.due(goal.slot)
	p.tries[goal.Aim][goal.ID].Add(1)
	return true
}

// Answered records that a side has an answer, and needs no other in its context.
func (p *Planner) Answered(goal Goal) { p.sightings.settle(goal.slot) }

package schedule

import (
	"cmp"
	"math/bits"
	"slices"

	"lurcher/internal/finding"
	"lurcher/internal/program"
)

// Visit is one symbolic event of a trace.
type Visit struct {
	// Event is the index in the trace.
	Event int
	// ID is a BranchID, a CheckID or a SiteID.
	ID uint32
	// Taken is the side that a branch took.
	Taken      int
	Context    uint64
	Occurrence uint32

	fresh bool
}

// Goal is a side to take, or a check or an access to make fail.
type Goal struct {
	Event int
	ID    uint32
	// Branch, Side and Edge name a side.
	Branch program.BranchID
	Side   int
	Edge   program.EdgeID
	// Last is set at the final visit of a branch in its context.
	Last bool
	// Fresh is set if the goal was never planned in this calling context.
	Fresh bool
	// Pinned is set for another value of an address, which no branch shows.
	Pinned bool
	// Tries counts the earlier attempts on this side, check or site.
	Tries uint32
	Worth float32

	slot uint32
}

// Bounds on the goals of one trace.
const (
	// visitsPerGoal is how many visits of one side, check or site are tried.
	visitsPerGoal         = 6
	thoroughVisitsPerGoal = 64
	// exactOccurrences is the count beyond which occurrences merge by powers of two.
	exactOccurrences = 256
	// tripleTries is how often a repeated side is tried in one context.
	tripleTries = 3
	// pathsPerBranch bounds the pass that explores paths, so that it ends.
	pathsPerBranch = 1024
)

// Planner chooses the goals of a trace.
type Planner struct {
	frontier *Frontier
	triples  tripleTable
	// Checks, Sites and Pins back off from checks, accesses and addresses.
	Checks, Sites, Pins *Backoff
	// checksAt lists, by edge, the checks of its block.
	checksAt [][]program.CheckID
	// repeats and paths count, by branch, the repeated sides that were tried.
	repeats, paths []uint32
}

// NewPlanner starts with no goal tried.
func NewPlanner(frontier *Frontier) *Planner {
	manifest := frontier.manifest
	p := &Planner{
		frontier: frontier,
		triples:  newTripleTable(),
		checksAt: make([][]program.CheckID, len(manifest.Edges)),
		repeats:  make([]uint32, len(manifest.Branches)),
		paths:    make([]uint32, len(manifest.Branches)),
	}
	p.Checks = newBackoff(len(manifest.Checks), &p.triples, 1)
	p.Sites = newBackoff(len(manifest.Sites), &p.triples, 2)
	p.Pins = newBackoff(len(manifest.Sites), &p.triples, 3)
	for _, block := range manifest.Blocks {
		if block.Edge != program.NoEdge {
			p.checksAt[block.Edge] = append(p.checksAt[block.Edge], block.Checks...)
		}
	}
	return p
}

// checkPromise sums the worth of the open checks on the entry's path.
func (p *Planner) checkPromise(entry *Entry) float64 {
	var sum float64
	for _, edge := range entry.Edges {
		for _, check := range p.checksAt[edge] {
			if state := p.Checks.states[check]; !state.closed {
				weight := finding.Weight(p.frontier.manifest.Checks[check].Kind)
				sum += 4 * float64(weight) / square(1+float64(state.passed))
			}
		}
	}
	return sum
}

// Traced records that the entry's path has been through the solver. Every side
// along it that is still uncovered counts an attempt, whether or not it was
// symbolic, and is returned.
func (p *Planner) Traced(entry *Entry) []program.EdgeID {
	sides := p.frontier.attemptAll(entry)
	for _, edge := range entry.Edges {
		for _, check := range p.checksAt[edge] {
			p.Checks.states[check].passed++
		}
	}
	return sides
}

// Sides chooses the sides to solve for, the best first: those never covered,
// and then those not yet taken in their context and at their occurrence.
// callers gives the weight of the checks that a visit's call stack reaches.
func (p *Planner) Sides(visits []Visit, job *Job, callers func(Visit) uint32) (uncovered, repeated []Goal) {
	last := make(map[uint64]int)
	for _, visit := range visits {
		p.triples.take(beside(p.firstSlot(visit), visit.Taken))
		last[mix(uint64(visit.ID), visit.Context)] = visit.Event
	}
	planned := make(map[program.EdgeID]int)
	path := job.lineage
	for _, visit := range visits {
		prefix := path
		path = mix(path, p.sideKey(visit, visit.Taken))
		if job.Depth == Paths {
			p.triples.take(p.triples.slot(p.sideKey(visit, visit.Taken), prefix, 0))
		}
		if visit.Event < job.From {
			continue
		}
		sides, slot := p.frontier.manifest.Branches[visit.ID].Sides, p.firstSlot(visit)
		isLast := last[mix(uint64(visit.ID), visit.Context)] == visit.Event
		for side, edge := range sides {
			if side == visit.Taken || edge != program.NoEdge && edge == sides[visit.Taken] && job.Depth == Quick {
				continue
			}
			goal := Goal{Event: visit.Event, Branch: program.BranchID(visit.ID), Side: side, Edge: edge, Last: isLast, slot: beside(slot, side)}
			if edge != program.NoEdge && !p.frontier.covered[edge] {
				if rank := planned[edge]; rank < visitLimit(job.Depth) && p.dueUncovered(goal, job.Depth) {
					planned[edge]++
					goal.Fresh = p.triples.first(p.triples.slot(p.sideKey(visit, side)|1<<31, visit.Context, 0))
					goal.Tries = p.frontier.attempts[edge] + uint32(rank)
					goal.Worth = p.frontier.promise(edge, callers(visit)) / float32(1+4*rank)
					uncovered = append(uncovered, goal)
				}
			} else if p.dueRepeated(&goal, job.Depth, p.sideKey(visit, side), prefix) {
				goal.Tries = p.repeats[visit.ID]
				goal.Fresh = visit.Occurrence == 0
				goal.Worth = 1 / float32(1+goal.Tries) / float32(1+bits.Len32(visit.Occurrence))
				if goal.Last {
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

// TryRepeated claims a repeated side, unless an equal goal was answered since
// it was planned.
func (p *Planner) TryRepeated(goal Goal) bool {
	if p.triples.taken(goal.slot) {
		return false
	}
	p.triples.count(goal.slot)
	p.repeats[goal.Branch]++
	return true
}

// Answered records that a side has an answer, and needs no other in its context.
func (p *Planner) Answered(goal Goal) { p.triples.take(goal.slot) }

// dueUncovered tries a side in one context at sightings 1, 2, 3, 4, 8, 16 and so on.
func (p *Planner) dueUncovered(goal Goal, depth Depth) bool {
	seen := p.triples.count(goal.slot)
	return depth > Quick || seen <= 4 || seen&(seen-1) == 0
}

func (p *Planner) dueRepeated(goal *Goal, depth Depth, key, prefix uint64) bool {
	if !p.triples.taken(goal.slot) && (depth > Quick || p.triples.counted(goal.slot) < tripleTries) {
		return true
	}
	if depth < Paths || p.paths[goal.Branch] >= pathsPerBranch {
		return false
	}
	goal.slot = p.triples.slot(key, prefix, 0)
	if p.triples.taken(goal.slot) || p.triples.counted(goal.slot) > 0 {
		return false
	}
	p.paths[goal.Branch]++
	return true
}

// firstSlot is the slot of a visit's side 0.
func (p *Planner) firstSlot(visit Visit) uint32 {
	return p.triples.slot(p.sideKey(visit, 0), visit.Context, visit.Occurrence)
}

func (p *Planner) sideKey(visit Visit, side int) uint64 {
	return uint64(visit.ID)<<32 | uint64(side)<<2
}

func visitLimit(depth Depth) int {
	if depth > Quick {
		return thoroughVisitsPerGoal
	}
	return visitsPerGoal
}

func sortByWorth(goals []Goal) {
	slices.SortStableFunc(goals, func(a, b Goal) int { return cmp.Compare(b.Worth, a.Worth) })
}

// ChecksAt lists the checks that are reached when the edge is covered.
func (p *Planner) ChecksAt(edge program.EdgeID) []program.CheckID { return p.checksAt[edge] }

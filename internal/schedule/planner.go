package schedule

import (
	"cmp"
	"slices"
	"sync/atomic"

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
}

// Goal is one thing to solve for.
type Goal struct {
	Aim   Aim
	Event int
	// ID is the visit's.
	ID uint32
	// Function is where the event lies.
	Function program.FuncID
	// Side and Edge name a side of a branch. Side also numbers the entries of a table.
	Side int
	Edge program.EdgeID
	// Last is set at the final visit of a branch in its context.
	Last bool
	// Fresh is set if the goal was never planned in this calling context.
	Fresh bool
	// Owed is set if the goal was owed an attempt when its job ran out of time.
	Owed bool
	// Tries counts the earlier attempts on this side, check or site.
	Tries uint32
	Worth float32

	slot uint32
}

// visitLimit is how many visits of one side, check or site a trace offers.
func visitLimit(depth Depth) int {
	if depth > Quick {
		return 64
	}
	return 6
}

// Planner chooses the goals of a trace.
type Planner struct {
	frontier  *Frontier
	open      func(program.CheckID) bool
	sightings sightings
	// checksAt lists, by edge, the checks of its block.
	checksAt [][]program.CheckID
	// tries counts, by aim and id, the traces on which a goal was planned.
	tries [aims][]atomic.Uint32
	// passed counts, by check, the traced entries that reach it, symbolically or not.
	passed []atomic.Uint32
	// traced marks the edges that a traced entry takes.
	traced []atomic.Bool
	// paths counts, by branch, the goals of the pass that explores paths.
	paths []atomic.Uint32
}

// NewPlanner starts with no goal tried. open tells the checks that are still to be triggered.
func NewPlanner(frontier *Frontier, open func(program.CheckID) bool) *Planner {
	manifest := frontier.manifest
	p := &Planner{
		frontier: frontier,
		open:     open,
		checksAt: make([][]program.CheckID, len(manifest.Edges)),
		passed:   make([]atomic.Uint32, len(manifest.Checks)),
		traced:   make([]atomic.Bool, len(manifest.Edges)),
		paths:    make([]atomic.Uint32, len(manifest.Branches)),
	}
	p.sightings.words = make([]atomic.Uint32, 1<<slotBits/4)
	for aim, size := range goalCounts(manifest) {
		p.tries[aim] = make([]atomic.Uint32, size)
	}
	for _, block := range manifest.Blocks {
		if block.Edge != program.NoEdge {
			p.checksAt[block.Edge] = append(p.checksAt[block.Edge], block.Checks...)
		}
	}
	return p
}

// ChecksAt lists the checks that are reached when the edge is covered.
func (p *Planner) ChecksAt(edge program.EdgeID) []program.CheckID { return p.checksAt[edge] }

// RestoreTries takes over the count of paths on which a check was tried elsewhere.
func (p *Planner) RestoreTries(check program.CheckID, tries uint32) {
	p.tries[FailCheck][check].Store(tries)
	p.passed[check].Store(tries)
}

// checkPromise sums the worth of the open checks along a path, and of the code that no
// trace has been through, for its accesses and limits.
func (p *Planner) checkPromise(path []uint32) (sum float64) {
	const untracedWorth = 4
	for _, edge := range p.frontier.edgesOf(path) {
		if !p.traced[edge].Load() {
			sum += untracedWorth
		}
		for _, check := range p.checksAt[edge] {
			if p.open(check) {
				sum += 4 * float64(finding.Weight(p.frontier.manifest.Checks[check].Kind)) / square(1+float64(p.passed[check].Load()))
			}
		}
	}
	return sum
}

// Traced records that a path has been through the solver. Every side along it that
// is still uncovered counts an attempt, whether or not it was symbolic, and is returned.
func (p *Planner) Traced(path []uint32) []program.EdgeID {
	for _, edge := range p.frontier.edgesOf(path) {
		p.traced[edge].Store(true)
		for _, check := range p.checksAt[edge] {
			p.passed[check].Add(1)
		}
	}
	return p.frontier.attemptAll(path)
}

// Operations chooses among the visits of checks, accesses or addresses, the best first.
func (p *Planner) Operations(aim Aim, visits []Visit, job *Job) (goals []Goal) {
	var order []uint32
	byID := make(map[uint32][]Visit)
	for _, visit := range visits {
		if visit.Event < job.From || aim == FailCheck && !p.open(program.CheckID(visit.ID)) {
			continue
		}
		if byID[visit.ID] == nil {
			order = append(order, visit.ID)
		}
		byID[visit.ID] = append(byID[visit.ID], visit)
	}
	for _, id := range order {
		goals = append(goals, p.spread(aim, byID[id], job.Depth)...)
	}
	sortByWorth(goals)
	return goals
}

// spread takes the visits of one operation that are in new contexts and, if it is due,
// an even spread of the rest from first to last: an early visit has the fewest
// conditions before it, and a late one the most that has accumulated.
func (p *Planner) spread(aim Aim, visits []Visit, depth Depth) (goals []Goal) {
	id, limit, weight := visits[0].ID, visitLimit(depth), float32(1)
	if aim == FailCheck {
		weight = float32(finding.Weight(p.frontier.manifest.Checks[id].Kind))
	}
	key, tries := goalKey(aim, id, 0), p.tries[aim][id].Load()
	due := p.sightings.due(slotOf(key, visits[0].Context, 0)) || depth > Quick
	stride := (len(visits) + limit - 2) / (limit - 1)
	for i, visit := range visits {
		chosen, rank := due && (i%stride == 0 || i == len(visits)-1), len(goals)
		fresh := (chosen || rank < 2*limit) && p.sightings.settle(slotOf(key, visit.Context, 0))
		if chosen || fresh {
			goals = append(goals, Goal{
				Aim: aim, Event: visit.Event, ID: id, Fresh: fresh, Tries: tries + uint32(rank),
				Worth: weight / float32(1+tries) / float32(1+4*rank),
			})
		}
	}
	if len(goals) > 0 {
		p.tries[aim][id].Add(1)
	}
	return goals
}

// Entries gives a goal for each value of a table that the visit's site has yet to read.
func (p *Planner) Entries(visit Visit, values []uint64, job *Job) (goals []Goal) {
	// A table of pointers to the heap has new values on every path.
	const mostTries = 4096
	tries := p.tries[ReadEntry][visit.ID].Load()
	if visit.Event < job.From || tries >= mostTries {
		return nil
	}
	for i, value := range values {
		slot := slotOf(goalKey(ReadEntry, visit.ID, 0), value, 0)
		if !p.sightings.settled(slot) && (job.Depth > Quick || p.sightings.count(slot) < retakeTries) {
			goals = append(goals, Goal{Aim: ReadEntry, Event: visit.Event, ID: visit.ID, Side: i, Tries: tries, Worth: 1 / float32(1+tries), slot: slot})
		}
	}
	return goals
}

// promise sums the worth of the goals that are still open, on the scale of an entry's.
func (p *Planner) promise(goals []Goal) (sum float64) {
	// An entry's promise also counts the sides that do not depend on the input.
	const owedFactor = 4
	for _, goal := range goals {
		switch {
		case goal.Aim == TakeNewSide && p.frontier.Covered(goal.Edge), goal.Aim == FailCheck && !p.open(program.CheckID(goal.ID)):
		case goal.Owed:
			sum += owedFactor * float64(goal.Worth)
		default:
			sum += float64(goal.Worth) / owedFactor
		}
	}
	return sum
}

func goalKey(aim Aim, id uint32, side int) uint64 {
	return uint64(id)<<32 | uint64(side)<<3 | uint64(aim)
}

func sortByWorth(goals []Goal) {
	slices.SortStableFunc(goals, func(a, b Goal) int { return cmp.Compare(b.Worth, a.Worth) })
}

package concolic

import (
	"math/bits"
	"slices"

	"lurcher/internal/expr"
	"lurcher/internal/program"
	"lurcher/internal/schedule"
	"lurcher/internal/solve"
	"lurcher/internal/trace"
)

// A toggle is a visit to a branch whose sides soon meet again, such as one that sets a flag.
// What depends on many flags depends on the input through branches alone, so it has no node,
// and no flag brings a new edge once it has been seen by itself. So toggles are set together.

const (
	leastToggles, mostToggles = 5, 256
	// combiningTasks bounds the search for the sides that can be taken together.
	combiningTasks = 24
	// After eagerSteerings, a group is steered only each time that its attempts have doubled.
	eagerSteerings = 8
)

// rejoiningSides lists the sides of a toggle, and none for any other event.
func (e *Engine) rejoiningSides(event trace.Event) []int {
	if event.Kind != trace.Branch {
		return nil
	}
	sides := e.rejoining[event.ID].Load()
	if sides == nil {
		found := e.findRejoining(program.BranchID(event.ID))
		sides = &found
		e.rejoining[event.ID].Store(sides)
	}
	// The default of a switch may leave a loop whose cases all go on.
	if edges := e.manifest.Branches[event.ID].Sides; !slices.Contains(*sides, slices.Index(edges, edges[event.Taken])) {
		return nil
	}
	return *sides
}

// toggles returns the trace's toggles by function. The group one past the last function
// has those of all.
func (j *Job) toggles() map[program.FuncID][]int {
	if j.groups == nil {
		j.groups = make(map[program.FuncID][]int)
		for i, event := range j.Trace.Events {
			if j.engine.rejoiningSides(event) == nil {
				continue
			}
			for _, group := range [...]program.FuncID{j.function(event), program.FuncID(len(j.engine.manifest.Funcs))} {
				if len(j.groups[group]) < mostToggles {
					j.groups[group] = append(j.groups[group], i)
				}
			}
		}
	}
	return j.groups
}

// toggleGroups gives a visit for each group that is large enough. Its context is its make-up.
func (j *Job) toggleGroups() (visits []schedule.Visit) {
	for group, toggles := range j.toggles() {
		if len(toggles) < leastToggles {
			continue
		}
		visit := schedule.Visit{Event: toggles[len(toggles)-1], ID: uint32(group)}
		for _, toggle := range toggles {
			visit.Context = 31*visit.Context + uint64(j.Trace.Events[toggle].ID) + 1
		}
		visits = append(visits, visit)
	}
	slices.SortFunc(visits, func(a, b schedule.Visit) int { return int(a.ID) - int(b.ID) })
	return visits
}

// solveCombination sets a group's toggles in each of the ways that are likely to mean "all on".
// The dearer attempt steers them by the comparisons that they move.
func (j *Job) solveCombination(goal schedule.Goal, effort solve.Effort) error {
	toggles := j.toggles()[program.FuncID(goal.ID)]
	held, flipped := make([]expr.ID, len(toggles)), make([]expr.ID, len(toggles))
	var busy, idle, rare []expr.ID
	visits := make(map[uint32]int)
	for i, toggle := range toggles {
		event := j.Trace.Events[toggle]
		// Each visit to a switch gets another of its cases.
		others := slices.DeleteFunc(slices.Clone(j.engine.rejoiningSides(event)), func(side int) bool { return side == event.Taken })
		held[i], flipped[i] = j.Trace.Side(event, event.Taken), j.Trace.Side(event, others[visits[event.ID]%len(others)])
		visits[event.ID]++
		branch := &j.engine.manifest.Branches[event.ID]
		if branch.Kind == program.Switch {
			rare = append(rare, flipped[i])
			continue
		}
		side := j.engine.busySide(branch)
		busy, idle = append(busy, j.Trace.Side(event, side)), append(idle, j.Trace.Side(event, 1-side))
		if isNarrow(j.Trace.Graph, held[i]) {
			rare = append(rare, held[i])
		} else {
			rare = append(rare, flipped[i])
		}
	}
	outcome := schedule.Answered
	defer func() { j.outcome = outcome }()
	if effort != solve.Low {
		return j.steer(goal.Event, held, flipped)
	}
	if goal.Tries < eagerSteerings || bits.OnesCount32(goal.Tries) == 1 {
		j.postpone(goal, effort)
		outcome = schedule.Undecided
	}
	for i, sides := range [...][]expr.ID{rare, busy, idle} {
		if i > 0 && slices.Equal(sides, rare) {
			continue
		}
		answer := j.combine(goal.Event, sides)
		if answer == nil {
			continue
		}
		kept, err := j.replay(answer, nil)
		if err != nil {
			return err
		}
		if !kept && goal.Fresh && i == 0 { // a flag may need a second condition, which only now shows
			j.addStone(answer, schedule.Goal{Event: -1, ID: j.Trace.Events[goal.Event].ID}, true)
		}
	}
	return nil
}

// busySide is the side of a two-way branch that does something, if the other does not, and else "true".
func (e *Engine) busySide(branch *program.Branch) int {
	isBusy := func(side int) bool {
		return len(e.manifest.Blocks[e.manifest.Edges[branch.Sides[side]].Block].Lines) > 0
	}
	if isBusy(0) && !isBusy(1) {
		return 0
	}
	return 1
}

// combine returns an input that takes as many of the sides as it can, or nil if that is the
// traced one. last is the last toggle.
func (j *Job) combine(last int, sides []expr.ID) (answer []byte) {
	g, taken, tasks := j.Trace.Graph, expr.True, 0
	takes := func(event int, goal expr.ID) bool {
		tasks++
		result := j.ask(event, solve.Task{Goal: goal, Effort: solve.Low})
		if result.Status == solve.Sat {
			taken, answer = goal, append(answer[:0], result.Inputs[0]...)
		}
		return result.Status == solve.Sat
	}
	for parts := [][]expr.ID{sides}; len(parts) > 0 && tasks < combiningTasks; parts = parts[1:] {
		if part := parts[0]; len(part) > 0 && !takes(last, g.All(taken, g.All(part...))) && len(part) > 1 {
			parts = append(parts, part[:len(part)/2], part[len(part)/2:])
		}
	}
	if answer == nil || slices.Equal(answer, j.Trace.Input) {
		return nil
	}
	takes(len(j.Trace.Events), taken) // a checksum may follow
	return answer
}

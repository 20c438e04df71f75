package concolic

import (
	"slices"

	"lurcher/internal/program"
	"lurcher/internal/schedule"
	"lurcher/internal/trace"
)

// callerFrames is how many return sites count towards a side's worth.
const callerFrames = 3

// plan lists the job's goals by aim, the best first.
func (j *Job) plan() (goals [len(aims)][]schedule.Goal) {
	e := j.engine
	var branches, checks, accesses, pins []schedule.Visit
	for i, event := range j.Trace.Events {
		visit := schedule.Visit{
			Event: i, ID: event.ID, Taken: event.Taken, Context: j.Trace.ContextHash(event.Context), Occurrence: event.Occurrence,
		}
		switch event.Kind {
		case trace.Branch:
			branches = append(branches, visit)
		case trace.Check:
			checks = append(checks, visit)
		case trace.Access:
			accesses, pins = append(accesses, visit), append(pins, visit)
		case trace.Copy, trace.Alloc:
			accesses = append(accesses, visit)
		case trace.Pin:
			pins = append(pins, visit)
		}
	}
	if !e.options.NoVerify {
		goals[schedule.FailCheck] = e.planner.Operations(schedule.FailCheck, checks, j.Job)
		goals[schedule.LeaveObject] = e.planner.Operations(schedule.LeaveObject, accesses, j.Job)
	}
	callers := make(map[trace.ContextID]uint32)
	uncovered, repeated := e.planner.Sides(branches, j.Job, func(visit schedule.Visit) uint32 {
		context := j.Trace.Events[visit.Event].Context
		if _, known := callers[context]; !known {
			callers[context] = e.weightAfter(j.Trace.CallSites(context))
		}
		return callers[context]
	})
	if e.options.NoFlip {
		// A call of abort is a check too, whose condition is the branch before it.
		uncovered = slices.DeleteFunc(uncovered, func(goal schedule.Goal) bool { return !e.doomed[e.manifest.Edges[goal.Edge].Block] })
	} else {
		goals[schedule.MoveAddress], goals[schedule.RetakeSide] = e.planner.Operations(schedule.MoveAddress, pins, j.Job), repeated
	}
	goals[schedule.TakeNewSide] = uncovered
	return goals
}

// weightAfter is the weight of the checks that the innermost callers go on to.
func (e *Engine) weightAfter(sites []program.SiteID) (weight uint32) {
	weights := *e.blockWeights.Load()
	for depth, site := range sites[:min(len(sites), callerFrames)] {
		block := e.manifest.Sites[site].Block
		if int(block) >= len(weights) {
			continue // a call within a model of a library function
		}
		var most uint32
		for _, next := range e.manifest.Blocks[block].Succs {
			most = max(most, weights[next])
		}
		weight += most >> depth
	}
	return weight
}

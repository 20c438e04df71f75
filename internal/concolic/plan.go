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
	var branches, bounds, checks, accesses, pins []schedule.Visit
	for i, event := range j.Trace.Events {
		if j.Only != nil && !j.Only(event) {
			continue
		}
		visit := schedule.Visit{
			Event: i, ID: event.ID, Taken: event.Taken, Context: j.Trace.ContextHash(event.Context), Occurrence: event.Occurrence,
		}
		switch event.Kind {
		case trace.Branch:
			branches = append(branches, visit)
			if edge := e.manifest.Branches[event.ID].Sides[event.Taken]; edge != program.NoEdge && j.Trace.MayOrder(event) {
				visit.ID = uint32(edge)
				bounds = append(bounds, visit)
			}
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
		goals[schedule.ReadEntry] = j.planEntries(accesses)
		// One combination is as good as another of the same toggles, so every pass backs off.
		goals[schedule.CombineSides] = e.planner.Operations(schedule.CombineSides, j.toggleGroups(), &schedule.Job{From: j.From})
		if !e.options.NoVerify {
			goals[schedule.TouchLimit] = e.planner.Operations(schedule.TouchLimit, bounds, j.Job)
		}
	}
	goals[schedule.TakeNewSide] = uncovered
	for _, list := range goals {
		for i := range list {
			list[i].Function = j.function(j.Trace.Events[list[i].Event])
		}
	}
	return goals
}

func (j *Job) planEntries(accesses []schedule.Visit) (goals []schedule.Goal) {
	for _, visit := range accesses {
		var values []uint64
		for _, entry := range j.Trace.Entries(visit.Event) {
			values = append(values, entry.Value)
		}
		goals = append(goals, j.engine.planner.Entries(visit, values, j.Job)...)
	}
	return goals
}

// function is the one that an event lies in. For an event in a model it is one past the last.
func (j *Job) function(event trace.Event) program.FuncID {
	manifest := j.engine.manifest
	block := program.BlockID(len(manifest.Blocks))
	switch event.Kind {
	case trace.Branch:
		if branch := &manifest.Branches[event.ID]; branch.Sides[0] != program.NoEdge {
			block = branch.Block
		}
	case trace.Check:
		return j.engine.checkFunctions[event.ID]
	default:
		block = manifest.Sites[event.ID].Block
	}
	if int(block) >= len(manifest.Blocks) {
		return program.FuncID(len(manifest.Funcs))
	}
	return manifest.Blocks[block].Func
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

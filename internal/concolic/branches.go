package concolic

import (
	"slices"

	"lurcher/internal/execute"
	"lurcher/internal/expr"
	"lurcher/internal/program"
	"lurcher/internal/schedule"
	"lurcher/internal/solve"
	"lurcher/internal/store"
	"lurcher/internal/trace"
)

// solveUncovered looks for an input that takes a side that none has taken.
func (j *Job) solveUncovered(goal schedule.Goal, effort solve.Effort) error {
	if j.engine.Frontier.Covered(goal.Edge) {
		return nil
	}
	cond := j.Trace.Side(j.Trace.Events[goal.Event], goal.Side)
	result := j.ask(goal.Event, solve.Task{Goal: cond, Effort: effort, Relax: effort == solve.Low})
	switch result.Status {
	case solve.Sat:
		j.reasons[goal.Edge] = store.Diverged
	case solve.Unsat:
		j.reasons[goal.Edge] = store.Unsat
	default:
		j.reasons[goal.Edge] = store.Unknown
		j.postpone(goal, effort)
	}
	flipped := false
	for _, answer := range j.readings(result) {
		var status execute.Status
		took := false
		kept, err := j.replay(answer, func(run *execute.Run) {
			took, status = run.Counters[goal.Edge] != 0, run.Status
		})
		if err != nil {
			return err
		}
		flipped = flipped || took
		if took && status == execute.Crashed {
			// No entry will cover the side, yet it needs no more answers. What
			// lies between it and the crash is still worth a trace.
			j.engine.Frontier.Cover(goal.Edge)
		}
		// A goal-only answer that missed may have been stopped by a checksum or
		// the like, which a trace of its own can mend.
		if !kept && (status == execute.Crashed && took || j.Depth > schedule.Quick && j.Entry != nil) {
			j.addStone(answer, schedule.Goal{Event: -1, ID: goal.ID}, took)
		}
	}
	if result.Status == solve.Sat {
		j.engine.odds.RecordReplay(goal, flipped)
	}
	if flipped && !result.Relaxed {
		j.totals.Flipped++
	} else if !flipped && !result.GoalUnsat {
		j.blocked = append(j.blocked, cond)
	}
	return nil
}

// solveRepeated flips a covered side in a context, or at an occurrence, where no
// trace has taken it. An answer that covers nothing new becomes a stepping stone.
func (j *Job) solveRepeated(goal schedule.Goal, effort solve.Effort) error {
	if effort == solve.Low && !j.engine.planner.TryRepeated(goal) {
		return nil
	}
	cond := j.Trace.Side(j.Trace.Events[goal.Event], goal.Side)
	// A model's branch may offer a word that fits only once the text is realigned.
	narrow := isNarrow(j.Trace.Graph, cond)
	isOffer := narrow && goal.Edge == program.NoEdge && effort == solve.Low
	result := j.ask(goal.Event, solve.Task{Goal: cond, Effort: effort, Relax: isOffer})
	if result.Status == solve.Unknown && (j.engine.options.NoMutate || j.Depth > schedule.Quick) {
		goal.Tries += 4 // behind every goal that aims at something new
		j.postpone(goal, effort)
	}
	answers := result.Inputs
	// Any other answer overwrites a delimiter. Realigned, it makes a field one longer, which
	// is the only way to a length that the program tests, and which mutation does unaided.
	if narrow || j.Depth > schedule.Quick && j.engine.options.NoMutate {
		answers = j.readings(result)
	}
	if result.Status == solve.Sat {
		j.engine.planner.Answered(goal)
	} else if len(answers) > 0 {
		answers = answers[:len(answers)-1]
	}
	took := false
	for _, answer := range answers {
		ended := false
		kept, err := j.replay(answer, func(run *execute.Run) {
			ended, took = run.Status == execute.Exited, took || run.Counters[goal.Edge] != 0
		})
		if err != nil {
			return err
		}
		if !kept && ended {
			j.addStone(answer, j.onBehalf(goal), narrow)
		}
	}
	if result.Status != solve.Sat {
		return nil
	}
	if goal.Edge != program.NoEdge && !j.takes(goal.Edge) { // else the run's counters cannot tell
		j.engine.odds.RecordReplay(goal, took)
	}
	return j.stretchLoop(goal, cond)
}

// onBehalf credits a model's goal to the program's next branch, if that has an uncovered
// side. All models share one branch, whose stones would soon count for nothing.
func (j *Job) onBehalf(goal schedule.Goal) schedule.Goal {
	const lookAhead = 4
	if goal.Edge != program.NoEdge {
		return goal
	}
	e, later := j.engine, j.Trace.Events[goal.Event+1:]
	isOpen := func(edge program.EdgeID) bool { return edge != program.NoEdge && !e.Frontier.Covered(edge) }
	for _, event := range later[:min(len(later), lookAhead)] {
		if event.Kind == trace.Branch && slices.ContainsFunc(e.manifest.Branches[event.ID].Sides, isOpen) {
			goal.ID, goal.Last = event.ID, true
			break
		}
	}
	return goal
}

// takes reports whether the traced run took a side on a symbolic condition.
func (j *Job) takes(side program.EdgeID) bool {
	if j.taken == nil {
		j.taken = make([]bool, len(j.engine.manifest.Edges))
		for _, event := range j.Trace.Events {
			if event.Kind == trace.Branch {
				j.taken[j.engine.manifest.Branches[event.ID].Sides[event.Taken]] = true
			}
		}
	}
	return j.taken[side]
}

// readings returns the inputs to run for a result with one answer: that answer last,
// and before it the realigned ones, which keep more of the seed's meaning.
func (j *Job) readings(result solve.Result) [][]byte {
	if len(result.Inputs) == 0 {
		return nil
	}
	return append(realigned(j.Trace.Input, result.Inputs[0]), result.Inputs[0])
}

func (j *Job) addStone(input []byte, goal schedule.Goal, narrow bool) {
	if j.engine.options.SeedsOnly || !j.fits(input) {
		return
	}
	j.engine.Queue.AddStone(slices.Clone(input), j.Job, goal, narrow)
	// A new order of old edges can be a use after free. Mutation samples such runs itself.
	if j.engine.options.NoMutate {
		j.Runner.Suspect(input)
	}
}

// isNarrow reports whether a condition asks for an equality, which chance seldom gives.
func isNarrow(g *expr.Graph, cond expr.ID) bool {
	node := g.Node(cond)
	if node.Op == expr.And {
		return g.Node(node.A).Op == expr.Eq || isNarrow(g, node.B)
	}
	return node.Op == expr.Eq && node.From >= 8 || node.Op == expr.FEq
}

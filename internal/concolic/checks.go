package concolic

import (
	"slices"

	"lurcher/internal/execute"
	"lurcher/internal/expr"
	"lurcher/internal/program"
	"lurcher/internal/schedule"
	"lurcher/internal/solve"
	"lurcher/internal/trace"
)

// mostMisses is how often a site's answers may show nothing, or only a known bug,
// before it is given up: the sanitize program is dear.
const mostMisses = 4

// solveCheck looks for an input on which a check fails.
func (j *Job) solveCheck(goal schedule.Goal, effort solve.Effort) error {
	id, conditions := program.CheckID(goal.ID), j.Trace.Failure(j.Trace.Events[goal.Event])
	if len(conditions) == 0 || !j.engine.IsOpen(id) {
		return nil
	}
	result := j.ask(goal.Event, solve.Task{Goal: conditions[0], Effort: effort, Relax: effort == solve.Low})
	if effort == solve.Low {
		j.visits[id]++
	}
	if result.Status == solve.Unsat {
		j.refuted[id]++
	} else if result.Status == solve.Unknown && j.deservesZ3(goal) {
		j.postpone(goal, effort)
	}
	for _, answer := range result.Inputs {
		_, err := j.replay(answer, func(run *execute.Run) {
			if !result.Relaxed && slices.ContainsFunc(run.Failed, func(hit execute.Hit) bool { return hit.Check == id }) {
				j.totals.Flipped++
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// deservesZ3 is false for unsigned wrap-around that goes nowhere, such as a
// hash's, until the pass that spares no effort.
func (j *Job) deservesZ3(goal schedule.Goal) bool {
	if j.Depth > schedule.Quick || j.engine.manifest.Checks[goal.ID].Kind != program.UnsignedOverflow {
		return true
	}
	_, matters := j.Trace.Consequence(goal.Event)
	return matters
}

// solveAccess looks for an input on which an access or a copy leaves its object.
// Only the sanitize program can tell whether it did.
func (j *Job) solveAccess(goal schedule.Goal, effort solve.Effort) error {
	if j.engine.misses[goal.ID].Load() >= mostMisses {
		return nil
	}
	if j.Trace.Events[goal.Event].Kind == trace.Alloc {
		return j.solveAllocation(goal)
	}
	conditions := j.Trace.Failure(j.Trace.Events[goal.Event])
	if len(conditions) == 0 {
		return nil
	}
	// Nearly every access is safe, which one task shows for all its conditions.
	escapes := j.ask(goal.Event, solve.Task{Goal: j.Trace.Graph.Any(conditions...), Effort: effort, Relax: effort == solve.Low && goal.Fresh})
	if escapes.Status == solve.Unknown {
		j.postpone(goal, effort)
	}
	if escapes.Relaxed { // another path may come here without the test
		_, err := j.replay(escapes.Inputs[0], nil)
		return err
	}
	if escapes.Status != solve.Sat {
		return nil
	}
	fallback := slices.Clone(escapes.Inputs[0])
	for _, condition := range append(conditions, expr.None) {
		answer := fallback
		if condition != expr.None {
			result := j.Solve(goal.Event, solve.Task{Goal: condition, Effort: effort})
			if result.Status != solve.Sat {
				continue
			}
			answer = result.Inputs[0]
		}
		if found, err := j.confirmAccess(answer); err != nil || found {
			j.totals.Flipped++
			j.engine.misses[goal.ID].Store(mostMisses)
			return err
		}
	}
	j.engine.misses[goal.ID].Add(1)
	return nil
}

// confirmAccess reports whether an answer gives a new finding with a fault.
func (j *Job) confirmAccess(answer []byte) (found bool, err error) {
	if !j.fits(answer) {
		return false, nil
	}
	if found, err = j.Runner.Sanitize(answer); err == nil && !found {
		_, err = j.tryResized(answer)
	}
	return found, err
}

package concolic

import (
	"cmp"
	"context"
	"slices"
	"time"

	"lurcher/internal/execute"
	"lurcher/internal/expr"
	"lurcher/internal/layout"
	"lurcher/internal/mutate"
	"lurcher/internal/program"
	"lurcher/internal/schedule"
	"lurcher/internal/solve"
	"lurcher/internal/store"
)

// Runner runs a job's answers.
type Runner interface {
	// Try runs an input on the fuzz program, shows the run to see, and reports whether the input was kept.
	Try(input []byte, see func(*execute.Run)) (kept bool, err error)
	// Sanitize runs an input on both programs, and reports whether it ends in a fault that is a new finding.
	Sanitize(input []byte) (found bool, err error)
	// Suspect offers an input to the sanitize program, for when that has time.
	Suspect(input []byte)
	// Gain is the worth of all that the answers have found.
	Gain() float64
}

// Job is one trace, and the goals along it.
type Job struct {
	*schedule.Job
	*Path
	Runner Runner
	Terms  schedule.Terms

	engine *Engine
	ctx    context.Context
	// learnt is nil until it is needed.
	learnt *layout.Layout
	// outcome is that of the goal in hand.
	outcome schedule.Outcome
	// undecided holds the goals that only Z3 might settle.
	undecided []schedule.Goal
	// visits counts, by check, the visits that were tried, and refuted those that cannot fail.
	visits, refuted map[program.CheckID]int
	// reasons tells why each side that was tried is still uncovered, and blocked holds their conditions.
	reasons map[program.EdgeID]store.Reason
	blocked []expr.ID
	// merged holds, by repeated side, the input with all of its answers in it.
	merged map[program.EdgeID][]byte
	totals store.SolverStats
}

// aims lists the kinds of goal in the order of solving, each with its part of the job's time.
var aims = [...]struct {
	solve func(*Job, schedule.Goal, solve.Effort) error
	part  float64
}{
	schedule.FailCheck:   {(*Job).solveCheck, 1},
	schedule.LeaveObject: {(*Job).solveAccess, 0.5},
	schedule.TakeNewSide: {(*Job).solveUncovered, 1},
	schedule.MoveAddress: {(*Job).solvePin, 0.125},
	schedule.RetakeSide:  {(*Job).solveRepeated, 0.125},
}

// timeLimit keeps the first pass quick, since a later one takes up what it leaves.
func (j *Job) timeLimit() time.Duration {
	if j.Depth > schedule.Quick {
		return 2 * time.Second
	}
	return 300 * time.Millisecond
}

// Solve works through the job's goals, until ctx ends, and returns what they tell the mutator.
func (e *Engine) Solve(ctx context.Context, j *Job) (hints mutate.Hints, err error) {
	j.engine, j.ctx = e, ctx
	j.visits, j.refuted = make(map[program.CheckID]int), make(map[program.CheckID]int)
	j.reasons, j.merged = make(map[program.EdgeID]store.Reason), make(map[program.EdgeID][]byte)
	if j.Depth > schedule.Quick {
		j.Terms.Bar = 0 // so what the first pass left out is not lost
	}
	for aim, goals := range j.plan() {
		if err := j.solveFast(goals, time.Duration(aims[aim].part*float64(j.timeLimit()))); err != nil {
			return hints, err
		}
	}
	if err := j.solveUndecided(); err != nil || e.options.NoMutate {
		return hints, err
	}
	return j.hints(), nil
}

func (j *Job) solveFast(goals []schedule.Goal, limit time.Duration) error {
	began, odds := time.Now(), j.engine.odds
	for _, goal := range goals {
		spent := time.Since(began)
		if j.ctx.Err() != nil || spent > 4*limit {
			break
		}
		// An attempt that is owed is worth overrunning for.
		if p := odds.Prospect(goal, j.Terms.Spent); !p.Owed && (spent > limit && goal.Tries > 0 || p.Rate < j.Terms.Bar) {
			continue
		}
		j.extend(goal.Event) // the path serves every later goal too, so its cost is not this one's
		if err := j.attempt(goal, solve.Low); err != nil {
			return err
		}
	}
	return nil
}

func (j *Job) solveUndecided() error {
	slices.SortStableFunc(j.undecided, func(a, b schedule.Goal) int { return cmp.Compare(a.Tries, b.Tries) })
	effort, began := solve.Normal, time.Now()
	if j.Depth == schedule.Paths && j.Entry != nil {
		effort = solve.High
	}
	for _, goal := range j.undecided {
		if j.ctx.Err() != nil || time.Since(began) > j.timeLimit() {
			break
		}
		if p := j.engine.odds.Prospect(goal, j.Terms.Spent); p.Owed || p.HardRate >= j.Terms.Bar {
			if err := j.attempt(goal, effort); err != nil {
				return err
			}
		}
	}
	return nil
}

// attempt solves one goal, and lets the odds learn from it.
func (j *Job) attempt(goal schedule.Goal, effort solve.Effort) error {
	began, gain := time.Now(), j.Runner.Gain()
	j.outcome = schedule.Untried
	err := aims[goal.Aim].solve(j, goal, effort)
	switch cost, gained := time.Since(began), j.Runner.Gain()-gain; {
	case j.outcome == schedule.Untried:
	case effort == solve.Low:
		j.engine.odds.Record(goal, j.outcome, cost, gained)
	default:
		j.engine.odds.RecordHard(goal, cost, gained)
	}
	return err
}

// postpone keeps a goal that the fast rungs could not settle.
func (j *Job) postpone(goal schedule.Goal, effort solve.Effort) {
	if effort == solve.Low {
		j.undecided = append(j.undecided, goal)
	}
}

// ask gives the solver a goal at an event, and counts the task.
func (j *Job) ask(event int, task solve.Task) solve.Result {
	result := j.Solve(event, task)
	if task.Effort != solve.Low { // a second try of a task that was unknown
		j.totals.Tasks--
		j.totals.Unknown--
	}
	countTask(&j.totals, result.Status)
	switch {
	case result.Status == solve.Sat:
		j.outcome = schedule.Answered
	case result.Status == solve.Unknown:
		j.outcome = schedule.Undecided
	case result.GoalUnsat:
		j.outcome = schedule.Impossible
	default:
		j.outcome = schedule.Blocked
	}
	return result
}

func countTask(totals *store.SolverStats, status solve.Status) {
	totals.Tasks++
	switch status {
	case solve.Sat:
		totals.Sat++
	case solve.Unsat:
		totals.Unsat++
	default:
		totals.Unknown++
	}
}

func (j *Job) fits(answer []byte) bool {
	return len(answer) <= max(j.engine.options.MaxLen, len(j.Trace.Input))
}

// replay runs an answer. see, which may be nil, sees the run before it is judged.
func (j *Job) replay(answer []byte, see func(*execute.Run)) (kept bool, err error) {
	if !j.fits(answer) {
		return false, nil
	}
	// The resized one goes first, so that the corpus keeps the one whose later records are whole.
	keptResized, err := j.tryResized(answer)
	if err == nil {
		kept, err = j.Runner.Try(answer, see)
	}
	return kept || keptResized, err
}

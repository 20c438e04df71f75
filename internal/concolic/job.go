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
	"lurcher/internal/trace"
)

// Runner runs a job's answers.
type Runner interface {
	// Try runs an input on the fuzz program, shows the run to see, and reports whether the input was kept.
	Try(input []byte, see func(*execute.Run)) (kept bool, err error)
	// Sanitize runs an input on both programs, and reports whether it ends in a fault that is a new finding.
	Sanitize(input []byte) (found bool, err error)
	// Suspect offers an input to the sanitize program, for when that has time.
	Suspect(input []byte)
	// Compares runs an input, and returns its comparisons that guard an uncovered side.
	Compares(input []byte) ([]execute.Compare, error)
	// Gain is the worth of all that the answers have found.
	Gain() float64
}

// Job is one trace, and the goals along it.
type Job struct {
	*schedule.Job
	*Path
	Runner Runner
	Terms  schedule.Terms
	// Turn, unless 0, is the time after which the job leaves its goals for another turn.
	Turn time.Duration
	// Only, if set, chooses the events that give goals.
	Only func(trace.Event) bool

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
	// left holds the goals that there was no time for.
	left []schedule.Goal
	// groups and taken are made when first needed, by toggles and takes.
	groups map[program.FuncID][]int
	taken  []bool
	totals store.SolverStats
}

// aims lists the kinds of goal in the order of solving, each with its part of the job's time.
var aims = [...]struct {
	solve func(*Job, schedule.Goal, solve.Effort) error
	part  float64
}{
	schedule.FailCheck:    {(*Job).solveCheck, 1},
	schedule.LeaveObject:  {(*Job).solveAccess, 0.5},
	schedule.TakeNewSide:  {(*Job).solveUncovered, 1},
	schedule.TouchLimit:   {(*Job).solveLimit, 0.5},
	schedule.ReadEntry:    {(*Job).solveEntry, 0.25},
	schedule.MoveAddress:  {(*Job).solvePin, 0.125},
	schedule.RetakeSide:   {(*Job).solveRepeated, 0.125},
	schedule.CombineSides: {(*Job).solveCombination, 0.125},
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
	j.reasons = make(map[program.EdgeID]store.Reason)
	if j.Depth > schedule.Quick {
		j.Terms.Bar = 0 // so what the first pass left out is not lost
	}
	if j.Turn > 0 {
		err = j.takeTurn()
	} else {
		err = j.solveWhole()
	}
	if j.free(nil); err != nil {
		return hints, err
	}
	if err := j.solveUndecided(); err != nil || e.options.NoMutate {
		return hints, err
	}
	return j.hints(), nil
}

// solveWhole gives each aim its part of the time limit, and drops what that leaves.
func (j *Job) solveWhole() error {
	for aim, goals := range j.plan() {
		limit := time.Duration(aims[aim].part * float64(j.timeLimit()))
		rest, err := j.solveFast(goals, limit)
		if err == nil { // a first attempt is worth overrunning for
			_, err = j.solveFast(slices.DeleteFunc(rest, func(goal schedule.Goal) bool {
				return goal.Tries > 0 && !j.engine.odds.Prospect(goal, j.Terms.Spent).Owed
			}), 3*limit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// takeTurn goes round the aims until the turn is over, and keeps the goals that are still worth an attempt.
func (j *Job) takeTurn() (err error) {
	var goals [len(aims)][]schedule.Goal
	if j.Left == nil || j.Digest != j.Trace.Digest() { // the entry may have been trimmed
		goals = j.plan()
	} else {
		for _, goal := range j.Left {
			goals[goal.Aim] = append(goals[goal.Aim], goal)
		}
	}
	const rounds = 4
	for began, busy := time.Now(), true; busy && time.Since(began) < j.Turn && j.ctx.Err() == nil; {
		busy = false
		for aim := range goals {
			if goals[aim], err = j.solveFast(goals[aim], time.Duration(aims[aim].part*float64(j.Turn))/rounds); err != nil {
				return err
			}
			busy = busy || len(goals[aim]) > 0
		}
	}
	for _, goal := range slices.Concat(goals[:]...) {
		if p := j.engine.odds.Prospect(goal, j.Terms.Spent); p.Owed || p.Rate >= j.Terms.Bar {
			goal.Owed = p.Owed
			j.left = append(j.left, goal)
		}
	}
	return nil
}

// solveFast attempts the goals that are worth it without Z3, and returns those past the limit.
func (j *Job) solveFast(goals []schedule.Goal, limit time.Duration) (rest []schedule.Goal, err error) {
	for began := time.Now(); len(goals) > 0 && err == nil && j.ctx.Err() == nil && time.Since(began) <= limit; goals = goals[1:] {
		if p := j.engine.odds.Prospect(goals[0], j.Terms.Spent); p.Owed || p.Rate >= j.Terms.Bar {
			err = j.attempt(goals[0], solve.Low)
		}
	}
	return goals, err
}

func (j *Job) solveUndecided() error {
	slices.SortStableFunc(j.undecided, func(a, b schedule.Goal) int { return cmp.Compare(a.Tries, b.Tries) })
	effort, began, limit := solve.Normal, time.Now(), cmp.Or(j.Turn, j.timeLimit())
	if j.Depth == schedule.Paths && j.Entry != nil {
		effort = solve.High
	}
	for _, goal := range j.undecided {
		switch p := j.engine.odds.Prospect(goal, j.Terms.Spent); {
		case j.ctx.Err() != nil || !p.Owed && p.HardRate < j.Terms.Bar:
		case time.Since(began) > limit:
			j.left = append(j.left, goal)
		default:
			if err := j.attempt(goal, effort); err != nil {
				return err
			}
		}
	}
	return nil
}

// attempt solves one goal, and lets the odds learn from it.
func (j *Job) attempt(goal schedule.Goal, effort solve.Effort) error {
	var isFree func(trace.Event) bool
	if goal.Aim == schedule.CombineSides {
		isFree = func(event trace.Event) bool { return j.engine.rejoiningSides(event) != nil }
	}
	j.free(isFree)
	j.extend(goal.Event) // the path serves every later goal too, so its cost is not this one's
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

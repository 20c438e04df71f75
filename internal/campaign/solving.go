package campaign

import (
	"context"
	"slices"
	"time"

	"lurcher/internal/execute"
	"lurcher/internal/expr"
	"lurcher/internal/program"
	"lurcher/internal/schedule"
	"lurcher/internal/solve"
	"lurcher/internal/store"
	"lurcher/internal/trace"
)

// jobTime bounds each stage of a job, by depth.
var jobTime = [...]time.Duration{
	schedule.Quick:    300 * time.Millisecond,
	schedule.Thorough: 2 * time.Second,
	schedule.Paths:    2 * time.Second,
}

// Z3 is a thousand times dearer than the other rungs, so in the first pass it gets
// this part of the solving time, and a head start.
const (
	smtPart      = 0.2
	smtHeadStart = 400 * time.Millisecond
)

// solving is one job: a trace, and the goals along it.
type solving struct {
	*worker
	ctx   context.Context
	job   *schedule.Job
	trace *trace.Trace
	path  *lazyPath
	// hard holds the goals that only Z3 might settle.
	hard []hardGoal
	// infeasible tells, by check tried, whether every try was refuted.
	infeasible map[program.CheckID]bool
	// reasons tells why each side that was tried is still uncovered.
	reasons map[program.EdgeID]store.Reason
	// blocked are the conditions of those sides.
	blocked []expr.ID
	totals  store.SolverStats
}

// hardGoal is a goal to try again with more effort.
type hardGoal struct {
	tries uint32
	retry func(solve.Effort) error
}

// solve traces a job's input and solves its checks, and then its branches.
func (w *worker) solve(ctx context.Context, job *schedule.Job) error {
	b := w.board
	if !w.claim(job) {
		return nil
	}
	began := time.Now()
	b.Lock()
	openSides, cost := 0, b.quickLimit/4
	if job.Entry != nil {
		openSides, cost = len(b.frontier.OpenSides(job.Entry)), job.Entry.Cost
	}
	w.prepare(cost)
	b.Unlock()
	traced, err := w.tracer.Run(job.Input, max(schedule.TraceLimit(openSides, job.Depth), 20*cost))
	if err != nil {
		return err
	}
	s := &solving{
		worker: w, ctx: ctx, job: job, trace: traced, path: newLazyPath(w.solver, traced),
		infeasible: make(map[program.CheckID]bool), reasons: make(map[program.EdgeID]store.Reason),
	}
	w.watchBlindness(job, traced)
	if err := s.solveGoals(); err != nil {
		return err
	}
	if ctx.Err() != nil {
		return nil // the job is not done, so a resumed campaign must do it
	}
	if job.Entry != nil && !w.NoMutate {
		b.addHints(job.Entry, len(job.Input), s.hints())
	}
	s.share(s.record())
	if err := w.solver.Err(); err != nil {
		w.solverNote.Do(func() { w.Display.Note("solving goes on without Z3: " + err.Error()) })
	}
	w.solveTime += time.Since(began)
	return nil
}

func (s *solving) solveGoals() error {
	plan := s.plan()
	stages := []struct {
		goals []schedule.Goal
		solve func(schedule.Goal, solve.Effort) error
		limit time.Duration
	}{
		{plan.checks, s.solveCheck, jobTime[s.job.Depth]},
		{plan.accesses, s.solveAccess, jobTime[s.job.Depth] / 2},
		{plan.uncovered, s.solveUncovered, jobTime[s.job.Depth]},
		{plan.pins, s.solvePin, s.sideLineTime()},
		{plan.repeated, s.solveRepeated, s.sideLineTime()},
	}
	for _, stage := range stages {
		began := time.Now()
		for _, goal := range stage.goals {
			// A goal that was never tried is worth overrunning for.
			spent := time.Since(began)
			if s.ctx.Err() != nil || spent > 4*stage.limit {
				break
			}
			if spent > stage.limit && goal.Tries > 0 {
				continue
			}
			if err := stage.solve(goal, solve.Low); err != nil {
				return err
			}
		}
	}
	return s.solveHardGoals()
}

// sideLineTime bounds the goals that aim at no new edge or check. Beside
// mutation, which does such things well, they get little.
func (s *solving) sideLineTime() time.Duration {
	if s.NoMutate || s.job.Depth > schedule.Quick {
		return jobTime[s.job.Depth] / 8
	}
	return 2 * time.Millisecond
}

func (s *solving) solveHardGoals() error {
	slices.SortStableFunc(s.hard, func(a, b hardGoal) int { return int(a.tries) - int(b.tries) })
	began := time.Now()
	for _, goal := range s.hard {
		effort := solve.Normal
		switch {
		case s.ctx.Err() != nil, time.Since(began) > jobTime[s.job.Depth]:
			return nil
		case s.job.Depth == schedule.Quick && s.smtTime > smtHeadStart+time.Duration(smtPart*float64(s.solveTime)):
			return nil
		case s.job.Depth == schedule.Paths && s.job.Entry != nil:
			effort = solve.High
		}
		since := time.Now()
		if err := goal.retry(effort); err != nil {
			return err
		}
		s.smtTime += time.Since(since)
	}
	return nil
}

// ask gives the solver a goal at an event, and counts the task.
func (s *solving) ask(event int, task solve.Task) solve.Result {
	result := s.path.solve(event, task)
	if task.Effort != solve.Low { // a second try of a task that was unknown
		s.totals.Tasks--
		s.totals.Unknown--
	}
	countTask(&s.totals, result.Status)
	return result
}

// postpone keeps a goal that the fast rungs could not settle.
func (s *solving) postpone(goal schedule.Goal, effort solve.Effort, retry func(solve.Effort) error) {
	if effort == solve.Low {
		s.hard = append(s.hard, hardGoal{goal.Tries, retry})
	}
}

// replay runs an answer. hit, which may be nil, sees the run before it is judged.
func (s *solving) replay(answer []byte, hit func(*execute.Run)) (kept bool, err error) {
	if len(answer) > min(max(s.MaxLen, len(s.job.Input)), execute.MaxInput) {
		return false, nil
	}
	run, err := s.fuzzer.Run(answer)
	if err != nil {
		return false, err
	}
	if hit != nil {
		hit(run)
	}
	return s.judge(answer, run, fromSolver)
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

// blindTraces is how many seeds must give no symbolic branch before the user is told.
const blindTraces = 4

// watchBlindness tells the user at once if the solver has nothing to work on.
func (w *worker) watchBlindness(job *schedule.Job, traced *trace.Trace) {
	cause := traced.Diagnose()
	l := &w.board.ledger
	w.board.Lock()
	l.sighted = l.sighted || cause == ""
	if job.Entry != nil {
		l.blind++
	}
	tell := !l.sighted && l.blind == min(l.seeded, blindTraces)
	w.board.Unlock()
	if tell {
		w.Display.Note("no branch depends on the seeds, so the solver has nothing to do: " + cause)
	}
}

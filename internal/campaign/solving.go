package campaign

import (
	"context"

	"lurcher/internal/execute"
	"lurcher/internal/expr"
	"lurcher/internal/program"
	"lurcher/internal/schedule"
	"lurcher/internal/solve"
	"lurcher/internal/store"
	"lurcher/internal/trace"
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
	// aim and outcome describe the goal in hand.
	aim     schedule.Aim
	outcome schedule.Outcome
	// infeasible tells, by check tried, whether every try was refuted.
	infeasible map[program.CheckID]bool
	// reasons tells why each side that was tried is still uncovered.
	reasons map[program.EdgeID]store.Reason
	// merged holds, by repeated side, the input with all of its answers in it.
	merged map[program.EdgeID][]byte
	// blocked are the conditions of those sides.
	blocked []expr.ID
	totals  store.SolverStats
}

// solve traces a job's input and solves its checks, and then its branches.
func (w *worker) solve(ctx context.Context, job *schedule.Job) error {
	b := w.board
	b.Lock()
	openSides, cost := 0, b.quickLimit/4
	if job.Entry != nil {
		openSides, cost = len(b.frontier.OpenSides(job.Entry)), job.Entry.Cost
	}
	w.prepare(cost)
	b.Unlock()
	if job.Depth > schedule.Quick || w.NoMutate {
		w.tracer.SetOptions(trace.Thorough())
	} else {
		w.tracer.SetOptions(trace.Options{})
	}
	traced, err := w.tracer.Run(job.Input, max(schedule.TraceLimit(openSides, job.Depth), 20*cost))
	if err != nil {
		return err
	}
	s := &solving{
		worker: w, ctx: ctx, job: job, trace: traced, path: newLazyPath(w.solver, traced),
		infeasible: make(map[program.CheckID]bool), reasons: make(map[program.EdgeID]store.Reason),
		merged: make(map[program.EdgeID][]byte),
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
	switch {
	case result.Status == solve.Sat:
		s.outcome = schedule.Answered
	case result.Status == solve.Unknown:
		s.outcome = schedule.Undecided
	case result.GoalUnsat:
		s.outcome = schedule.Impossible
	default:
		s.outcome = schedule.Blocked
	}
	return result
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

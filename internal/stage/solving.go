package stage

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"lurcher/internal/concolic"
	"lurcher/internal/corpus"
	"lurcher/internal/execute"
	"lurcher/internal/feedback"
	"lurcher/internal/schedule"
	"lurcher/internal/solve"
	"lurcher/internal/store"
	"lurcher/internal/trace"
)

const (
	// stallTime is how long mutation must find nothing before the stalled policy solves.
	stallTime = 5 * time.Second
	// blindTraces is how many entries must give no symbolic branch before the user is told.
	blindTraces = 4
	// A job's turn is leastTurn, and tracesPerTurn times what its trace took, which each turn repeats.
	leastTurn, tracesPerTurn, longestTurn = 50 * time.Millisecond, 6, 2 * time.Second
	// leastAnswerLimit is longer than a child's, since an answer often opens much new code.
	leastAnswerLimit = 10 * time.Millisecond
)

// solving traces an input, and runs the answers to its goals.
type solving struct {
	session *Session
	claims  claims
	workers []solvingState
	// blind counts the entries traced, and sighted tells whether any had a symbolic branch.
	blind   atomic.Int64
	sighted atomic.Bool
}

type solvingState struct {
	tracer *trace.Tracer
	solver *solve.Solver
}

func newSolving(s *Session) *solving {
	v := &solving{session: s, claims: claims{session: s}, workers: make([]solvingState, s.Workers)}
	s.onEntry = append(s.onEntry, func(entry *corpus.Entry, _ []byte, from Origin) error {
		switch job := (&schedule.Job{Entry: entry}); {
		case s.NoSolve, s.SeedsOnly && from != FromSeed:
		case s.Engine.Traced(entry.Hash):
			s.Engine.Queue.Done(job, false)
		default:
			s.Engine.Queue.Add(job)
		}
		return nil
	})
	return v
}

func (*solving) Budget() schedule.Budget { return schedule.Budget{Source: schedule.Solving, Part: 1} }

func (v *solving) Ready() bool { return v.claims.ready() && v.mayTrace() }

func (v *solving) mayTrace() bool {
	s := v.session
	return s.NoMutate || s.Policy != schedule.Stalled || s.sinceLastFind() > stallTime
}

func (v *solving) Run(ctx context.Context, w *Worker) error {
	s, next := v.session, v.claims.next()
	if next == nil {
		return nil
	}
	input, cost, path := next.Stone, cmp.Or(next.Cost, s.usualLimit/4), []uint32(nil)
	if next.Entry != nil {
		contents := w.load(next.Entry)
		if contents == nil {
			return nil
		}
		input, cost, path = contents.Data, next.Entry.Cost(), next.Entry.Sites()
	}
	if next.Cost = cost; s.NoMutate {
		w.prepare(max(s.usualLimit, 4*cost))
	} else {
		w.prepare(max(leastAnswerLimit, 4*cost))
	}
	if next.Entry != nil && path == nil {
		run, err := w.probe(input, FromSolver)
		if err != nil {
			return err
		}
		path = feedback.Sites(s.features.Features(run))
	}
	limit := max(schedule.TraceLimit(s.Engine.Frontier.Outlook(path).Sides, next.Depth), 20*cost)
	began := time.Now()
	traced, err := v.trace(ctx, w, input, next.Depth, limit)
	if err != nil {
		return err
	}
	v.watchBlindness(next, traced)
	solver := v.workers[w.id].solver
	job := &concolic.Job{Job: next, Path: concolic.NewPath(solver, traced), Runner: answers{w}, Terms: s.Share.Terms()}
	if !s.NoMutate { // else nothing waits for the core
		job.Turn = min(leastTurn+tracesPerTurn*time.Since(began), longestTurn)
	}
	hints, err := s.Engine.Solve(ctx, job)
	if err != nil || ctx.Err() != nil {
		return err // the job is not done, so a resumed campaign must do it
	}
	if next.Entry != nil && next.Left == nil {
		s.Corpus.AddHints(next.Entry, len(input), hints)
	}
	v.claims.finish(next, s.Engine.Book(job, path))
	s.Engine.Queue.Done(next, w.gain >= gainNewEdge)
	if err := solver.Err(); err != nil {
		s.NoteOnce("solving goes on without Z3", err.Error())
	}
	return nil
}

func (v *solving) trace(ctx context.Context, w *Worker, input []byte, depth schedule.Depth, limit time.Duration) (_ *trace.Trace, err error) {
	s, state := v.session, &v.workers[w.id]
	if state.tracer == nil {
		if state.tracer, err = trace.Start(s.Target, trace.Options{}); err != nil {
			return nil, err
		}
		context.AfterFunc(ctx, state.tracer.Interrupt)
		options := s.Solver
		options.Seed = w.random.Uint64()
		state.solver = solve.New(options)
	}
	if state.tracer.SetOptions(trace.Options{}); depth > schedule.Quick || s.NoMutate {
		state.tracer.SetOptions(trace.Thorough())
	}
	return state.tracer.Run(input, limit)
}

// watchBlindness tells the user at once if the solver has nothing to work on.
func (v *solving) watchBlindness(job *schedule.Job, traced *trace.Trace) {
	if v.sighted.Load() || job.Entry == nil {
		return
	}
	if cause := traced.Diagnose(); cause == "" {
		v.sighted.Store(true)
	} else if int(v.blind.Add(1)) >= min(len(v.session.Corpus.Entries()), blindTraces) {
		v.session.NoteOnce("no branch depends on the seeds, so the solver has nothing to do", cause)
	}
}

func (v *solving) Close() (err error) {
	for _, state := range v.workers {
		if state.tracer != nil {
			state.solver.Close()
			err = errors.Join(err, state.tracer.Close())
		}
	}
	clear(v.workers)
	return err
}

// answers is a worker as a concolic.Runner.
type answers struct{ *Worker }

func (a answers) Try(input []byte, see func(*execute.Run)) (bool, error) {
	entry, err := a.try(input, FromSolver, see)
	return entry != nil, err
}

func (a answers) Sanitize(input []byte) (bool, error) {
	run, err := a.Fuzzer.Run(input)
	if err != nil {
		return false, err
	}
	if run.Status != execute.Exited && run.Status != execute.Crashed {
		return false, a.fail(input, run, FromSolver)
	}
	a.countFailure(run)
	result, err := a.examine(input, run, FromSolver)
	if err == nil && run.Status == execute.Exited && run.Novelty != 0 {
		_, err = a.admit(input, run, FromSolver, false)
	}
	return slices.ContainsFunc(result.Findings, func(f *store.Finding) bool { return f.Fault != "" }), err
}

func (a answers) Suspect(input []byte) {
	a.session.sanitizeLater(input, FromSolver)
	a.session.screenLater(input, FromSolver)
}

func (a answers) Compares(input []byte) ([]execute.Compare, error) { return a.Fuzzer.Compares(input) }

func (a answers) Gain() float64 { return a.gain }

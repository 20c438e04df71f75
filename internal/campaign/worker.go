package campaign

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"lurcher/internal/execute"
	"lurcher/internal/mutate"
	"lurcher/internal/schedule"
	"lurcher/internal/solve"
	"lurcher/internal/trace"
	"lurcher/internal/triage"
)

// worker is one core's processes. Only interrupt may be called from another goroutine.
type worker struct {
	*campaign
	random   *rand.Rand
	fuzzer   *execute.Fuzzer
	examiner *triage.Examiner
	mutation mutation
	// tracer and solver are nil if the session does not solve.
	tracer *trace.Tracer
	solver *solve.Solver

	// seenCounts and seenFailed are how far the board's logs have been replayed.
	seenCounts, seenFailed int
	// counted is how many of the fuzzer's runs are in the totals.
	counted uint64
	// limit is the fuzzer's present time-out.
	limit time.Duration
	// gain is the worth of what the present job has found.
	gain float64
	// faults counts the worker's findings that end in a crash or an ASan report.
	faults int
}

func startWorker(ctx context.Context, c *campaign, id int) (_ *worker, err error) {
	w := &worker{campaign: c, random: rand.New(rand.NewPCG(c.RandomSeed, uint64(id)))}
	defer func() {
		if err != nil {
			err = errors.Join(err, w.close())
		}
	}()
	w.mutation.mutator = mutate.New(w.random.Uint64(), c.Dictionary)
	if w.fuzzer, err = execute.StartFuzzer(c.Target); err != nil {
		return nil, err
	}
	if w.examiner, err = c.registry.Start(ctx, c.Target); err != nil {
		return nil, err
	}
	if c.NoSolve {
		return w, nil
	}
	options := c.Solver
	options.Seed = w.random.Uint64()
	w.solver = solve.New(options)
	if w.tracer, err = trace.Start(c.Target, trace.Options{}); err != nil {
		return nil, err
	}
	return w, nil
}

func (w *worker) close() (err error) {
	if w.solver != nil {
		w.solver.Close()
	}
	if w.tracer != nil {
		err = w.tracer.Close()
	}
	if w.examiner != nil {
		err = errors.Join(err, w.examiner.Close())
	}
	if w.fuzzer != nil {
		err = errors.Join(err, w.fuzzer.Close())
	}
	return err
}

// interrupt cuts the present run short. The examiner is left alone, so that a
// finding in the making is not lost.
func (w *worker) interrupt() {
	w.fuzzer.Interrupt()
	if w.tracer != nil {
		w.tracer.Interrupt()
	}
}

// loop does jobs until ctx ends or none is left.
func (w *worker) loop(ctx context.Context) error {
	for {
		next, err := w.board.take(ctx, w.campaign)
		if err != nil {
			return err
		}
		switch {
		case next == nil:
			err = w.receive()
		case next.work == schedule.Solve && w.Cluster != nil:
			err = w.performIfGranted(ctx, next)
		default:
			err = w.perform(ctx, next)
		}
		if err != nil {
			return err
		}
	}
}

// perform does a task, and books its cost and gain.
func (w *worker) perform(ctx context.Context, next *task) error {
	began := time.Now()
	w.gain = 0
	err := w.do(ctx, next)
	w.board.release(next.work, time.Since(began), w.gain, w.uncountedRuns())
	return err
}

func (w *worker) do(ctx context.Context, next *task) error {
	switch next.work {
	case schedule.Mutate:
		return w.mutate(ctx)
	case schedule.Solve:
		return w.solve(ctx, next.job)
	case schedule.Sanitize:
		_, err := w.examine(next.suspect.input, nil, next.suspect.origin)
		return err
	case schedule.Await:
		w.setLimit(w.Target.Timeout)
		_, _, err := w.try(next.suspect.input, next.suspect.origin)
		return err
	default:
		_, err := w.examiner.Polish(ctx)
		return err
	}
}

// finish gives the last inputs to the sanitize program and completes the
// findings, as far as it gets before ctx ends.
func (w *worker) finish(ctx context.Context) error {
	if err := w.confirmLastFindings(ctx); err != nil && !errors.Is(err, execute.ErrInterrupted) {
		return err
	}
	// The other workers have stopped, so the board needs no lock.
	for began := time.Now(); w.board.suspects.unsanitized() > 0 && time.Since(began) < closingTime/3 && ctx.Err() == nil; {
		next := w.board.suspects.nextUnsanitized()
		if _, err := w.examine(next.input, nil, next.origin); err != nil && !errors.Is(err, execute.ErrInterrupted) {
			return err
		}
	}
	return w.examiner.Finish(ctx, closingTime)
}

func (w *worker) uncountedRuns() uint64 {
	runs := w.fuzzer.Runs() - w.counted
	w.counted += runs
	return runs
}

// catchUp tells the fuzz program what every worker has seen. The board must be locked.
func (w *worker) catchUp() {
	b := w.board
	w.fuzzer.MarkSeen(b.seenLog[w.seenCounts:], b.failedLog[w.seenFailed:])
	w.seenCounts, w.seenFailed = len(b.seenLog), len(b.failedLog)
}

func (w *worker) setLimit(limit time.Duration) {
	w.limit = min(limit, w.Target.Timeout)
	w.fuzzer.SetTimeout(w.limit)
}

// prepare readies the fuzzer for relatives of an input of the given cost. The
// board must be locked.
func (w *worker) prepare(cost time.Duration) {
	w.catchUp()
	w.setLimit(max(w.board.quickLimit, 4*cost))
}

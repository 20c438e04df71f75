package stage

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"lurcher/internal/execute"
	"lurcher/internal/schedule"
)

const (
	// To confirm one hang takes seconds, so a young session does it only in a lull of its finds.
	lull, youth = 10 * time.Second, 2 * time.Minute
	// lateAllowance is how long the end of a session begins new runs of slow inputs,
	// on the short rungs and again on the long ones, unless a hang would fail it.
	lateAllowance = 3 * time.Second
)

// hangs gives slow inputs the long rungs of their ladder, and then has triage confirm them.
type hangs struct {
	session *Session
	began   time.Duration
	// edges are those of the inputs that wait, and of confirmed hangs.
	edges   marks
	waiting queue[suspect]
	// busy keeps the workers from all taking one in the same lull.
	busy atomic.Bool
}

func newHangs(s *Session) *hangs {
	h := &hangs{session: s, began: s.Age(), edges: newMarks(len(s.Target.Build.Edges))}
	s.confirmHangLater = func(slow suspect) {
		slow.limit, slow.outcome.Status = s.Target.Timeout, execute.TimedOut
		h.offer(slow)
	}
	return h
}

func (h *hangs) offer(slow suspect) {
	if slow.from == FromSeed || hasRoom(&h.waiting, slow.input, mostSlow) {
		h.waiting.push(slow)
	} else {
		h.edges.release(slow.claimed)
	}
}

func (h *hangs) hasRung(slow suspect) bool {
	return slow.outcome.Status == execute.TimedOut && slow.limit < h.session.Target.Timeout
}

// rerun gives an input its next rung, and reports whether it was stopped there too.
func (h *hangs) rerun(w *Worker, slow *suspect) (stopped bool, err error) {
	w.prepare(nextRung(slow.limit))
	run, err := w.Fuzzer.Run(slow.input)
	if err != nil {
		h.waiting.push(*slow)
		return false, err
	}
	if slow.limit, slow.outcome = w.limit, run.Outcome; run.Status == execute.TimedOut || run.Status == execute.OutOfMemory {
		w.countFailure(run)
		return true, w.confirmChecks(slow.input, run, slow.from)
	}
	h.edges.release(slow.claimed) // a true hang may take the same edges
	_, err = w.judge(slow.input, run, slow.from)
	return false, err
}

func (*hangs) Budget() schedule.Budget { return schedule.Budget{Part: 0.015} }

func (h *hangs) Ready() bool {
	s := h.session
	return h.waiting.len() > 0 && !h.busy.Load() && (s.NoMutate || s.sinceLastFind() > lull || s.Age()-h.began > youth)
}

func (h *hangs) Run(ctx context.Context, w *Worker) error {
	h.busy.Store(true)
	defer h.busy.Store(false)
	return h.confirm(ctx, w)
}

func (h *hangs) confirm(_ context.Context, w *Worker) error {
	slow, ok := h.waiting.oldest()
	if !ok {
		return nil
	}
	for h.hasRung(slow) {
		if stopped, err := h.rerun(w, &slow); !stopped || err != nil {
			return err
		}
	}
	result, err := w.replay(w.Examiner.ExamineSlow, w.forTriage(slow))
	if result.Passed {
		h.edges.release(slow.claimed)
	}
	if errors.Is(err, execute.ErrInterrupted) {
		h.waiting.push(slow)
	}
	return err
}

func (h *hangs) Finish(ctx context.Context, w *Worker) error {
	return h.settle(ctx, w, h.confirm, &h.waiting)
}

// settle runs jobs until the queues are empty, and sets apart what it has no time for.
// Seeds are the first in their queue, and always have time.
func (h *hangs) settle(ctx context.Context, w *Worker, job func(context.Context, *Worker) error, queues ...*queue[suspect]) (err error) {
	began := time.Now()
	hasTime := func(next suspect) bool {
		return h.session.HangsFail || next.from == FromSeed || time.Since(began) < lateAllowance
	}
	for _, waiting := range queues {
		for err == nil && ctx.Err() == nil && waiting.startsWith(hasTime) {
			if err = job(ctx, w); err != nil && !errors.Is(err, execute.ErrInterrupted) {
				return err
			}
		}
		for slow, ok := waiting.oldest(); ok; slow, ok = waiting.oldest() {
			if slow.limit < leastRung {
				continue // it was hardly slow
			}
			if err := w.Examiner.SetApart(w.forTriage(slow), "the campaign ended before it was tried under a longer limit"); err != nil {
				return err
			}
		}
	}
	return nil
}

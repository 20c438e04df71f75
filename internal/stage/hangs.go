package stage

import (
	"context"
	"errors"
	"math"
	"time"

	"lurcher/internal/execute"
	"lurcher/internal/schedule"
)

const (
	// To confirm one hang takes seconds, so a young session does it only in a lull of its finds.
	lull, youth = 2 * time.Second, 2 * time.Minute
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
}

func newHangs(s *Session) *hangs {
	h := &hangs{session: s, began: s.Age(), edges: newMarks(len(s.Target.Build.Edges))}
	s.confirmHangLater = func(slow suspect) {
		slow.limit = s.Target.Timeout
		h.offer(slow)
	}
	return h
}

func (h *hangs) offer(slow suspect) {
	// One that has no edges of its own is worth a place only if nothing else waits.
	if len(slow.claimed) > 0 && hasRoom(&h.waiting, slow.input, mostSlow) || h.waiting.len() == 0 {
		h.waiting.push(slow)
	} else {
		h.edges.release(slow.claimed)
	}
}

// rerun gives an input its next rung, and returns the run if that was stopped too.
func (h *hangs) rerun(w *Worker, slow *suspect) (*execute.Run, error) {
	w.prepare(nextRung(slow.limit))
	run, err := w.Fuzzer.Run(slow.input)
	if err != nil {
		h.waiting.push(*slow)
		return nil, err
	}
	if slow.limit, slow.outcome = w.limit, run.Outcome; run.Status == execute.TimedOut || run.Status == execute.OutOfMemory {
		w.countFailure(run)
		return run, nil
	}
	h.edges.release(slow.claimed) // a true hang may take the same edges
	_, err = w.judge(slow.input, run, slow.from)
	return nil, err
}

func (*hangs) Budget() schedule.Budget { return schedule.Budget{Part: 0.015} }

func (h *hangs) Ready() bool {
	s := h.session
	return h.waiting.len() > 0 && (s.NoMutate || s.sinceLastFind() > lull || s.Age()-h.began > youth)
}

func (h *hangs) Run(_ context.Context, w *Worker) error {
	slow, ok := h.waiting.oldest()
	if !ok {
		return nil
	}
	for slow.outcome.Status == execute.TimedOut && slow.limit < h.session.Target.Timeout {
		if run, err := h.rerun(w, &slow); run == nil {
			return err
		}
	}
	_, err := w.gain(w.Examiner.ExamineSlow(w.forTriage(slow)))
	if errors.Is(err, execute.ErrInterrupted) {
		h.waiting.push(slow)
	}
	return err
}

func (h *hangs) Finish(ctx context.Context, w *Worker) error { return h.settle(ctx, w, h, &h.waiting) }

// settle runs a stage until its queues are empty, and sets apart what it has no time for.
func (h *hangs) settle(ctx context.Context, w *Worker, stage Stage, queues ...*queue[suspect]) error {
	allowance := lateAllowance
	if h.session.HangsFail {
		allowance = math.MaxInt64
	}
	began := time.Now()
	for _, waiting := range queues {
		for waiting.len() > 0 && ctx.Err() == nil && time.Since(began) < allowance {
			if err := stage.Run(ctx, w); err != nil && !errors.Is(err, execute.ErrInterrupted) {
				return err
			}
		}
		for slow, ok := waiting.oldest(); ok; slow, ok = waiting.oldest() {
			if len(slow.claimed) == 0 || slow.limit < leastRung {
				continue // another stands for it, or it was hardly slow
			}
			if err := w.Examiner.SetApart(w.forTriage(slow), "the campaign ended before it was tried under a longer limit"); err != nil {
				return err
			}
		}
	}
	return nil
}

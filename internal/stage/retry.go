package stage

import (
	"context"
	"time"

	"lurcher/internal/argv"
	"lurcher/internal/execute"
	"lurcher/internal/schedule"
)

// Most runs are stopped long before --timeout. One that was stopped somewhere new
// climbs a ladder of longer limits, until it ends or is confirmed as a hang. retry
// does the short rungs, and hangs the rest.
const (
	// Each rung is rungFactor times the last, and at least leastRung.
	rungFactor = 8
	leastRung  = 20 * time.Millisecond
	// longestRetry is the last rung that costs little.
	longestRetry = 200 * time.Millisecond
	mostSlow     = 64
)

type retry struct {
	hangs *hangs
	// promising inputs were stopped in new code.
	promising, others queue[suspect]
}

func newRetry(s *Session, hangs *hangs) Stage {
	r := &retry{hangs: hangs}
	s.onFailure = append(s.onFailure, r.offer)
	return r
}

func nextRung(limit time.Duration) time.Duration { return max(leastRung, rungFactor*limit) }

func (r *retry) offer(w *Worker, run *execute.Run, slow suspect) error {
	if run.Status == execute.Crashed {
		return nil
	}
	waiting, promising := &r.others, run.Novelty&execute.NewEdge != 0
	if promising {
		waiting = &r.promising
	}
	if hasRoom(waiting, slow.input, mostSlow) {
		if claimed := r.hangs.edges.claim(run); len(claimed) > 0 || promising && w.limit < leastRung {
			// An option that asks for much work gets no more time for it.
			kept := newSuspect(argv.Tame(slow.input, argv.Modest), slow.from, run.Outcome)
			kept.limit, kept.claimed = w.limit, claimed
			r.climb(waiting, kept)
		}
	}
	return w.confirmChecks(slow.input, run, slow.from)
}

// climb queues an input for its next rung.
func (r *retry) climb(waiting *queue[suspect], slow suspect) {
	if r.hangs.hasRung(slow) && nextRung(slow.limit) <= longestRetry {
		waiting.push(slow)
	} else if len(slow.claimed) > 0 {
		r.hangs.offer(slow)
	}
}

func (*retry) Budget() schedule.Budget { return schedule.Budget{Part: 0.04} }

func (r *retry) Ready() bool { return r.promising.len()+r.others.len() > 0 }

func (r *retry) Run(_ context.Context, w *Worker) error {
	slow, ok := r.promising.newest()
	if !ok {
		if slow, ok = r.others.oldest(); !ok {
			return nil
		}
	}
	stopped, err := r.hangs.rerun(w, &slow)
	if stopped && len(slow.claimed) > 0 { // else another input stands for it
		r.climb(&r.others, slow)
	}
	return err
}

func (r *retry) Finish(ctx context.Context, w *Worker) error {
	return r.hangs.settle(ctx, w, r.Run, &r.promising, &r.others)
}

package stage

import (
	"context"
	"sync/atomic"
	"time"

	"lurcher/internal/schedule"
)

const (
	// mixedEdits is how many random joins of edits follow an entry's single ones.
	mixedEdits = 128
	// visitBits is the width of a place's hash.
	visitBits = 18
)

// resweep is sweep for a plateau. A bug may need more than its one field, so each place
// gets its edits again on other entries, the rarest places most often, and several at once.
type resweep struct {
	solving *solving
	tactic  tactic
	// visits counts, by the hash of a place, the entries that came to it.
	visits  []atomic.Uint32
	waiting queue[*swept]
}

func newResweep(s *Session, solving *solving) Stage {
	return &resweep{solving: solving, tactic: tactic{plateau: &s.plateau}, visits: make([]atomic.Uint32, 1<<visitBits)}
}

// Budget leaves the limit to the tactic.
func (*resweep) Budget() schedule.Budget { return schedule.Budget{Part: 1} }

func (r *resweep) Ready() bool {
	s := r.solving.session
	return !s.NoSolve && !s.NoMutate && r.tactic.due() && r.solving.mayTrace()
}

func (r *resweep) Run(ctx context.Context, w *Worker) (err error) {
	began := time.Now()
	defer w.bookAsSolving(began)
	defer func() { r.tactic.spend(time.Since(began), w.gain) }()
	next, ok := r.waiting.oldest()
	if !ok {
		parent := w.newParent(w.session.Corpus.Pick(w.random))
		if parent == nil {
			return nil
		}
		next, err = r.solving.planSweep(ctx, w, parent, func(place uint64) bool {
			// The first entry's common places would take minutes.
			const doubt = 16
			return w.random.Uint32N(doubt+r.visits[place>>(64-visitBits)].Add(1)) == 0
		})
		if err != nil {
			return err
		}
		next.Mix(w.random, mixedEdits)
	}
	done, err := next.run(ctx, w)
	if !done {
		r.waiting.push(next)
	}
	return err
}

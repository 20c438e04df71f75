package stage

import (
	"context"
	"sync/atomic"
	"time"

	"lurcher/internal/execute"
	"lurcher/internal/schedule"
)

// sanitize runs new behaviour on the sanitize program, for the memory errors that do
// not crash.
type sanitize struct {
	waitingEntries
	// others are inputs that the corpus did not keep.
	others queue[suspect]
	// sequenced is set once a worker has run the earlier inputs of a harness in one process.
	sequenced atomic.Bool
}

// mostOthers bounds them. Mutation has no end of samples, which only fill the time that is left.
var mostOthers = map[Origin]int{FromMutation: 0, FromSolver: 64, FromImport: 4096}

func newSanitize(s *Session) Stage {
	z := new(sanitize)
	s.onEntry = append(s.onEntry, z.listen)
	s.sanitizeLater = func(input []byte, from Origin) bool {
		room := hasRoom(&z.others, input, mostOthers[from]) || !z.Ready()
		if room {
			z.others.push(newSuspect(input, from, execute.Outcome{}))
		}
		return room
	}
	return z
}

func (*sanitize) Budget() schedule.Budget { return schedule.Budget{Part: 0.04} }

func (z *sanitize) Ready() bool { return z.len()+z.others.len() > 0 }

func (z *sanitize) Run(_ context.Context, w *Worker) error {
	next, ok := w.takeEntry(&z.newEdges)
	if !ok {
		next.suspect, ok = z.others.newest()
	}
	if !ok {
		if next, ok = w.takeEntry(&z.newCounts); !ok {
			return nil
		}
	}
	result, err := w.examine(next.input, nil, next.from)
	if err == nil && result.Passed && next.hash != "" {
		w.session.sanitized.Store(next.hash, true)
	}
	return err
}

// Finish leaves the entries that it does not get to for the start of the next session.
func (z *sanitize) Finish(ctx context.Context, w *Worker) error {
	if err := drain(ctx, w, z, 500*time.Millisecond); err != nil || z.sequenced.Swap(true) {
		return err
	}
	_, err := w.Examiner.ExamineSequences(ctx, 500*time.Millisecond, w.session.Age().Seconds())
	return err
}

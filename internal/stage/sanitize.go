package stage

import (
	"context"
	"time"

	"lurcher/internal/corpus"
	"lurcher/internal/execute"
	"lurcher/internal/schedule"
)

// sanitize runs new behaviour on the sanitize program, for the memory errors that do
// not crash. It takes the latest first, which has gone deepest into the program.
type sanitize struct {
	// newEdges are the entries that reached new code, and newCounts the rest.
	newEdges, newCounts queue[foundEntry]
	// others are inputs that the corpus did not keep.
	others queue[suspect]
}

// mostOthers bounds them. Mutation has no end of samples, which only fill the time that is left.
var mostOthers = map[Origin]int{FromMutation: 0, FromSolver: 64, FromImport: 4096}

type foundEntry struct {
	*corpus.Entry
	from Origin
}

func newSanitize(s *Session) Stage {
	z := new(sanitize)
	s.onEntry = append(s.onEntry, func(entry *corpus.Entry, _ []byte, from Origin) error {
		switch {
		case from == FromSeed: // it has been there
		case entry.NewEdge:
			z.newEdges.push(foundEntry{entry, from})
		default:
			z.newCounts.push(foundEntry{entry, from})
		}
		return nil
	})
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

func (z *sanitize) Ready() bool { return z.newEdges.len()+z.newCounts.len()+z.others.len() > 0 }

func (z *sanitize) Run(_ context.Context, w *Worker) error {
	next, ok := z.newEdges.newest()
	if !ok {
		if other, ok := z.others.newest(); ok {
			_, err := w.examine(other.input, nil, other.from)
			return err
		}
		if next, ok = z.newCounts.newest(); !ok {
			return nil
		}
	}
	// The folder has the input as it was found: trimming may have cut the error out.
	input, err := w.session.Folder.Input(next.Hash)
	if err != nil {
		w.noteGone(err)
		return nil
	}
	result, err := w.examine(input, nil, next.from)
	if err == nil && result.Passed {
		w.session.sanitized.Store(next.Hash, true)
	}
	return err
}

// Finish leaves the entries that it does not get to for the start of the next session.
func (z *sanitize) Finish(ctx context.Context, w *Worker) error {
	if err := drain(ctx, w, z, 500*time.Millisecond); err != nil || w.id > 0 {
		return err
	}
	_, err := w.Examiner.ExamineSequences(ctx, 500*time.Millisecond, w.session.Age().Seconds())
	return err
}

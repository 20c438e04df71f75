package stage

import (
	"context"
	"slices"
	"time"

	"lurcher/internal/argv"
	"lurcher/internal/corpus"
	"lurcher/internal/execute"
	"lurcher/internal/mutate"
	"lurcher/internal/schedule"
)

// leastTrimmed is the size below which trimming gains nothing.
const leastTrimmed = 48

// trim drops the parts of an entry that its path does not depend on. The folder
// keeps the input as it was found.
type trim struct{ waiting pending }

func newTrim(s *Session) Stage {
	t := new(trim)
	s.onPick = append(s.onPick, func(entry *corpus.Entry) {
		if entry.Size() >= leastTrimmed && !entry.Near { // its path does not show what it was kept for
			t.waiting.offer(entry)
		}
	})
	return t
}

func (*trim) Budget() schedule.Budget { return schedule.Budget{Source: schedule.Mutation, Part: 0.06} }

func (t *trim) Ready() bool { return t.waiting.len() > 0 }

func (t *trim) Run(_ context.Context, w *Worker) error {
	parent := t.waiting.take(w)
	if parent == nil {
		return nil
	}
	run, err := w.probe(parent.Data, FromMutation)
	if err != nil || run.Status != execute.Exited {
		return err
	}
	path, cost, deadline := run.PathHash, parent.Cost(), time.Now().Add(onceTime)
	file, options := argv.Cut(parent.Data)
	shorter := mutate.Trim(file, func(input []byte) (same bool) {
		if err != nil || time.Now().After(deadline) {
			return false
		}
		_, err = w.try(append(slices.Clip(input), options...), FromMutation, func(run *execute.Run) {
			if same = run.Status == execute.Exited && run.PathHash == path; same {
				cost = min(cost, run.Duration)
			}
		})
		return same
	})
	if len(shorter) < len(file) {
		w.session.Corpus.Shrink(parent.Entry, append(slices.Clip(shorter), options...), cost)
	}
	return err
}

package stage

import (
	"context"

	"lurcher/internal/schedule"
)

// crossOver has the harness's LLVMFuzzerCustomCrossOver join the input that the power
// schedule picks with others of the corpus.
type crossOver struct{ session *Session }

func newCrossOver(s *Session) Stage { return &crossOver{s} }

func (*crossOver) Budget() schedule.Budget {
	return schedule.Budget{Source: schedule.Mutation, Part: 0.15}
}

func (c *crossOver) Ready() bool {
	return c.session.Target.Build.CustomCrossOver && !c.session.NoMutate
}

func (c *crossOver) Run(_ context.Context, w *Worker) error {
	s := c.session
	parent := w.newParent(s.Corpus.Pick(w.random))
	// libFuzzer gives it no empty input, so it need not cope with one.
	if parent == nil || len(parent.Data) == 0 {
		return nil
	}
	w.batch.Reset()
	for range parent.batchSize() {
		donor := s.Corpus.Donor(w.random)
		room := min(s.MaxLen, 2*(len(parent.Data)+len(donor))+4*startLen)
		if len(donor) > 0 && !w.batch.AddCrossed(parent.Data, donor, room, w.random.Uint32()) {
			break
		}
	}
	return w.runBatch(parent, nil)
}

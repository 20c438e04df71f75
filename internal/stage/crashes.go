package stage

import (
	"context"
	"time"

	"lurcher/internal/execute"
	"lurcher/internal/schedule"
)

// crashes holds back the flood of crashes that follows a shallow bug. One with an edge
// that no earlier crash had is replayed at once. Any other is most likely known, but
// two bugs can share all their edges, so those are sampled, new paths first.
type crashes struct {
	edges, paths marks
	repeats      queue[suspect]
}

// mostUnrepeated is how many crashes that did not happen again give their edges back,
// so that the next one is replayed with the inputs that came before it.
const mostUnrepeated = 8

func newCrashes(s *Session) Stage {
	c := &crashes{edges: newMarks(len(s.Target.Build.Edges)), paths: newMarks(1 << 20)}
	s.onFailure = append(s.onFailure, c.offer)
	return c
}

func (c *crashes) offer(w *Worker, run *execute.Run, crash suspect) error {
	if run.Status != execute.Crashed {
		return nil
	}
	claimed := c.edges.claim(run)
	if len(claimed) == 0 && !w.needsReplay(run) {
		if hasRoom(&c.repeats, crash.input, 64) && c.paths.add(run.PathHash) || c.repeats.len() == 0 && crash.from != FromImport {
			repeat := newSuspect(crash.input, crash.from, run.Outcome)
			repeat.badAccesses = run.BadAccesses()
			c.repeats.push(repeat)
		}
		return nil
	}
	result, err := w.examine(crash.input, run, crash.from)
	if result.Unrepeated && w.session.Registry.Unrepeated() <= mostUnrepeated {
		c.edges.release(claimed)
	}
	return err
}

func (*crashes) Budget() schedule.Budget { return schedule.Budget{Part: 0.02} }

func (c *crashes) Ready() bool { return c.repeats.len() > 0 }

func (c *crashes) Run(_ context.Context, w *Worker) error {
	crash, ok := c.repeats.newest()
	if !ok {
		return nil
	}
	_, err := w.replay(w.Examiner.Examine, w.forTriage(crash))
	return err
}

func (c *crashes) Finish(ctx context.Context, w *Worker) error {
	return drain(ctx, w, c, 300*time.Millisecond)
}

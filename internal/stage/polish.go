package stage

import (
	"context"
	"time"

	"lurcher/internal/schedule"
)

// ClosingTime is how long the end of a session goes on minimising, and how long
// the user waits after an interrupt.
const ClosingTime = 1500 * time.Millisecond

// polish explains and minimises findings.
type polish struct{ session *Session }

func newPolish(s *Session) Stage { return polish{s} }

func (polish) Budget() schedule.Budget { return schedule.Budget{Part: 0.02, Optional: true} }

func (p polish) Ready() bool {
	unexplained, unminimized := p.session.Registry.Backlog()
	return unexplained+unminimized > 0
}

func (polish) Run(ctx context.Context, w *Worker) error {
	did, err := w.Examiner.Polish(ctx)
	if !did { // other workers hold all that is left
		time.Sleep(time.Millisecond)
	}
	return err
}

func (p polish) Finish(ctx context.Context, w *Worker) error {
	if w.id > 0 {
		return nil // so that the user is told once what is left
	}
	if p.session.OutOfTime {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, ClosingTime)
		defer cancel()
		defer context.AfterFunc(ctx, w.Examiner.Interrupt)()
	}
	return w.Examiner.Finish(ctx, ClosingTime)
}

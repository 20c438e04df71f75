package stage

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"lurcher/internal/schedule"
)

// ClosingTime is how long the end of a session goes on minimising, and how long
// the user waits after an interrupt.
const ClosingTime = 1500 * time.Millisecond

// polish explains and minimises findings.
type polish struct {
	session *Session
	// finished counts the workers that have done their last.
	finished atomic.Int64
}

func newPolish(s *Session) Stage { return &polish{session: s} }

func (*polish) Budget() schedule.Budget { return schedule.Budget{Part: 0.02, Optional: true} }

func (p *polish) Ready() bool {
	unexplained, unminimized := p.session.Registry.Backlog()
	return unexplained+unminimized > 0
}

func (*polish) Run(ctx context.Context, w *Worker) error {
	did, err := w.Examiner.Polish(ctx)
	if !did { // other workers hold all that is left
		time.Sleep(time.Millisecond)
	}
	return err
}

func (p *polish) Finish(ctx context.Context, w *Worker) error {
	s := p.session
	if s.OutOfTime {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, ClosingTime)
		defer cancel()
		defer context.AfterFunc(ctx, w.Examiner.Interrupt)()
	}
	err := w.Examiner.Finish(ctx, ClosingTime)
	if int(p.finished.Add(1)) == s.Workers {
		if unexplained, _ := s.Registry.Backlog(); unexplained > 0 {
			s.Note(fmt.Sprintf("findings not explained yet: %d; 'lurcher minimize %s' completes them", unexplained, s.Folder.Dir))
		}
	}
	return err
}

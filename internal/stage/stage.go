// Package stage holds the kinds of work that a campaign does, one to a file, and
// the worker that they do it with.
package stage

import (
	"context"
	"time"

	"lurcher/internal/schedule"
)

// Stage is one kind of work. It owns its state, and all workers call it at once.
// One that holds processes is an io.Closer too.
type Stage interface {
	Budget() schedule.Budget
	// Ready reports, without blocking, whether there is work.
	Ready() bool
	// Run does one bounded piece of it, or nothing if another worker was first.
	Run(ctx context.Context, w *Worker) error
}

// Feeder is a Stage whose work comes from outside. Feed runs beside the workers until ctx ends.
type Feeder interface {
	Feed(ctx context.Context) error
}

// Finisher is a Stage with work that must not be left undone. When the session
// ends, every worker calls Finish. ctx ends only if the user will not wait.
type Finisher interface {
	Finish(ctx context.Context, w *Worker) error
}

// Stages makes the stages that follow seeding, in the order in which they finish.
func (s *Session) Stages() []Stage {
	hangs, solving := newHangs(s), newSolving(s)
	return append(s.directedStages(solving),
		newImports(s),
		solving,
		newSweep(s, solving),
		newResweep(s, solving),
		newOptions(s),
		newHavoc(s),
		newCrossOver(s),
		newTrim(s),
		newReplace(s),
		newHeadroom(s),
		newCrashes(s),
		newSanitize(s),
		newUninit(s),
		newRetry(s, hangs),
		hangs,
		newPolish(s),
	)
}

// drain runs a stage until it has no work, or the allowance is spent.
func drain(ctx context.Context, w *Worker, stage Stage, allowance time.Duration) (err error) {
	for began := time.Now(); err == nil && ctx.Err() == nil && stage.Ready() && time.Since(began) < allowance; {
		err = stage.Run(ctx, w)
	}
	return err
}

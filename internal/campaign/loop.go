package campaign

import (
	"cmp"
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"lurcher/internal/schedule"
	"lurcher/internal/stage"
)

// A worker with nothing to do looks again after a pause, which doubles between these.
const leastPause, longestPause = 100 * time.Microsecond, 20 * time.Millisecond

// work runs the stages until the time is up, ctx ends, or nothing is left to do.
func (c *campaign) work(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if c.duration > 0 {
		ctx, stop = context.WithDeadline(ctx, c.began.Add(c.duration))
		defer stop()
		defer func() { c.OutOfTime = time.Since(c.began) >= c.duration }()
	}
	feeders, ctx := errgroup.WithContext(ctx)
	budgets := make([]schedule.Budget, len(c.stages))
	for i, next := range c.stages {
		budgets[i] = next.Budget()
		if feeder, ok := next.(stage.Feeder); ok {
			feeders.Go(func() error { return unlessStopped(feeder.Feed(ctx)) })
		}
	}
	c.Share = schedule.NewShare(budgets)
	err := c.onEveryWorker(ctx, c.loop)
	stop()
	return cmp.Or(err, feeders.Wait())
}

func (c *campaign) loop(ctx context.Context, w *stage.Worker) error {
	for pause := leastPause; ctx.Err() == nil; {
		next := c.Share.Next(func(i int) bool { return c.stages[i].Ready() })
		if next == schedule.Done && len(c.Partners) == 0 {
			return nil
		}
		if next < 0 {
			time.Sleep(pause)
			pause = min(2*pause, longestPause)
			continue
		}
		began := time.Now()
		err := c.stages[next].Run(ctx, w)
		cost := time.Since(began)
		if c.Share.Spend(next, cost, w.Book(c.stages[next].Budget().Source, cost)); err != nil {
			return err
		}
		pause = leastPause
	}
	return nil
}

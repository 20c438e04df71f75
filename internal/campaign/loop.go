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
		ctx, stop = context.WithTimeout(ctx, c.duration-c.elapsed())
		defer stop()
		defer func() { c.OutOfTime = c.elapsed() >= c.duration }()
	}
	feeders, ctx := errgroup.WithContext(ctx)
	for _, next := range c.stages {
		if feeder, ok := next.(stage.Feeder); ok {
			feeders.Go(func() error { return unlessStopped(feeder.Feed(ctx)) })
		}
	}
	err := c.onEveryWorker(ctx, func(ctx context.Context, w *stage.Worker) error {
		_, _, err := c.loop(ctx, w, func() bool { return false })
		return err
	})
	stop()
	return cmp.Or(err, feeders.Wait())
}

// loop does jobs until ctx ends, the worker's turn is over, or the session is done, and sums their gains.
func (c *campaign) loop(ctx context.Context, w *stage.Worker, turnOver func() bool) (gains float64, done bool, err error) {
	for pause := leastPause; ctx.Err() == nil && !turnOver(); {
		next := c.Share.Next(func(i int) bool { return c.stages[i].Ready() })
		if next == schedule.Done && len(c.Partners) == 0 {
			return gains, true, nil
		}
		if next < 0 {
			time.Sleep(pause)
			pause = min(2*pause, longestPause)
			continue
		}
		began := time.Now()
		err := c.stages[next].Run(ctx, w)
		cost := time.Since(began)
		gain := w.Book(c.stages[next].Budget().Source, cost)
		if c.Share.Spend(next, cost, gain); err != nil {
			return gains, false, err
		}
		gains, pause = gains+gain, leastPause
	}
	return gains, false, nil
}

package campaign

import (
	"cmp"
	"context"
	"errors"
	"io"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"lurcher/internal/execute"
	"lurcher/internal/mutate"
	"lurcher/internal/schedule"
	"lurcher/internal/stage"
	"lurcher/internal/store"
	"lurcher/internal/triage"
)

// ErrSeedsLeft comes with the totals of a session that was interrupted too early to pass.
var ErrSeedsLeft = errors.New("interrupted before every seed had run: run the same command to go on")

// campaign is one session.
type campaign struct {
	stage.Session
	duration time.Duration
	display  Display
	began    time.Time
	stages   []stage.Stage
	workers  []*stage.Worker
	// fail ends the session from outside a worker.
	fail context.CancelCauseFunc
	gate gate
}

// Run runs a session until its time is up, ctx ends, or nothing is left to do,
// none of which is an error. It returns the campaign's totals.
func Run(ctx context.Context, config Config) (store.Stats, error) {
	return RunOn(ctx, config, func(target execute.Target) (stage.Fuzzer, stage.Batch, error) {
		fuzzer, err := execute.StartFuzzer(target)
		if err != nil {
			return nil, nil, err
		}
		return fuzzer, fuzzer.Batch(), nil
	})
}

// RunOn is Run with each worker's fuzzer made by start, so that a benchmark can watch or replace it.
func RunOn(ctx context.Context, config Config, start func(execute.Target) (stage.Fuzzer, stage.Batch, error)) (stats store.Stats, err error) {
	// failure is apart from ctx, whose own cause is the user's signal.
	failure, fail := context.WithCancelCause(context.WithoutCancel(ctx))
	ctx, stop := context.WithCancel(ctx)
	defer fail(nil)
	context.AfterFunc(failure, stop)
	c, err := open(config, fail)
	if err != nil {
		return stats, err
	}
	defer func() { err = errors.Join(err, c.close()) }()
	c.gate.fails, c.gate.stop = config.Fails, stop
	// An interrupt stops the runs at once, but leaves a moment to complete the findings.
	closing, cutShort := context.WithCancel(context.WithoutCancel(ctx))
	defer cutShort()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(stage.ClosingTime, cutShort) })()
	for id := range c.Workers {
		fuzzer, batch, err := start(c.Target)
		if err != nil {
			return stats, err
		}
		w, err := c.NewWorker(ctx, id, fuzzer, batch)
		if err != nil {
			return stats, err
		}
		c.workers = append(c.workers, w)
		defer context.AfterFunc(ctx, fuzzer.Interrupt)()
		defer context.AfterFunc(closing, w.Examiner.Interrupt)()
	}

	c.checkEarlierFindings()

	stopRecords := c.keepRecords()
	seeded := c.Seed(ctx, c.workers)
	if err = unlessStopped(seeded); seeded == nil {
		c.endSeeding()
		err = c.work(ctx)
	}
	for _, next := range c.stages {
		if finisher, ok := next.(stage.Finisher); ok && err == nil {
			// After a failing finding, all the time goes to completing it.
			if c.gate.closed.Load() && !next.Budget().Optional {
				err = c.onEveryWorker(ctx, finisher.Finish)
			} else {
				err = c.onEveryWorker(closing, finisher.Finish)
			}
		}
	}
	stopRecords()
	stats, saveErr := c.saveLast()
	if err = cmp.Or(err, context.Cause(failure), saveErr); err == nil && seeded != nil && !c.gate.closed.Load() {
		err = ErrSeedsLeft
	}
	return stats, err
}

func open(config Config, fail context.CancelCauseFunc) (c *campaign, err error) {
	c = &campaign{duration: config.Duration, display: config.Display, began: time.Now(), fail: fail}
	c.Options, c.Note = config.Options, c.display.Note
	c.Workers = cmp.Or(c.Workers, runtime.GOMAXPROCS(0))
	c.MaxLen = cmp.Or(c.MaxLen, DefaultMaxLen)
	c.Policy = cmp.Or(c.Policy, schedule.Policies[0])
	c.Target.Timeout = cmp.Or(c.Target.Timeout, execute.DefaultTimeout)
	c.Dictionary = cmp.Or(c.Dictionary, new(mutate.Dictionary))
	c.Dictionary.Add(c.Target.Build.Tokens...)

	stats, err := c.Folder.LoadStats()
	if err != nil {
		return nil, err
	}
	progress, err := c.Folder.LoadProgress()
	if err != nil {
		return nil, err
	}
	earlier := time.Duration(stats.Seconds * float64(time.Second))
	c.Age, stats.StartupSeconds = func() time.Duration { return earlier + time.Since(c.began) }, 0
	options := triage.Options{Filter: config.Filter, OnFinding: c.announce, OnRaised: c.announceAgain, OnNote: c.Note}
	if err := c.Open(options, progress, stats); err != nil {
		return nil, err
	}
	if c.Cluster != nil {
		c.Partners = append(slices.Clip(c.Partners), c.Cluster)
		c.Recall()
		for _, found := range c.Registry.Findings() {
			c.exportFinding(found)
		}
	}
	c.stages = c.Stages()
	return c, nil
}

func (c *campaign) close() (err error) {
	for _, next := range c.stages {
		if closer, ok := next.(io.Closer); ok {
			err = errors.Join(err, closer.Close())
		}
	}
	for _, w := range c.workers {
		err = errors.Join(err, w.Close())
	}
	return err
}

// onEveryWorker runs do on all workers at once, until one of them fails.
func (c *campaign) onEveryWorker(ctx context.Context, do func(context.Context, *stage.Worker) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, w := range c.workers {
		group.Go(func() error {
			defer w.Book(schedule.Upkeep, 0)
			return unlessStopped(do(ctx, w))
		})
	}
	return group.Wait()
}

// unlessStopped drops an error that only tells that the work was stopped.
func unlessStopped(err error) error {
	if errors.Is(err, execute.ErrInterrupted) || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return nil
	}
	return err
}

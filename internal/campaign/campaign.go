package campaign

import (
	"cmp"
	"context"
	"errors"
	"io"
	"runtime"
	"slices"
	"sync"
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
	// elapsed is the session's running time.
	elapsed func() time.Duration
	stages  []stage.Stage
	// fail ends the session from outside a worker.
	fail context.CancelCauseFunc
	gate gate

	// hiring guards workers and unhook while workers are added.
	hiring  sync.Mutex
	workers []*stage.Worker
	// unhook holds what takes back their interrupts.
	unhook []func() bool
}

// Starter makes a worker's fuzzer.
type Starter func(execute.Target) (stage.Fuzzer, stage.Batch, error)

func startFuzzer(target execute.Target) (stage.Fuzzer, stage.Batch, error) {
	fuzzer, err := execute.StartFuzzer(target)
	if err != nil {
		return nil, nil, err
	}
	return fuzzer, fuzzer.Batch(), nil
}

// Run runs a session until its time is up, ctx ends, or nothing is left to do,
// none of which is an error. It returns the campaign's totals.
func Run(ctx context.Context, config Config) (store.Stats, error) {
	return RunOn(ctx, config, startFuzzer)
}

// RunOn is Run with each worker's fuzzer made by start, so that a benchmark can watch or replace it.
func RunOn(ctx context.Context, config Config, start Starter) (stats store.Stats, err error) {
	// failure is apart from ctx, whose own cause is the user's signal.
	failure, fail := context.WithCancelCause(context.WithoutCancel(ctx))
	ctx, stop := context.WithCancel(ctx)
	defer fail(nil)
	context.AfterFunc(failure, stop)
	began := time.Now()
	c, err := open(config, func() time.Duration { return time.Since(began) }, fail, stop)
	if err != nil {
		return stats, err
	}
	defer func() { err = errors.Join(err, c.close()) }()
	closing, cutShort := closingAfter(ctx)
	defer cutShort()
	for id := range c.Workers {
		if _, err := c.addWorker(ctx, closing, id, start); err != nil {
			return stats, err
		}
	}
	c.checkEarlierFindings()

	stopRecords := everyTick(c.newRecorder(), fail)
	seeded := c.Seed(ctx, c.workers)
	if err = unlessStopped(seeded); seeded == nil {
		c.endSeeding()
		err = c.work(ctx)
	}
	if err == nil {
		err = c.finish(ctx, closing, c.gate.closed.Load())
	}
	stopRecords()
	stats, saveErr := c.saveLast()
	if err = cmp.Or(err, context.Cause(failure), saveErr); err == nil && (seeded != nil || c.SeedsLeft()) && !c.gate.closed.Load() {
		err = ErrSeedsLeft
	}
	return stats, err
}

// closingAfter gives a context that outlasts ctx by a moment: an interrupt stops the
// runs at once, but leaves time to complete the findings.
func closingAfter(ctx context.Context) (context.Context, context.CancelFunc) {
	closing, cutShort := context.WithCancel(context.WithoutCancel(ctx))
	unhook := context.AfterFunc(ctx, func() { time.AfterFunc(stage.ClosingTime, cutShort) })
	return closing, func() {
		unhook()
		cutShort()
	}
}

// addWorker starts a worker's processes. Its runs end with ctx, and its replays with closing.
func (c *campaign) addWorker(ctx, closing context.Context, id int, start Starter) (*stage.Worker, error) {
	fuzzer, batch, err := start(c.Target)
	if err != nil {
		return nil, err
	}
	w, err := c.NewWorker(ctx, id, fuzzer, batch)
	if err != nil {
		return nil, err
	}
	c.hiring.Lock()
	defer c.hiring.Unlock()
	c.workers = append(c.workers, w)
	c.unhook = append(c.unhook, context.AfterFunc(ctx, fuzzer.Interrupt), context.AfterFunc(closing, w.Examiner.Interrupt))
	return w, nil
}

// finish has the stages do what must not be left undone. A session that is hurried by a
// failing finding, and so has ended ctx, gives all its time to completing that.
func (c *campaign) finish(ctx, closing context.Context, hurried bool) error {
	for _, next := range c.stages {
		if finisher, ok := next.(stage.Finisher); ok {
			limit := closing
			if hurried && !next.Budget().Optional {
				limit = ctx
			}
			if err := c.onEveryWorker(limit, finisher.Finish); err != nil {
				return err
			}
		}
	}
	return nil
}

// open readies a session. stop ends it without an error.
func open(config Config, elapsed func() time.Duration, fail context.CancelCauseFunc, stop func()) (c *campaign, err error) {
	c = &campaign{duration: config.Duration, display: config.Display, elapsed: elapsed, fail: fail}
	c.gate.fails, c.gate.stop = config.Fails, stop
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
	c.Age, stats.StartupSeconds = func() time.Duration { return earlier + elapsed() }, 0
	options := triage.Options{Filter: config.Filter, IDs: config.IDs, OnFinding: c.announce, OnRaised: c.announceAgain, OnNote: c.Note}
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
	budgets := make([]schedule.Budget, len(c.stages))
	for i, next := range c.stages {
		budgets[i] = next.Budget()
	}
	c.Share = schedule.NewShare(budgets)
	return c, nil
}

// close ends every process. The session can go on with new workers.
func (c *campaign) close() (err error) {
	for _, unhook := range c.unhook {
		unhook()
	}
	for _, next := range c.stages {
		if closer, ok := next.(io.Closer); ok {
			err = errors.Join(err, closer.Close())
		}
	}
	for _, w := range c.workers {
		err = errors.Join(err, w.Close())
	}
	c.workers, c.unhook = nil, nil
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

package campaign

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"lurcher/internal/execute"
	"lurcher/internal/mutate"
	"lurcher/internal/schedule"
	"lurcher/internal/store"
	"lurcher/internal/triage"
)

// errDone ends a session that has nothing left to do.
var errDone = errors.New("nothing is left to do")

// closingTime is how long a session may outlast its time or the user's interrupt,
// to run the last inputs on the sanitize program and to complete the findings.
const closingTime = 1500 * time.Millisecond

// campaign is one session. Workers own their processes; all that they share is
// in the board.
type campaign struct {
	Config
	registry *triage.Registry
	board    *board
	// arrivals carries the seeds, and later what the partners send.
	arrivals chan arrival
	// earlier is the age of the campaign when the session began.
	earlier time.Duration
	began   time.Time
	// fail ends the session from outside a worker.
	fail context.CancelCauseFunc

	solverNote, forkNote, deafNote sync.Once
}

// Run runs a session until its time is up, ctx ends, or nothing is left to do,
// none of which is an error. It returns the campaign's totals.
func Run(ctx context.Context, config Config) (stats store.Stats, err error) {
	session, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	c, err := open(config, fail)
	if err != nil {
		return stats, err
	}
	workers := make([]*worker, 0, c.Workers)
	defer func() {
		for _, w := range workers {
			err = errors.Join(err, w.close())
		}
	}()
	for id := range c.Workers {
		w, err := startWorker(session, c, id)
		if err != nil {
			return stats, err
		}
		workers = append(workers, w)
	}
	c.board.closeSettledChecks(c.registry)

	closing, cutShort := context.WithCancel(context.WithoutCancel(ctx))
	defer cutShort()
	hurry := func() {
		fail(errDone)
		time.AfterFunc(closingTime, cutShort)
	}
	defer context.AfterFunc(ctx, hurry)()
	if c.Duration > 0 {
		timer := time.AfterFunc(c.Duration-time.Since(c.began), hurry)
		defer timer.Stop()
	}
	for _, w := range workers {
		context.AfterFunc(closing, w.examiner.Interrupt)
	}
	err = c.work(session, workers)
	if cause := context.Cause(session); err == nil && ctx.Err() == nil && !errors.Is(cause, errDone) {
		err = cause
	}
	if err == nil {
		err = workers[0].finish(closing)
	}
	stats, saveErr := c.save(true)
	return stats, cmp.Or(err, saveErr)
}

func open(config Config, fail context.CancelCauseFunc) (*campaign, error) {
	c := &campaign{Config: config, began: time.Now(), arrivals: make(chan arrival, 64), fail: fail}
	c.Workers = cmp.Or(c.Workers, runtime.GOMAXPROCS(0))
	c.MaxLen = cmp.Or(c.MaxLen, DefaultMaxLen)
	c.Policy = cmp.Or(c.Policy, schedule.Policies[0])
	c.Target.Timeout = cmp.Or(c.Target.Timeout, execute.DefaultTimeout)
	if c.Display == nil {
		c.Display = noDisplay{}
	}
	if c.Dictionary == nil {
		c.Dictionary = new(mutate.Dictionary)
	}
	c.Dictionary.Add(c.Target.Build.Tokens...)
	if c.Cluster != nil {
		c.Partners = append(c.Partners[:len(c.Partners):len(c.Partners)], c.Cluster)
	}

	stats, err := c.Folder.LoadStats()
	if err != nil {
		return nil, err
	}
	progress, err := c.Folder.LoadProgress()
	if err != nil {
		return nil, err
	}
	c.earlier = time.Duration(stats.Seconds * float64(time.Second))
	c.board = newBoard(&c.Config, stats, progress)
	c.registry, err = triage.NewRegistry(c.Folder, c.Target.Build, triage.Options{
		Filter: c.Filter, OnFinding: c.announce, OnRaised: c.announceAgain, OnNote: c.Display.Note,
	})
	if err != nil {
		return nil, err
	}
	c.recall(progress)
	return c, nil
}

// work runs the seeds and then the main loop, and keeps the folder up to date.
func (c *campaign) work(ctx context.Context, workers []*worker) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, w := range workers {
		defer context.AfterFunc(ctx, w.interrupt)()
	}
	defer context.AfterFunc(ctx, c.board.wake)()
	group.Go(func() error { return c.keepRecords(ctx) })
	group.Go(func() error {
		if err := c.seed(ctx, workers); err != nil {
			return err
		}
		for _, partner := range c.Partners {
			group.Go(func() error { return c.importFrom(ctx, partner) })
		}
		if c.Cluster != nil {
			group.Go(func() error { return c.importFindings(ctx) })
		}
		for _, w := range workers {
			group.Go(func() error { return w.loop(ctx) })
		}
		return nil
	})
	err := group.Wait()
	if errors.Is(err, errDone) {
		c.fail(errDone)
	}
	if errors.Is(err, errDone) || errors.Is(err, execute.ErrInterrupted) || errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}

// age is the campaign's running time over all its sessions.
func (c *campaign) age() time.Duration { return c.earlier + time.Since(c.began) }

// announce passes on a finding that is new.
func (c *campaign) announce(finding *store.Finding) {
	c.board.countFinding(finding)
	c.announceAgain(finding)
}

// announceAgain passes on a finding whose input has changed for a worse one.
func (c *campaign) announceAgain(finding *store.Finding) {
	c.Display.Finding(finding)
	c.exportFinding(finding)
}

package campaign

import (
	"context"
	"slices"
	"sync"
	"time"

	"lurcher/internal/execute"
	"lurcher/internal/program"
	"lurcher/internal/reach"
	"lurcher/internal/schedule"
	"lurcher/internal/store"
	"lurcher/internal/triage"
)

// stallTime is how long mutation must find nothing before the stalled policy solves.
const stallTime = 5 * time.Second

// board is the state that the workers share. Its lock guards every field, and is
// never held while a program runs or a file is written.
type board struct {
	sync.Mutex
	changed sync.Cond

	config   *Config
	manifest *program.Manifest
	frontier *schedule.Frontier
	corpus   *schedule.Corpus
	planner  *schedule.Planner
	queue    *schedule.Queue
	odds     *schedule.Odds
	share    schedule.Share
	ledger   ledger

	// entries holds what mutation knows of each entry, by hash.
	entries map[string]*entryNotes
	// seen holds the buckets taken, by edge. The two logs only grow, and each
	// worker replays them into its own fuzz program.
	seen      []uint8
	seenLog   []execute.Count
	failedLog []program.CheckID
	// unconfirmed counts, by check, the failures that the sanitize program did not repeat.
	unconfirmed map[program.CheckID]int
	// stretched marks the branches whose loops were driven to their limit.
	stretched []bool
	// blockWeights is the weight of the untriggered checks that each block reaches.
	blockWeights []uint32
	// doomed marks the blocks from which every path aborts.
	doomed []bool

	suspects suspects
	// postponed are the jobs that another node was at.
	postponed []*schedule.Job
	// quickLimit is the time-out of ordinary runs; a slower one must earn more.
	quickLimit time.Duration
	// lastFind is when mutation last added to the corpus.
	lastFind time.Time
	// busy counts the workers that are in a job, and so may yet make more.
	busy int
}

func newBoard(config *Config, stats store.Stats, progress store.Progress) *board {
	manifest := config.Target.Build.Manifest
	frontier := schedule.NewFrontier(manifest)
	planner := schedule.NewPlanner(frontier)
	deepest := schedule.Thorough
	if config.NoMutate && !config.NoFlip {
		deepest = schedule.Paths
	}
	b := &board{
		config:      config,
		manifest:    manifest,
		frontier:    frontier,
		corpus:      schedule.NewCorpus(frontier, config.RandomSeed),
		planner:     planner,
		queue:       schedule.NewQueue(config.Policy, deepest, planner, config.RandomSeed),
		odds:        schedule.NewOdds(manifest),
		entries:     make(map[string]*entryNotes),
		stretched:   make([]bool, len(manifest.Branches)),
		seen:        make([]uint8, len(manifest.Edges)),
		unconfirmed: make(map[program.CheckID]int),
		doomed:      reach.Doomed(manifest),
		suspects:    newSuspects(len(manifest.Edges)),
		quickLimit:  config.Target.Timeout,
		lastFind:    time.Now(),
	}
	b.changed.L = &b.Mutex
	b.restore(stats, progress)
	return b
}

// wake makes idle workers look for work again.
func (b *board) wake() {
	b.Lock()
	defer b.Unlock()
	b.changed.Broadcast()
}

// task is one job for a worker; only the field of its kind is set.
type task struct {
	work    schedule.Work
	job     *schedule.Job
	suspect suspect
}

// take waits for a job, and returns nil instead if an input has arrived. It
// returns errDone once no worker has, or can make, any job but polishing.
func (b *board) take(ctx context.Context, c *campaign) (*task, error) {
	unexplained, unminimized := c.registry.Backlog()
	b.Lock()
	defer b.Unlock()
	for {
		if err := ctx.Err(); err != nil || len(c.arrivals) > 0 {
			return nil, err
		}
		ready := schedule.Ready{
			schedule.Mutate:   !b.config.NoMutate,
			schedule.Solve:    b.solvingIsDue(),
			schedule.Sanitize: b.suspects.unsanitized() > 0,
			schedule.Await:    b.slowIsDue(),
		}
		if ready == (schedule.Ready{}) && b.busy == 0 && len(b.config.Partners) == 0 || b.allChecksTriggered() {
			return nil, errDone
		}
		ready[schedule.Polish] = unexplained+unminimized > 0
		work, ok := b.share.Next(ready)
		if !ok {
			b.changed.Wait()
			continue
		}
		b.busy++
		next := &task{work: work}
		switch work {
		case schedule.Solve:
			next.job = b.queue.Next()
		case schedule.Sanitize:
			next.suspect = b.suspects.nextUnsanitized()
		case schedule.Await:
			next.suspect = b.suspects.nextSlow()
		}
		return next, nil
	}
}

func (b *board) solvingIsDue() bool {
	return b.queue.Len() > 0 && (b.config.NoMutate || b.config.Policy != schedule.Stalled || time.Since(b.lastFind) > stallTime)
}

// release ends a job that take gave out.
func (b *board) release(work schedule.Work, cost time.Duration, gain float64, runs uint64) {
	b.Lock()
	defer b.Unlock()
	b.busy--
	b.share.Spend(work, cost, gain)
	b.ledger.stats.Execs += runs
	switch work {
	case schedule.Mutate:
		b.ledger.stats.Mutation.Seconds += cost.Seconds()
	case schedule.Solve:
		b.ledger.stats.Solving.Seconds += cost.Seconds()
	}
	b.changed.Broadcast()
}

// see adds counts to what has been seen, and reports whether any was new.
func (b *board) see(counts []execute.Count) bool {
	before := len(b.seenLog)
	for _, count := range counts {
		if count.Bucket&^b.seen[count.Edge] != 0 {
			b.seen[count.Edge] |= count.Bucket
			b.seenLog = append(b.seenLog, count)
		}
	}
	return len(b.seenLog) > before
}

// closeSettledChecks ends the search for the checks that are triggered or not wanted.
func (b *board) closeSettledChecks(registry *triage.Registry) {
	var settled []program.CheckID
	for id := range program.CheckID(len(b.manifest.Checks)) {
		if !registry.Wanted(id) || registry.Triggered(id) {
			settled = append(settled, id)
		}
	}
	b.Lock()
	defer b.Unlock()
	for _, id := range settled {
		b.closeCheck(id)
	}
}

func (b *board) closeCheck(id program.CheckID) {
	if !b.planner.Checks.Closed(uint32(id)) {
		b.planner.Checks.Close(uint32(id))
		b.failedLog = append(b.failedLog, id)
	}
}

func (b *board) allChecksTriggered() bool {
	isOpen := func(id program.CheckID) bool { return !b.planner.Checks.Closed(uint32(id)) }
	return len(b.config.OnlyChecks) > 0 && !slices.ContainsFunc(b.config.OnlyChecks, isOpen)
}

package campaign

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"lurcher/internal/schedule"
	"lurcher/internal/stage"
	"lurcher/internal/store"
)

const (
	// turnTime is how long a harness keeps a core. Its processes wait for the next turn.
	turnTime = 100 * time.Millisecond
	// crowdedTurnTime replaces it once they have to be started for each.
	crowdedTurnTime = 3 * time.Second
	// workerMemory is what the processes of one worker are taken to need.
	workerMemory = 256 << 20
)

// Project describes one session of all the harnesses of a project. Workers, Duration,
// Fails and Display are as in a Config, and stand for those of the Harnesses.
type Project struct {
	// Folder must be locked, and its Harnesses open.
	Folder    *store.Folder
	Harnesses []Harness
	Workers   int
	Duration  time.Duration
	Fails     func([]*store.Finding) bool
	Display   Display
	// mostWorkers bounds the workers that have processes; zero means as many as memory holds.
	mostWorkers int
}

// Harness is one harness of a Project. Only one whose State is store.Fuzzed needs a Config.
type Harness struct {
	Name   string
	State  store.HarnessState
	Config Config
	// Favour multiplies its yield; zero means 1.
	Favour float64
}

// project is one session. Only the goroutine of RunProject touches the members' turns and workers.
type project struct {
	Project
	members []*member
	turns   *schedule.Turns
	ledger  *ledger
	began   time.Time
	// seeding ends with an interrupt, and working with the time too.
	seeding, working, closing context.Context
	// ended gets a function for each turn that has ended, which books it.
	ended   chan func()
	busy    int
	crowded bool
}

// RunProject is Run for a project. A harness that fails does not end the others: the
// errors of all such come back in trouble, with the totals.
func RunProject(ctx context.Context, config Project) (stats store.Stats, trouble, err error) {
	failure, fail := context.WithCancelCause(context.WithoutCancel(ctx))
	ctx, stop := context.WithCancel(ctx)
	defer fail(nil)
	context.AfterFunc(failure, stop)
	p := &project{Project: config, began: time.Now(), seeding: ctx, working: ctx, ended: make(chan func())}
	p.Workers = cmp.Or(p.Workers, runtime.GOMAXPROCS(0))
	if p.mostWorkers == 0 {
		var machine unix.Sysinfo_t
		if err := unix.Sysinfo(&machine); err != nil {
			return stats, nil, err
		}
		p.mostWorkers = max(2*p.Workers, int(machine.Totalram*uint64(machine.Unit)/workerMemory))
	}
	var cutShort, timeUp context.CancelFunc
	p.closing, cutShort = closingAfter(ctx)
	defer cutShort()
	if p.Duration > 0 {
		p.working, timeUp = context.WithTimeout(ctx, p.Duration)
		defer timeUp()
	}
	if p.ledger, err = newLedger(p.Project, stop); err != nil {
		return stats, nil, err
	}
	var favour []float64
	for _, harness := range p.Harnesses {
		if harness.State == store.Fuzzed {
			p.members, favour = append(p.members, p.newMember(harness)), append(favour, cmp.Or(harness.Favour, 1))
		}
	}
	p.turns = schedule.NewTurns(favour)

	stopRecords := everyTick(func() error { return p.record(false) }, fail)
	p.share()
	stopRecords()
	p.finish()
	err = cmp.Or(context.Cause(failure), p.record(true))
	return p.ledger.totals(), p.trouble(), err
}

// share hands out the cores until the time is up, or no harness has work.
func (p *project) share() {
	for {
		for p.busy < p.Workers && (p.startSeeding() || p.startTurn()) {
		}
		if p.busy == 0 {
			return
		}
		(<-p.ended)()
	}
}

// start runs work on some cores, and has book called once it has ended.
func (p *project) start(m *member, cores int, work func() error, book func()) {
	p.busy += cores
	m.turns++
	m.clock.start()
	go func() {
		err := unlessStopped(work())
		p.ended <- func() {
			m.clock.stop()
			if p.busy, m.lastTurn = p.busy-cores, time.Now(); err != nil {
				m.fail(err)
			}
			m.turns--
			book()
		}
	}()
}

// startSeeding starts the next harness, even when the time is up: no seed may be left unrun.
func (p *project) startSeeding() bool {
	i := slices.IndexFunc(p.members, func(m *member) bool { return !m.started })
	if i < 0 || p.seeding.Err() != nil {
		return false
	}
	m, cores := p.members[i], min(max(p.Workers/len(p.members), 1), p.Workers-p.busy)
	p.makeRoom(cores)
	m.started, m.workerCount = true, cores
	var seeded bool
	p.start(m, cores, func() (err error) {
		err = m.seed(p.closing, cores)
		seeded = err == nil
		return err
	}, func() {
		if m.seeded = seeded; seeded {
			m.idle = slices.Clone(m.workers)
		} else {
			p.turns.End(i)
		}
		if !slices.ContainsFunc(p.members, func(m *member) bool { return !m.seeded && m.failure() == nil }) {
			p.ledger.endSeeding()
			if p.Duration > 0 && time.Since(p.began) > p.Duration {
				p.Display.Note("running the seeds took all of --time, so not every harness was fuzzed: give more time, or fewer seeds")
			}
		}
	})
	return true
}

func (p *project) startTurn() bool {
	if p.working.Err() != nil {
		return false
	}
	i := p.turns.Next(p.Workers, func(i int) bool { return p.members[i].seeded })
	if i == schedule.Idle {
		return false
	}
	m, length := p.members[i], turnTime
	var w *stage.Worker
	var id int
	if last := len(m.idle) - 1; last >= 0 {
		w, m.idle = m.idle[last], m.idle[:last]
	} else {
		p.makeRoom(1)
		id = m.workerCount
		m.workerCount++
	}
	if p.crowded {
		length = crowdedTurnTime
	}
	var gain float64
	var done bool
	began := time.Now()
	p.start(m, 1, func() (err error) {
		if w == nil {
			if w, err = m.addWorker(m.ctx, p.closing, id, startFuzzer); err != nil {
				return err
			}
		}
		defer w.Book(schedule.Upkeep, 0)
		until := time.Now().Add(length)
		gain, done, err = m.loop(m.working, w, func() bool { return time.Now().After(until) })
		return err
	}, func() {
		if p.turns.Spend(i, time.Since(began), gain); done || m.failure() != nil {
			p.turns.End(i)
		}
		if w != nil {
			m.idle = append(m.idle, w)
		}
	})
	return true
}

// makeRoom ends the processes of the harnesses that have waited longest, if so many more workers would not fit.
func (p *project) makeRoom(workers int) {
	for _, m := range p.members {
		workers += m.workerCount
	}
	for _, m := range slices.SortedFunc(slices.Values(p.members), func(a, b *member) int { return a.lastTurn.Compare(b.lastTurn) }) {
		if workers > p.mostWorkers && m.turns == 0 && m.workerCount > 0 {
			workers, p.crowded = workers-m.workerCount, true
			m.rest()
		}
	}
}

// finish lets each harness complete its work, those whose processes are running first.
func (p *project) finish() {
	outOfTime := p.Duration > 0 && time.Since(p.began) >= p.Duration
	var group errgroup.Group
	group.SetLimit(p.Workers)
	for _, m := range slices.SortedStableFunc(slices.Values(p.members), func(a, b *member) int { return b.workerCount - a.workerCount }) {
		if m.campaign != nil {
			group.Go(func() error {
				m.OutOfTime = outOfTime
				m.end(p.closing, p.ledger.closed.Load())
				return nil
			})
		}
	}
	_ = group.Wait() // each member keeps its own error
}

// record saves the state of the harnesses that have run since it was last called, and shows the totals.
func (p *project) record(last bool) error {
	for _, m := range p.members {
		if !last {
			m.record()
		}
		if m.failure() != nil {
			p.ledger.setState(m.name, store.Broken)
		}
	}
	return p.ledger.show(last)
}

func (p *project) trouble() (trouble error) {
	seedsLeft := false
	for _, m := range p.members {
		if err := m.failure(); err != nil {
			trouble = errors.Join(trouble, fmt.Errorf("%s: %w", m.name, err))
		} else if (!m.seeded || m.SeedsLeft()) && !p.ledger.closed.Load() {
			seedsLeft = true
		}
	}
	if seedsLeft {
		return errors.Join(trouble, ErrSeedsLeft)
	}
	return trouble
}

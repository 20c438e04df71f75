package campaign

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"lurcher/internal/stage"
	"lurcher/internal/store"
)

// member is the campaign of one harness within a project's session.
type member struct {
	// campaign is nil until its seeds are due.
	*campaign
	name   string
	config Config
	ledger *ledger
	// ctx ends with the session or the harness's failure, and working with the time too.
	ctx, working context.Context
	failed       context.Context
	fail         context.CancelCauseFunc
	// clock runs while it has a core, so that waiting is not taken for a lull in its finds.
	clock stopwatch
	// recorder is set once the campaign is open, and recorded is the clock at its last call.
	recorder atomic.Pointer[func() error]
	recorded time.Duration

	started, seeded bool
	// turns counts those under way, and workerCount includes the workers that are being started.
	turns, workerCount int
	idle               []*stage.Worker
	lastTurn           time.Time
}

func (p *project) newMember(harness Harness) *member {
	m := &member{name: harness.Name, config: harness.Config, ledger: p.ledger}
	m.config.Workers, m.config.Duration = p.Workers, 0
	m.config.Display = harnessDisplay{p.ledger, m.name}
	m.config.Fails = func(findings []*store.Finding) bool { return p.ledger.fails(m.name, findings) }
	failed, fail := context.WithCancelCause(context.Background())
	ctx, stop := context.WithCancel(p.seeding)
	working, stopWorking := context.WithCancel(p.working)
	m.ctx, m.working, m.failed = ctx, working, failed
	m.fail = func(err error) {
		if failed.Err() == nil {
			p.Display.Note(m.name + " is left out from here on: " + err.Error())
		}
		fail(err)
		stop()
		stopWorking()
	}
	return m
}

func (m *member) failure() error { return context.Cause(m.failed) }

// seed opens the campaign, and runs its seeds on so many workers.
func (m *member) seed(closing context.Context, workers int) (err error) {
	if m.campaign, err = open(m.config, m.clock.elapsed, m.fail, m.ledger.stop); err != nil {
		return err
	}
	for id := range workers {
		if _, err := m.addWorker(m.ctx, closing, id, startFuzzer); err != nil {
			return err
		}
	}
	m.checkEarlierFindings()
	m.recorder.Store(new(m.newRecorder()))
	if err := m.Seed(m.ctx, m.workers); err != nil {
		return err
	}
	m.endSeeding()
	return nil
}

func (m *member) record() {
	if recorder, now := m.recorder.Load(), m.clock.elapsed(); recorder != nil && now > m.recorded && m.failure() == nil {
		m.recorded = now
		if err := (*recorder)(); err != nil {
			m.fail(err)
		}
	}
}

// rest ends the harness's processes. All that it has learnt stays.
func (m *member) rest() {
	if m.idle, m.workerCount = nil, 0; m.campaign == nil {
		return
	}
	if err := m.close(); err != nil {
		m.fail(err)
	}
}

// end completes the harness's work, and saves it.
func (m *member) end(closing context.Context, hurried bool) {
	m.clock.start()
	defer m.clock.stop()
	var err error
	if m.failure() == nil && len(m.workers) == 0 && closing.Err() == nil {
		_, err = m.addWorker(m.ctx, closing, 0, startFuzzer)
	}
	if m.Workers = max(len(m.workers), 1); err == nil && m.failure() == nil {
		err = m.finish(m.ctx, closing, hurried)
	}
	_, saveErr := m.saveLast()
	m.checkFindings()
	if err = errors.Join(unlessStopped(err), saveErr, m.close()); err != nil {
		m.fail(err)
	}
}

// stopwatch sums the time during which more calls of start than of stop have been made.
type stopwatch struct {
	mu      sync.Mutex
	running int
	since   time.Time
	sum     time.Duration
}

func (s *stopwatch) start() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running++; s.running == 1 {
		s.since = time.Now()
	}
}

func (s *stopwatch) stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running--; s.running == 0 {
		s.sum += time.Since(s.since)
	}
}

func (s *stopwatch) elapsed() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running > 0 {
		return s.sum + time.Since(s.since)
	}
	return s.sum
}

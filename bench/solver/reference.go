package solver

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"lurcher/bench/cache"
	"lurcher/bench/suite"
	"lurcher/internal/expr"
	"lurcher/internal/solve"
	"lurcher/internal/solve/smt"
)

// z3Reference keeps, by task number, what Z3 said with more than the short time-out.
type z3Reference struct {
	file  string
	mutex sync.Mutex // guards known and the graphs; only Z3's search runs without it
	known map[int]z3Outcome
}

type z3Outcome struct {
	Verdict smt.Verdict
	Timeout time.Duration
}

func openReference(b *suite.Builder, target suite.Target) (*z3Reference, error) {
	digest, err := cache.DigestFile(tasksFile(b, target))
	r := &z3Reference{file: b.Path("tasks", fmt.Sprintf("%s-%s.json", target.Name, digest)), known: map[int]z3Outcome{}}
	if err == nil && cache.Exists(r.file) {
		err = cache.LoadJSON(r.file, &r.known)
	}
	return r, err
}

// settleAll gives Z3 more time where it needs it, on all cores.
func (r *z3Reference) settleAll(ctx context.Context, sample []*sampledTask) error {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, s := range sample {
		if ctx.Err() == nil {
			group.Go(func() error { return r.settle(s) })
		}
	}
	return errors.Join(group.Wait(), ctx.Err())
}

func (r *z3Reference) settle(s *sampledTask) (err error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	// A slice leaves out conditions that only the length links to it, and an answer may break one.
	doubtful := func() bool {
		return s.verdict == smt.Sat && s.ours != solve.Sat && !s.path.satisfies(s.answer.Apply(s.path.Seed), s.task)
	}
	if s.verdict != smt.Unknown && !doubtful() {
		return nil
	}
	timeout := z3ConfirmTimeout
	if s.ours == solve.Unknown {
		timeout = z3LongTimeout
	}
	if known := r.known[s.number]; known.Verdict != smt.Unknown || known.Timeout >= timeout {
		s.verdict = known.Verdict
		return nil
	}
	if s.verdict == smt.Unknown {
		err = r.ask(s, s.slice, timeout)
	}
	if err == nil && doubtful() {
		err = r.ask(s, s.path.whole(s.task), timeout)
	}
	if err != nil {
		return err
	}
	r.known[s.number] = z3Outcome{s.verdict, timeout}
	return cache.SaveJSON(r.file, r.known)
}

// ask limits a query by CPU time, so that what is kept does not depend on the machine's load.
// An interrupt outlasts its query, so each has a context of its own.
func (r *z3Reference) ask(s *sampledTask, conds []expr.ID, limit time.Duration) error {
	session, err := smt.Open()
	if err != nil {
		return err
	}
	g := s.path.graph
	conds = append(slices.Clip(conds), smt.PastEndIsZero(g, conds...))
	query := smt.Query{Conditions: conds, Bytes: g.Bytes(conds...), Timeout: time.Hour, Strategy: smt.Preprocess}
	session.Use(g)
	session.Translate(conds)
	r.mutex.Unlock()
	defer r.mutex.Lock()
	defer session.Close()

	late := withinCPUTime(limit, session.Interrupt, func() { s.answer, err = session.Check(&query) })
	if late {
		s.answer, err = smt.Answer{}, nil
	}
	s.verdict = s.answer.Verdict
	return err
}

// withinCPUTime calls interrupt until work ends, once that has used up its limit, and reports whether it did.
func withinCPUTime(limit time.Duration, interrupt, work func()) (late bool) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	clock := int32(^unix.Gettid()<<3 | 6) // as pthread_getcpuclockid makes it
	done, end := make(chan struct{}), clockTime(clock)+limit
	var watcher sync.WaitGroup
	watcher.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(10 * time.Millisecond):
				if late = clockTime(clock) > end; late {
					interrupt()
				}
			}
		}
	})
	work()
	close(done)
	watcher.Wait()
	return late
}

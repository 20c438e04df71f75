package triage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"lurcher/internal/execute"
	"lurcher/internal/program"
	"lurcher/internal/store"
)

const (
	leastPatience = 10 * time.Second
	// slowShare is the part of the time, one in so many, that confirming may take.
	slowShare    = 20
	longestQueue = 8
)

// slowLane confirms hangs and memory blow-ups under longer limits. It has a
// goroutine of its own while there is work, so that no worker waits.
type slowLane struct {
	registry *Registry
	target   execute.Target // with the longer limits
	glance   time.Duration  // the ordinary time-out

	mu     sync.Mutex
	edges  edgeSet
	queue  []*Suspect
	cancel context.CancelFunc // nil while no goroutine runs
	done   chan struct{}
	hurry  chan struct{} // closed to end the goroutine when it would rest
	rested time.Time     // no run starts before it
	err    error
}

func (l *slowLane) open(r *Registry, target execute.Target) {
	l.registry, l.target, l.glance = r, target, target.Timeout
	l.target.MemoryLimit *= 2
	if l.target.Timeout = r.options.Patience; l.target.Timeout == 0 {
		l.target.Timeout = max(leastPatience, 5*target.Timeout)
	}
	// A head start lets a short campaign get past a few false alarms.
	l.rested = time.Now().Add(-slowShare * l.target.Timeout / 2)
}

func (l *slowLane) offer(suspect *Suspect) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.queue) == longestQueue || !l.edges.add(suspect.Counters) {
		return
	}
	l.queue = append(l.queue, &Suspect{
		Input: slices.Clone(suspect.Input), FoundBy: suspect.FoundBy, Seconds: suspect.Seconds, Outcome: suspect.Outcome,
	})
	if l.cancel == nil {
		var ctx context.Context
		ctx, l.cancel = context.WithCancel(context.Background())
		l.done, l.hurry = make(chan struct{}), make(chan struct{})
		go l.work(ctx, l.done, l.hurry)
	}
}

func (l *slowLane) work(ctx context.Context, done, hurry chan struct{}) {
	defer close(done)
	for suspect := l.next(ctx, hurry); suspect != nil; suspect = l.next(ctx, hurry) {
		began := time.Now()
		err := l.confirm(ctx, suspect)
		l.mu.Lock()
		if ctx.Err() == nil {
			l.queue, l.err = l.queue[1:], errors.Join(l.err, err)
		}
		l.rested = l.rested.Add(slowShare * time.Since(began))
		l.mu.Unlock()
	}
}

// next waits until the lane may use the processor again. When it returns nil,
// the goroutine counts as ended.
func (l *slowLane) next(ctx context.Context, hurry chan struct{}) *Suspect {
	l.mu.Lock()
	rest, idle := time.Until(l.rested), len(l.queue) == 0
	l.mu.Unlock()
	stop := ctx.Err() != nil
	if rest > 0 && !idle {
		select {
		case <-time.After(rest):
		case <-hurry:
			stop = true
		case <-ctx.Done():
			stop = true
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if stop || len(l.queue) == 0 {
		l.cancel()
		l.cancel = nil
		return nil
	}
	return l.queue[0]
}

// wait returns when the lane is idle or due to rest, or ctx has.
func (l *slowLane) wait(ctx context.Context) {
	l.mu.Lock()
	done := l.done
	if l.hurry != nil {
		close(l.hurry)
		l.hurry = nil
	}
	l.mu.Unlock()
	if done != nil {
		select {
		case <-done:
		case <-ctx.Done():
		}
	}
}

// abandon ends the goroutine, and sets apart the inputs that it did not get to.
func (l *slowLane) abandon() error {
	l.mu.Lock()
	if l.cancel != nil {
		l.cancel()
	}
	l.mu.Unlock()
	l.wait(context.Background())
	err := l.takeError()
	for _, suspect := range l.queue {
		left := failure{kind: program.Hang, fault: "a run took too long"}
		if suspect.Outcome.Status == execute.OutOfMemory {
			left = failure{kind: program.OutOfMemory, fault: "a run took too much memory"}
		}
		err = errors.Join(err, l.registry.setApart(&left, suspect, "the campaign ended before it was tried under a longer limit"))
	}
	l.queue = nil
	return err
}

func (l *slowLane) takeError() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	err := l.err
	l.err = nil
	return err
}

func (l *slowLane) confirm(ctx context.Context, suspect *Suspect) error {
	failures, output, err := l.run(ctx, suspect.Input, l.registry.isKnownLoop)
	for i := range failures {
		if err == nil && l.registry.isNews(&failures[i]) {
			_, err = l.registry.admit(&failures[i], suspect, output)
		}
	}
	return err
}

// run gives an input the longer limits. A short run comes first, as a second
// sample of where the time goes; if known accepts its stack, that is all.
func (l *slowLane) run(ctx context.Context, input []byte, known func([]store.Frame) bool) (failures []failure, output []byte, err error) {
	sanitizer, err := execute.StartSanitizer(l.target)
	if err != nil {
		return nil, nil, err
	}
	defer func() { err = errors.Join(err, sanitizer.Close()) }()
	defer context.AfterFunc(ctx, sanitizer.Interrupt)()

	var report *execute.Report
	var stack, earlier []store.Frame
	for _, timeout := range []time.Duration{l.glance, l.target.Timeout} {
		if report, err = sanitizer.Run(input, timeout); err != nil || ctx.Err() != nil {
			return nil, nil, cmp.Or(ctx.Err(), err)
		}
		earlier = stack
		if stack, err = l.registry.symbolizer.stack(report.Interrupted); err != nil {
			return nil, nil, err
		}
		if report.Status != execute.TimedOut {
			break
		}
		if earlier == nil && known(stack) {
			return nil, nil, nil
		}
	}
	failures, err = l.registry.failures(report)
	exhausted := failure{stack: stack}
	switch report.Status {
	case execute.TimedOut:
		exhausted.kind, exhausted.fault = program.Hang, fmt.Sprintf("still running after %v", l.target.Timeout)
		exhausted.stack = commonOuter(stack, earlier)
	case execute.OutOfMemory:
		exhausted.kind, exhausted.fault = program.OutOfMemory, fmt.Sprintf("uses more than %d MiB", l.target.MemoryLimit>>20)
	default:
		return failures, report.Stderr, err
	}
	frame := culprit(exhausted.stack)
	exhausted.pos, exhausted.function = frame.Position, frameName(frame)
	return append(failures, exhausted), report.Stderr, err
}

// isKnownLoop reports whether a run was stopped in the function of a known hang,
// or in the very call that the hang was stopped in.
func (r *Registry) isKnownLoop(stack []store.Frame) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	top := culprit(stack)
	return slices.ContainsFunc(append(slices.Clip(stack), top), func(frame store.Frame) bool {
		at := keyOf(program.Hang, frame.Position, frameName(frame))
		e := r.byKey[at]
		return frame == top && (e != nil || r.silenced[at]) || e != nil && e.finding.Line == frame.Line
	})
}

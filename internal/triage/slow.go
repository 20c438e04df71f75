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
	leastPatience = 2 * time.Second
	// glances is how many short runs, which only sample the stack, make a time-out.
	glances = 8
	// slowShare is the part of the time, one in so many, that confirming may take.
	slowShare    = 50
	longestQueue = 8
)

// slowLane confirms hangs and memory blow-ups under longer limits. It has a
// goroutine of its own while there is work, so that no worker waits.
type slowLane struct {
	registry *Registry
	target   execute.Target // with the longer limits
	glance   time.Duration

	mu     sync.Mutex
	edges  edgeSet
	queue  []*Suspect
	cancel context.CancelFunc // nil while no goroutine runs
	done   chan struct{}
	hurry  chan struct{} // closed to make the goroutine go on without rest
	rested time.Time     // no run starts before it
	err    error
}

func (l *slowLane) open(r *Registry, target execute.Target) {
	l.registry, l.target, l.glance = r, target, target.Timeout/glances
	l.target.MemoryLimit *= 2
	l.target.AlwaysFork = true
	if l.target.Timeout = r.options.Patience; l.target.Timeout == 0 {
		l.target.Timeout = max(leastPatience, 2*target.Timeout)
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

// wait returns when the lane is idle or ctx has ended.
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

// run gives an input the longer limits. The long run is the fuzz program's, which
// is the nearest to the user's own in speed; two glances at the sanitize program
// tell where the time goes. If known accepts the first stack, that is all.
func (l *slowLane) run(ctx context.Context, input []byte, known func([]store.Frame) bool) (failures []failure, output []byte, err error) {
	sanitizer, err := execute.StartSanitizer(l.target)
	if err != nil {
		return nil, nil, err
	}
	defer func() { err = errors.Join(cmp.Or(ctx.Err(), err), sanitizer.Close()) }()
	defer context.AfterFunc(ctx, sanitizer.Interrupt)()

	var report *execute.Report
	var stack []store.Frame
	sample := func(limit time.Duration) (err error) {
		if report, err = sanitizer.Run(input, limit); err == nil {
			stack, err = l.registry.symbolizer.stack(report.Interrupted)
		}
		return err
	}
	if err := sample(l.glance); err != nil {
		return nil, nil, err
	}
	status := report.Status
	if earlier := stack; status == execute.TimedOut {
		if known(stack) {
			return nil, nil, nil
		}
		if status, err = l.endure(ctx, input); err != nil {
			return nil, nil, err
		}
		limit := 2 * l.glance
		if status == execute.Exited || status == execute.Crashed {
			limit = sanitizerSlowdown * l.target.Timeout
		}
		if err := sample(limit); err != nil {
			return nil, nil, err
		}
		if report.Status != execute.TimedOut {
			status = report.Status
		} else if status == execute.TimedOut {
			stack = commonOuter(stack, earlier)
		}
	}
	failures, err = l.registry.failures(report)
	frame := culprit(stack)
	exhausted := failure{pos: frame.Position, function: frameName(frame), stack: stack}
	switch status {
	case execute.TimedOut:
		exhausted.kind, exhausted.fault = program.Hang, fmt.Sprintf("still running after %v", l.target.Timeout)
	case execute.OutOfMemory:
		exhausted.kind, exhausted.fault = program.OutOfMemory, fmt.Sprintf("uses more than %d MiB", l.target.MemoryLimit>>20)
	default:
		return failures, report.Stderr, err
	}
	return append(failures, exhausted), report.Stderr, err
}

// endure tells how the fuzz program ends under the longer limits.
func (l *slowLane) endure(ctx context.Context, input []byte) (status execute.Status, err error) {
	fuzzer, err := execute.StartFuzzer(l.target)
	if err != nil {
		return 0, err
	}
	defer context.AfterFunc(ctx, fuzzer.Interrupt)()
	run, err := fuzzer.Run(input)
	if err == nil {
		status = run.Status
	}
	return status, errors.Join(err, fuzzer.Close())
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

// ExamineSlow confirms a suspected hang or memory blow-up under longer limits,
// and returns the findings that are new.
func (ex *Examiner) ExamineSlow(suspect Suspect) ([]*store.Finding, error) {
	r := ex.registry
	failures, output, err := r.slow.run(ex.halted, suspect.Input, r.isKnownLoop)
	if ex.halted.Err() != nil {
		return nil, execute.ErrInterrupted
	}
	var findings []*store.Finding
	for i := 0; err == nil && i < len(failures); i++ {
		var found *store.Finding
		if found, err = r.admit(&failures[i], &suspect, output); found != nil {
			findings = append(findings, found)
		}
	}
	return findings, err
}

// SetApart keeps a suspect that was not confirmed. Why completes "..., but ".
func (ex *Examiner) SetApart(suspect Suspect, why string) error {
	left := failure{kind: program.Crash, fault: "a run failed while fuzzing"}
	switch suspect.Outcome.Status {
	case execute.TimedOut:
		left = failure{kind: program.Hang, fault: "a run took too long"}
	case execute.OutOfMemory:
		left = failure{kind: program.OutOfMemory, fault: "a run took too much memory"}
	}
	return ex.registry.setApart(&left, &suspect, why)
}

package triage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"lurcher/internal/execute"
	"lurcher/internal/program"
	"lurcher/internal/store"
	"lurcher/internal/trace"
)

// sanitizerSlowdown is how many time-outs of the fuzz program the sanitize program gets.
const sanitizerSlowdown = 4

// Suspect is an input that may fail. Examine keeps none of its slices.
type Suspect struct {
	Input []byte
	// FoundBy is seed, mutation, solver or import.
	FoundBy string
	Seconds float64
	// Outcome is how the fuzz program ended.
	Outcome execute.Outcome
	// Counters and Failed come from the same run, and may be left out. With
	// them, most repeats of a known crash or hang cost no run at all.
	Counters []byte
	Failed   []execute.Hit
	// History, which may be nil, gives the inputs that ran earlier in the same process.
	History func() [][]byte
}

// Examiner runs inputs for one worker. It is not safe for concurrent use.
type Examiner struct {
	registry  *Registry
	target    execute.Target
	sanitizer *execute.Sanitizer
	// Only Polish needs these, so they start on first use.
	fuzzer *execute.Fuzzer
	tracer *trace.Tracer
	// halted ends with Interrupt, and takes the three programs with it.
	halted context.Context
	halt   context.CancelFunc
}

// Start makes an Examiner. The first one replays the findings of other builds,
// so that each keeps its id at its new position, or is marked as fixed.
func (r *Registry) Start(ctx context.Context, target execute.Target) (*Examiner, error) {
	target.Timeout = cmp.Or(target.Timeout, execute.DefaultTimeout)
	target.MemoryLimit = cmp.Or(target.MemoryLimit, execute.DefaultMemoryLimit)
	sanitizer, err := execute.StartSanitizer(target)
	if err != nil {
		return nil, err
	}
	ex := &Examiner{registry: r, target: target, sanitizer: sanitizer}
	ex.halted, ex.halt = context.WithCancel(context.WithoutCancel(ctx))
	context.AfterFunc(ex.halted, sanitizer.Interrupt)
	r.mu.Lock()
	r.examiners++
	r.mu.Unlock()
	r.resume.Do(func() {
		r.crashes.began = time.Now()
		r.slow.open(r, target)
		if !r.options.ManualRecheck {
			err = ex.recheckOtherBuilds(ctx)
		}
	})
	if err != nil {
		return nil, errors.Join(err, ex.Close())
	}
	return ex, nil
}

// Interrupt makes the present run and all later ones return execute.ErrInterrupted.
// It may be called from any goroutine.
func (ex *Examiner) Interrupt() { ex.halt() }

// Close ends the Examiner's processes, and with the last Examiner the Registry's.
func (ex *Examiner) Close() error {
	defer ex.halt()
	err := ex.sanitizer.Close()
	if ex.fuzzer != nil {
		err = errors.Join(err, ex.fuzzer.Close())
	}
	if ex.tracer != nil {
		err = errors.Join(err, ex.tracer.Close())
	}
	r := ex.registry
	r.mu.Lock()
	r.examiners--
	last := r.examiners == 0
	r.mu.Unlock()
	if last {
		err = errors.Join(err, r.slow.abandon())
		r.symbolizer.stop()
	}
	return err
}

// Examine replays a suspect on the sanitize program and returns the findings
// that are new. A hang or a memory blow-up takes too long to confirm here: it is
// confirmed in the background, and reaches only Options.OnFinding.
func (ex *Examiner) Examine(suspect Suspect) ([]*store.Finding, error) {
	r := ex.registry
	if err := r.slow.takeError(); err != nil {
		return nil, err
	}
	freshCheck := slices.ContainsFunc(suspect.Failed, r.isOpen)
	limit := ex.patience()
	switch suspect.Outcome.Status {
	case execute.TimedOut, execute.OutOfMemory:
		if r.options.OnSlow == nil {
			r.slow.offer(&suspect)
		}
		if !freshCheck {
			return nil, nil
		}
		limit = ex.target.Timeout / glances // the run need only get as far as the check
	case execute.Crashed:
		if !r.crashes.isNew(suspect.Counters) && !freshCheck {
			if !r.crashes.canAffordRepeat() {
				return nil, nil
			}
			defer r.crashes.charge(time.Now())
		}
	}
	findings, err := ex.examine(&suspect, limit)
	if errors.Is(err, execute.ErrInterrupted) && (freshCheck || suspect.Outcome.Status == execute.Crashed) {
		cut := failure{kind: program.Crash, fault: "a run failed while fuzzing"}
		err = cmp.Or(r.setApart(&cut, &suspect, "the campaign ended before it was replayed"), err)
	}
	return findings, err
}

// patience is the time that the sanitize program gets for a run that ends.
func (ex *Examiner) patience() time.Duration { return sanitizerSlowdown * ex.target.Timeout }

// isOpen reports whether a failed check would be a new finding.
func (r *Registry) isOpen(hit execute.Hit) bool {
	return int(hit.Check) < len(r.wanted) && r.Wanted(hit.Check) && !r.Triggered(hit.Check)
}

// replay runs an input on the sanitize program.
func (ex *Examiner) replay(input []byte, limit time.Duration) (*execute.Report, []failure, error) {
	report, err := ex.sanitizer.Run(input, limit)
	if err != nil {
		return nil, nil, err
	}
	failures, err := ex.registry.failures(report)
	return report, failures, err
}

func (ex *Examiner) examine(suspect *Suspect, limit time.Duration) ([]*store.Finding, error) {
	r := ex.registry
	report, failures, err := ex.replay(suspect.Input, limit)
	if err != nil {
		return nil, err
	}
	outcome, output := report.Outcome, report.Stderr
	// A wild index may jump ASan's red zones, and yet kill the fuzz program later.
	wild := slices.ContainsFunc(failures, func(f failure) bool { return f.kind == program.ArrayBounds })
	if outcome.Status == execute.Crashed {
		r.offerWitness(failures, suspect.Input)
	}
	news := slices.DeleteFunc(failures, func(f failure) bool { return !r.isNews(&f) })
	if news, err = ex.confirm(news, suspect, limit); err != nil {
		return nil, err
	}
	var findings []*store.Finding
	for i := range news {
		finding, err := r.admit(&news[i], suspect, output)
		if err != nil {
			return findings, err
		}
		if finding != nil {
			findings = append(findings, finding)
		}
	}
	if wild && suspect.Outcome.Status == execute.Crashed {
		return findings, nil
	}
	return findings, ex.reconcile(suspect, outcome)
}

// confirm keeps the failures that have happened twice, and sets the others apart.
func (ex *Examiner) confirm(news []failure, suspect *Suspect, limit time.Duration) ([]failure, error) {
	seenTwice := func(f *failure) bool {
		return f.fault == "" && slices.ContainsFunc(suspect.Failed, func(hit execute.Hit) bool { return hit.Check == f.hit.Check })
	}
	if !slices.ContainsFunc(news, func(f failure) bool { return !seenTwice(&f) }) {
		return news, nil
	}
	_, again, err := ex.replay(suspect.Input, limit)
	if err != nil {
		return nil, err
	}
	var confirmed []failure
	for _, f := range news {
		second := findFailure(again, f.key())
		if second == nil && !seenTwice(&f) {
			if err := ex.registry.setApart(&f, suspect, "not on a second run"); err != nil {
				return nil, err
			}
			continue
		}
		if second != nil && second.fault == "" {
			f.fault = ""
		}
		confirmed = append(confirmed, f)
	}
	return confirmed, nil
}

// reconcile deals with what the fuzz program saw and the sanitize program did not.
func (ex *Examiner) reconcile(suspect *Suspect, replayed execute.Outcome) error {
	r := ex.registry
	switch {
	case replayed.Status == execute.Crashed:
		return nil // whatever else there is hides behind this fault
	case replayed.Status != execute.Exited:
		if suspect.Outcome.Status != execute.TimedOut && suspect.Outcome.Status != execute.OutOfMemory {
			if r.options.OnSlow != nil {
				r.options.OnSlow(*suspect)
			} else {
				r.slow.offer(suspect)
			}
		}
		return nil
	case suspect.Outcome.Status == execute.Crashed:
		crash := failure{kind: program.Crash, fault: fmt.Sprintf("%s while fuzzing", unix.SignalName(suspect.Outcome.Signal))}
		if r.options.OnUnrepeated != nil {
			r.options.OnUnrepeated()
		}
		return r.setApart(&crash, suspect, "not when replayed under AddressSanitizer")
	}
	for _, hit := range suspect.Failed {
		if r.isOpen(hit) {
			check := &r.build.Checks[hit.Check]
			lost := failure{kind: check.Kind, pos: check.Pos, function: check.Function, hit: &execute.FailedCheck{Hit: hit}}
			if err := r.setApart(&lost, suspect, "not in a fresh process"); err != nil {
				return err
			}
		}
	}
	return nil
}

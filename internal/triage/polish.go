package triage

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"lurcher/internal/execute"
	"lurcher/internal/program"
	"lurcher/internal/store"
	"lurcher/internal/trace"
)

const (
	slice = 50 * time.Millisecond
	// shrinkBudget is the runs that each stage of minimising gets in a campaign,
	// times the finding's severity.
	shrinkBudget   = 100
	thoroughBudget = 20000
	mostWitnesses  = 8
	// minimizing is the greatest urgency that minimising has.
	minimizing = 1 + int(program.High)
)

// job is a snapshot of an entry that one Examiner works on with no lock held.
type job struct {
	entry    *entry
	finding  *store.Finding
	input    []byte
	version  int
	witness  []byte
	shrinker *shrinker
}

// urgency ranks the work left on an entry; zero means none. Explaining comes
// before all minimising, because it is short and may raise the severity.
func (r *Registry) urgency(e *entry) int {
	finding := e.finding
	switch {
	case exhausts(finding.Kind):
		return 0 // every run would take the whole limit
	case r.traceable && (finding.Explanation == nil || e.witness != nil):
		return minimizing + int(finding.Severity)
	case finding.Minimized:
		return 0
	case finding.Incidental():
		return 1
	}
	return 1 + int(finding.Severity)
}

// Backlog counts the findings that Polish has yet to explain, and to minimise.
func (r *Registry) Backlog() (unexplained, unminimized int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, e := range r.byKey {
		if rank := r.urgency(e); rank > minimizing {
			unexplained++
		} else if rank > 0 {
			unminimized++
		}
	}
	return unexplained, unminimized
}

// claim takes the most urgent entry whose urgency is above floor, if there is one.
func (r *Registry) claim(floor int) (*job, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	var best *entry
	for _, e := range r.entries {
		if rank := r.urgency(e); rank > floor && !e.busy && r.bound(e) {
			best, floor = e, rank
		}
	}
	if best == nil {
		return nil, nil
	}
	return r.snapshot(best)
}

func (r *Registry) snapshot(e *entry) (*job, error) {
	input, err := r.inputOf(e)
	if err != nil {
		return nil, err
	}
	j := &job{entry: e, finding: e.finding, input: input, version: e.version, witness: e.witness, shrinker: e.shrinker}
	e.busy, e.witness = true, nil
	return j, nil
}

// release hands an entry back, with a new record and input unless they are nil.
func (r *Registry) release(j *job, finding *store.Finding, input []byte) error {
	r.mu.Lock()
	e := j.entry
	e.busy = false
	var err error
	raised := false
	if e.version == j.version {
		if e.shrinker = j.shrinker; finding != nil {
			raised = finding.Severity > e.finding.Severity
			err = r.update(e, finding, input, nil)
		}
	}
	r.mu.Unlock()
	if raised && err == nil {
		tell(r.options.OnRaised, finding)
	}
	return err
}

// offerWitness remembers an input that overflows and later faults elsewhere: its
// trace may show the overflow doing harm that the finding's own input does not.
func (r *Registry) offerWitness(failures []failure, input []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for i := range failures {
		r.offerLocked(failures[i].key(), input)
	}
}

// Review looks through a trace that the campaign has made anyway for an overflow
// that does harm there, though its finding's own input showed none.
func (r *Registry) Review(tr *trace.Trace) {
	for i, event := range tr.Events {
		if event.Kind != trace.Check || !event.Failed || !overflows(r.build.Checks[event.ID].Kind) {
			continue
		}
		if _, harmful := tr.Consequence(i); harmful {
			check := &r.build.Checks[event.ID]
			r.mu.Lock()
			r.offerLocked(keyOf(check.Kind, check.Pos, check.Function), tr.Input)
			r.mu.Unlock()
		}
	}
}

func (r *Registry) offerLocked(at key, input []byte) {
	if e := r.byKey[at]; e != nil && overflows(at.kind) && e.finding.Severity < program.High && e.witness == nil && e.witnesses < mostWitnesses {
		e.witness = append([]byte{}, input...)
		e.witnesses++
	}
}

// Polish does one short slice of background work, and reports whether there was any.
func (ex *Examiner) Polish(ctx context.Context) (did bool, err error) { return ex.polish(ctx, 0) }

func (ex *Examiner) polish(ctx context.Context, floor int) (did bool, err error) {
	j, err := ex.registry.claim(floor)
	if j == nil {
		return false, err
	}
	var finding *store.Finding
	var input []byte
	if ex.registry.traceable && (j.finding.Explanation == nil || j.witness != nil) {
		finding, input, err = ex.deepen(j)
	} else {
		if j.shrinker == nil {
			j.shrinker = newShrinker(j.input, shrinkBudget*int(j.finding.Severity), false)
		}
		sliceCtx, cancel := context.WithTimeout(ctx, slice)
		defer cancel()
		finding, input, err = ex.shrink(sliceCtx, j)
	}
	if err != nil {
		finding, input = nil, nil
	}
	return true, cmp.Or(err, ex.registry.release(j, finding, input))
}

// Finish is for the end of a campaign. It explains every finding, since the exit
// status rests on the severities, minimises until the allowance is spent, and
// confirms the hangs that wait. It stops early if ctx ends, and says what is left.
func (ex *Examiner) Finish(ctx context.Context, allowance time.Duration) error {
	r := ex.registry
	deadline := time.Now().Add(allowance)
	for did := true; did && ctx.Err() == nil; {
		floor := 0
		if time.Now().After(deadline) {
			floor = minimizing
		}
		var err error
		if did, err = ex.polish(ctx, floor); errors.Is(err, execute.ErrInterrupted) {
			break
		} else if err != nil {
			return err
		}
	}
	if unexplained, _ := r.Backlog(); unexplained > 0 && r.folder.Locked() {
		tell(r.options.OnNote, fmt.Sprintf("findings not explained yet: %d; 'lurcher minimize %s' completes them", unexplained, r.folder.Dir))
	}
	r.slow.wait(ctx)
	return r.slow.takeError()
}

// Minimize shrinks a finding's input as far as it will go, or until ctx ends,
// and returns the result.
func (ex *Examiner) Minimize(ctx context.Context, id string) (*store.Finding, []byte, error) {
	r := ex.registry
	r.mu.Lock()
	j, err := r.snapshot(r.byID[id])
	r.mu.Unlock()
	if err != nil {
		return nil, nil, err
	}
	j.shrinker = newShrinker(j.input, thoroughBudget, true)
	finding, input, err := ex.shrink(ctx, j)
	if finding == nil && err == nil {
		finding, input, err = ex.adopt(j)
	}
	if releaseErr := r.release(j, finding, input); err == nil {
		err = releaseErr
	}
	if input == nil {
		input = j.input
	}
	return finding, input, err
}

// deepen explains a finding, on the witness instead if that shows a consequence.
func (ex *Examiner) deepen(j *job) (*store.Finding, []byte, error) {
	if j.witness != nil {
		finding, err := ex.redescribe(j.finding, j.witness)
		if err != nil {
			return nil, nil, err
		}
		if finding != nil && finding.Severity > j.finding.Severity {
			finding.Minimized = false
			return finding, j.witness, nil
		}
		if j.finding.Explanation != nil {
			return nil, nil, nil
		}
	}
	finding := *j.finding
	err := ex.explain(&finding, j.input)
	return &finding, nil, err
}

// redescribe makes the whole record of a finding for another input. It is nil if
// that input does not fail there.
func (ex *Examiner) redescribe(old *store.Finding, input []byte) (*store.Finding, error) {
	failures, _, err := ex.replayAs(context.Background(), old.Kind, input)
	failed := findFailure(failures, findingKey(old))
	if failed == nil || err != nil {
		return nil, err
	}
	finding, err := ex.registry.describe(failed)
	if err != nil {
		return nil, err
	}
	inherit(finding, old)
	finding.Size, finding.Minimized = len(input), old.Minimized
	if exhausts(finding.Kind) {
		return finding, nil
	}
	return finding, ex.explain(finding, input)
}

// shrink goes on minimising until ctx ends. It returns a record once it is done.
func (ex *Examiner) shrink(ctx context.Context, j *job) (*store.Finding, []byte, error) {
	oracle, err := ex.newOracle(j.finding, j.shrinker.best)
	for err == nil {
		candidate, ok := j.shrinker.propose()
		if !ok {
			return ex.adopt(j)
		}
		var fails bool
		if fails, err = oracle.fails(candidate); err == nil {
			j.shrinker.judge(fails)
		}
		if ctx.Err() != nil {
			break
		}
	}
	return nil, nil, err
}

// adopt takes the shrinker's best input if a last, full look finds it as bad as the old one.
func (ex *Examiner) adopt(j *job) (*store.Finding, []byte, error) {
	input := append([]byte{}, j.shrinker.best...)
	j.shrinker = nil
	if !bytes.Equal(input, j.input) {
		finding, err := ex.redescribe(j.finding, input)
		if err != nil {
			return nil, nil, err
		}
		if finding != nil && finding.Severity >= j.finding.Severity {
			finding.Minimized = true
			return finding, input, nil
		}
	}
	kept := *j.finding
	kept.Minimized = true
	return &kept, nil, nil
}

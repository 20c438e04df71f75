package triage

import (
	"bytes"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"lurcher/internal/execute"
	"lurcher/internal/finding"
	"lurcher/internal/program"
	"lurcher/internal/store"
)

const (
	// slice is how long one call of Polish minimises.
	slice = 50 * time.Millisecond
	// shrinkBudget is the runs that each stage of minimising gets in a campaign,
	// times the finding's severity.
	shrinkBudget   = 100
	thoroughBudget = 20000
	// minimizing is the greatest urgency that minimising has.
	minimizing = 1 + int(program.High)
)

// progress is the state of the work on one finding. Whoever sets busy owns the rest.
type progress struct {
	busy     atomic.Bool
	record   *finding.Record // that the shrinker began on
	shrinker *shrinker
}

func (r *Registry) progressOf(id string) *progress {
	state, _ := r.polishing.LoadOrStore(id, &progress{})
	return state.(*progress)
}

// urgency ranks the work left on a finding; zero means none. Explaining comes
// before all minimising, because it is short and may raise the severity.
func (r *Registry) urgency(record *finding.Record) int {
	switch {
	case !record.Live || record.Silenced || record.Minimized && record.Explanation != nil:
		return 0
	case finding.KindOf(record.Kind).Exhausts:
		return 0 // every run would take the whole limit
	case r.traceable && record.Explanation == nil:
		return minimizing + int(record.Severity)
	case record.Minimized:
		return 0
	case record.Incidental():
		return 1
	}
	return 1 + int(record.Severity)
}

// Backlog counts the findings that Polish has yet to explain, and to minimise.
func (r *Registry) Backlog() (unexplained, unminimized int) {
	for record := range r.Records() {
		if rank := r.urgency(record); rank > minimizing {
			unexplained++
		} else if rank > 0 {
			unminimized++
		}
	}
	return unexplained, unminimized
}

// Polish does one short slice of background work, and reports whether there was any.
func (ex *Examiner) Polish(ctx context.Context) (did bool, err error) { return ex.polish(ctx, 0) }

// polish works on the most urgent finding whose urgency is above floor.
func (ex *Examiner) polish(ctx context.Context, floor int) (did bool, err error) {
	r := ex.registry
	var record *finding.Record
	for candidate := range r.Records() {
		if rank := r.urgency(candidate); rank > floor && !r.progressOf(candidate.ID).busy.Load() {
			record, floor = candidate, rank
		}
	}
	if record == nil {
		return false, nil
	}
	state := r.progressOf(record.ID)
	if state.busy.Swap(true) {
		return true, nil // another worker was first
	}
	defer state.busy.Store(false)
	proof, err := r.Proof(record)
	if err != nil {
		return true, err
	}
	if floor > minimizing {
		f := *record.Finding
		if err = ex.explain(&f, proof); err == nil && f.Fault == "" && f.Explanation.Consequence != nil {
			err = ex.seekHarm(&f, proof)
		}
		if err == nil {
			_, err = r.Update(record, &f, true, nil, nil)
		}
		return true, err
	}
	if state.record != record {
		state.record, state.shrinker = record, newShrinker(proof.Input, shrinkBudget*int(record.Severity), false)
	}
	ctx, cancel := context.WithTimeout(ctx, slice)
	defer cancel()
	if err := ex.shrink(ctx, record.Finding, proof, state.shrinker); err != nil || state.shrinker.stage != finished {
		return true, err
	}
	best := state.shrinker.input()
	state.record, state.shrinker = nil, nil
	return true, ex.adopt(record, proof, best)
}

// Finish is for the end of a campaign. It explains every finding, since the exit
// status rests on the severities, and minimises until the allowance is spent. It
// stops early if ctx ends. Several Examiners may share the work.
func (ex *Examiner) Finish(ctx context.Context, allowance time.Duration) error {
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
	return nil
}

// Minimize shrinks a finding's input as far as it will go, or until ctx ends,
// and returns the result.
func (ex *Examiner) Minimize(ctx context.Context, id string) (*store.Finding, []byte, error) {
	r := ex.registry
	record := r.Record(id)
	proof, err := r.Proof(record)
	if err != nil {
		return nil, nil, err
	}
	s := newShrinker(proof.Input, thoroughBudget, true)
	if err := ex.shrink(ctx, record.Finding, proof, s); err != nil {
		return nil, nil, err
	}
	if err := ex.adopt(record, proof, s.input()); err != nil {
		return nil, nil, err
	}
	record = r.Record(id)
	proof, err = r.Proof(record)
	return record.Finding, proof.Input, err
}

// shrink goes on minimising until it has finished or ctx ends.
func (ex *Examiner) shrink(ctx context.Context, f *store.Finding, proof finding.Proof, s *shrinker) error {
	proof.Input = s.input()
	fails, err := ex.oracle(f, proof)
	if err != nil {
		return err
	}
	return s.shrink(ctx, fails)
}

// adopt marks a finding as minimised, on the smaller input if a last, full look finds that as bad.
func (ex *Examiner) adopt(record *finding.Record, proof finding.Proof, smaller []byte) error {
	f, replaced := new(*record.Finding), (*finding.Proof)(nil)
	if !bytes.Equal(smaller, proof.Input) {
		proof.Input = smaller
		seen, err := ex.runAs(ex.halted, f.Kind, proof)
		if err != nil {
			return err
		}
		if again := seen.like(f); again != nil && again.Severity >= f.Severity {
			if f, err = ex.describe(again, proof); err != nil {
				return err
			}
			f, replaced = finding.Inherit(f, record.Finding), &proof
			if err := ex.explain(f, proof); err != nil {
				return err
			}
		}
	}
	f.Minimized = true
	_, err := ex.registry.Update(record, f, record.Live, replaced, nil)
	return err
}

package triage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"lurcher/internal/execute"
	"lurcher/internal/finding"
	"lurcher/internal/program"
	"lurcher/internal/store"
)

// leastPatience keeps a short time-out from making a hang of every slow run.
const leastPatience = 2 * time.Second

// sampleTime is the limit of a run that is only to show where it spends its time.
func (ex *Examiner) sampleTime() time.Duration { return ex.target.Timeout / 8 }

// ExamineSlow confirms a suspected hang or memory blow-up under longer limits.
func (ex *Examiner) ExamineSlow(suspect Suspect) (Result, error) {
	seen, err := ex.runUnasked(suspect.Input)
	if ex.halted.Err() != nil {
		return Result{}, execute.ErrInterrupted
	} else if err != nil {
		return Result{}, err
	}
	seen.confirmed = true
	found, err := ex.confirm(seen, &suspect, ex.patience())
	return Result{Findings: found, Passed: seen.Status == execute.Exited}, err
}

// runSlow gives an input the longer limits. The long run is the fuzz program's, which
// is the nearest to the user's own in speed; two samples of the sanitize program's
// stack tell where the time goes. If known accepts the first, that is all.
func (ex *Examiner) runSlow(ctx context.Context, proof finding.Proof, known func([]store.Frame) bool) (seen *run, err error) {
	target := ex.target
	target.MemoryLimit *= 2
	target.Timeout = cmp.Or(ex.registry.options.Patience, max(leastPatience, 2*target.Timeout))
	sanitizer, err := execute.StartSanitizer(target)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(cmp.Or(ctx.Err(), err), sanitizer.Close()) }()
	defer context.AfterFunc(ctx, sanitizer.Interrupt)()

	seen = &run{proof: proof}
	var stack []store.Frame
	sample := func(limit time.Duration) (err error) {
		if seen.Report, err = sanitizer.Run(proof.Input, limit); err == nil {
			stack, err = ex.registry.symbolizer.stack(seen.Interrupted)
		}
		return err
	}
	if err := sample(ex.sampleTime()); err != nil {
		return nil, err
	}
	outcome := seen.Outcome
	if earlier := stack; outcome.Status == execute.TimedOut {
		if known(stack) {
			return seen, nil
		}
		if outcome, err = runOnce(ctx, target, proof.Input); err != nil {
			return nil, err
		}
		limit := sanitizerSlowdown * target.Timeout
		if exhausted(outcome) {
			limit = 2 * ex.sampleTime()
		}
		if err := sample(limit); err != nil {
			return nil, err
		}
		if seen.Status != execute.TimedOut {
			outcome = seen.Outcome
		} else if outcome.Status == execute.TimedOut {
			stack = commonOuter(stack, earlier)
		}
	}
	if err := ex.listFailures(seen); err != nil || !exhausted(outcome) {
		return seen, err
	}
	kind, text := program.Hang, fmt.Sprintf("still running after %v", target.Timeout)
	if outcome.Status == execute.OutOfMemory {
		kind, text = program.OutOfMemory, fmt.Sprintf("uses more than %d MiB", target.MemoryLimit>>20)
	}
	f := faultAt(kind, culprit(stack), stack)
	f.Fault, f.Symptom = text, string(kind)
	seen.failures, seen.confirmed = append(seen.failures, f), true
	return seen, nil
}

// runOnce tells how the fuzz program ends under a target's limits, with the C library's allocator.
func runOnce(ctx context.Context, target execute.Target, input []byte) (outcome execute.Outcome, err error) {
	fuzzer, err := execute.StartFuzzer(target)
	if err != nil {
		return outcome, err
	}
	defer context.AfterFunc(ctx, fuzzer.Interrupt)()
	result, err := fuzzer.Diagnose([][]byte{input}, 0)
	if err == nil {
		outcome = result.Outcome
	}
	return outcome, errors.Join(err, fuzzer.Close())
}

// isKnownLoop reports whether a run was stopped in the function of a known hang,
// or in the very call that the hang was stopped in.
func (r *Registry) isKnownLoop(stack []store.Frame) bool {
	top := culprit(stack)
	return slices.ContainsFunc(append(slices.Clip(stack), top), func(frame store.Frame) bool {
		hang := faultAt(program.Hang, frame, nil).Finding
		return r.Find(func(known *finding.Record) bool {
			return known.Live && finding.Same(known.Finding, hang) && (frame == top || known.Line == frame.Line)
		}) != nil
	})
}

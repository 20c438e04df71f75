package triage

import (
	"time"

	"lurcher/internal/execute"
	"lurcher/internal/finding"
	"lurcher/internal/program"
	"lurcher/internal/store"
)

// A candidate that is far slower than the input in hand is no gain, and waiting
// for such ones would take most of the time.
const (
	candidateSlowdown = 4
	candidateSlack    = 10 * time.Millisecond
	// reportTime is what ASan may need to describe a fault.
	reportTime = 50 * time.Millisecond
)

// oracle returns a test of whether another input fails as a finding's proof does.
func (ex *Examiner) oracle(f *store.Finding, proof finding.Proof) (func([]byte) (bool, error), error) {
	checks, exhausts, limit := ex.registry.ChecksAt(f), finding.KindOf(f.Kind).Exhausts, ex.target.Timeout
	shows := func(result *execute.Run) bool {
		if exhausts {
			return exhausted(result.Outcome) && (result.Status == execute.TimedOut) == (f.Kind == program.Hang)
		}
		return result.Status != execute.TimedOut && hasFailed(result.Failed, checks...)
	}
	first, err := ex.runFast(proof.Input, limit)
	if err != nil {
		return nil, err
	}
	// Where the fuzz program shows the failure too, it rejects most candidates far sooner;
	// and asking two programs keeps out the inputs that fail only through memory that a
	// shorter read leaves uninitialised.
	screens := f.Earlier == 0 && shows(first)
	if !exhausts && f.Earlier == 0 {
		limit = min(limit, candidateSlowdown*first.Duration+candidateSlack)
	}
	return func(input []byte) (bool, error) {
		if screens {
			if result, err := ex.runFast(input, limit); err != nil || !shows(result) || exhausts {
				return err == nil && shows(result), err
			}
		}
		proof.Input, proof.UntilHuge = input, f.Kind == program.HugeAllocation
		seen, err := ex.run(proof, sanitizerSlowdown*limit+reportTime)
		if err != nil || seen.Status == execute.TimedOut && !proof.Uninitialised { // an undefined value may make a loop endless
			return false, err
		}
		again := seen.like(f)
		return again != nil && finding.PlaceOf(again.Finding) == finding.PlaceOf(f) && (f.Symptom == "" || again.Symptom == f.Symptom), nil
	}, nil
}

// runFast runs an input on the fuzz program, for its edges and failed checks alone.
func (ex *Examiner) runFast(input []byte, limit time.Duration) (*execute.Run, error) {
	if err := ex.startFuzzer(); err != nil {
		return nil, err
	}
	ex.fuzzer.SetTimeout(limit)
	return ex.fuzzer.Run(input)
}

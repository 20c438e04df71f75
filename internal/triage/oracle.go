package triage

import (
	"context"
	"slices"
	"strings"
	"time"

	"lurcher/internal/execute"
	"lurcher/internal/program"
	"lurcher/internal/store"
)

// oracle tells whether an input fails as a finding's does.
type oracle struct {
	ex      *Examiner
	finding *store.Finding
	checks  []program.CheckID
	// screens is set if the fuzz program shows the failure too. It is far quicker,
	// so it rejects most candidates; and asking two programs keeps out the inputs
	// that fail only through memory that a shorter read leaves uninitialised.
	screens bool
	// limit is the time that the fuzz program gets for a candidate.
	limit time.Duration
}

// A candidate that is far slower than the input in hand is no gain, and waiting
// for such ones would take most of the time.
const (
	candidateSlowdown = 4
	candidateSlack    = 10 * time.Millisecond
	// reportTime is what ASan may need to describe a fault.
	reportTime = 50 * time.Millisecond
)

func (ex *Examiner) startFuzzer() (err error) {
	if ex.fuzzer == nil {
		// No run may fail through what an earlier one left behind.
		target := ex.target
		target.AlwaysFork = true
		if ex.fuzzer, err = execute.StartFuzzer(target); err == nil {
			context.AfterFunc(ex.halted, ex.fuzzer.Interrupt)
		}
	}
	return err
}

func (ex *Examiner) newOracle(finding *store.Finding, input []byte) (*oracle, error) {
	err := ex.startFuzzer()
	if err != nil {
		return nil, err
	}
	o := &oracle{ex: ex, finding: finding, checks: ex.registry.checksAt[findingKey(finding)], limit: ex.target.Timeout}
	ex.fuzzer.SetTimeout(o.limit)
	run, err := ex.fuzzer.Run(input)
	if err != nil {
		return nil, err
	}
	if o.screens = o.shows(run); !exhausts(finding.Kind) {
		o.limit = min(o.limit, candidateSlowdown*run.Duration+candidateSlack)
		ex.fuzzer.SetTimeout(o.limit)
	}
	return o, nil
}

func (o *oracle) shows(run *execute.Run) bool {
	switch o.finding.Kind {
	case program.Hang:
		return run.Status == execute.TimedOut
	case program.OutOfMemory:
		return run.Status == execute.OutOfMemory
	default:
		return run.Status != execute.TimedOut &&
			slices.ContainsFunc(run.Failed, func(hit execute.Hit) bool { return slices.Contains(o.checks, hit.Check) })
	}
}

func (o *oracle) fails(input []byte) (bool, error) {
	if o.screens {
		run, err := o.ex.fuzzer.Run(input)
		if err != nil {
			return false, err
		}
		if passed := o.shows(run); !passed || exhausts(o.finding.Kind) {
			return passed, nil
		}
	}
	report, failures, err := o.ex.replay(input, sanitizerSlowdown*o.limit+reportTime)
	failed := findFailure(failures, findingKey(o.finding))
	if failed == nil || report.Status == execute.TimedOut || faultName(failed.fault) != faultName(o.finding.Fault) && o.finding.Fault != "" {
		return false, err
	}
	if explanation := o.finding.Explanation; explanation == nil || explanation.Consequence == nil || corrupts(o.finding) {
		return true, nil
	}
	return o.ex.hasConsequence(o.finding, input)
}

// faultName drops the details of a fault that may change while it stays the same fault.
func faultName(fault string) string {
	name, _, _ := strings.Cut(fault, " ")
	return strings.TrimRight(name, ":,")
}

package triage

import (
	"slices"
	"strings"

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
}

func (ex *Examiner) startFuzzer() (err error) {
	if ex.fuzzer == nil {
		// No run may fail through what an earlier one left behind.
		target := ex.target
		target.AlwaysFork = true
		ex.fuzzer, err = execute.StartFuzzer(target)
	}
	return err
}

func (ex *Examiner) newOracle(finding *store.Finding, input []byte) (*oracle, error) {
	err := ex.startFuzzer()
	if err != nil {
		return nil, err
	}
	o := &oracle{ex: ex, finding: finding, checks: ex.registry.checksAt[findingKey(finding)]}
	o.screens, err = o.screen(input)
	return o, err
}

func (o *oracle) screen(input []byte) (bool, error) {
	if len(o.checks) == 0 && !exhausts(o.finding.Kind) {
		return false, nil
	}
	run, err := o.ex.fuzzer.Run(input)
	switch {
	case err != nil:
		return false, err
	case o.finding.Kind == program.Hang:
		return run.Status == execute.TimedOut, nil
	case o.finding.Kind == program.OutOfMemory:
		return run.Status == execute.OutOfMemory, nil
	}
	return run.Status != execute.TimedOut &&
		slices.ContainsFunc(run.Failed, func(hit execute.Hit) bool { return slices.Contains(o.checks, hit.Check) }), nil
}

func (o *oracle) fails(input []byte) (bool, error) {
	if o.screens {
		if passed, err := o.screen(input); !passed || exhausts(o.finding.Kind) {
			return passed, err
		}
	}
	report, failures, err := o.ex.replay(input)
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

package triage

import "lurcher/internal/store"

// explain sets a finding's explanation, and the severity that follows from it.
func (ex *Examiner) explain(finding *store.Finding, _ []byte) error {
	finding.Explanation = &store.Explanation{Text: finding.Message}
	finding.Severity = severityOf(finding)
	return nil
}

func (ex *Examiner) hasConsequence(finding *store.Finding, input []byte) (bool, error) {
	probe := *finding
	err := ex.explain(&probe, input)
	return err == nil && probe.Explanation.Consequence != nil, err
}

package execute

import "syscall"

// StartRecovering starts the sanitize program so that its runs go on after ASan's reports.
// Its red zones are wide, so that a short overflow does not reach the next block's header.
func StartRecovering(target Target) (*Sanitizer, error) {
	server, err := startSanitizeServer(target, "halt_on_error=0", "suppress_equal_pcs=0", "redzone=128")
	if err != nil {
		return nil, err
	}
	server.options |= optionRecover
	return &Sanitizer{server: server}, nil
}

// addPassed gives a report the faults that its run recovered from. If nothing else crashed
// the run, the last of them counts as its end.
func (s *Server) addPassed(report *Report, places []int) {
	for i := range min(s.memory.control.passedCount, maxPassed) {
		report.Passed = append(report.Passed, s.fault(&s.memory.passed[i], report, places))
	}
	if last := len(report.Passed) - 1; last >= 0 && report.Fault == nil {
		report.Outcome = Outcome{Status: Crashed, Signal: syscall.SIGABRT, Duration: report.Duration}
		report.Fault, report.Passed = report.Passed[last], report.Passed[:last]
	}
}

package triage

import (
	"context"
	"slices"
	"time"

	"lurcher/internal/execute"
	"lurcher/internal/finding"
	"lurcher/internal/program"
	"lurcher/internal/store"
)

func (s *Suspect) misusedMemory() bool {
	return slices.ContainsFunc(s.Suspicions, execute.Suspicion.IsBadAccess)
}

// runRecovering runs inputs on a sanitize program that goes on after ASan's reports.
func (ex *Examiner) runRecovering(inputs [][]byte, limit time.Duration) (report *execute.Report, err error) {
	if ex.recovering == nil {
		if ex.recovering, err = execute.StartRecovering(ex.target); err != nil {
			return nil, err
		}
		context.AfterFunc(ex.halted, ex.recovering.Interrupt)
	}
	return ex.recovering.RunSequence(inputs, limit)
}

// examineBehind looks for the failures that the fuzz program met after a memory error, which
// ended the first replay. What follows a bad access may be only its effect, so a failure
// must be seen in both programs, whose memory is laid out differently.
func (ex *Examiner) examineBehind(first *run, suspect *Suspect, result *Result) error {
	r, accesses, crashed := ex.registry, suspect.BadAccesses, suspect.Outcome.Status == execute.Crashed
	if first.Fault == nil || isSignal(first.Fault.Description) || first.Fault.Description == stackOverflow ||
		len(accesses) == 0 || len(accesses) == 1 && !crashed && len(r.open(suspect.Failed)) == 0 {
		return nil
	}
	var functions []string
	for _, site := range accesses {
		stack, err := r.symbolizer.stack([]execute.Frame{{Module: r.build.Fuzz(), Offset: site}})
		if err != nil {
			return err
		}
		functions = append(functions, culprit(stack).Function)
	}
	limit := min(ex.patience(), sanitizerSlowdown*ex.briefTime())
	seen, err := ex.run(finding.Proof{Input: suspect.Input, Behind: true}, limit)
	if err != nil {
		return err
	}
	seen.failures = slices.DeleteFunc(seen.failures, func(f *failure) bool {
		switch {
		case !f.Behind:
			return true
		case f.hit != nil:
			return !hasFailed(suspect.Failed, f.hit.Check)
		case f.Kind == program.Memory:
			return !slices.ContainsFunc(f.Stack, func(frame store.Frame) bool { return slices.Contains(functions, frame.Function) })
		}
		return !crashed || suspect.Outcome.Signal != seen.Signal
	})
	found, err := ex.confirm(seen, suspect, limit)
	result.Findings = append(result.Findings, found...)
	return err
}

// listBehind lists the failures of a run that went on after faults, without their mere effects.
func (ex *Examiner) listBehind(seen *run) error {
	faults := append(slices.Clip(seen.Passed), seen.Fault)
	for _, f := range seen.failures {
		f.Behind = slices.IndexFunc(seen.Failed, func(hit execute.FailedCheck) bool { return hit.Check == f.hit.Check }) >= faults[0].ChecksBefore
	}
	for i, fault := range faults {
		if slices.ContainsFunc(faults[:i], func(earlier *execute.Fault) bool { return isEffect(fault, earlier) }) {
			continue
		}
		report, ended := *seen.Report, map[*failure]bool{}
		report.Fault, report.Failed = fault, seen.Failed[:fault.ChecksBefore]
		for _, f := range seen.failures {
			ended[f] = f.Fault != ""
		}
		if err := ex.listFault(seen, &report); err != nil {
			return err
		}
		for _, f := range seen.failures {
			f.Behind = f.Behind || i > 0 && f.Fault != "" && !ended[f]
		}
	}
	return nil
}

// isEffect tells whether an earlier fault of the run explains this one.
func isEffect(fault, earlier *execute.Fault) bool {
	spoils := earlier.Write || earlier.Object != nil && len(earlier.Object.Freed) > 0
	if fault.Object == nil { // a wild pointer, or a loop that has run off the end of memory
		wild := slices.Contains([]string{"SEGV", "BUS", "ILL"}, fault.Description)
		return wild && fault.Address >= nullPage && (spoils || slices.Equal(callers(fault), callers(earlier)))
	}
	// A block that is too small, or is freed too soon, is misused wherever it goes.
	return spoils && earlier.Object != nil && startOf(fault) == startOf(earlier)
}

func callers(fault *execute.Fault) []execute.Frame { return fault.Stack[min(1, len(fault.Stack)):] }

func startOf(fault *execute.Fault) uint64 { return fault.Address - uint64(fault.Object.Offset) }

package triage

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"lurcher/internal/argv"
	"lurcher/internal/execute"
	"lurcher/internal/finding"
	"lurcher/internal/program"
	"lurcher/internal/store"
)

const (
	stackOverflow = "stack-overflow"
	nullPage      = 4096
)

// run is one replay, with what went wrong in its last input.
type run struct {
	*execute.Report
	proof finding.Proof
	// failures are in order, each place once.
	failures []*failure
	// confirmed is set for a run under the longer limits, which would take too long to repeat.
	confirmed bool
}

// failure is as much of a finding as tells it from others; describe adds the rest.
type failure struct {
	*store.Finding
	// hit is the failed check, if there is one; its stack is symbolised only on need.
	hit *execute.FailedCheck
	// cause is set on a failure that is no bug of its own, such as the harm done by an overflow.
	cause *failure
	// use is the execute.Use.Key of a use of uninitialised memory.
	use uint32
}

func (seen *run) find(match func(*failure) bool) *failure {
	if i := slices.IndexFunc(seen.failures, match); i >= 0 {
		return seen.failures[i]
	}
	return nil
}

// like returns the failure that is the same bug as a finding, at best in the same place.
func (seen *run) like(known *store.Finding) *failure {
	return cmp.Or(
		seen.find(func(f *failure) bool { return f.Position == known.Position && finding.Same(f.Finding, known) }),
		seen.find(func(f *failure) bool { return finding.Same(f.Finding, known) }))
}

// run replays a proof in a new process.
func (ex *Examiner) run(proof finding.Proof, limit time.Duration) (seen *run, err error) {
	if proof.Uninitialised {
		seen, _, err = ex.runTracked(proof, limit)
		return seen, err
	}
	seen = &run{proof: proof}
	inputs := append(slices.Clip(proof.Earlier), proof.Input)
	switch {
	case proof.Unsanitized:
		if err = ex.startFuzzer(); err == nil {
			seen.Report, err = ex.fuzzer.Diagnose(inputs, limit)
		}
	case proof.Behind:
		seen.Report, err = ex.runRecovering(inputs, limit)
	case proof.Leaks:
		seen.Report, err = ex.sanitizer.FindLeaks(inputs, limit)
	case proof.UntilHuge:
		seen.Report, err = ex.sanitizer.RunUntilHuge(inputs, limit)
	default:
		seen.Report, err = ex.sanitizer.RunSequence(inputs, limit)
	}
	if err != nil || seen.Index < len(proof.Earlier) {
		return seen, err
	}
	if !proof.Unsanitized && !exhausted(seen.Outcome) {
		// One slow run must not lengthen every brief limit, as it would through a plain mean.
		usual := cmp.Or(ex.usualTime, seen.Duration)
		ex.usualTime = (7*usual + min(seen.Duration, 2*usual)) / 8
	}
	if err := ex.listFailures(seen); err != nil {
		return seen, err
	}
	return seen, ex.listSurvived(seen)
}

func (ex *Examiner) listFailures(seen *run) error {
	r := ex.registry
	for _, hit := range seen.Failed {
		if int(hit.Check) >= len(r.build.Checks) || !r.Wanted(hit.Check) {
			continue
		}
		f := &failure{Finding: finding.OfCheck(&r.build.Checks[hit.Check]), hit: &hit}
		if seen.find(func(other *failure) bool { return finding.PlaceOf(other.Finding) == finding.PlaceOf(f.Finding) }) == nil {
			f.Group, seen.failures = r.Group(f.Finding), append(seen.failures, f)
		}
	}
	r.joinRepeats(seen)
	switch {
	case seen.Status != execute.Crashed:
		return nil
	case seen.proof.Behind && seen.Fault != nil:
		return ex.listBehind(seen)
	}
	return ex.listFault(seen, seen.Report)
}

func (ex *Examiner) listFault(seen *run, report *execute.Report) error {
	r := ex.registry
	fault, err := r.faultOf(report)
	if err != nil {
		return err
	}
	r.joinAnnouncers(seen, fault, report.Failed)
	if check := r.checkAt(fault.Finding, report); check != nil {
		place := finding.PlaceOf(finding.OfCheck(check))
		if f := seen.find(func(f *failure) bool { return finding.PlaceOf(f.Finding) == place }); f != nil {
			f.endIn(fault)
			return nil
		}
		if !finding.KindOf(fault.Kind).Corrupts {
			return nil // the check is silenced, and so is its trap
		}
	}
	if fault.cause, err = ex.overflowBehind(fault, seen); fault.cause != nil && !r.harmIsKnown(fault) {
		fault.cause.endIn(fault)
		fault.cause.FaultStack = fault.Stack
	}
	if fault.cause == nil && err == nil {
		err = r.blameCheck(seen, fault, report.Failed)
	}
	seen.failures = append(seen.failures, fault)
	return err
}

// endIn joins a fault to the check that caused it.
func (f *failure) endIn(fault *failure) {
	f.Fault, f.Symptom, f.Object = fault.Fault, fault.Symptom, fault.Object
	if finding.KindOf(fault.Kind).Corrupts {
		f.Severity = program.High
	}
}

func (r *Registry) faultOf(report *execute.Report) (*failure, error) {
	fault := report.Fault
	if fault == nil {
		fault = &execute.Fault{Description: strings.TrimPrefix(unix.SignalName(report.Signal), "SIG"), Address: math.MaxUint64}
	}
	stack, err := r.symbolizer.stack(fault.Stack)
	frame := culprit(stack)
	if fault.Description == stackOverflow {
		frame = recursion(stack)
	}
	f := faultAt(finding.KindOfFault(fault.Description, isSignal(fault.Description)), frame, stack)
	if f.Symptom = cmp.Or(fault.Description, "signal"); f.Symptom == "SEGV" && fault.Address < nullPage {
		f.Symptom = finding.NullDereference
	}
	if object := fault.Object; object != nil && err == nil {
		f.Object = &store.Object{Storage: object.Region.String(), Name: object.Name, Size: uint64(object.Size), Offset: object.Offset}
		if f.Object.Allocated, err = r.symbolizer.stack(object.Allocated); err == nil {
			f.Object.Freed, err = r.symbolizer.stack(object.Freed)
		}
		r.Declare(f.Object, object.Line, stack)
	}
	f.Fault, f.Group = faultText(fault, f.Finding, report.Stderr), r.Group(f.Finding)
	f.Stack = f.Stack[:min(len(f.Stack), deepestStack)]
	return f, err
}

func faultAt(kind program.Kind, frame store.Frame, stack []store.Frame) *failure {
	return &failure{Finding: &store.Finding{
		Kind: kind, Severity: finding.KindOf(kind).Severity, Position: frame.Position, Function: cmp.Or(frame.Function, frame.Module), Stack: stack,
	}}
}

func isSignal(description string) bool {
	return description == "" || unix.SignalNum("SIG"+description) != 0
}

// checkAt returns the check whose own operation ended in a fault, if any. Whether an
// overflow on the same line did is for overflowBehind to say.
func (r *Registry) checkAt(fault *store.Finding, report *execute.Report) (cause *program.Check) {
	for _, hit := range report.Failed {
		if int(hit.Check) >= len(r.build.Checks) {
			continue
		}
		check := &r.build.Checks[hit.Check]
		last := report.Fault != nil && report.Fault.LastCheck != nil && report.Fault.LastCheck.Check == hit.Check
		here := check.Pos.File == fault.File && check.Pos.Line == fault.Line
		switch {
		case (last || here) && fault.Kind == program.Abort && finding.KindOf(check.Kind).Aborts,
			(last || here) && fault.Kind == program.DivideByZero && (check.Operator == "/" || check.Operator == "%") && check.Kind != program.FloatDivideByZero:
			return check
		case !here || !finding.KindOf(fault.Kind).Corrupts || fault.Symptom == stackOverflow || finding.KindOf(check.Kind).Overflow:
		case finding.KindOf(check.Kind).Harm != 0: // see joinAnnouncers and blameCheck
		case check.Kind == program.ArrayBounds, last && cause == nil:
			cause = check
		}
	}
	return cause
}

// describe makes the whole record of a failure, but for its id and history.
func (ex *Examiner) describe(f *failure, proof finding.Proof) (*store.Finding, error) {
	r, record := ex.registry, *f.Finding
	record.Message, record.Source, record.Anchor = f.Fault, r.Excerpt(f.Position), r.Anchor(f.Position)
	record.Severity = cmp.Or(f.Severity, finding.KindOf(f.Kind).Severity)
	file, words := argv.Split(proof.Input)
	record.Options = words
	record.Size, record.OriginalSize, record.Earlier, record.Unsanitized = len(file), len(file), len(proof.Earlier), proof.Unsanitized
	record.BuildID, record.Program, record.Arguments = r.build.BuildID, r.build.Name, finding.Arguments(ex.target.Args)
	record.WordSize = r.build.Word().Bits
	if f.hit != nil {
		record.Message = finding.CheckMessage(&r.build.Checks[f.hit.Check], f.hit.Left, f.hit.Right, r.Line(f.Position))
		if f.Fault != "" && !finding.KindOf(f.Kind).Aborts {
			record.Message += ", then " + f.Fault
		}
		if len(f.FaultStack) > 0 {
			record.Message += ", at " + shortPosition(culprit(f.FaultStack).Position)
		}
		stack, err := r.symbolizer.stack(f.hit.Stack)
		if err != nil {
			return nil, err
		}
		if len(stack) == 0 {
			stack = []store.Frame{{Function: f.Function}}
		}
		// The check knows its position better than the line table does.
		stack[0].Position, stack[0].Module = f.Position, ""
		record.Stack = stack
	}
	record.Message += circumstances(proof)
	if record.Behind {
		record.Message += ", behind a memory error in the same run"
	}
	record.Stack = append([]store.Frame{}, record.Stack[:min(len(record.Stack), deepestStack)]...)
	return &record, nil
}

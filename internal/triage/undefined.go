package triage

import (
	"slices"

	"lurcher/internal/execute"
	"lurcher/internal/expr"
	"lurcher/internal/finding"
	"lurcher/internal/program"
	"lurcher/internal/store"
	"lurcher/internal/trace"
)

// One wrong pointer fails a check at each of its uses, and may then fault. This file
// makes one finding of them.

// joinRepeats charges to the first failed check of a pointer those that find the same fault in it.
func (r *Registry) joinRepeats(seen *run) {
	join := func(part, whole *failure) {
		part.cause = whole
		r.Account(part.Finding)
	}
	for i, later := range seen.failures {
		if !finding.KindOf(later.Kind).Pointer {
			continue
		}
		for _, first := range seen.failures[:i] {
			switch {
			case first.cause != nil || later.cause != nil:
			case first.Kind == program.ObjectSize && later.Kind == program.Vptr && isOnLine(first, later.Position):
				join(first, later) // the class says more than the size
			case r.repeats(first, later):
				join(later, first)
			}
		}
	}
}

func (r *Registry) repeats(first, later *failure) bool {
	sameType := r.build.Checks[first.hit.Check].Type == r.build.Checks[later.hit.Check].Type
	switch {
	case first.Kind == program.Vptr && later.Kind == program.ObjectSize:
		return first.Function == later.Function
	case first.Kind != later.Kind:
		return false
	case first.Kind == program.Vptr:
		return first.hit.Left == later.hit.Left && (sameType || first.Function == later.Function)
	case first.Kind == program.ObjectSize:
		return first.hit.Left == later.hit.Left && sameType
	}
	return first.Kind == program.Null && sameType && first.Function == later.Function
}

// joinAnnouncers charges to a fault the checks that only told of it. So an access through
// a null pointer is a crash, and a call on a freed object is a use after free.
func (r *Registry) joinAnnouncers(seen *run, fault *failure, before []execute.FailedCheck) {
	if !finding.KindOf(fault.Kind).Corrupts || r.Skips(fault.Kind) {
		return
	}
	for _, f := range seen.failures {
		harm, here := finding.KindOf(f.Kind).Harm, isOnLine(f, fault.Position)
		if harm == 0 {
			continue
		}
		// In a run that goes on, a bad read gives its line a value of any sort.
		announces := harm == finding.Announces || finding.IsFreed(fault.Finding) || here && (isAboutNull(f.Kind) || !isAmong(f, before))
		if announces && (here || isNear(f, f.Function, fault)) {
			if f.cause = fault; here {
				r.Account(f.Finding)
			}
		}
	}
}

// blameCheck makes a fault the consequence of the failed check that led to it, if any. A
// finding takes in one fault only, so that a harmless failure cannot hide the bugs after it.
func (r *Registry) blameCheck(seen *run, fault *failure, before []execute.FailedCheck) error {
	if !finding.KindOf(fault.Kind).Corrupts {
		return nil
	}
	for _, f := range slices.Backward(seen.failures) {
		if f.cause != nil || f.Fault != "" || finding.KindOf(f.Kind).Harm != finding.Causes || !isAmong(f, before) {
			continue
		}
		user := f.Function
		if f.Operator == "return" {
			stack, err := r.symbolizer.stack(f.hit.Stack)
			if err != nil {
				return err
			}
			if frames := innermost(stack); len(frames) > 1 {
				user = frames[1].Function
			}
		}
		if (isOnLine(f, fault.Position) || isNear(f, user, fault)) && !r.endsElsewhere(f, fault) {
			fault.cause, f.FaultStack = f, fault.Stack
			f.endIn(fault)
			return nil
		}
	}
	return nil
}

// endsElsewhere reports whether a check's finding has taken in the fault of another function.
func (r *Registry) endsElsewhere(f, fault *failure) bool {
	return r.Find(func(known *finding.Record) bool {
		return known.Live && len(known.FaultStack) > 0 && finding.Same(known.Finding, f.Finding) && culprit(known.FaultStack).Function != fault.Function
	}) != nil
}

func isAmong(f *failure, failed []execute.FailedCheck) bool {
	return slices.ContainsFunc(failed, func(hit execute.FailedCheck) bool { return hit.Check == f.hit.Check })
}

func isAboutNull(kind program.Kind) bool {
	return kind == program.Null || kind == program.ReturnsNonnull || kind == program.NonnullArgument || kind == program.Nullability
}

func isOnLine(f *failure, pos program.Position) bool { return f.File == pos.File && f.Line == pos.Line }

// isNear reports whether a check's pointer may be the fault's: the fault is in the function
// that goes on to use it, or in a call that it is given to.
func isNear(f *failure, user string, fault *failure) bool {
	if !finding.KindOf(f.Kind).Pointer && f.Kind != program.VLABound || isAboutNull(f.Kind) && fault.Symptom != finding.NullDereference {
		return false
	}
	if finding.BareName(user) == finding.BareName(fault.Function) {
		return true
	}
	frames := innermost(fault.Stack)
	if isAboutNull(f.Kind) {
		frames = fault.Stack // a null pointer may be handed on many times
	}
	// The call is on the check's line, unless the check is where the pointer is made.
	makes := f.Kind == program.VLABound || f.Operator == "return" || f.Operator == "downcast"
	return slices.ContainsFunc(frames, func(frame store.Frame) bool {
		return isOnLine(f, frame.Position) || makes && finding.BareName(user) == finding.BareName(frame.Function)
	})
}

// choiceOnLine finds an address on a finding's line that the input chooses, as from a table of pointers.
func choiceOnLine(tr *trace.Trace, f *store.Finding) *cause {
	for i, event := range slices.Backward(tr.Events) {
		if event.Kind != trace.Access && event.Kind != trace.Pin {
			continue
		}
		if pos := tr.Position(event); pos.File == f.File && pos.Line == f.Line {
			return &cause{index: i, values: []expr.ID{tr.Value(event)}, direct: true}
		}
	}
	return nil
}

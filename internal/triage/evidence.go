package triage

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"lurcher/internal/execute"
	"lurcher/internal/finding"
	"lurcher/internal/program"
	"lurcher/internal/store"
	"lurcher/internal/trace"
)

// foreign says why a run tells nothing of a finding at all, or is empty.
func (ex *Examiner) foreign(old *store.Finding, seen *run) string {
	switch r := ex.registry; {
	case finding.KindOf(old.Kind).Name == "":
		return fmt.Sprintf("this version of lurcher does not know the kind %q", old.Kind)
	case !r.IsOfThisProgram(old, r.programOf(old)):
		return fmt.Sprintf("%s is not the program that failed, %s: name that one after --", r.build.Name, r.programOf(old))
	case program.WordOf(old.WordSize) != r.build.Word():
		word := program.WordOf(old.WordSize)
		return fmt.Sprintf("it needs %d bits, and %s has %d: name a build with %s after --", word.Bits, r.build.Name, r.build.Word().Bits, word.Flag)
	case ex.lacksOptions(old) != "":
		return ex.lacksOptions(old)
	case !seen.InputRead && seen.Status == execute.Exited && len(old.Options) == 0: // a fix may refuse the options
		return "the program did not read the input: check its arguments, and @@"
	}
	return ""
}

// doubt says why an input that no longer fails at a finding's place proves no fix, or is empty.
func (ex *Examiner) doubt(old *store.Finding, seen *run) (string, error) {
	r := ex.registry
	if seen.Index < len(seen.proof.Earlier) {
		return "an earlier input ends the process before the finding's own runs", nil
	}
	if seen.LeakCheckFailed {
		return leakCheckFailed, nil
	}
	if seen.Status != execute.Exited {
		if old.Kind == program.Leak || old.Kind == program.OverwriteInput {
			return fmt.Sprintf("the run %s, and only its end would show this: mend that first", seen.Status), nil
		}
		// An exit that is allowed ends a run as a return does.
		if seen.find(func(f *failure) bool { return f.Kind == program.Exit && r.Silences(f.Finding) }) == nil {
			if passed, err := ex.passed(old, seen); err != nil || !passed {
				return fmt.Sprintf("the run %s, perhaps before it got there: mend that first", seen.Status), err
			}
		}
	}
	if edges := r.edgesOf(old); len(edges) > 0 && r.argumentsOf(old) != finding.Arguments(ex.target.Args) {
		if result, err := ex.runFast(seen.proof.Input, ex.target.Timeout); err != nil || !takesAny(result, edges) {
			return fmt.Sprintf("with these arguments the input does not reach %s: give those that the campaign had", old.Function), err
		}
	}
	return "", nil
}

// passed reports whether a run got through a finding's place before it crashed elsewhere.
func (ex *Examiner) passed(old *store.Finding, seen *run) (bool, error) {
	r := ex.registry
	if seen.Status != execute.Crashed || !r.traceable || len(seen.failures) == 0 {
		return false, nil
	}
	crash := cmp.Or(seen.find(func(f *failure) bool { return f.Fault != "" }), seen.failures[0])
	crashed, err := ex.describe(crash, seen.proof)
	if err != nil || crash.Fault == "" {
		return false, err
	}
	tr, found, err := ex.findCause(crashed, seen.proof)
	if err != nil || found == nil && !endsIn(tr, crashed) {
		return false, err
	}
	before := tr.Events
	if !endsIn(tr, crashed) {
		before = before[:found.index]
	}
	checks, function := r.successorChecks(old), store.Frame{Function: old.Function, Position: old.Position}
	returned := !slices.ContainsFunc(crashed.Stack, func(frame store.Frame) bool { return frame.Function == old.Function })
	return slices.ContainsFunc(before, func(event trace.Event) bool {
		return event.Kind == trace.Check && slices.Contains(checks, program.CheckID(event.ID)) || returned && r.isIn(tr.Position(event), function)
	}), nil
}

// command is the one that the folder had when it was opened.
func (r *Registry) command() []string { return cmp.Or(r.folder.Previous, &r.folder.Campaign).Command }

// Records of format 1 may name no program and no arguments; then the folder's are theirs.
func (r *Registry) programOf(f *store.Finding) string {
	return cmp.Or(f.Program, filepath.Base(r.command()[0]))
}

func (r *Registry) argumentsOf(f *store.Finding) string {
	return cmp.Or(f.Arguments, finding.Arguments(r.command()[1:]))
}

package triage

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"syscall"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"lurcher/internal/execute"
	fin "lurcher/internal/finding"
	"lurcher/internal/program"
	"lurcher/internal/store"
)

// key is what makes two failures one finding within a build.
type key struct {
	kind program.Kind
	pos  program.Position
	// place stands in where there is no position, or where it varies from run to run.
	place string
}

func keyOf(kind program.Kind, pos program.Position, function string) key {
	if !utf8.ValidString(pos.File) {
		pos.File = string([]rune(pos.File)) // as it comes back from JSON
	}
	switch {
	case exhausts(kind):
		return key{kind: kind, pos: program.Position{File: pos.File}, place: function}
	case pos.File == "":
		return key{kind: kind, place: function}
	}
	return key{kind: kind, pos: pos}
}

// failure is one thing that went wrong in a run of the sanitize program.
type failure struct {
	kind     program.Kind
	pos      program.Position
	function string
	// hit is the failed check, if there is one; its stack is symbolised only on need.
	hit *execute.FailedCheck
	// fault describes how the run ended, if it ended here, and stack where.
	fault string
	stack []store.Frame
}

func (f *failure) key() key { return keyOf(f.kind, f.pos, f.function) }

func findFailure(failures []failure, wanted key) *failure {
	for i := range failures {
		if failures[i].key() == wanted {
			return &failures[i]
		}
	}
	return nil
}

// failures lists what went wrong in a run, in order, each position and kind once.
func (r *Registry) failures(report *execute.Report) ([]failure, error) {
	var failures []failure
	for _, hit := range report.Failed {
		if int(hit.Check) >= len(r.build.Checks) || !r.Wanted(hit.Check) {
			continue
		}
		check := &r.build.Checks[hit.Check]
		failed := failure{kind: check.Kind, pos: check.Pos, function: check.Function, hit: &hit}
		if findFailure(failures, failed.key()) == nil {
			failures = append(failures, failed)
		}
	}
	if report.Status != execute.Crashed {
		return failures, nil
	}
	fault, err := r.faultOf(report)
	if err != nil {
		return nil, err
	}
	if check := r.causeOf(&fault, report); check != nil {
		if joined := findFailure(failures, keyOf(check.Kind, check.Pos, check.Function)); joined != nil {
			joined.fault, joined.stack = fault.fault, fault.stack
			return failures, nil
		}
		if traps(check, fault.kind) {
			return failures, nil // the check is silenced, and so is its trap
		}
	}
	return append(failures, fault), nil
}

func (r *Registry) faultOf(report *execute.Report) (failure, error) {
	fault := report.Fault
	if fault == nil {
		fault = &execute.Fault{Description: strings.TrimPrefix(unix.SignalName(report.Signal), "SIG"), Address: math.MaxUint64}
	}
	stack, err := r.symbolizer.stack(fault.Stack)
	frame := culprit(stack)
	if fault.Description == "stack-overflow" {
		frame = recursion(stack)
	}
	text := faultText(fault, stack) + placeOfAccess(report.Stderr) + r.placeOfFree(report.Stderr)
	if fault.Description == "ABRT" {
		text += uncaught(report.Stderr)
	}
	return failure{kind: faultKind(fault.Description), pos: frame.Position, function: frameName(frame), fault: text, stack: stack}, err
}

func frameName(frame store.Frame) string {
	if frame.Function == "" {
		return frame.Module
	}
	return frame.Function
}

// causeOf returns the check that had just failed where a fault happened, if any.
func (r *Registry) causeOf(fault *failure, report *execute.Report) *program.Check {
	var cause *program.Check
	for _, hit := range report.Failed {
		if int(hit.Check) >= len(r.build.Checks) {
			continue
		}
		check := &r.build.Checks[hit.Check]
		here := check.Pos.File == fault.pos.File && check.Pos.Line == fault.pos.Line
		last := report.Fault != nil && report.Fault.LastCheck != nil && report.Fault.LastCheck.Check == hit.Check
		switch {
		case last && traps(check, fault.kind):
			return check
		case !here || fault.kind != program.Memory && fault.kind != program.Crash || fault.fault == "stack-overflow":
		case check.Kind == program.ArrayBounds:
			cause = check
		case last && cause == nil:
			cause = check
		}
	}
	return cause
}

// traps reports whether a fault of this kind is the check's own operation ending the run.
func traps(check *program.Check, fault program.Kind) bool {
	switch fault {
	case program.Abort:
		return check.Kind == program.Abort
	case program.DivideByZero:
		return check.Operator == "/" || check.Operator == "%"
	}
	return false
}

func faultKind(description string) program.Kind {
	switch description {
	case "ABRT":
		return program.Abort
	case "FPE":
		return program.DivideByZero
	case "allocation-size-too-big", "out-of-memory", "rss-limit-exceeded":
		return program.OutOfMemory
	case "stack-overflow", "":
		return program.Crash
	}
	if isSignal(description) {
		return program.Crash
	}
	return program.Memory
}

func isSignal(description string) bool { return unix.SignalNum("SIG"+description) != syscall.Signal(0) }

func faultText(fault *execute.Fault, stack []store.Frame) string {
	const nullPage = 4096
	text, access := fault.Description, "read"
	if fault.Write {
		access = "write"
	}
	switch {
	case text == "":
		text = "deadly signal"
	case isSignal(text):
		text = "SIG" + text
		if fault.Description == "SEGV" && fault.Address < nullPage {
			text += ": " + access + " through a null pointer"
		}
	case fault.Size > 0:
		text += fmt.Sprintf(": %s of %d byte", access, fault.Size)
		if fault.Size > 1 {
			text += "s"
		}
	}
	// Name the library function that the user's code called.
	if user := slices.IndexFunc(stack, func(frame store.Frame) bool { return !frame.Library }); user > 0 && fault.Description != "stack-overflow" {
		if callee := fin.BareName(strings.TrimPrefix(stack[user-1].Function, "__asan_")); callee != "" {
			text += " in " + strings.NewReplacer("::__cxx11::", "::", "::__1::", "::").Replace(callee)
		}
	}
	return text
}

// describe makes the record of a failure, without an id.
func (r *Registry) describe(f *failure) (*store.Finding, error) {
	finding := &store.Finding{
		Kind: f.kind, Position: f.pos, Function: f.function, Stack: f.stack, Message: f.fault, Fault: f.fault,
		Source: r.sources.Excerpt(f.pos), Anchor: r.sources.Anchor(f.pos), BuildID: r.build.BuildID,
	}
	if f.hit != nil {
		check := &r.build.Checks[f.hit.Check]
		finding.Operator = check.Operator
		finding.Message = fin.CheckMessage(check, f.hit.Left, f.hit.Right, r.sources.Line(f.pos))
		if f.fault != "" && check.Kind != program.Abort {
			finding.Message += ", then " + f.fault
		}
		stack, err := r.symbolizer.stack(f.hit.Stack)
		if err != nil {
			return nil, err
		}
		if len(stack) == 0 {
			stack = []store.Frame{{Function: f.function}}
		}
		// The check knows its position better than the line table does.
		stack[0].Position, stack[0].Module = f.pos, ""
		finding.Stack = stack
	}
	finding.Stack = append([]store.Frame{}, finding.Stack[:min(len(finding.Stack), deepestStack)]...)
	finding.Severity = severityOf(finding)
	return finding, nil
}

// corrupts reports whether the finding's input ends in a bad access at its position.
func corrupts(finding *store.Finding) bool {
	if finding.Fault == "" || finding.Kind == program.Abort || exhausts(finding.Kind) {
		return false
	}
	return !strings.HasPrefix(finding.Fault, "SIGFPE")
}

func severityOf(finding *store.Finding) program.Severity {
	if corrupts(finding) || finding.Explanation != nil && finding.Explanation.Consequence != nil {
		return program.High
	}
	return fin.KindOf(finding.Kind).Severity
}

func overflows(kind program.Kind) bool {
	return kind == program.SignedOverflow || kind == program.UnsignedOverflow
}

package triage

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"lurcher/internal/execute"
	"lurcher/internal/expr"
	fin "lurcher/internal/finding"
	"lurcher/internal/program"
	"lurcher/internal/store"
	"lurcher/internal/trace"
)

const (
	// tracerSlowdown is how many time-outs of the fuzz program the trace program gets.
	tracerSlowdown = 5
	// guardEvents bounds the events before a failure whose bytes are looked up.
	guardEvents = 500
	mostGuards  = 64
	// closingEvents are those near enough to a fault to be its own.
	closingEvents = 4
)

// trace runs an input on the trace program. The trace is valid until the next.
func (ex *Examiner) trace(input []byte, limit time.Duration) (*trace.Trace, error) {
	if ex.tracer == nil {
		var err error
		if ex.tracer, err = trace.Start(ex.target, trace.Thorough()); err != nil {
			return nil, err
		}
		context.AfterFunc(ex.halted, ex.tracer.Interrupt)
	}
	return ex.tracer.Run(input, limit)
}

// traceUpTo traces an input as far as a finding. Many inputs that fail a check
// then run on for long, so a glance comes first.
func (ex *Examiner) traceUpTo(finding *store.Finding, input []byte) (*trace.Trace, error) {
	tr, err := ex.trace(input, ex.target.Timeout/glances)
	if err != nil || tr.Outcome.Status != execute.TimedOut || ex.registry.failedCheck(tr, finding) != nil {
		return tr, err
	}
	return ex.trace(input, tracerSlowdown*ex.target.Timeout)
}

// cause is the event of a trace that a failure comes down to.
type cause struct {
	index int // in the trace's events
	// values are the nodes that had to be as they were, and condition says how.
	values    []expr.ID
	condition expr.ID
	// direct is set if the values are the failing operation's own, and not those
	// of the last branch before it.
	direct bool
	sink   *trace.Event
}

// explain sets a finding's explanation, and the severity that follows from it.
func (ex *Examiner) explain(finding *store.Finding, input []byte) error {
	r := ex.registry
	if !r.traceable {
		return nil
	}
	tr, err := ex.traceUpTo(finding, input)
	if err != nil {
		return err
	}
	explanation := &store.Explanation{Text: finding.Message}
	if found := r.findCause(tr, finding); found != nil {
		fields := readFields(tr.Graph, input, found.values)
		if explanation.Indirect = !found.direct; explanation.Indirect {
			fields.spellWords(input)
		}
		explanation.Fields, explanation.Condition = fields.listed, fields.format(found.condition)
		explanation.Guards = guards(tr, found.index)
		switch said := fields.sentence(); {
		case said == "":
		case !found.direct:
			explanation.Text += fmt.Sprintf("; the last test of the input, at %s, saw %s", r.placeOfTest(tr, found.index, finding), said)
		case finding.Operator == "":
			explanation.Text = said + ", which leads to " + finding.Message
		default:
			explanation.Text = said + ", so " + finding.Message
		}
		if found.sink != nil {
			explanation.Consequence = consequenceAt(tr, *found.sink, r.build.Manifest)
			explanation.Text += "; " + r.consequenceText(explanation.Consequence)
		}
	} else if finding.Fault == "" && tr.Truncated == "" {
		explanation.Concrete = true
		explanation.Text += "; the failure was not seen to depend on the input"
	}
	finding.Explanation = explanation
	finding.Severity = severityOf(finding)
	return nil
}

func (ex *Examiner) hasConsequence(finding *store.Finding, input []byte) (bool, error) {
	if !ex.registry.traceable {
		return false, nil
	}
	tr, err := ex.traceUpTo(finding, input)
	if err != nil {
		return false, err
	}
	found := ex.registry.failedCheck(tr, finding)
	return found != nil && found.sink != nil, nil
}

func (r *Registry) findCause(tr *trace.Trace, finding *store.Finding) *cause {
	if found := r.failedCheck(tr, finding); found != nil {
		return found
	}
	if finding.Fault == "" {
		return nil // the run goes on after the failure, so its end says nothing
	}
	if found := badAccess(tr, finding); found != nil {
		return found
	}
	return lastTest(tr)
}

// lastTest finds the last branch on the input's bytes, or else on its length.
func lastTest(tr *trace.Trace) *cause {
	var last *cause
	for i, event := range slices.Backward(tr.Events) {
		if last != nil && last.index-i > guardEvents {
			break
		}
		if condition, _, ok := tr.Condition(event); ok && event.Kind == trace.Branch {
			found := &cause{index: i, values: []expr.ID{condition}, condition: condition}
			if len(tr.Graph.Bytes(condition)) > 0 {
				return found
			}
			last = cmp.Or(last, found)
		}
	}
	return last
}

// userPosition is where an event is in the user's code: inside a library, the
// place to look is the call of it.
func userPosition(tr *trace.Trace, event trace.Event, manifest *program.Manifest) program.Position {
	pos := tr.Position(event)
	for _, site := range tr.CallSites(event.Context) {
		if pos.File != "" && !fin.IsSystemSource(pos.File) {
			break
		}
		pos = manifest.Sites[site].Pos
	}
	return pos
}

func (r *Registry) placeOfTest(tr *trace.Trace, index int, finding *store.Finding) string {
	pos := tr.Position(tr.Events[index])
	if fin.IsSystemSource(pos.File) && onTop(finding.Stack, pos.File, -1) {
		return shortPosition(finding.Position) // in library code that was inlined there
	}
	return shortPosition(userPosition(tr, tr.Events[index], r.build.Manifest))
}

// onTop reports whether a stack has this line, or any line of the file if line is
// negative, in the user's innermost function, the calls it is inlined at or its callees.
func onTop(stack []store.Frame, file string, line int) bool {
	for _, frame := range stack {
		if frame.File == file && (line < 0 || frame.Line == line) {
			return true
		}
		if !frame.Library && !frame.Inlined {
			break
		}
	}
	return false
}

// failedCheck finds the first failure of the finding's check, or the first that has a consequence.
func (r *Registry) failedCheck(tr *trace.Trace, finding *store.Finding) *cause {
	checks := r.checksAt[findingKey(finding)]
	var first *cause
	for i, event := range tr.Events {
		if event.Kind != trace.Check || !event.Failed || !slices.Contains(checks, program.CheckID(event.ID)) {
			continue
		}
		var sink *trace.Event
		if overflows(finding.Kind) {
			if use, ok := tr.Consequence(i); ok {
				sink = &use
			}
		}
		if first != nil && sink == nil {
			continue
		}
		if goals := tr.Failure(event); len(goals) > 0 {
			left, right := tr.Operands(event)
			first = &cause{index: i, values: []expr.ID{left, right}, condition: goals[0], direct: true, sink: sink}
			if finding.Kind == program.Shift || finding.Kind == program.DivideByZero {
				first.values = first.values[1:]
			}
		}
		if sink != nil {
			break
		}
	}
	return first
}

// badAccess finds the access on the finding's line that left its object. The
// trace program has no ASan and may run on past it.
func badAccess(tr *trace.Trace, finding *store.Finding) *cause {
	evaluator := expr.NewEvaluator(tr.Graph)
	evaluator.SetInput(tr.Input)
	var last *cause
	for i, event := range tr.Events {
		if event.Kind != trace.Access && event.Kind != trace.Copy {
			continue
		}
		// An access that the optimiser has merged with another has a file, but no line.
		pos := tr.Position(event)
		if !onTop(finding.Stack, pos.File, pos.Line) && (pos.Line > 0 || pos.File != finding.File || i < len(tr.Events)-closingEvents) {
			continue
		}
		last = &cause{index: i, values: []expr.ID{tr.Value(event)}, direct: true}
		if slices.ContainsFunc(tr.Failure(event), evaluator.Holds) {
			// The goal itself is full of this run's addresses, so only its bytes are shown.
			last.values = append(last.values, tr.Failure(event)...)
			break
		}
	}
	return last
}

// guards gives the bytes that the branches just before an event test.
func guards(tr *trace.Trace, index int) []store.Span {
	var conditions []expr.ID
	for _, event := range tr.Events[max(index-guardEvents, 0):index] {
		if event.Kind == trace.Branch {
			if condition, _, ok := tr.Condition(event); ok {
				conditions = append(conditions, condition)
			}
		}
	}
	spans := runs(tr.Graph.Bytes(conditions...), len(tr.Input))
	return spans[:min(len(spans), mostGuards)]
}

func consequenceAt(tr *trace.Trace, sink trace.Event, manifest *program.Manifest) *store.Consequence {
	uses := map[trace.Kind]string{trace.Alloc: "allocation size", trace.Copy: "copy length", trace.Access: "index"}
	return &store.Consequence{Use: uses[sink.Kind], Position: userPosition(tr, sink, manifest)}
}

func (r *Registry) consequenceText(consequence *store.Consequence) string {
	target := "an " + consequence.Use
	if strings.HasPrefix(consequence.Use, "c") {
		target = "a " + consequence.Use
	}
	if callee := fin.CalleeAt(r.sources.Line(consequence.Position), consequence.Column); callee != "" && consequence.Use != "index" {
		target = callee
	}
	return "it reaches " + target + " at " + shortPosition(consequence.Position)
}

func shortPosition(pos program.Position) string {
	if pos.File != "" {
		pos.File = filepath.Base(pos.File)
	}
	pos.Column = 0
	return pos.String()
}

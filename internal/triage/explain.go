package triage

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"lurcher/internal/argv"
	"lurcher/internal/concolic"
	"lurcher/internal/execute"
	"lurcher/internal/expr"
	"lurcher/internal/finding"
	"lurcher/internal/program"
	"lurcher/internal/solve"
	"lurcher/internal/store"
	"lurcher/internal/trace"
)

const (
	// tracerSlowdown is how much more time the trace program gets than the others.
	tracerSlowdown = 5
	// guardEvents bounds the events before a failure whose bytes are looked up.
	guardEvents = 500
	mostGuards  = 64
	// closingEvents are those near enough to a fault to be its own.
	closingEvents = 4
	// mostFlips bounds the branches that are tried as the cause of a fault.
	mostFlips = 32

	useIndex = "index"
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

func (ex *Examiner) solving(tr *trace.Trace) *concolic.Path {
	if ex.solver == nil {
		ex.solver = solve.New(solve.Options{})
	}
	return concolic.NewPath(ex.solver, tr)
}

// traceUpTo traces an input as far as a finding. Many inputs that fail a check
// then run on for long, so a short run comes first.
func (ex *Examiner) traceUpTo(f *store.Finding, input []byte) (*trace.Trace, error) {
	tr, err := ex.trace(input, ex.sampleTime())
	if err != nil || tr.Outcome.Status != execute.TimedOut || ex.registry.failedCheck(tr, f) != nil {
		return tr, err
	}
	return ex.trace(input, ex.briefTrace())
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

// explain sets a finding's explanation.
func (ex *Examiner) explain(f *store.Finding, proof finding.Proof) error {
	r := ex.registry
	if !r.traceable || finding.KindOf(f.Kind).Exhausts {
		return nil
	}
	tr, found, err := ex.findCause(f, proof)
	if err != nil {
		return err
	}
	explanation := &store.Explanation{Text: f.Message}
	if found != nil {
		fields := readFields(tr.Graph, tr.Input, found.values)
		if explanation.Indirect = !found.direct; explanation.Indirect {
			fields.spellWords(argv.File(tr.Input))
		}
		explanation.Fields, explanation.Condition = fields.listed, tr.Respell(fields.format(found.condition))
		explanation.Guards = guards(tr, found.index)
		switch said := fields.sentence(); {
		case said == "":
		case !found.direct:
			explanation.Text += fmt.Sprintf("; the last test of the input, at %s, saw %s", r.placeOfTest(tr, found.index, f), said)
		case f.Operator == "":
			explanation.Text = said + ", which leads to " + f.Message
		default:
			explanation.Text = said + ", so " + f.Message
		}
		if found.sink != nil {
			explanation.Consequence = consequenceAt(tr, *found.sink, r.build.Manifest)
			explanation.Text += "; " + r.consequenceText(explanation.Consequence)
		}
	} else if f.Fault == "" && f.Earlier == 0 && tr.Truncated == "" {
		explanation.Concrete = true
		explanation.Text += "; the failure was not seen to depend on the input"
	}
	f.Explanation = explanation
	return nil
}

// findCause traces a finding's input, and finds an event that comes before the failure and decides it.
func (ex *Examiner) findCause(f *store.Finding, proof finding.Proof) (*trace.Trace, *cause, error) {
	tr, err := ex.traceUpTo(f, proof.Input)
	if err != nil {
		return nil, nil, err
	}
	if found := ex.registry.failedCheck(tr, f); found != nil {
		return tr, found, nil
	}
	if finding.KindOf(f.Kind).Pointer {
		if found := choiceOnLine(tr, f); found != nil {
			return tr, found, nil
		}
		return ex.decidingTest(tr, f, proof)
	}
	// Without a fault the run goes on after the failure, so its end says nothing.
	if f.Fault == "" {
		return tr, nil, nil
	}
	if f.Kind == program.HugeAllocation {
		if found := ex.hugeAllocation(tr, f); found != nil {
			return tr, found, nil
		}
		proof.UntilHuge = true
	} else if found := badAccess(tr, f); found != nil && f.Kind != program.Leak {
		return tr, found, nil
	}
	if endsIn(tr, f) {
		return tr, lastTest(tr), nil
	}
	return ex.decidingTest(tr, f, proof)
}

// endsIn reports whether the trace program stopped at the fault. It has no ASan, and so runs past a bad access.
func endsIn(tr *trace.Trace, f *store.Finding) bool {
	return tr.Outcome.Status == execute.Crashed && f.Kind != program.Memory && !finding.KindOf(f.Kind).Survived && f.Object == nil && f.Earlier == 0
}

func testAt(tr *trace.Trace, index int) *cause {
	if condition, _, ok := tr.Condition(tr.Events[index]); ok && tr.Events[index].Kind == trace.Branch {
		return &cause{index: index, values: []expr.ID{condition}, condition: condition}
	}
	return nil
}

// lastTest finds the last branch on the input's bytes, or else on its length.
func lastTest(tr *trace.Trace) (last *cause) {
	for i := len(tr.Events) - 1; i >= 0 && (last == nil || last.index-i <= guardEvents); i-- {
		if found := testAt(tr, i); found != nil && len(tr.Graph.Bytes(found.condition)) > 0 {
			return found
		} else if last == nil {
			last = found
		}
	}
	return last
}

// decidingTest finds the last branch whose other side avoids the fault. One that
// runs after the fault cannot, since all before the branch stays as it was.
func (ex *Examiner) decidingTest(tr *trace.Trace, f *store.Finding, proof finding.Proof) (*trace.Trace, *cause, error) {
	var goals []concolic.Goal
	tries, input := map[uint32]int{}, proof.Input
	for i := len(tr.Events) - 1; i >= 0 && len(tries) < 4*mostFlips; i-- {
		if tr.Events[i].Kind != trace.Branch || tries[tr.Events[i].ID] == triesAtOneSite {
			continue
		}
		if test := testAt(tr, i); test != nil {
			tries[tr.Events[i].ID]++
			goals = append(goals, concolic.Goal{Event: i, Condition: tr.Graph.Not(test.condition)})
		}
	}
	var flips []concolic.Answer
	search := concolic.Search{Task: solve.Task{Effort: solve.Low}}
	for flip := range search.Answers(ex.halted, ex.solving(tr), goals) {
		if !flip.Loosened {
			flips = append(flips, flip)
		}
		if len(flips) == mostFlips {
			break
		}
	}
	for _, flip := range flips {
		proof.Input = flip.Input
		seen, err := ex.run(proof, ex.briefTime())
		if err != nil {
			return nil, nil, err
		}
		if seen.like(f) == nil && seen.Status == execute.Exited {
			// The run may have been traced as well, in place of the first.
			if tr, err = ex.traceUpTo(f, input); err != nil || flip.Event >= len(tr.Events) {
				return tr, nil, err
			}
			return tr, testAt(tr, flip.Event), nil
		}
	}
	if ex.halted.Err() != nil {
		return nil, nil, execute.ErrInterrupted // not all were tried
	}
	return tr, nil, nil
}

// userPosition is where an event is in the user's code: inside a library, the
// place to look is the call of it.
func userPosition(tr *trace.Trace, event trace.Event, manifest *program.Manifest) program.Position {
	pos := tr.Position(event)
	for _, site := range tr.CallSites(event.Context) {
		if pos.File != "" && !finding.IsSystemSource(pos.File) {
			break
		}
		pos = manifest.Sites[site].Pos
	}
	return pos
}

func (r *Registry) placeOfTest(tr *trace.Trace, index int, f *store.Finding) string {
	pos := tr.Position(tr.Events[index])
	if finding.IsSystemSource(pos.File) && onTop(f.Stack, pos.File, -1) {
		return shortPosition(f.Position) // in library code that was inlined there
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
func (r *Registry) failedCheck(tr *trace.Trace, f *store.Finding) *cause {
	checks := r.ChecksAt(f)
	var first *cause
	for i, event := range tr.Events {
		if event.Kind != trace.Check || !event.Failed || !slices.Contains(checks, program.CheckID(event.ID)) {
			continue
		}
		var sink *trace.Event
		if finding.KindOf(f.Kind).Overflow {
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
			if f.Kind == program.Shift || f.Kind == program.DivideByZero || f.Kind == program.FloatDivideByZero {
				first.values = first.values[1:]
			} else if finding.KindOf(f.Kind).Pointer || f.Kind == program.Builtin {
				first.values = goals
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
func badAccess(tr *trace.Trace, f *store.Finding) *cause {
	evaluator := expr.NewEvaluator(tr.Graph)
	evaluator.SetInput(tr.Input)
	var last *cause
	var unbounded *cause
	repeated := false
	for i, event := range tr.Events {
		if event.Kind != trace.Access && event.Kind != trace.Copy {
			continue
		}
		// An access that the optimiser has merged with another has a file, but no line.
		pos := tr.Position(event)
		if !onTop(f.Stack, pos.File, pos.Line) && (pos.Line > 0 || pos.File != f.File || i < len(tr.Events)-closingEvents) {
			continue
		}
		last = &cause{index: i, values: []expr.ID{tr.Value(event)}, direct: true}
		// One copy makes an event for each of its two ranges.
		if repeated = repeated || event.Occurrence > 1 || event.Occurrence > 0 && event.Kind == trace.Access; !event.Bounded() {
			unbounded = cmp.Or(unbounded, &cause{index: i, direct: true})
			unbounded.values = slices.Concat(unbounded.values, last.values, tr.Failure(event))
		}
		if slices.ContainsFunc(tr.Failure(event), evaluator.Holds) {
			// The goal itself is full of this run's addresses, so only its bytes are shown.
			last.values = append(last.values, tr.Failure(event)...)
			return last
		}
	}
	switch {
	case endsIn(tr, f):
		return last
	case repeated || finding.IsFreed(f):
		return nil // any of the accesses may have come after the fault
	}
	return unbounded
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
	spans := runs(tr.Graph.Bytes(conditions...), len(argv.File(tr.Input)))
	return spans[:min(len(spans), mostGuards)]
}

func consequenceAt(tr *trace.Trace, sink trace.Event, manifest *program.Manifest) *store.Consequence {
	uses := map[trace.Kind]string{trace.Alloc: "allocation size", trace.Copy: "copy length", trace.Access: useIndex}
	return &store.Consequence{Use: uses[sink.Kind], Position: userPosition(tr, sink, manifest)}
}

func (r *Registry) consequenceText(consequence *store.Consequence) string {
	target := "an " + consequence.Use
	if strings.HasPrefix(consequence.Use, "c") {
		target = "a " + consequence.Use
	}
	if callee := finding.CalleeAt(r.Line(consequence.Position), consequence.Column); callee != "" && consequence.Use != useIndex {
		target = callee
	}
	return "it reaches " + target + " at " + shortPosition(consequence.Position)
}

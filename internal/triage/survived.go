package triage

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"lurcher/internal/concolic"
	"lurcher/internal/execute"
	"lurcher/internal/expr"
	"lurcher/internal/finding"
	"lurcher/internal/program"
	"lurcher/internal/store"
	"lurcher/internal/trace"
)

func (s *Suspect) suspectedOf(kind execute.SuspicionKind) bool {
	return slices.ContainsFunc(s.Suspicions, func(suspicion execute.Suspicion) bool { return suspicion.Kind == kind })
}

// seeksLeaks decides whether a suspect's replay ends with a leak check. The fuzz program
// looks for leaks itself, so a guess gets the check only in a program where that is cheap.
func (ex *Examiner) seeksLeaks(suspect *Suspect) bool {
	return !ex.registry.Silences(&store.Finding{Kind: program.Leak}) && (!suspect.Guess || suspect.suspectedOf(execute.Leaked) || ex.leakCheckTime <= ex.usualTime/2)
}

// listSurvived adds the errors that did not end a run to its failures.
func (ex *Examiner) listSurvived(seen *run) error {
	r := ex.registry
	ex.leakCheckTime = cmp.Or(seen.LeakCheckTime, ex.leakCheckTime)
	if seen.LeakCheckFailed {
		if _, told := r.told.LoadOrStore(leakCheckFailed, true); !told {
			tell(r.options.OnNote, leakCheckFailed)
		}
	}
	for _, survived := range seen.Survived {
		stack, err := r.symbolizer.stack(survived.Stack)
		if err != nil {
			return err
		}
		kind, frame := program.Kind(survived.Description), culprit(stack)
		if !finding.KindOf(kind).Survived {
			continue // the program has written over the report
		}
		if kind != program.OverwriteInput {
			frame = cmp.Or(r.Owner(stack), frame)
		}
		f := faultAt(kind, frame, stack)
		if kind == program.Leak && !r.build.Harness {
			f.Severity = program.Low // the process ends anyway
		}
		uncaught := func(other *failure) bool {
			return other.Kind == program.OutOfMemory && slices.Contains(other.Stack, frame)
		}
		// A suppression may name a caller, and must not hide what other callers do at this place.
		if r.Silences(withLibraries(*f.Finding, survived.Stack)) || seen.like(f.Finding) != nil || kind == program.HugeAllocation && seen.find(uncaught) != nil {
			continue
		}
		f.Fault, f.Symptom = survivedText(survived, f.Finding), survived.Description
		seen.failures = append(seen.failures, f)
	}
	return nil
}

// withLibraries adds a frame for each call in a shared library, which a suppression may
// name. A finding's own frames name the library only if they have no source.
func withLibraries(f store.Finding, stack []execute.Frame) *store.Finding {
	f.Stack = slices.Clone(f.Stack)
	for _, frame := range stack {
		if strings.Contains(filepath.Base(frame.Module), ".so") {
			f.Stack = append(f.Stack, store.Frame{Module: frame.Module})
		}
	}
	return &f
}

const leakCheckFailed = "a leak check could not be made: it needs /proc, a free descriptor, and a run with under 67 million allocations"

func survivedText(survived execute.Survived, f *store.Finding) string {
	switch f.Kind {
	case program.Leak:
		return fmt.Sprintf("a leak of %s in %s, allocated%s", sizeText(survived.Size), plural(int(survived.Count), "block"), cmp.Or(calleeText(f.Stack), " here"))
	case program.HugeAllocation:
		return fmt.Sprintf("one allocation of %s%s", sizeText(survived.Size), calleeText(f.Stack))
	default:
		return fmt.Sprintf("a write to the harness's constant input%s, which changes %s", calleeText(f.Stack), sizeText(survived.Size))
	}
}

func sizeText(bytes uint64) string {
	const mebibyte = 1 << 20
	if bytes >= 16*mebibyte {
		return fmt.Sprintf("%d MiB", bytes/mebibyte)
	}
	return plural(int(bytes), "byte")
}

// hugeAllocation finds the allocation that a finding of that kind is about, if the input gives its size.
func (ex *Examiner) hugeAllocation(tr *trace.Trace, f *store.Finding) *cause {
	values := expr.NewEvaluator(tr.Graph)
	values.SetInput(tr.Input)
	limit := uint64(ex.target.MemoryLimit)
	for i, event := range tr.Events {
		if event.Kind != trace.Alloc || values.WideValue(tr.Value(event)).Low < limit {
			continue
		}
		if pos := tr.Position(event); slices.ContainsFunc(f.Stack, func(frame store.Frame) bool { return frame.File == pos.File && frame.Line == pos.Line }) {
			size, isHuge := ex.sizeOf(tr, event)
			return &cause{index: i, values: []expr.ID{size}, condition: isHuge, direct: true}
		}
	}
	return nil
}

// sizeOf gives the size of an allocation, and the condition that makes it huge.
func (ex *Examiner) sizeOf(tr *trace.Trace, allocation trace.Event) (size, isHuge expr.ID) {
	size = tr.Graph.Resize(tr.Value(allocation), 64)
	return size, tr.Graph.Compare(expr.Ule, tr.Graph.Const(64, uint64(ex.target.MemoryLimit)), size)
}

// hugeGoals asks for a huge size of each allocation that a function makes, or has made for it.
func (ex *Examiner) hugeGoals(tr *trace.Trace, inFunction func(program.Position) bool) (goals []concolic.Goal) {
	callsFrom := func(site program.SiteID) bool { return inFunction(ex.registry.build.Sites[site].Pos) }
	tries := map[uint32]int{}
	for i, event := range tr.Events {
		if event.Kind == trace.Alloc && tries[event.ID] < triesAtOneSite &&
			(inFunction(tr.Position(event)) || slices.ContainsFunc(tr.CallSites(event.Context), callsFrom)) {
			tries[event.ID]++
			_, isHuge := ex.sizeOf(tr, event)
			goals = append(goals, concolic.Goal{Event: i, Condition: isHuge, Fails: true})
		}
	}
	return goals
}

package triage

import (
	"bytes"
	"context"
	"slices"
	"time"

	"lurcher/internal/argv"
	"lurcher/internal/concolic"
	"lurcher/internal/execute"
	"lurcher/internal/expr"
	"lurcher/internal/finding"
	"lurcher/internal/program"
	"lurcher/internal/store"
	"lurcher/internal/trace"
)

const (
	// The search for harm is a short one along few paths: the campaign goes on solving
	// for bad accesses, and each that an overflow causes is joined to it.
	harmPaths    = 12
	harmBranches = 8
	harmTime     = 2 * time.Second
	// padding feeds a loop that fills too small a block, and that would stop at the input's end.
	padding = 512
	// mostSinks bounds the events whose origins are looked up.
	mostSinks = 256
)

// link is an overflow and a fault in one run.
type link struct {
	check program.CheckID
	fault finding.Place
	group string
}

// overflowBehind returns the first overflow of a run whose value leads to its fault, if any.
// The trace is asked once for each pair.
func (ex *Examiner) overflowBehind(fault *failure, seen *run) (*failure, error) {
	r := ex.registry
	if !r.traceable || !finding.KindOf(fault.Kind).Corrupts {
		return nil, nil
	}
	var causes map[program.CheckID]bool
	for _, f := range seen.failures {
		if !finding.KindOf(f.Kind).Overflow {
			continue
		}
		pair := link{f.hit.Check, finding.PlaceOf(fault.Finding), fault.Group}
		leads, known := r.causes.Load(pair)
		if !known && causes == nil {
			tr, err := ex.trace(seen.proof.Input, ex.briefTrace())
			if err != nil {
				return nil, err
			}
			causes = r.causesOf(tr, fault.Finding)
		}
		if !known {
			leads, _ = r.causes.LoadOrStore(pair, causes[f.hit.Check])
		}
		if leads == true {
			return f, nil
		}
	}
	return nil, nil
}

// causesOf finds the failed checks whose result is the size of the overrun block, the
// address or length of the bad access, the bound of its loop, or the test that let it pass.
func (r *Registry) causesOf(tr *trace.Trace, fault *store.Finding) map[program.CheckID]bool {
	causes, origins, access := map[program.CheckID]bool{}, tr.Origins(), badAccess(tr, fault)
	blame := func(checks []int) {
		for _, check := range checks {
			causes[program.CheckID(tr.Events[check].ID)] = true
		}
	}
	events, overrun := tr.Events, fault.Object != nil && !finding.IsFreed(fault)
	var decisive []int
	if access != nil {
		blame(origins(access.index))
		events, decisive = events[:access.index], tr.Graph.Bytes(access.values...)
	}
	decides := func(check int) bool {
		left, right := tr.Operands(tr.Events[check])
		return slices.ContainsFunc(tr.Graph.Bytes(left, right), func(offset int) bool { return slices.Contains(decisive, offset) })
	}
	rounds, tries, values := map[[2]int]int{}, map[uint32]int{}, expr.NewEvaluator(tr.Graph)
	values.SetInput(tr.Input)
	for i, event := range slices.Backward(events) {
		switch pos := tr.Position(event); {
		case event.Kind == trace.Alloc && overrun && onTop(fault.Object.Allocated, pos.File, pos.Line):
			if max(values.WideValue(tr.Value(event)).Low, 1) == max(fault.Object.Size, 1) { // ASan gives one byte for none
				blame(origins(i))
			}
		case event.Kind == trace.Alloc && len(decisive) > 0: // a wild access does not show whose block it left
			blame(slices.DeleteFunc(origins(i), func(check int) bool { return !decides(check) }))
		case event.Kind != trace.Branch || tries[event.ID] == triesAtOneSite:
		case !slices.ContainsFunc(innermost(fault.Stack), func(frame store.Frame) bool { return r.isIn(pos, frame) }):
			tries[event.ID] = triesAtOneSite
		default:
			tries[event.ID]++
			blame(slices.DeleteFunc(origins(i), func(check int) bool {
				rounds[[2]int{check, int(event.ID)}]++
				guard := r.build.Checks[tr.Events[check].ID].Operator != "-" && decides(check) // a wrapped difference is the usual test of a range
				return !guard && (!overrun || rounds[[2]int{check, int(event.ID)}] < 2)
			}))
		}
	}
	return causes
}

// innermost gives the user's function that a stack ends in, and its caller.
func innermost(stack []store.Frame) []store.Frame {
	frames := finding.UserFrames(stack)
	return frames[:min(len(frames), 2)]
}

func (r *Registry) isIn(pos program.Position, frame store.Frame) bool {
	return finding.SameFileName(pos.File, frame.File) && r.MayBeIn(pos, frame.Function)
}

// harmIsKnown reports whether another overflow of the same function has a finding for
// this fault already, as the two products of width * height * 4 may.
func (r *Registry) harmIsKnown(fault *failure) bool {
	return r.Find(func(known *finding.Record) bool {
		return known.Live && len(known.FaultStack) > 0 && !finding.Same(known.Finding, fault.cause.Finding) && known.Function == fault.cause.Function &&
			(culprit(known.FaultStack).Position == fault.Position || known.File == fault.cause.File && known.Line == fault.cause.Line)
	}) != nil
}

// seekHarm solves on from an overflow to a bad access. An input that has one raises the finding.
func (ex *Examiner) seekHarm(f *store.Finding, proof finding.Proof) error {
	r := ex.registry
	s := ex.newSearch(proof, min(ex.briefTime()/2, ex.target.Timeout), func() bool { return r.Record(f.ID).Fault != "" })
	s.seconds, s.plan = f.Seconds, func(path *concolic.Path) []concolic.Goal { return s.harmGoals(path, f) }
	if f.Explanation.Consequence.Use != useIndex && len(proof.Input)+padding <= execute.MaxInput {
		file, options := argv.Cut(proof.Input)
		s.enqueue(slices.Concat(file, bytes.Repeat([]byte{'a'}, padding), options))
	}
	ctx, cancel := context.WithTimeout(context.Background(), harmTime)
	defer cancel()
	defer ex.closeSolver() // searches are rare, and Z3 is large
	for s.active(ctx, harmPaths) {
		if err := s.step(ctx); err != nil {
			return err
		}
	}
	return nil
}

// harmGoals keeps the overflow, and asks for a small block, for an access that leaves its
// object, and for the other sides of the branches that follow.
func (s *search) harmGoals(path *concolic.Path, f *store.Finding) (goals []concolic.Goal) {
	tr, g := path.Trace, path.Trace.Graph
	overflow := s.ex.registry.failedCheck(tr, f)
	if overflow == nil {
		return nil
	}
	origins, sinks, branches := tr.Origins(), 0, 0
	uses := func(index int) bool {
		sinks++
		return sinks <= mostSinks && slices.Contains(origins(index), overflow.index)
	}
	for i, event := range tr.Events {
		if i > overflow.index && event.Kind == trace.Alloc && len(goals) == 0 && uses(i) {
			size := g.Resize(tr.Value(event), 64)
			for _, most := range []uint64{16, padding / 2} {
				goals = append(goals, concolic.Goal{Event: i, Condition: g.Compare(expr.Ule, size, g.Const(64, most))})
			}
		}
	}
	allocates := len(goals) > 0
	goals = append(goals, s.goals(path, func(index int, event trace.Event) bool {
		if index > overflow.index && event.Kind == trace.Branch {
			branches++
			return branches <= harmBranches
		}
		return index > overflow.index && event.Kind != trace.Check && uses(index)
	})...)
	if !allocates && !slices.ContainsFunc(goals, isFailure) {
		return nil
	}
	for i := range goals {
		goals[i].Condition = g.All(goals[i].Condition, overflow.condition)
	}
	return goals
}

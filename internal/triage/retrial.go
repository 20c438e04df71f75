package triage

import (
	"cmp"
	"context"
	"slices"

	"lurcher/internal/concolic"
	"lurcher/internal/execute"
	"lurcher/internal/finding"
	"lurcher/internal/program"
	"lurcher/internal/store"
	"lurcher/internal/trace"
)

const (
	// mostStarts bounds the corpus inputs that one position is solved from, and mostPaths its traces.
	mostStarts = 16
	mostPaths  = 200
	// closingBranches is how many of a run's last branches are flipped wherever they
	// are: a fix that turns the saved input away is among them.
	closingBranches = 8
)

// SolveAgain looks for other inputs that fail where the fixed findings did, to
// catch a fix that stops only the saved input. It starts from each finding's
// own inputs and from those of the corpus that get near, and goes on until
// nothing is left to solve or ctx ends. A finding that it brings back is no
// longer Fixed.
func (ex *Examiner) SolveAgain(ctx context.Context, fixed []*store.Finding) (map[string]*finding.Retrial, error) {
	fixed = slices.DeleteFunc(slices.Clone(fixed), func(f *store.Finding) bool { return finding.KindOf(f.Kind).Exhausts })
	near, err := ex.corpusNear(ctx, fixed)
	searches := make([]*search, len(fixed))
	for i := 0; err == nil && i < len(fixed); i++ {
		searches[i], err = ex.newRetrial(fixed[i], near[i])
	}
	// One path each in turn, so that a hard position does not use up the others' time.
	for busy := true; busy && err == nil; {
		busy = false
		for _, s := range searches {
			if err == nil && s.active(ctx, mostPaths) {
				busy, err = true, s.step(ctx)
			}
		}
	}
	if err != nil {
		return nil, err
	}
	results := map[string]*finding.Retrial{}
	for i, s := range searches {
		s.Cut = !s.done() && (s.Cut || len(s.queue) > 0)
		results[fixed[i].ID] = &s.Retrial
	}
	if ex.solver != nil && ex.solver.Err() != nil {
		tell(ex.registry.options.OnNote, ex.solver.Err().Error())
	}
	return results, nil
}

// corpusNear lists, for each finding, the inputs of the corpus that run its code.
func (ex *Examiner) corpusNear(ctx context.Context, findings []*store.Finding) ([][][]byte, error) {
	edges, near := make([][]program.EdgeID, len(findings)), make([][][]byte, len(findings))
	for i, f := range findings {
		edges[i] = ex.registry.edgesOf(f)
	}
	return near, ex.registry.folder.Inputs(func(_ string, input []byte) error {
		if ctx.Err() != nil || len(findings) == 0 || len(input) > execute.MaxInput {
			return nil
		}
		result, err := ex.runFast(input, ex.target.Timeout)
		for i := 0; err == nil && i < len(findings); i++ {
			if len(edges[i]) == 0 || takesAny(result, edges[i]) {
				near[i] = append(near[i], input)
			}
		}
		return err
	})
}

func takesAny(result *execute.Run, edges []program.EdgeID) bool {
	return slices.ContainsFunc(edges, func(edge program.EdgeID) bool { return result.Counters[edge] != 0 })
}

func (ex *Examiner) newRetrial(f *store.Finding, near [][]byte) (*search, error) {
	r := ex.registry
	proof, err := r.Proof(r.Record(f.ID))
	if err != nil {
		return nil, err
	}
	original, err := r.folder.OriginalInput(f.ID)
	s := ex.newSearch(proof, ex.target.Timeout, func() bool { return !r.Record(f.ID).Fixed })
	s.solver.Persist = true
	s.enqueue(original)
	slices.SortStableFunc(near, func(a, b []byte) int { return cmp.Compare(len(a), len(b)) })
	// Inputs of all sizes: the smallest are quick, but may be too short to fail.
	for n := range min(len(near), mostStarts) {
		s.enqueue(near[n*len(near)/min(len(near), mostStarts)])
	}
	checks, inFunction := r.successorChecks(f), r.inFunctionOf(f)
	s.plan = func(path *concolic.Path) []concolic.Goal {
		closing := len(path.Trace.Events)
		for left := closingBranches; left > 0 && closing > 0; {
			if closing--; path.Trace.Events[closing].Kind == trace.Branch {
				left--
			}
		}
		var sizes []concolic.Goal
		if f.Kind == program.HugeAllocation {
			sizes = ex.hugeGoals(path.Trace, inFunction)
		}
		return append(sizes, s.goals(path, func(index int, event trace.Event) bool {
			switch event.Kind {
			case trace.Check:
				return slices.Contains(checks, program.CheckID(event.ID))
			case trace.Branch:
				return index >= closing || inFunction(path.Trace.Position(event))
			default:
				return f.Operator == "" && inFunction(path.Trace.Position(event))
			}
		})...)
	}
	return s, err
}

// inFunctionOf returns a test of whether a position lies in the source of a finding's function.
func (r *Registry) inFunctionOf(f *store.Finding) func(program.Position) bool {
	known := map[program.Position]bool{}
	return func(pos program.Position) bool {
		inside, ok := known[pos]
		if !ok {
			inside = r.isIn(pos, store.Frame{Function: f.Function, Position: f.Position})
			known[pos] = inside
		}
		return inside
	}
}

// successorChecks lists the checks of this build that an old finding may live on in:
// those of its kind in its function, narrowed to its line if that is still there.
func (r *Registry) successorChecks(f *store.Finding) (checks []program.CheckID) {
	for id := range r.build.Checks {
		if check := &r.build.Checks[id]; check.Kind == f.Kind && finding.BareName(check.Function) == finding.BareName(f.Function) {
			candidate := finding.OfCheck(check)
			if candidate.Anchor = r.Anchor(check.Pos); r.Compare(f, candidate) != finding.Unrelated {
				checks = append(checks, program.CheckID(id))
			}
		}
	}
	return checks
}

// edgesOf lists edges that only a run of a finding's function takes: those of its own
// checks or, if it has none, of all the function's code.
func (r *Registry) edgesOf(f *store.Finding) (edges []program.EdgeID) {
	checks, inFunction := r.successorChecks(f), r.inFunctionOf(f)
	for _, block := range r.build.Blocks {
		if slices.ContainsFunc(block.Checks, func(check program.CheckID) bool { return slices.Contains(checks, check) }) {
			edges = append(edges, block.Edge)
		}
	}
	if len(edges) == 0 {
		for _, function := range r.build.Funcs {
			if finding.BareName(function.Name) == finding.BareName(f.Function) {
				edges = append(edges, r.build.Blocks[function.Entry].Edge)
			}
		}
		for _, site := range r.build.Sites { // where it was inlined
			if r.Line(site.Pos) != "" && inFunction(site.Pos) {
				edges = append(edges, r.build.Blocks[site.Block].Edge)
			}
		}
	}
	return slices.DeleteFunc(edges, func(edge program.EdgeID) bool { return edge == program.NoEdge })
}

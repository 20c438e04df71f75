package triage

import (
	"cmp"
	"context"
	"slices"

	"lurcher/internal/execute"
	"lurcher/internal/expr"
	fin "lurcher/internal/finding"
	"lurcher/internal/program"
	"lurcher/internal/solve"
	"lurcher/internal/store"
	"lurcher/internal/trace"
)

const (
	// mostStarts bounds the corpus inputs that one position is solved from.
	mostStarts = 16
	// mostPaths bounds the traces for one position.
	mostPaths = 200
	// triesAtOneSite bounds the tasks for one check, access or side in one trace.
	triesAtOneSite = 4
	// closingBranches is how many of a run's last branches are flipped wherever they
	// are: a fix that turns the saved input away is among them.
	closingBranches = 8
	mostGivenUp     = 4
)

// retrial is the search for a new input that fails where a fixed finding did.
type retrial struct {
	fin.Retrial
	ex      *Examiner
	solver  *solve.Solver
	finding *store.Finding
	heirs   []program.CheckID
	queue   [][]byte
	queued  map[string]bool
	flipped map[flip]bool
	inside  map[program.Position]bool
	givenUp int
}

type flip struct {
	branch, occurrence uint32
	context            uint64
	side               int
}

// SolveAgain looks for other inputs that fail where the fixed findings did, to
// catch a fix that stops only the saved input. It starts from each finding's
// own inputs and from those of the corpus that get near, and goes on until
// nothing is left to solve or ctx ends. A finding that it brings back is no
// longer fin.Fixed.
func (ex *Examiner) SolveAgain(ctx context.Context, fixed []*store.Finding) (map[string]*fin.Retrial, error) {
	solver := solve.New(solve.Options{})
	defer solver.Close()
	var retrials []*retrial
	for _, finding := range fixed {
		if !exhausts(finding.Kind) {
			retrials = append(retrials, &retrial{
				ex: ex, solver: solver, finding: finding, heirs: ex.registry.heirs(finding),
				queued: map[string]bool{}, flipped: map[flip]bool{}, inside: map[program.Position]bool{},
			})
		}
	}
	if len(retrials) == 0 {
		return nil, nil
	}
	if err := ex.seedRetrials(ctx, retrials); err != nil {
		return nil, err
	}
	// One path each in turn, so that a hard position does not use up the others' time.
	for busy := true; busy && ctx.Err() == nil; {
		busy = false
		for _, t := range retrials {
			if ctx.Err() == nil && t.open() && len(t.queue) > 0 && t.Paths < mostPaths {
				if err := t.step(ctx); err != nil {
					return nil, err
				}
				busy = true
			}
		}
	}
	results := map[string]*fin.Retrial{}
	for _, t := range retrials {
		t.Cut = t.open() && (t.Cut || len(t.queue) > 0)
		results[t.finding.ID] = &t.Retrial
	}
	if err := solver.Err(); err != nil {
		tell(ex.registry.options.OnNote, err.Error())
	}
	return results, nil
}

func (ex *Examiner) seedRetrials(ctx context.Context, retrials []*retrial) error {
	folder := ex.registry.folder
	if err := ex.startFuzzer(); err != nil {
		return err
	}
	ex.fuzzer.SetTimeout(ex.target.Timeout)
	gates, near := make([][]program.EdgeID, len(retrials)), make([][][]byte, len(retrials))
	for i, t := range retrials {
		gates[i] = t.gates()
	}
	err := folder.Inputs(func(_ string, input []byte) error {
		if ctx.Err() != nil || len(input) > execute.MaxInput {
			return nil
		}
		run, err := ex.fuzzer.Run(input)
		for i := 0; err == nil && i < len(retrials); i++ {
			if len(gates[i]) == 0 || slices.ContainsFunc(gates[i], func(edge program.EdgeID) bool { return run.Counters[edge] != 0 }) {
				near[i] = append(near[i], input)
			}
		}
		return err
	})
	if err != nil {
		return err
	}
	for i, t := range retrials {
		for _, read := range []func(string) ([]byte, error){folder.FindingInput, folder.OriginalInput} {
			input, err := read(t.finding.ID)
			if err != nil {
				return err
			}
			t.enqueue(input)
		}
		slices.SortStableFunc(near[i], func(a, b []byte) int { return cmp.Compare(len(a), len(b)) })
		// Inputs of all sizes: the smallest are quick, but may be too short to fail.
		for n := range min(len(near[i]), mostStarts) {
			t.enqueue(near[i][n*len(near[i])/min(len(near[i]), mostStarts)])
		}
	}
	return nil
}

// gates are the edges of the blocks that hold the position's checks or, if it
// has none, the edges that enter its function.
func (t *retrial) gates() []program.EdgeID {
	build := t.ex.registry.build
	var gates []program.EdgeID
	for _, block := range build.Blocks {
		if slices.ContainsFunc(block.Checks, func(check program.CheckID) bool { return slices.Contains(t.heirs, check) }) {
			gates = append(gates, block.Edge)
		}
	}
	for _, function := range build.Funcs {
		if len(t.heirs) == 0 && fin.BareName(function.Name) == fin.BareName(t.finding.Function) {
			gates = append(gates, build.Blocks[function.Entry].Edge)
		}
	}
	return gates
}

func (t *retrial) open() bool { return t.ex.registry.Finding(t.finding.ID).Fixed }

func (t *retrial) enqueue(input []byte) {
	if hash := store.Hash(input); !t.queued[hash] {
		t.queued[hash], t.queue = true, append(t.queue, slices.Clone(input))
	}
}

// goal is a task of one trace: a failure at the position, or a branch on the way.
type goal struct {
	task       solve.Task
	atPosition bool
}

// step traces the next input, and tries each answer to its goals.
func (t *retrial) step(ctx context.Context) error {
	input := t.queue[0]
	t.queue = t.queue[1:]
	t.Paths++
	if err := t.try(input); err != nil || !t.open() {
		return err
	}
	tr, err := t.ex.trace(input, tracerSlowdown*t.ex.target.Timeout)
	if err != nil {
		return err
	}
	path := t.solver.Path(tr.Graph, input)
	goals := t.goals(tr, path)
	if len(goals) > 0 && goals[0].atPosition {
		t.Reached++
	}
	for _, g := range goals {
		if t.Cut = ctx.Err() != nil; t.Cut || !t.open() {
			break
		}
		result := t.solve(path, g)
		if result.Status == solve.Unknown {
			if t.givenUp++; g.atPosition {
				t.Undecided++
			}
		}
		for _, answer := range result.Inputs {
			if !g.atPosition {
				t.enqueue(answer)
			} else if err := t.try(answer); err != nil {
				return err
			}
		}
	}
	return nil
}

// solve keeps high effort for a failure that normal effort leaves open. After a whole
// fix none has a solution, and a long search would only put off Z3's proof of that.
func (t *retrial) solve(path *solve.Path, g goal) solve.Result {
	g.task.Effort = t.effort(g)
	result := path.Solve(g.task)
	if result.Status == solve.Unknown && g.atPosition && t.Undecided == 0 {
		g.task.Effort = solve.High
		result = path.Solve(g.task)
	}
	return result
}

// effort falls once the solver has given up: the next paths pose much the same tasks.
func (t *retrial) effort(g goal) solve.Effort {
	if g.atPosition && t.Undecided < mostGivenUp || t.givenUp < mostGivenUp {
		return solve.Normal
	}
	return solve.Low
}

func (t *retrial) try(input []byte) error {
	_, err := t.ex.examine(&Suspect{Input: input, FoundBy: "solver"}, t.ex.patience())
	return err
}

// goals assumes the trace's conditions, and lists the failures at the position
// and then the branches worth flipping.
func (t *retrial) goals(tr *trace.Trace, path *solve.Path) []goal {
	var failures, branches []goal
	tries := map[[2]uint32]int{}
	closing := startOfClosing(tr)
	for i, event := range tr.Events {
		site := [2]uint32{uint32(event.Kind), event.ID}
		switch {
		case tries[site] == triesAtOneSite:
		case event.Kind == trace.Branch && (i >= closing || t.inFunction(tr.Position(event))):
			tries[site]++
			for _, side := range t.otherSides(tr, event) {
				branches = append(branches, goal{task: solve.Task{Goal: side, Prefix: path.Len()}})
			}
		case t.atPosition(tr, event):
			tries[site]++
			for _, failure := range tr.Failure(event) {
				failures = append(failures, goal{solve.Task{Goal: failure, Prefix: path.Len(), Relax: true}, true})
			}
		}
		if condition, soft, ok := tr.Condition(event); ok {
			path.Assume(condition, soft)
		}
	}
	slices.Reverse(branches)
	return append(failures, branches...)
}

func startOfClosing(tr *trace.Trace) int {
	left := closingBranches
	for i, event := range slices.Backward(tr.Events) {
		if event.Kind == trace.Branch {
			if left--; left == 0 {
				return i
			}
		}
	}
	return 0
}

func (t *retrial) otherSides(tr *trace.Trace, event trace.Event) []expr.ID {
	var sides []expr.ID
	for side := range t.ex.registry.build.Branches[event.ID].Sides {
		if f := (flip{event.ID, event.Occurrence, tr.ContextHash(event.Context), side}); side != event.Taken && !t.flipped[f] {
			t.flipped[f], sides = true, append(sides, tr.Side(event, side))
		}
	}
	return sides
}

func (t *retrial) atPosition(tr *trace.Trace, event trace.Event) bool {
	switch event.Kind {
	case trace.Check:
		return slices.Contains(t.heirs, program.CheckID(event.ID))
	case trace.Access, trace.Copy:
		return t.finding.Operator == "" && t.inFunction(tr.Position(event))
	}
	return false
}

// inFunction reports whether a position lies in the source of the finding's function.
func (t *retrial) inFunction(pos program.Position) bool {
	if !fin.SameFileName(pos.File, t.finding.File) {
		return false
	}
	inside, known := t.inside[pos]
	if !known {
		inside = t.ex.registry.sources.MayBeIn(pos, t.finding.Function)
		t.inside[pos] = inside
	}
	return inside
}

// heirs lists the checks of this build that a fixed finding may live on in: those
// of its kind in its function, narrowed to its line if that is still there.
func (r *Registry) heirs(finding *store.Finding) []program.CheckID {
	var heirs []program.CheckID
	for id := range r.build.Checks {
		check := &r.build.Checks[id]
		if check.Kind != finding.Kind || fin.BareName(check.Function) != fin.BareName(finding.Function) {
			continue
		}
		candidate := store.Finding{
			Kind: check.Kind, Position: check.Pos, Function: check.Function, Operator: check.Operator, Anchor: r.sources.Anchor(check.Pos),
		}
		if r.sources.Compare(finding, &candidate) != fin.Unrelated {
			heirs = append(heirs, program.CheckID(id))
		}
	}
	return heirs
}

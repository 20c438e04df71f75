package solver

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"hash/maphash"
	"os"
	"slices"
	"time"

	"lurcher/bench/cache"
	"lurcher/bench/process"
	"lurcher/bench/suite"
	"lurcher/internal/derive"
	"lurcher/internal/execute"
	"lurcher/internal/expr"
	"lurcher/internal/solve"
	"lurcher/internal/trace"
)

const (
	tasksPerTarget = 15000
	// tasksPerPath cuts long paths short, so that each target's tasks come from several inputs.
	tasksPerPath   = 4000
	pathsPerTarget = 200
	// answersPerPath is how many of a path's answers are traced in their turn.
	answersPerPath = 16
	recordTimeout  = 20 * time.Second
)

// recordedPath is a trace's conditions and the tasks that a campaign could set along it.
type recordedPath struct {
	Seed       []byte
	Nodes      []expr.Node // by id
	Tables     map[uint64]*expr.Table
	Conditions []expr.ID
	Soft       []bool
	Tasks      []solve.Task // no two of a target have the same slice
	NewGoal    []bool       // by task: no earlier task of the target has this goal

	graph *expr.Graph
}

func tasksFile(b *suite.Builder, target suite.Target) string {
	return b.Path("tasks", target.Name+".gob")
}

// solverTasks returns a target's recorded paths, each with its graph built.
func solverTasks(ctx context.Context, b *suite.Builder, target suite.Target, again bool) ([]*recordedPath, error) {
	file := tasksFile(b, target)
	if again || !cache.Exists(file) {
		paths, err := recordTasks(ctx, b, target)
		var data bytes.Buffer
		if err := errors.Join(err, gob.NewEncoder(&data).Encode(paths)); err != nil {
			return nil, err
		}
		if err := cache.Write(file, data.Bytes()); err != nil {
			return nil, err
		}
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	var paths []*recordedPath
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&paths); err != nil {
		return nil, fmt.Errorf("%s: %w: pass --record", file, err)
	}
	for _, path := range paths {
		path.rebuild()
	}
	return paths, nil
}

// recordTasks traces the seeds, and then answers to their tasks, until it has enough tasks.
func recordTasks(ctx context.Context, b *suite.Builder, target suite.Target) (paths []*recordedPath, err error) {
	process.Progress("recording tasks of %s", target.Name)
	program, programErr := b.Program(ctx, target, suite.WithLurcher)
	files, seedErr := b.SeedFiles(ctx, target)
	if err := errors.Join(programErr, seedErr); err != nil {
		return nil, err
	}
	build, err := derive.Derive(ctx, program, derive.Options{Need: derive.Trace})
	if err != nil {
		return nil, err
	}
	tracer, err := trace.Start(execute.Target{Build: build, Args: target.Args}, trace.Options{})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, tracer.Close()) }()
	r := recorder{solver: solve.New(solve.Options{Solver: solve.Fast}), hashSeed: maphash.MakeSeed(), seen: map[uint64]bool{}}
	defer r.solver.Close()
	for _, file := range files {
		seed, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		r.inputs = append(r.inputs, seed)
	}
	for i, total := 0, 0; i < min(len(r.inputs), pathsPerTarget) && total < tasksPerTarget; i++ {
		traced, err := tracer.Run(r.inputs[i], recordTimeout)
		if err := errors.Join(err, ctx.Err()); err != nil {
			return nil, err
		}
		path := r.record(traced, func(e trace.Event) int { return len(build.Branches[e.ID].Sides) })
		if len(path.Tasks) > 0 {
			paths, total = append(paths, path), total+len(path.Tasks)
		}
	}
	return paths, nil
}

type recorder struct {
	solver   *solve.Solver
	inputs   [][]byte
	hashSeed maphash.Seed
	hashes   []uint64        // of each node of the present graph, by its structure
	seen     map[uint64]bool // slices, and goals
}

// goalsOf returns the other sides of a branch, or the failure of a check or an access.
func goalsOf(traced *trace.Trace, e trace.Event, sides func(trace.Event) int) (goals []expr.ID) {
	switch e.Kind {
	case trace.Branch:
		for side := range sides(e) {
			if side != e.Taken {
				goals = append(goals, traced.Side(e, side))
			}
		}
	case trace.Check, trace.Access, trace.Copy:
		if !e.Failed {
			goals = append(goals, traced.Graph.Any(traced.Failure(e)...))
		}
	case trace.Alloc, trace.Pin:
	}
	return slices.DeleteFunc(goals, traced.Graph.IsConst)
}

func (r *recorder) record(traced *trace.Trace, sides func(trace.Event) int) *recordedPath {
	g, out := traced.Graph, &recordedPath{Seed: slices.Clone(traced.Input), Tables: map[uint64]*expr.Table{}}
	path := r.solver.Path(g, traced.Input)
	r.hashes = []uint64{0}
	for _, e := range traced.Events {
		if len(out.Tasks) >= tasksPerPath {
			break
		}
		for _, goal := range goalsOf(traced, e, sides) {
			task := solve.Task{Goal: goal, Prefix: path.Len()}
			if r.isNew(g, path.Slice(task)...) {
				out.Tasks, out.NewGoal = append(out.Tasks, task), append(out.NewGoal, r.isNew(g, goal, expr.None))
			}
		}
		if cond, soft, ok := traced.Condition(e); ok {
			path.Assume(cond, soft)
			out.Conditions, out.Soft = append(out.Conditions, cond), append(out.Soft, soft)
		}
	}
	for id := range expr.ID(g.Len()) {
		n := g.Node(id)
		if out.Nodes = append(out.Nodes, *n); n.Op == expr.Lookup {
			out.Tables[n.Value] = &expr.Table{Width: n.Width, Values: g.TableOf(n).Values}
		}
	}
	for i := 0; i < len(out.Tasks); i += 1 + len(out.Tasks)/answersPerPath {
		if result := path.Solve(out.Tasks[i]); result.Status == solve.Sat && len(result.Inputs[0]) <= 2*len(out.Seed) {
			r.inputs = append(r.inputs, slices.Clone(result.Inputs[0]))
		}
	}
	return out
}

// isNew reports whether no equal list of nodes was seen before, on any path.
func (r *recorder) isNew(g *expr.Graph, nodes ...expr.ID) bool {
	for id := len(r.hashes); id < g.Len(); id++ {
		n := *g.Node(expr.ID(id))
		a, b, c := r.hashes[n.A], r.hashes[n.B], r.hashes[n.C]
		if n.Op.Commutative() {
			a, b = min(a, b), max(a, b)
		}
		n.A, n.B, n.C = expr.None, expr.None, expr.None
		r.hashes = append(r.hashes, maphash.Comparable(r.hashSeed, [4]uint64{maphash.Comparable(r.hashSeed, n), a, b, c}))
	}
	var hash uint64
	for _, id := range nodes {
		hash = maphash.Comparable(r.hashSeed, [2]uint64{hash, r.hashes[id]})
	}
	isNew := !r.seen[hash]
	r.seen[hash] = true
	return isNew
}

func (p *recordedPath) rebuild() {
	p.graph = expr.NewGraph()
	ids, tables := make([]expr.ID, len(p.Nodes)), map[uint64]expr.TableID{}
	for id, n := range p.Nodes[1:] {
		n.A, n.B, n.C = ids[n.A], ids[n.B], ids[n.C]
		if n.Op == expr.Lookup {
			if _, ok := tables[n.Value]; !ok {
				tables[n.Value] = p.graph.AddTable(int(n.Width), p.Tables[n.Value].Values)
			}
			n.Value = uint64(tables[n.Value])
		}
		ids[id+1] = p.graph.Rebuild(n)
	}
	for i, cond := range p.Conditions {
		p.Conditions[i] = ids[cond]
	}
	for i, task := range p.Tasks {
		p.Tasks[i].Goal = ids[task.Goal]
	}
	p.Nodes, p.Tables = nil, nil
}

func (p *recordedPath) start(solver *solve.Solver) *solve.Path {
	path := solver.Path(p.graph, p.Seed)
	for i, cond := range p.Conditions {
		path.Assume(cond, p.Soft[i])
	}
	return path
}

// tasks returns the nested tasks, or else each distinct goal alone.
func (p *recordedPath) tasks(lastBranch bool) (tasks []solve.Task) {
	if !lastBranch {
		return p.Tasks
	}
	for i, task := range p.Tasks {
		if p.NewGoal[i] {
			tasks = append(tasks, solve.Task{Goal: task.Goal, LastBranch: true})
		}
	}
	return tasks
}

// whole returns a task's goal and every hard condition that binds it, unsliced.
func (p *recordedPath) whole(task solve.Task) []expr.ID {
	conds := []expr.ID{task.Goal}
	for i, cond := range p.Conditions[:task.Prefix] {
		if !p.Soft[i] {
			conds = append(conds, cond)
		}
	}
	return conds
}

func (p *recordedPath) satisfies(input []byte, task solve.Task) bool {
	eval := expr.NewEvaluator(p.graph)
	eval.SetInput(input)
	return !slices.ContainsFunc(p.whole(task), func(cond expr.ID) bool { return !eval.Holds(cond) })
}

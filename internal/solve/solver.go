// Package solve finds inputs that follow a path and then satisfy a goal, or proves there are none.
//
// A Path digests its conditions into facts: a set of values for each input byte and a range for
// each node, both kept for every prefix. A task starts from its goal alone and from the seed, which
// satisfies the path. Whenever a candidate satisfies the task's constraints so far, the facts that
// its changed bytes reach are checked, and those it breaks join the constraints. So the cost of a
// task follows what it disturbs, not the length of the path, and since the constraints are always
// consequences of the task, refuting them refutes it.
package solve

import (
	"math/rand/v2"
	"time"

	"lurcher/internal/expr"
	"lurcher/internal/solve/search"
	"lurcher/internal/solve/smt"
)

// Solver solves the tasks of one path at a time. It is not safe for concurrent use.
type Solver struct {
	options  Options
	path     Path
	job      job
	shapes   shapes
	searcher *search.Searcher
	z3       *smt.Child
	z3Err    error
	memory   resultCache
	stats    Stats
	started  time.Time
}

// New returns a solver. Z3 is started when first needed.
func New(options Options) *Solver {
	if options.SMTTimeout <= 0 {
		options.SMTTimeout = DefaultSMTTimeout
	}
	if options.SMTMemory <= 0 {
		options.SMTMemory = smt.DefaultMemoryLimit
	}
	s := &Solver{
		options:  options,
		searcher: search.New(search.Options{Seed: options.Seed}),
		z3:       smt.NewChild(options.SMTMemory),
		memory:   resultCache{},
		started:  time.Now(),
	}
	s.path.solver, s.path.shapes = s, &s.shapes
	s.job.Path = &s.path
	s.job.random = rand.New(&s.job.source)
	return s
}

// Close ends the Z3 process.
func (s *Solver) Close() { s.z3.Close() }

// Stats returns the totals so far.
func (s *Solver) Stats() Stats {
	stats, searched := s.stats, s.searcher.Stats()
	stats.Candidates, stats.CodeHits, stats.CodeMisses = searched.Candidates, searched.CacheHits, searched.CacheMisses
	stats.Z3CPU = s.z3.CPU()
	return stats
}

// Err says why Z3 cannot be used, once a task has needed it. Solving goes on without it.
func (s *Solver) Err() error { return s.z3Err }

// Path starts the path of a run on seed, and ends the solver's last one. The graph may grow while
// the path is in use, and solving adds nodes to it; neither it nor seed may otherwise change.
func (s *Solver) Path(g *expr.Graph, seed []byte) *Path {
	s.z3.Use(g)
	s.shapes.startPath()
	if expr.IsOversized(s.path.nodes) {
		s.path = Path{solver: s, shapes: &s.shapes}
	}
	s.path.reset(g, seed)
	s.job.answers.forget()
	return &s.path
}

// Solve solves a task. Tasks may come in any order.
func (p *Path) Solve(task Task) Result {
	s := p.solver
	result := s.job.run(task)
	if task.Relax && result.Status != Sat && !result.GoalUnsat && p.binding(task) > 0 {
		task.LastBranch = true
		alone := s.job.run(task)
		result.Inputs, result.Relaxed = alone.Inputs, alone.Status == Sat
		if alone.Status == Unsat {
			result = alone
		}
	}
	s.stats.count(&result)
	return result
}

func (s *Stats) count(result *Result) {
	s.Tasks++
	switch rung := &s.Rungs[result.Rung]; result.Status {
	case Sat:
		s.Sat++
		rung.Sat++
	case Unsat:
		s.Unsat++
		rung.Unsat++
	default:
		s.Unknown++
	}
	if result.Relaxed {
		s.Relaxed++
	}
	if result.Loosened {
		s.Loosened++
	}
}

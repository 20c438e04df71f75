// Package solve finds inputs that follow a path and then satisfy a goal, or proves there are none.
package solve

import (
	"io"
	"lurcher/internal/expr"
	"lurcher/internal/solve/smt"
)

// Solver solves the tasks of one path at a time. It is not safe for concurrent use.
type Solver struct {
	options Options
	z3      *smt.Child
	stats   Stats
	err     error
}

// New returns a solver. Z3 is started when first needed.
func New(options Options) *Solver {
	if options.SMTTimeout == 0 {
		options.SMTTimeout = DefaultSMTTimeout
	}
	return &Solver{options: options, z3: smt.NewChild(smt.DefaultMemoryLimit)}
}

// Close ends the Z3 process.
func (s *Solver) Close() { s.z3.Close() }

// Stats returns the totals so far.
func (s *Solver) Stats() Stats { return s.stats }

// Err says why Z3 cannot be used, once a task has needed it. Solving goes on without it.
func (s *Solver) Err() error { return s.err }

// Path is the conditions that held on one run.
type Path struct {
	solver     *Solver
	graph      *expr.Graph
	seed       []byte
	conditions []expr.ID
}

// Path starts a path of a run on seed, and ends the solver's last one.
func (s *Solver) Path(g *expr.Graph, seed []byte) *Path {
	s.z3.Use(g)
	return &Path{solver: s, graph: g, seed: seed}
}

// Assume appends a condition that is true on the seed. A soft one may be given up.
func (p *Path) Assume(cond expr.ID, soft bool) {
	if soft {
		cond = expr.True
	}
	p.conditions = append(p.conditions, cond)
}

// Len is the number of conditions.
func (p *Path) Len() int { return len(p.conditions) }

// Slice returns the conditions that bind a task, and then its goal.
func (p *Path) Slice(task Task) []expr.ID {
	if task.LastBranch {
		task.Prefix = 0
	}
	return append(p.conditions[:task.Prefix:task.Prefix], task.Goal)
}

// WriteSMT2 prints a task as an SMT-LIB script.
func (p *Path) WriteSMT2(w io.Writer, task Task) error { return smt.Write(w, p.graph, p.Slice(task)) }

// Solve solves a task.
func (p *Path) Solve(task Task) Result {
	s, conds := p.solver, p.Slice(task)
	answer, err := s.z3.Check(&smt.Query{Conditions: conds, Bytes: p.graph.Bytes(conds...), Timeout: s.options.SMTTimeout})
	s.err = err
	s.stats.Tasks++
	result := Result{Status: Status(answer.Verdict), Rung: RungZ3}
	if result.Status == Sat {
		result.Inputs = [][]byte{answer.Apply(p.seed)}
	}
	return result
}

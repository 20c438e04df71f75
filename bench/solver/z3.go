package solver

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"lurcher/bench/suite"
	"lurcher/internal/expr"
	"lurcher/internal/solve"
	"lurcher/internal/solve/smt"
)

const (
	z3Timeout     = 50 * time.Millisecond
	z3LongTimeout = 10 * time.Second
	// z3ConfirmTimeout is for a task that we settled. Our share of Z3's results is least if more
	// time would settle none of these, and most if it would settle all.
	z3ConfirmTimeout = 200 * time.Millisecond
)

// sampledTask is one task that Z3 gets too.
type sampledTask struct {
	number  int // among the target's tasks
	path    *recordedPath
	task    solve.Task
	slice   []expr.ID
	ours    solve.Status
	verdict smt.Verdict
	answer  smt.Answer
}

// z3Comparison is what Z3 made of a sample of tasks.
type z3Comparison struct {
	rate                     float64 // satisfied tasks a CPU second, with the short time-out
	solutions, oursSolved    int
	refutations, oursProved  int
	aloneSolved, aloneProved int // by us, where Z3 had too little time
	undecided                int
	wrong                    int
}

// compareWithZ3 runs Z3 in this process, with one context.
func (b *solverBench) compareWithZ3(ctx context.Context, target suite.Target, paths []*recordedPath, f *solverFigures) (nested, last z3Comparison, err error) {
	reference, err := openReference(b.Builder, target)
	if err != nil {
		return nested, last, err
	}
	session, err := smt.Open()
	if err != nil {
		return nested, last, err
	}
	defer session.Close()
	nested, nestedErr := compareSample(ctx, session, sampleTasks(paths, false, f.nested.statuses, b.sample), reference)
	last, lastErr := compareSample(ctx, session, sampleTasks(paths, true, f.last.statuses, b.sample/2), nil)
	nested.wrong += wrongAnswers(paths, false)
	last.wrong += wrongAnswers(paths, true)
	return nested, last, errors.Join(nestedErr, lastErr)
}

// sampleTasks picks tasks at random, in path order.
func sampleTasks(paths []*recordedPath, lastBranch bool, ours []solve.Status, size int) (sample []*sampledTask) {
	random, solver := rand.New(rand.NewPCG(1, 2)), solve.New(measuredOptions)
	defer solver.Close()
	number := 0
	for _, p := range paths {
		path := p.start(solver)
		for _, task := range p.tasks(lastBranch) {
			if random.IntN(len(ours)-number) < size-len(sample) {
				sample = append(sample, &sampledTask{number: number, path: p, task: task, slice: path.Slice(task), ours: ours[number]})
			}
			number++
		}
	}
	return sample
}

// wrongAnswers solves every tenth task, and has the reference evaluator test the answers against
// all conditions before the goal.
func wrongAnswers(paths []*recordedPath, lastBranch bool) (wrong int) {
	solver := solve.New(measuredOptions)
	defer solver.Close()
	for _, p := range paths {
		path, tasks := p.start(solver), p.tasks(lastBranch)
		for i := 0; i < len(tasks); i += 10 {
			if result := path.Solve(tasks[i]); result.Status == solve.Sat && !p.satisfies(result.Inputs[0], tasks[i]) {
				wrong++
			}
		}
	}
	return wrong
}

// compareSample takes Z3's rate from whichever of its two reusable solvers does better on a
// fifth of the sample. Only with a reference does Z3 get more time for what it leaves.
func compareSample(ctx context.Context, session *smt.Session, sample []*sampledTask, reference *z3Reference) (c z3Comparison, err error) {
	var trial []*sampledTask
	for i := 0; i < len(sample); i += 5 {
		trial = append(trial, sample[i])
	}
	incremental, incrementalErr := z3Rate(ctx, session, trial, smt.Incremental)
	blast, blastErr := z3Rate(ctx, session, trial, smt.Blast)
	better := smt.Incremental
	if blast > incremental {
		better = smt.Blast
	}
	c.rate, err = z3Rate(ctx, session, sample, better)
	if err := errors.Join(incrementalErr, blastErr, err); err != nil {
		return c, err
	}
	if reference != nil {
		err = reference.settleAll(ctx, sample)
	}
	for _, s := range sample {
		c.count(s)
	}
	return c, err
}

// z3Rate counts at least one task as satisfied, which keeps the ratio finite.
func z3Rate(ctx context.Context, session *smt.Session, sample []*sampledTask, strategy smt.Strategy) (float64, error) {
	var spent time.Duration
	satisfied := 0
	for i, s := range sample {
		g := s.path.graph
		if i == 0 || s.path != sample[i-1].path {
			session.Use(g)
		}
		// As one condition the slice is one scope, and all work on it falls under the time-out.
		query := smt.Query{Conditions: []expr.ID{g.All(s.slice...)}, Bytes: g.Bytes(s.slice...), Timeout: z3Timeout, Strategy: strategy}
		session.Translate(query.Conditions)
		began := processTime()
		answer, err := session.Check(&query)
		spent += min(processTime()-began, z3Timeout) // Z3 often overruns
		if err := errors.Join(err, ctx.Err()); err != nil {
			return 0, err
		}
		if answer.Verdict != smt.Unknown {
			s.verdict, s.answer = answer.Verdict, answer
		}
		if answer.Verdict == smt.Sat {
			satisfied++
		}
	}
	return float64(max(satisfied, 1)) / spent.Seconds(), nil
}

func (c *z3Comparison) count(s *sampledTask) {
	switch s.verdict {
	case smt.Sat:
		c.solutions++
	case smt.Unsat:
		c.refutations++
	case smt.Unknown:
		*[...]*int{solve.Unknown: &c.undecided, solve.Sat: &c.aloneSolved, solve.Unsat: &c.aloneProved}[s.ours]++
		return
	}
	switch {
	case s.ours == solve.Unknown:
	case (s.verdict == smt.Sat) != (s.ours == solve.Sat):
		c.wrong++
	case s.ours == solve.Sat:
		c.oursSolved++
	default:
		c.oursProved++
	}
}

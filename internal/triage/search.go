package triage

import (
	"context"
	"slices"
	"time"

	"lurcher/internal/concolic"
	"lurcher/internal/expr"
	"lurcher/internal/finding"
	"lurcher/internal/solve"
	"lurcher/internal/store"
	"lurcher/internal/trace"
)

const (
	// triesAtOneSite bounds the tasks for one check, access or branch in one trace: a loop repeats them.
	triesAtOneSite = 4
	// mostGivenUp is how many tasks the solver may give up on before its effort falls.
	// The next paths pose much the same ones.
	mostGivenUp = 4
)

// task is a condition to solve for at an event. An aimed one is a failure that is
// sought; the others flip a branch, for a further path to search.
type task struct {
	event     int
	condition expr.ID
	aimed     bool
}

// search solves, path by path, for an input that fails in a certain way.
type search struct {
	finding.Retrial
	ex *Examiner
	// proof says how each candidate is run.
	proof finding.Proof
	// brief is set for a search that takes its time from a campaign.
	brief bool
	// seconds is the age of the campaign that is given to what is found.
	seconds float64
	// plan lists a path's tasks, and done reports that the search has succeeded.
	plan func(*concolic.Path) []task
	done func() bool

	queue   [][]byte
	tried   map[any]bool // the inputs' hashes and the flips
	givenUp int
}

func (s *search) isFirst(key any) bool {
	if s.tried == nil {
		s.tried = map[any]bool{}
	}
	first := !s.tried[key]
	s.tried[key] = true
	return first
}

func (s *search) enqueue(input []byte) {
	if s.isFirst(store.Hash(input)) {
		s.queue = append(s.queue, slices.Clone(input))
	}
}

func (s *search) active(ctx context.Context, mostPaths int) bool {
	return ctx.Err() == nil && !s.done() && len(s.queue) > 0 && s.Paths < mostPaths
}

// tasks turns the goals that wanted accepts into tasks, the failures first and the last branches next.
func (s *search) tasks(path *concolic.Path, wanted func(index int, event trace.Event) bool) []task {
	type flip struct {
		branch, occurrence uint32
		context            uint64
		side               int
	}
	var failures, branches []task
	tries := map[[3]int]int{}
	for goal := range path.Goals() {
		event := path.Trace.Events[goal.Event]
		site := [3]int{int(event.Kind), int(event.ID), goal.Side}
		if tries[site] == triesAtOneSite || !wanted(goal.Event, event) {
			continue
		}
		tries[site]++
		for _, condition := range path.Conditions(goal) {
			if event.Kind != trace.Branch {
				failures = append(failures, task{goal.Event, condition, true})
			} else if s.isFirst(flip{event.ID, event.Occurrence, path.Trace.ContextHash(event.Context), goal.Side}) {
				branches = append(branches, task{goal.Event, condition, false})
			}
		}
	}
	slices.Reverse(branches)
	return append(failures, branches...)
}

// step traces the next input, and tries each answer to its tasks.
func (s *search) step(ctx context.Context) error {
	input := s.queue[0]
	s.queue = s.queue[1:]
	s.Paths++
	if err := s.try(input); err != nil || s.done() {
		return err
	}
	tr, err := s.ex.trace(input, tracerSlowdown*s.limit())
	if err != nil {
		return err
	}
	path := s.ex.solving(tr)
	tasks := s.plan(path)
	if len(tasks) > 0 && tasks[0].aimed {
		s.Reached++
	}
	// Trying an answer may trace it, which ends this path; so all are solved first.
	var answers [][]byte
	for _, t := range tasks {
		if s.Cut = ctx.Err() != nil; s.Cut {
			break
		}
		for _, answer := range s.solve(path, t).Inputs {
			if t.aimed {
				answers = append(answers, slices.Clone(answer))
			} else {
				s.enqueue(answer)
			}
		}
	}
	for i := 0; err == nil && i < len(answers) && !s.done(); i++ {
		err = s.try(answers[i])
	}
	return err
}

// solve keeps high effort for the first failure that normal effort leaves open. After a whole
// fix none has a solution, and a long search would only put off Z3's proof of that.
func (s *search) solve(path *concolic.Path, t task) solve.Result {
	problem := solve.Task{Goal: t.condition, Relax: t.aimed}
	if s.givenUp >= mostGivenUp && (!t.aimed || s.Undecided >= mostGivenUp) {
		problem.Effort = solve.Low
	}
	result := path.Solve(t.event, problem)
	if result.Status == solve.Unknown && t.aimed && s.Undecided == 0 && !s.brief {
		problem.Effort = solve.High
		result = path.Solve(t.event, problem)
	}
	if result.Status == solve.Unknown {
		if s.givenUp++; t.aimed {
			s.Undecided++
		}
	}
	return result
}

func (s *search) limit() time.Duration {
	if s.brief {
		return min(s.ex.briefTime()/2, s.ex.target.Timeout)
	}
	return s.ex.target.Timeout
}

func (s *search) try(input []byte) error {
	proof := s.proof
	proof.Input = input
	seen, err := s.ex.run(proof, sanitizerSlowdown*s.limit())
	if err == nil {
		_, err = s.ex.confirm(seen, &Suspect{Input: input, FoundBy: "solver", Seconds: s.seconds}, s.ex.patience())
	}
	return err
}

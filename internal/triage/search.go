package triage

import (
	"context"
	"slices"
	"time"

	"lurcher/internal/concolic"
	"lurcher/internal/finding"
	"lurcher/internal/store"
	"lurcher/internal/trace"
)

const (
	// triesAtOneSite bounds the goals for one check, access or branch in one trace: a loop repeats them.
	triesAtOneSite = 4
	// mostGivenUp is how many tasks the solver may give up on before its effort falls.
	mostGivenUp = 4
)

// search solves, path by path, for an input that fails in a certain way. The answer
// to a goal that is no failure gives a further path.
type search struct {
	finding.Retrial
	ex     *Examiner
	solver concolic.Search
	// proof says how each candidate is run, and limit is its time on the fuzz program.
	proof finding.Proof
	limit time.Duration
	// seconds is the age of the campaign that is given to what is found.
	seconds float64
	// plan lists a path's goals, and done reports that the search has succeeded.
	plan func(*concolic.Path) []concolic.Goal
	done func() bool

	queue [][]byte
	tried map[any]bool // the inputs' hashes and the flips
}

// newSearch starts from the proof's input.
func (ex *Examiner) newSearch(proof finding.Proof, limit time.Duration, done func() bool) *search {
	s := &search{ex: ex, solver: concolic.Search{Patience: mostGivenUp}, proof: proof, limit: limit, done: done, tried: map[any]bool{}}
	s.enqueue(proof.Input)
	return s
}

func (s *search) isFirst(key any) bool {
	first := !s.tried[key]
	s.tried[key] = true
	return first
}

func (s *search) enqueue(input []byte) {
	if s.isFirst(store.Hash(input)) {
		s.queue = append(s.queue, input)
	}
}

func (s *search) active(ctx context.Context, mostPaths int) bool {
	return ctx.Err() == nil && !s.done() && len(s.queue) > 0 && s.Paths < mostPaths
}

func isFailure(goal concolic.Goal) bool { return goal.Fails }

// goals lists those that wanted accepts: the failures, and then the new flips from the last.
func (s *search) goals(path *concolic.Path, wanted func(index int, event trace.Event) bool) (failures []concolic.Goal) {
	var flips []concolic.Goal
	for _, goal := range path.Goals(triesAtOneSite, wanted) {
		if event := path.Trace.Events[goal.Event]; goal.Fails {
			failures = append(failures, goal)
		} else if s.isFirst([...]any{event.ID, event.Occurrence, path.Trace.ContextHash(event.Context), goal.Side}) {
			flips = append(flips, goal)
		}
	}
	slices.Reverse(flips)
	return append(failures, flips...)
}

// step traces the next input, and tries each answer to its goals.
func (s *search) step(ctx context.Context) error {
	input := s.queue[0]
	s.queue = s.queue[1:]
	s.Paths++
	if err := s.try(input); err != nil || s.done() {
		return err
	}
	tr, err := s.ex.trace(input, tracerSlowdown*s.limit)
	if err != nil {
		return err
	}
	path := s.ex.solving(tr)
	goals := s.plan(path)
	if slices.ContainsFunc(goals, isFailure) {
		s.Reached++
	}
	// Trying an answer may trace it, which ends this path; so all are solved first.
	answers := slices.Collect(s.solver.Answers(ctx, path, goals))
	s.Undecided, s.Cut = int(s.solver.Undecided), ctx.Err() != nil
	for i := 0; err == nil && i < len(answers) && !s.done(); i++ {
		if answers[i].Fails {
			err = s.try(answers[i].Input)
		} else {
			s.enqueue(answers[i].Input)
		}
	}
	return err
}

func (s *search) try(input []byte) error {
	proof := s.proof
	proof.Input = input
	seen, err := s.ex.run(proof, sanitizerSlowdown*s.limit)
	if err == nil {
		_, err = s.ex.confirm(seen, &Suspect{Input: input, FoundBy: "solver", Seconds: s.seconds}, s.ex.patience())
	}
	return err
}

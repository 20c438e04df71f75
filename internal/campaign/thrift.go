package campaign

import (
	"time"

	"lurcher/internal/execute"
	"lurcher/internal/mutate"
)

// Mutation keeps slow children from eating the core in three ways: it stops them
// early, gives more time only to those that have reached something new, and
// learns which bytes make them slow.
const (
	leastTightLimit = 2 * time.Millisecond
	// A child is slow if it takes slowFactor times as long as its parent, and leastSlow.
	slowFactor = 8
	leastSlow  = 500 * time.Microsecond
	// The parts of the mutation time that second chances and blaming may take.
	patiencePart = 0.04
	blamePart    = 0.06
)

// thrift is what a worker has learnt about slow children, and spent on them.
type thrift struct {
	costly           mutate.Costly
	hints            mutate.Hints
	waiting, blaming time.Duration
}

func tightLimit(parent time.Duration) time.Duration { return max(leastTightLimit, slowFactor*parent) }

// spare returns the round's hints with the parent's costly bytes. They are valid
// until the next call.
func (t *thrift) spare(r *round) *mutate.Hints {
	offsets := t.costly.Find(t.hints.Costly[:0], r.parent)
	if t.hints = (mutate.Hints{}); r.hints != nil {
		t.hints = *r.hints
	}
	t.hints.Costly = offsets
	return &t.hints
}

// affords reports whether work that has had spent is within its part of the time.
func (m *mutation) affords(spent time.Duration, part float64) bool {
	return spent.Seconds() <= part*m.total.Seconds()
}

// judgeChild is judge, with a second chance for a run that was stopped in new code.
func (w *worker) judgeChild(r *round, input []byte, run *execute.Run) (kept bool, err error) {
	m, tight := &w.mutation, w.limit
	promising := run.Status == execute.TimedOut && run.Novelty&^execute.NewCount != 0
	if !promising || r.patience <= tight || !m.affords(m.thrift.waiting, patiencePart) {
		return w.judge(input, run, fromMutation)
	}
	began := time.Now()
	w.setLimit(r.patience)
	_, kept, err = w.try(input, fromMutation)
	w.setLimit(tight)
	m.thrift.waiting += time.Since(began)
	return kept, err
}

// reviewCosts charges the last batch's runs to their tactics, and looks for the
// cause of a slow one.
func (w *worker) reviewCosts(r *round) (err error) {
	m, batch := &w.mutation, w.fuzzer.Batch()
	slow, culprit := max(leastSlow, slowFactor*r.cost), -1
	for i, tactic := range m.tactics {
		cost := batch.Duration(i)
		// A run that waited for a core is no fault of its tactic.
		m.mutator.Charge(tactic, min(max(cost, 0), w.limit))
		if cost >= slow && len(batch.Input(i)) == len(r.parent) {
			culprit = i
		}
	}
	if culprit < 0 || !m.affords(m.thrift.blaming, blamePart) {
		return nil
	}
	began := time.Now()
	m.thrift.costly.Blame(r.parent, batch.Input(culprit), func(input []byte) bool {
		var run *execute.Run
		if err == nil {
			run, err = w.fuzzer.Run(input)
		}
		return err == nil && run.Duration >= slow
	})
	m.thrift.blaming += time.Since(began)
	return err
}

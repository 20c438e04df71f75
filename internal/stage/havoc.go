package stage

import (
	"context"
	"time"

	"lurcher/internal/argv"
	"lurcher/internal/corpus"
	"lurcher/internal/execute"
	"lurcher/internal/mutate"
	"lurcher/internal/schedule"
)

const (
	// Inputs may grow to startLen at first, and by a quarter more after each
	// growthRuns runs that find nothing.
	startLen   = 1024
	growthRuns = 20000
	// newCountWorth is what a tactic earns by an input with new counts alone.
	newCountWorth = 0.25
	// A child is slow if it takes slowFactor times as long as its parent, and leastSlow.
	// Finding the bytes that make it so may take blamePart of the time.
	leastSlow = 500 * time.Microsecond
	blamePart = 0.06
)

// havoc stacks random edits on the input that the power schedule picks.
type havoc struct {
	session *Session
	workers []havocState
	// paths holds the path hashes that were offered to the sanitize program.
	paths marks
}

type havocState struct {
	mutator *mutate.Mutator
	buffer  []byte
	tactics []mutate.Tactic
	// costly knows the bytes that make runs slow, and offsets where the parent has them.
	costly                  mutate.Costly
	offsets                 []int
	total, blaming          time.Duration
	lengthLimit, barrenRuns int
}

func newHavoc(s *Session) Stage {
	return &havoc{session: s, workers: make([]havocState, s.Workers), paths: newMarks(1 << 24)}
}

func (*havoc) Budget() schedule.Budget { return schedule.Budget{Source: schedule.Mutation, Part: 0.69} }

func (h *havoc) Ready() bool { return !h.session.NoMutate }

func (h *havoc) Run(ctx context.Context, w *Worker) error {
	s, state, began := h.session, &h.workers[w.id], time.Now()
	if state.mutator == nil {
		state.mutator, state.lengthLimit = mutate.New(w.random.Uint64(), s.Dictionary), startLen
	}
	entry := s.pick(w.random)
	parent := w.newParent(entry)
	if parent == nil {
		return nil
	}
	for _, listen := range s.onPick {
		listen(entry)
	}
	if quits, err := s.options.quits(w, parent); err != nil {
		return err
	} else if quits {
		return s.options.mutate(ctx, w)
	}
	hints := parent.Hints
	state.offsets = state.costly.Find(state.offsets[:0], parent.Data)
	hints.Costly = state.offsets
	for deadline := time.Now().Add(corpus.RoundTime); ctx.Err() == nil && time.Now().Before(deadline); {
		h.fillBatch(w, parent, &hints)
		if err := state.runBatch(w, parent); err != nil {
			return err
		}
	}
	state.total += time.Since(began)
	s.plateau.spend(time.Since(began), w.gain)
	for _, listen := range s.onRound {
		listen(w)
	}
	// A new order of old edges can be a use after free.
	for i := range w.batch.Len() {
		if hash := w.batch.PathHash(i); hash != 0 && !h.paths.has(hash) {
			if s.sanitizeLater(w.batch.Input(i), FromMutation) {
				h.paths.add(hash)
			}
			break
		}
	}
	if _, reason := w.Fuzzer.Mode(); reason != "" {
		s.NoteOnce("each run now gets a new process, which is slower", reason)
	}
	return nil
}

func (h *havoc) fillBatch(w *Worker, parent *parent, hints *mutate.Hints) {
	s, state := h.session, &h.workers[w.id]
	maxLen := min(s.MaxLen, max(state.lengthLimit, len(parent.Data)+len(parent.Data)/4+64))
	var donors [8][]byte
	for i := range donors {
		donors[i], _ = argv.Cut(s.Corpus.Donor(w.random))
	}
	file, options := argv.Cut(parent.Data)
	w.batch.Reset()
	state.tactics = state.tactics[:0]
	// A harness's own mutator knows the format, so it gets most batches.
	custom := s.Target.Build.CustomMutator && w.random.IntN(4) > 0
	for added, size := true, parent.batchSize(); added && w.batch.Len() < size; {
		if custom {
			added = w.batch.AddCustom(parent.Data, maxLen, w.random.Uint32())
			continue
		}
		state.buffer = append(state.mutator.Havoc(state.buffer, file, donors[w.batch.Len()%len(donors)], hints, maxLen), options...)
		if added = w.batch.Add(state.buffer); added {
			state.tactics = append(state.tactics, state.mutator.Tactic())
		}
	}
}

func (h *havocState) runBatch(w *Worker, parent *parent) error {
	h.barrenRuns += w.batch.Len()
	err := w.runBatch(parent, func(index int, novelty execute.Novelty) {
		worth := 1.0
		if novelty == execute.NewCount {
			worth = newCountWorth
		}
		if h.barrenRuns = 0; index < len(h.tactics) {
			h.mutator.Reward(h.tactics[index], worth)
		}
	})
	if err != nil {
		return err
	}
	if h.barrenRuns > growthRuns*(1+h.lengthLimit/1024) {
		h.lengthLimit, h.barrenRuns = min(w.session.MaxLen, h.lengthLimit+h.lengthLimit/4), 0
	}
	return h.reviewCosts(w, parent)
}

// reviewCosts charges the last batch's runs to their tactics, and looks for the
// cause of a slow one.
func (h *havocState) reviewCosts(w *Worker, parent *parent) (err error) {
	slow, culprit := max(leastSlow, slowFactor*parent.Cost()), -1
	for i, tactic := range h.tactics {
		cost := w.batch.Duration(i)
		// A run that waited for a core is no fault of its tactic.
		h.mutator.Charge(tactic, min(max(cost, 0), w.limit))
		if cost >= slow && len(w.batch.Input(i)) == len(parent.Data) {
			culprit = i
		}
	}
	if culprit < 0 || h.blaming.Seconds() > blamePart*h.total.Seconds() {
		return nil
	}
	began := time.Now()
	h.costly.Blame(parent.Data, w.batch.Input(culprit), func(input []byte) bool {
		var run *execute.Run
		if err == nil {
			run, err = w.probe(input, FromMutation)
		}
		return err == nil && run.Duration >= slow
	})
	h.blaming += time.Since(began)
	return err
}

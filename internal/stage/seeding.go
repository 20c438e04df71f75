package stage

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"lurcher/internal/execute"
	"lurcher/internal/schedule"
	"lurcher/internal/seeds"
	"lurcher/internal/store"
)

const (
	// mostRedundantSeeds bounds the corpus that seeds without new coverage may fill
	// in a session that mutates. They still differ to the solver.
	mostRedundantSeeds = 4096
	// mostCrashingSeeds is how many seeds stand in for the corpus if all crash or are rejected.
	mostCrashingSeeds = 16
)

// seeding runs the folder's corpus and then the seeds. It comes before the stages, and
// only an interrupt cuts it short: a campaign must not pass with a seed left unrun.
type seeding struct {
	*Session
	crashing, rejected queue[[]byte]
	failed             [execute.OutOfMemory + 1]atomic.Int64
}

type seed struct {
	input []byte
	hash  string
	// resumed is set for an input that the folder's corpus already holds.
	resumed bool
}

// Seed fills the corpus, on all workers.
func (s *Session) Seed(ctx context.Context, workers []*Worker) error {
	g := &seeding{Session: s}
	group, ctx := errgroup.WithContext(ctx)
	inputs := make(chan seed, len(workers))
	group.Go(func() error {
		defer close(inputs)
		return g.walk(func(next seed) error { return send(ctx, inputs, next) })
	})
	for _, w := range workers {
		group.Go(func() error {
			for next := range inputs {
				if err := g.run(w, next); err != nil {
					return err
				}
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if err := g.ensureCorpus(workers[0]); err != nil {
		return err
	}
	var costs []time.Duration
	for _, entry := range s.Corpus.Entries() {
		costs = append(costs, entry.Cost())
	}
	slices.Sort(costs)
	// Without mutation runs are few, and an answer that is stopped may not come again.
	if s.usualLimit = max(leastRung, 5*costs[len(costs)*9/10]); s.NoMutate {
		s.usualLimit = max(s.usualLimit, longestRetry)
	}
	return nil
}

func (g *seeding) walk(visit func(seed) error) error {
	resumed := make(map[string]bool)
	err := g.Folder.Inputs(func(hash string, data []byte) error {
		resumed[hash] = true
		return visit(seed{data, hash, true})
	})
	if err != nil {
		return err
	}
	summary, err := seeds.WalkFor(g.Target, g.Seeds, func(_ string, data []byte) error {
		if hash := store.Hash(data); !resumed[hash] {
			return visit(seed{data, hash, false})
		}
		return nil
	})
	if err != nil {
		return err
	}
	if skipped := summary.Skipped(); skipped != "" {
		g.Note(skipped)
	}
	if len(g.Seeds) > 0 && summary.Seeds == 0 {
		g.Note("no seeds were found: a few small, valid inputs would give the campaign a far better start")
	}
	return nil
}

// run gives a seed to both programs, unless an earlier session has given it to this
// build's sanitize program and it still runs to its end.
func (g *seeding) run(w *Worker, next seed) error {
	defer w.Book(schedule.Upkeep, 0)
	w.prepare(g.Target.Timeout)
	run, err := w.Fuzzer.Run(next.input)
	if err != nil {
		return err
	}
	_, passed := g.sanitized.Load(next.hash)
	g.noteReach(run)
	postponed := !passed && g.postpones(w, next, run)
	if !postponed && (!passed || run.Status != execute.Exited || w.needsReplay(run)) {
		result, err := w.examine(next.input, run, FromSeed)
		if err != nil {
			return err
		}
		passed = result.Passed
		if err := w.screenSeed(next, run); err != nil {
			return err
		}
	}
	w.countFailure(run)
	g.failed[run.Status].Add(1)
	switch run.Status {
	case execute.Exited:
		if run.Rejected && g.rejected.len() < mostCrashingSeeds {
			g.rejected.push(next.input)
		}
		_, err = w.admit(next.input, run, FromSeed, postponed || g.keeps(next))
		if passed && g.Corpus.Has(next.hash) {
			g.sanitized.Store(next.hash, true)
		}
	case execute.Crashed:
		if g.crashing.len() < mostCrashingSeeds {
			g.crashing.push(next.input)
		}
	default:
		_, err = w.Examiner.ExamineSlow(w.forTriage(suspect{input: next.input, from: FromSeed, outcome: run.Outcome}))
	}
	return err
}

// keeps reports whether a seed joins the corpus even if it shows nothing new.
func (g *seeding) keeps(next seed) bool {
	return next.resumed || g.NoMutate || len(g.Corpus.Entries()) < mostRedundantSeeds
}

// ensureCorpus finds something to start from when no seed ran to its end.
func (g *seeding) ensureCorpus(w *Worker) error {
	for _, status := range []execute.Status{execute.Crashed, execute.TimedOut, execute.OutOfMemory} {
		if count := g.failed[status].Load(); count > 0 {
			g.Note(fmt.Sprintf("the program %s on %d of the seeds", status, count))
		}
	}
	if len(g.Corpus.Entries()) > 0 {
		return nil
	}
	if g.crashing.len() > 0 {
		g.Note("no seed runs to its end: fix what they show, or the campaign may not get past it")
	}
	for _, filler := range [][]byte{{0}, []byte("1 a\n")} {
		input := bytes.Repeat(filler, min(g.MaxLen, 64)/len(filler))
		if err := g.run(w, seed{input: input, hash: store.Hash(input)}); err != nil {
			return err
		}
	}
	if err := g.startFromRejected(w); err != nil {
		return err
	}
	for input, ok := g.crashing.oldest(); ok; input, ok = g.crashing.oldest() {
		run, err := w.Fuzzer.Run(input)
		if err == nil {
			_, err = w.admit(input, run, FromSeed, true)
		}
		if err != nil {
			return err
		}
	}
	switch {
	case len(g.Corpus.Entries()) > 0:
		return nil
	case g.failed[execute.OutOfMemory].Load() > 0:
		return errors.New("the program runs out of memory on every input: raise --memory-limit, or give smaller seeds")
	}
	return fmt.Errorf("the program takes over %v on every input: raise --timeout, or check that it does not wait for something else", g.Target.Timeout)
}

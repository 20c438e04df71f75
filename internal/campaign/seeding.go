package campaign

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"lurcher/internal/execute"
	"lurcher/internal/seeds"
	"lurcher/internal/store"
)

const (
	// maxRedundantSeeds bounds the corpus that seeds without new coverage may fill
	// in a session that mutates. They still differ to the solver.
	maxRedundantSeeds = 4096
	// maxCrashingSeeds is how many seeds stand in for the corpus if all crash.
	maxCrashingSeeds = 16
	// leastLimit is the shortest time-out that calibration sets.
	leastLimit = 20 * time.Millisecond
	// leastSolvingLimit replaces it without mutation, where runs are few and a lost answer may not come again.
	leastSolvingLimit = 200 * time.Millisecond
	// importEvery is how often partners are asked for inputs.
	importEvery = 500 * time.Millisecond
)

// arrival is an input from outside the workers.
type arrival struct {
	input  []byte
	origin origin
	// resumed is set for an input that the folder's corpus already holds.
	resumed bool
	// sanitized is set for an input that its sender gives to the sanitize program,
	// and finding for one that failed there.
	sanitized, finding bool
}

// seeding tallies the seeds that cannot join the corpus.
type seeding struct {
	mu       sync.Mutex
	crashing [][]byte
	failed   [execute.OutOfMemory + 1]int
}

// seed runs the folder's corpus and then the seeds, on all workers.
func (c *campaign) seed(ctx context.Context, workers []*worker) error {
	var tally seeding
	group, walking := errgroup.WithContext(ctx)
	inputs := make(chan arrival, len(workers))
	group.Go(func() error {
		defer close(inputs)
		return c.walkSeeds(func(next arrival) error { return send(walking, inputs, next) })
	})
	for _, w := range workers {
		group.Go(func() error {
			w.setLimit(c.Target.Timeout)
			for next := range inputs {
				if err := w.runSeed(next, &tally); err != nil {
					return err
				}
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if err := workers[0].ensureCorpus(&tally); err != nil {
		return err
	}
	c.reweigh()
	c.board.endSeeding(time.Since(c.began))
	return nil
}

func (c *campaign) walkSeeds(visit func(arrival) error) error {
	resumed := make(map[string]bool)
	err := c.Folder.Inputs(func(hash string, data []byte) error {
		resumed[hash] = true
		return visit(arrival{input: data, origin: fromSeed, resumed: true})
	})
	if err != nil {
		return err
	}
	summary, err := seeds.Walk(c.Seeds, func(_ string, data []byte) error {
		if resumed[store.Hash(data)] {
			return nil
		}
		return visit(arrival{input: data, origin: fromSeed})
	})
	if err != nil {
		return err
	}
	if skipped := summary.Skipped(); skipped != "" {
		c.Display.Note(skipped)
	}
	if len(c.Seeds) > 0 && summary.Seeds == 0 {
		c.Display.Note("no seeds were found: a few small, valid inputs would give the campaign a far better start")
	}
	return nil
}

func (w *worker) runSeed(seed arrival, tally *seeding) error {
	run, kept, err := w.try(seed.input, seed.origin)
	if err != nil {
		return err
	}
	b := w.board
	b.Lock()
	b.ledger.stats.Execs += w.uncountedRuns()
	hasRoom := len(b.entries) < maxRedundantSeeds
	b.Unlock()
	switch {
	case kept:
	case run.Status != execute.Exited:
		tally.mu.Lock()
		defer tally.mu.Unlock()
		tally.failed[run.Status]++
		if run.Status == execute.Crashed && len(tally.crashing) < maxCrashingSeeds {
			tally.crashing = append(tally.crashing, seed.input)
		}
	case seed.resumed || w.NoMutate || hasRoom:
		_, err = w.admit(seed.input, run.Counts(), run.Duration, seed.origin, true)
	}
	return err
}

// ensureCorpus finds something to start from when no seed ran to its end.
func (w *worker) ensureCorpus(tally *seeding) error {
	for status, count := range tally.failed {
		if count > 0 {
			w.Display.Note(fmt.Sprintf("the program %s on %d of the seeds", execute.Status(status), count))
		}
	}
	// The other workers are waiting, so the board needs no lock.
	corpus := w.board.corpus
	if len(corpus.Entries()) > 0 {
		return nil
	}
	if len(tally.crashing) > 0 {
		w.Display.Note("no seed runs to its end: fix what they show, or the campaign may not get past it")
	}
	for _, filler := range [][]byte{{0}, []byte("1 a\n")} {
		if err := w.runSeed(arrival{input: bytes.Repeat(filler, min(w.MaxLen, 64)/len(filler)), origin: fromSeed}, tally); err != nil {
			return err
		}
	}
	for _, input := range tally.crashing {
		run, err := w.fuzzer.Run(input)
		if err != nil {
			return err
		}
		if _, err := w.admit(input, run.Counts(), run.Duration, fromSeed, true); err != nil {
			return err
		}
	}
	switch {
	case len(corpus.Entries()) > 0:
		return nil
	case tally.failed[execute.OutOfMemory] > 0:
		return fmt.Errorf("the program runs out of memory on every input: raise --memory-limit, or give smaller seeds")
	default:
		return fmt.Errorf("the program takes over %v on every input: raise --timeout, or check that it does not wait for something else", w.Target.Timeout)
	}
}

// endSeeding sets the time-out of ordinary runs from the seeds' own times.
func (b *board) endSeeding(took time.Duration) {
	b.Lock()
	defer b.Unlock()
	entries := b.corpus.Entries()
	costs := make([]time.Duration, len(entries))
	for i, entry := range entries {
		costs[i] = entry.Cost
	}
	slices.Sort(costs)
	b.quickLimit = max(leastLimit, 5*costs[len(costs)*9/10])
	if b.config.NoMutate {
		b.quickLimit = max(b.quickLimit, leastSolvingLimit)
	}
	b.ledger.seeded, b.ledger.stats.StartupSeconds = len(entries), took.Seconds()
	if b.ledger.stats.SeedEdges == 0 {
		b.ledger.stats.SeedEdges = len(b.frontier.Edges())
	}
}

// importFrom passes what a partner sends to the workers, until ctx ends.
func (c *campaign) importFrom(ctx context.Context, partner Partner) error {
	_, isCluster := partner.(Cluster)
	return poll(ctx, func() error {
		return partner.Import(func(_ string, data []byte) error {
			if len(data) > execute.MaxInput {
				return nil
			}
			defer c.board.wake()
			return send(ctx, c.arrivals, arrival{input: data, origin: fromImport, sanitized: isCluster})
		})
	})
}

func poll(ctx context.Context, ask func() error) error {
	for {
		if err := ask(); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(importEvery):
		}
	}
}

// receive runs one input from a partner, unless another worker has taken it.
func (w *worker) receive() error {
	select {
	case next := <-w.arrivals:
		if next.finding {
			// Past the sieve of known crashes, which could take it for a repeat.
			if _, err := w.examine(next.input, nil, next.origin); err != nil {
				return err
			}
		}
		b := w.board
		b.Lock()
		known := b.entries[store.Hash(next.input)] != nil
		w.catchUp()
		b.Unlock()
		if known {
			return nil
		}
		w.setLimit(w.Target.Timeout)
		run, kept, err := w.try(next.input, next.origin)
		if err == nil && !kept && run.Status == execute.Exited && !next.sanitized && !next.finding {
			// It may show a memory error that only the sanitize program sees.
			b.Lock()
			b.suspects.newEdges = append(b.suspects.newEdges, suspect{next.input, next.origin})
			b.Unlock()
		}
		return err
	default:
		return nil
	}
}

func send(ctx context.Context, to chan<- arrival, next arrival) error {
	select {
	case to <- next:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

package campaign

import (
	"bytes"
	"context"
	"slices"
	"time"

	"lurcher/internal/execute"
	"lurcher/internal/mutate"
	"lurcher/internal/schedule"
	"lurcher/internal/store"
)

const (
	// stageTime bounds the trimming of one input, and its replacements.
	stageTime = 100 * time.Millisecond
	// A batch is short, so that a parent whose children are slow is soon left.
	batchTime = 2 * time.Millisecond
	mostBatch = 512

	// The parts of the mutation time that trimming and replacing may take. Half
	// of the latter is kept for the inputs that brought a new edge.
	trimPart    = 0.06
	replacePart = 0.25
	// maxEntryTokens bounds the tokens that gather over generations.
	maxEntryTokens = 512
	// newCountWorth is what a tactic earns by an input with new counts alone.
	newCountWorth = 0.25
	// leastTrimmed is the size below which trimming gains nothing.
	leastTrimmed = 48

	// Inputs may grow to startLen at first, and by a quarter more after each
	// growthRuns runs that find nothing.
	startLen   = 1024
	growthRuns = 20000
)

// entryNotes is what mutation knows of an entry besides its data.
type entryNotes struct {
	trimmed, compared bool
	// hints is replaced as a whole, never changed.
	hints *mutate.Hints
}

// mutation is a worker's state between rounds.
type mutation struct {
	mutator *mutate.Mutator
	buffer  []byte
	tactics []mutate.Tactic
	donors  [8][]byte
	// total includes trimming and replacing.
	total, trimming, replacing time.Duration
	lengthLimit, barrenRuns    int
	thrift                     thrift
	tries                      tries
}

// round is one parent's turn.
type round struct {
	entry  *schedule.Entry
	parent []byte
	cost   time.Duration
	hints  *mutate.Hints
	finds  int
	// patience is the time-out of a child that shows promise.
	patience time.Duration
}

// mutate does one round on the input that the power schedule picks.
func (w *worker) mutate(ctx context.Context) (err error) {
	m, b := &w.mutation, w.board
	began := time.Now()
	b.Lock()
	entry := b.corpus.Pick()
	notes := b.entries[entry.Hash]
	r := &round{entry: entry, parent: entry.Data, cost: entry.Cost, hints: notes.hints}
	for i := range m.donors {
		m.donors[i] = b.corpus.Any().Data
	}
	trim := !notes.trimmed && len(r.parent) >= leastTrimmed && m.affords(m.trimming, trimPart)
	compare := !notes.compared && (entry.NewEdge && m.affords(m.replacing, replacePart) || m.affords(m.replacing, replacePart/2))
	notes.trimmed, notes.compared = notes.trimmed || trim, notes.compared || compare
	w.prepare(r.cost)
	b.Unlock()
	r.patience = w.limit
	w.setLimit(tightLimit(r.cost))

	if trim {
		err = w.trim(r)
		m.trimming += time.Since(began)
	}
	if compare && err == nil {
		since := time.Now()
		err = w.replace(ctx, r)
		m.replacing += time.Since(since)
	}
	if err == nil {
		err = w.havoc(ctx, r)
	}
	m.total += time.Since(began)
	if _, reason := w.fuzzer.Mode(); reason != "" {
		w.forkNote.Do(func() { w.Display.Note("each run now gets a new process, which is slower: " + reason) })
	}
	b.Lock()
	b.corpus.Credit(entry, r.finds)
	b.Unlock()
	return err
}

// trim drops the parts of the parent that its path does not depend on. The
// folder keeps the input as it was found.
func (w *worker) trim(r *round) error {
	run, err := w.fuzzer.Run(r.parent)
	if err != nil || run.Status != execute.Exited {
		return err
	}
	path, deadline := run.PathHash, time.Now().Add(stageTime)
	shorter := mutate.Trim(r.parent, func(input []byte) bool {
		if err != nil || time.Now().After(deadline) {
			return false
		}
		if run, err = w.fuzzer.Run(input); err != nil {
			return false
		}
		same := run.Status == execute.Exited && run.PathHash == path
		if same {
			r.cost = min(r.cost, run.Duration)
		}
		_, err = w.judge(input, run, fromMutation)
		return same
	})
	if len(shorter) < len(r.parent) {
		b := w.board
		b.Lock()
		defer b.Unlock()
		b.corpus.Shrink(r.entry, shorter, r.cost)
		if r.hints != nil && !bytes.HasPrefix(r.parent, shorter) { // the offsets have moved
			r.hints = &mutate.Hints{Tokens: r.hints.Tokens}
			b.entries[r.entry.Hash].hints = r.hints
		}
		r.parent = shorter
	}
	return err
}

func (w *worker) havoc(ctx context.Context, r *round) error {
	m, batch := &w.mutation, w.fuzzer.Batch()
	m.lengthLimit = max(m.lengthLimit, startLen)
	maxLen := min(w.MaxLen, max(m.lengthLimit, len(r.parent)+len(r.parent)/4+64))
	hints := m.thrift.spare(r)
	deadline := time.Now().Add(schedule.RoundTime)
	for ctx.Err() == nil && time.Now().Before(deadline) {
		batch.Reset()
		m.tactics = m.tactics[:0]
		// A harness's own mutator knows the format, so it gets most batches.
		custom := w.Target.Build.CustomMutator && w.random.IntN(4) > 0
		for added := true; added && batch.Len() < batchSize(r.cost); {
			if custom {
				added = batch.AddCustom(r.parent, maxLen, w.random.Uint32())
				continue
			}
			m.buffer = m.mutator.Havoc(m.buffer, r.parent, m.donors[batch.Len()%len(m.donors)], hints, maxLen)
			m.tactics = append(m.tactics, m.mutator.Tactic())
			added = batch.Add(m.buffer)
		}
		finds := r.finds
		if err := w.runBatch(r, m.tactics); err != nil {
			return err
		}
		if err := w.reviewCosts(r); err != nil {
			return err
		}
		if m.barrenRuns += batch.Len(); r.finds > finds {
			m.barrenRuns = 0
		} else if m.barrenRuns > growthRuns*(1+m.lengthLimit/1024) {
			m.lengthLimit, m.barrenRuns = min(w.MaxLen, m.lengthLimit+m.lengthLimit/4), 0
		}
	}
	w.sampleBehaviour()
	return nil
}

func batchSize(cost time.Duration) int {
	return min(1+int(batchTime/(cost+1)), mostBatch)
}

// runBatch judges the batch's runs. tactics, if any, made the inputs.
func (w *worker) runBatch(r *round, tactics []mutate.Tactic) error {
	batch := w.fuzzer.Batch()
	return w.fuzzer.RunBatch(func(run *execute.Run) error {
		index, worth := run.Index, 1.0
		if run.Novelty == execute.NewCount {
			worth = newCountWorth
		}
		kept, err := w.judgeChild(r, batch.Input(index), run)
		if kept {
			r.finds++
			w.board.bequeath(r, batch.Input(index))
			if index < len(tactics) {
				w.mutation.mutator.Reward(tactics[index], worth)
			}
		}
		return err
	})
}

// sampleBehaviour gives the sanitize program, if it has time to spare, a run of
// the last batch whose path is new although none of its edges is.
func (w *worker) sampleBehaviour() {
	batch, b := w.fuzzer.Batch(), w.board
	b.Lock()
	defer b.Unlock()
	for i := 0; i < batch.Len() && b.suspects.unsanitized() == 0; i++ {
		if hash := batch.PathHash(i); hash != 0 && b.suspects.isNewPath(hash) {
			b.suspects.others = append(b.suspects.others, suspect{slices.Clone(batch.Input(i)), fromMutation})
		}
	}
}

// bequeath gives a new entry its parent's tokens, and notes where the two differ.
func (b *board) bequeath(r *round, child []byte) {
	hash, hints := store.Hash(child), &mutate.Hints{Changed: mutate.Changes(r.parent, child)}
	if r.hints != nil {
		hints.Tokens = r.hints.Tokens
	}
	b.Lock()
	defer b.Unlock()
	if notes := b.entries[hash]; notes != nil && notes.hints == nil {
		notes.hints = hints
	}
}

// addHints merges what was learnt about an entry when it had the given size, and
// returns all its hints.
func (b *board) addHints(entry *schedule.Entry, size int, more mutate.Hints) *mutate.Hints {
	b.Lock()
	defer b.Unlock()
	notes := b.entries[entry.Hash]
	var hints mutate.Hints
	if notes.hints != nil {
		hints = *notes.hints
	}
	hints.Tokens = append(slices.Clip(hints.Tokens), more.Tokens...)
	hints.Tokens = hints.Tokens[max(0, len(hints.Tokens)-maxEntryTokens):]
	if size == len(entry.Data) && len(more.Fields)+len(more.Hot) > 0 {
		hints.Fields, hints.Hot = more.Fields, more.Hot
	}
	notes.hints = &hints
	return notes.hints
}

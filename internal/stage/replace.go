package stage

import (
	"context"
	"hash/maphash"
	"slices"
	"time"

	"lurcher/internal/corpus"
	"lurcher/internal/execute"
	"lurcher/internal/mutate"
	"lurcher/internal/schedule"
)

const (
	// mostReplacements bounds the runs that one input's comparisons give.
	mostReplacements = 1024
	// sureTries is how many inputs try a comparison before it is passed over at times.
	sureTries = 3
)

// replace puts into an entry the values that the program compared it with.
type replace struct {
	// newEdges, the entries that reached new code, come before the others.
	newEdges, others pending
	// tries counts, by worker and hash, the inputs that have met each unmatched comparison.
	tries [][1 << 16]uint16
	seed  maphash.Seed
}

func newReplace(s *Session) Stage {
	r := &replace{tries: make([][1 << 16]uint16, s.Workers), seed: maphash.MakeSeed()}
	s.onPick = append(s.onPick, func(entry *corpus.Entry) {
		if entry.NewEdge {
			r.newEdges.offer(entry)
		} else {
			r.others.offer(entry)
		}
	})
	return r
}

func (*replace) Budget() schedule.Budget {
	return schedule.Budget{Source: schedule.Mutation, Part: 0.17}
}

func (r *replace) Ready() bool { return r.newEdges.len()+r.others.len() > 0 }

func (r *replace) Run(ctx context.Context, w *Worker) error {
	parent := r.newEdges.take(w)
	if parent == nil {
		if parent = r.others.take(w); parent == nil {
			return nil
		}
	}
	compares, err := w.Fuzzer.Compares(parent.Data)
	if err != nil {
		return err
	}
	w.session.Corpus.AddHints(parent.Entry, len(parent.Data), mutate.Hints{Tokens: mutate.Tokens(compares)})
	if parent = w.newParent(parent.Entry); parent == nil { // with the tokens, for its children
		return nil
	}
	w.batch.Reset()
	left, deadline := mostReplacements, time.Now().Add(onceTime)
	mutate.Replacements(parent.Data, r.dropStale(w, compares), func(input []byte) bool {
		if len(input) > max(w.session.MaxLen, len(parent.Data)) {
			return true
		}
		if w.batch.Len() >= parent.batchSize() || !w.batch.Add(input) {
			err = w.runBatch(parent, nil)
			w.batch.Reset()
			if w.batch.Add(input); time.Now().After(deadline) || ctx.Err() != nil {
				return false
			}
		}
		left--
		return err == nil && left > 0
	})
	if err != nil {
		return err
	}
	return w.runBatch(parent, nil)
}

// dropStale leaves mostly the comparisons that few inputs have tried. The others
// are on every path, and seldom depend on the input in any simple way.
func (r *replace) dropStale(w *Worker, compares []execute.Compare) []execute.Compare {
	counts, dropped := &r.tries[w.id], make(map[uint16]bool)
	return slices.DeleteFunc(compares, func(compare execute.Compare) bool {
		key := uint16(compare.Side)
		if compare.Constant || !compare.Integer {
			key ^= uint16(maphash.Bytes(r.seed, compare.Right))
		}
		if _, met := dropped[key]; !met {
			counts[key] = min(counts[key]+1, 256)
			dropped[key] = w.random.IntN(int(counts[key])) >= sureTries
		}
		return dropped[key]
	})
}

package campaign

import (
	"context"
	"hash/maphash"
	"slices"
	"time"

	"lurcher/internal/execute"
	"lurcher/internal/mutate"
)

const (
	// maxReplacements bounds the runs that one input's comparisons give.
	maxReplacements = 1024
	// sureTries is how many inputs try a comparison before it is passed over at times.
	sureTries = 3
)

// tries counts, by hash, the inputs that have met each unmatched comparison.
type tries [1 << 16]uint16

var comparisonSeed = maphash.MakeSeed()

// dropStale leaves mostly the comparisons that few inputs have tried. The others
// are on every path, and seldom depend on the input in any simple way.
func (w *worker) dropStale(compares []execute.Compare) []execute.Compare {
	counts := &w.mutation.tries
	dropped := make(map[uint16]bool)
	return slices.DeleteFunc(compares, func(compare execute.Compare) bool {
		key := uint16(compare.Side)
		if compare.Constant || !compare.Integer {
			key ^= uint16(maphash.Bytes(comparisonSeed, compare.Right))
		}
		if _, met := dropped[key]; !met {
			counts[key] = min(counts[key]+1, 256)
			dropped[key] = w.random.IntN(int(counts[key])) >= sureTries
		}
		return dropped[key]
	})
}

// replace puts into the parent the values that the program compared it with.
func (w *worker) replace(ctx context.Context, r *round) error {
	compares, err := w.fuzzer.Compares(r.parent)
	if err != nil {
		return err
	}
	r.hints = w.board.addHints(r.entry, len(r.parent), mutate.Hints{Tokens: mutate.Tokens(compares)})
	batch := w.fuzzer.Batch()
	batch.Reset()
	left, deadline := maxReplacements, time.Now().Add(stageTime)
	mutate.Replacements(r.parent, w.dropStale(compares), func(input []byte) bool {
		if len(input) > max(w.MaxLen, len(r.parent)) {
			return true
		}
		if batch.Len() >= batchSize(r.cost) || !batch.Add(input) {
			err = w.runBatch(r, nil)
			batch.Reset()
			batch.Add(input)
			if time.Now().After(deadline) || ctx.Err() != nil {
				return false
			}
		}
		left--
		return err == nil && left > 0
	})
	if err != nil {
		return err
	}
	return w.runBatch(r, nil)
}

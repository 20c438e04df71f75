package stage

import (
	"slices"
	"sync"
	"sync/atomic"

	"lurcher/internal/execute"
	"lurcher/internal/triage"
)

// mostFruitless is how many suspicions from one chain of calls may be replayed to no new
// finding. A wild index lands in another object each time, and so has no end of keys.
const mostFruitless = 8

// suspicions knows which suspicions of the fuzz program are still worth a replay.
type suspicions struct {
	// These hold an *atomic.Int32: the replays by key, and the fruitless ones by context.
	tries, fruitless sync.Map
}

func countOf[K any](counts *sync.Map, key K) *atomic.Int32 {
	count, ok := counts.Load(key)
	if !ok {
		count, _ = counts.LoadOrStore(key, new(atomic.Int32))
	}
	return count.(*atomic.Int32)
}

func (s *suspicions) isSettled(suspicion execute.Suspicion) bool {
	return countOf(&s.tries, suspicion.Key).Load() >= confirmTries ||
		suspicion.IsBadAccess() && countOf(&s.fruitless, suspicion.Context).Load() >= mostFruitless
}

func (s *suspicions) open(run *execute.Run) []execute.Suspicion {
	return slices.DeleteFunc(slices.Clone(run.Suspicions), s.isSettled)
}

// replayed settles a suspect's suspicions. A bad access that the replay may have missed gets
// more tries, since another input may take it nearer to its object, or get there sooner.
func (s *suspicions) replayed(suspect triage.Suspect, result triage.Result) {
	missed := result.Passed || suspect.Outcome.Status == execute.TimedOut || suspect.Outcome.Status == execute.OutOfMemory
	for _, suspicion := range suspect.Suspicions {
		if tries := countOf(&s.tries, suspicion.Key); missed && suspicion.IsBadAccess() {
			tries.Add(1)
		} else {
			tries.Store(confirmTries)
		}
		if len(result.Findings) == 0 {
			countOf(&s.fruitless, suspicion.Context).Add(1)
		}
	}
}

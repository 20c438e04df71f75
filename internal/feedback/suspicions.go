package feedback

import "lurcher/internal/execute"

// suspicions has a site for each key. As with a failed check, a suspicion shows only once it is settled.
type suspicions struct{ settled func(execute.Suspicion) bool }

func (suspicions) Sites() int { return execute.SuspicionKeys }

func (d suspicions) Observe(run *execute.Run, show func(Feature)) {
	for _, suspicion := range run.Suspicions {
		if d.settled(suspicion) {
			show(At(suspicion.Key, 0))
		}
	}
}

func (suspicions) Mute(fuzzer Fuzzer, feature Feature) { fuzzer.MarkKnown(feature.Site()) }

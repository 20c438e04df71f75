package stage

import (
	"testing"

	"lurcher/internal/execute"
	"lurcher/internal/store"
	"lurcher/internal/triage"
)

func TestASuspicionStopsCostingReplays(t *testing.T) {
	for _, test := range []struct {
		name   string
		result triage.Result
		keys   uint32
		want   int
	}{
		{"a known bug", triage.Result{}, 1, 1},
		{"one that is never confirmed", triage.Result{Passed: true}, 1, confirmTries},
		{"a wild index, in ever new objects", triage.Result{}, 100, mostFruitless},
		{"a helper that overruns ever new objects", triage.Result{Findings: make([]*store.Finding, 1)}, 100, 100},
	} {
		var s suspicions
		replays := 0
		for i := range uint32(200) {
			run := &execute.Run{Suspicions: []execute.Suspicion{{Kind: execute.BadAccess, Key: i % test.keys}}}
			if open := s.open(run); len(open) > 0 {
				s.replayed(triage.Suspect{Suspicions: open}, test.result)
				replays++
			}
		}
		if replays != test.want {
			t.Errorf("%s costs %d replays, want %d", test.name, replays, test.want)
		}
	}
}

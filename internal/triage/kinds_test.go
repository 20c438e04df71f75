package triage

import (
	"testing"
	"time"

	"lurcher/internal/execute"
	"lurcher/internal/program"
)

func TestHugeAllocationOfARunThatIsThenStopped(t *testing.T) {
	target := leakyHarness(t)
	target.Timeout = time.Minute
	s := startSession(t, t.TempDir(), target, Options{})
	result, err := s.Examine(Suspect{
		Input: []byte("H\x01"), Outcome: execute.Outcome{Status: execute.OutOfMemory}, Suspicions: []execute.Suspicion{{Kind: execute.HugeAllocation}},
	})
	must(t, err)
	if found := result.Findings; len(found) != 1 || found[0].Kind != program.HugeAllocation {
		t.Error(list(found))
	}
}

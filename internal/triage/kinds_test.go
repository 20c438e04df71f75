package triage

import (
	"slices"
	"testing"
	"time"

	"lurcher/internal/execute"
	"lurcher/internal/program"
	"lurcher/internal/store"
	"lurcher/internal/testprog"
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

func TestAnInputThatIsSaidToFailGetsTheUninitProgram(t *testing.T) {
	s := startSession(t, t.TempDir(), execute.Target{Build: testprog.Build(t, "testdata/uninit.c", "-O2", "-w", "-fsanitize=fuzzer")}, Options{})
	_, err := s.ExamineOnAll(Suspect{Input: []byte("h")})
	must(t, err)
	if found := s.registry.Findings(); !slices.ContainsFunc(found, func(f *store.Finding) bool { return f.Kind == program.Uninitialised }) {
		t.Error(list(found))
	}
}

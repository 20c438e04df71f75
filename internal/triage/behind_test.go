package triage

import (
	"slices"
	"testing"

	"lurcher/internal/execute"
	"lurcher/internal/finding"
	"lurcher/internal/program"
	"lurcher/internal/store"
	"lurcher/internal/testprog"
)

func startBehind(t *testing.T) *session {
	return startSession(t, t.TempDir(), execute.Target{Build: testprog.Build(t, "testdata/behind.c", "-O0", "-fsanitize=fuzzer")}, Options{})
}

func TestBugsBehindAMemoryErrorAreFoundAndItsEffectsAreNot(t *testing.T) {
	s := startBehind(t)
	at := func(comment string) *store.Finding {
		t.Helper()
		findings := s.registry.Findings()
		i := slices.IndexFunc(findings, func(f *store.Finding) bool { return s.standsAt(f.Position, comment) })
		if i < 0 || len(findings) != 4 {
			t.Fatalf("want 4 findings, one at %q, got %s", comment, list(findings))
		}
		return findings[i]
	}
	s.give("rwfn")
	for comment, behind := range map[string]bool{"reads on": false, "writes on": true, "uses freed": true, "uses null": true} {
		if f := at(comment); f.Behind != behind || s.recheck(f).State != finding.Remains {
			t.Errorf("%s: behind is %v, or it does not remain", f.Message, f.Behind)
		}
	}
	before := at("uses freed")
	s.give("f")
	if f := at("uses freed"); f.Behind || f.ID != before.ID || s.input(f) != "f" {
		t.Errorf("%s keeps the input %q, although one shows it alone", f.Message, s.input(f))
	}
}

func TestAUseOfWhatAnEarlierInputFreedIsConfirmedAfterIt(t *testing.T) {
	s := startBehind(t)
	s.give("x", "k", "y", "u")
	if f := s.only(program.Memory, "uses kept"); f.Earlier != 1 {
		t.Errorf("%s, want one earlier input", f.Message)
	}
}

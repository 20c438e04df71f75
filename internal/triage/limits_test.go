package triage

import (
	"testing"
	"time"

	"lurcher/internal/derive"
	"lurcher/internal/execute"
	"lurcher/internal/testprog"
)

func TestOnlyANewCrashIsWorthALongReplay(t *testing.T) {
	build := testprog.BuildOnly(t, derive.Fuzz|derive.Sanitize, "testdata/dawdle.c", "-O1")
	s := startSession(t, t.TempDir(), execute.Target{Build: build, Timeout: 500 * time.Millisecond}, Options{})
	s.usualTime = time.Millisecond
	crash := func(input string) Result {
		result, err := s.Examine(Suspect{Input: []byte(input), Guess: true, Outcome: execute.Outcome{Status: execute.Crashed}})
		must(t, err)
		return result
	}
	if found := crash("b").Findings; len(found) != 1 || found[0].Unsanitized {
		t.Errorf("a crash that the sanitize program is slow to reach gave %s", list(found))
	}
	if first := crash("f"); len(first.Findings) != 1 || !first.Findings[0].Unsanitized || !first.Passed {
		t.Errorf("a new crash of the fuzz program alone gave %+v", first)
	}
	if again := crash("f"); len(again.Findings) > 0 || again.Passed {
		t.Errorf("a known crash, after three slow runs, gave %+v", again)
	}
}

package triage

import (
	"slices"
	"strings"
	"testing"
	"time"

	"lurcher/internal/execute"
	"lurcher/internal/program"
	"lurcher/internal/store"
)

// fuzz runs an input as a campaign does: it is replayed only if the fuzz program suspects
// something new, which is known from then on.
func (s *session) fuzz(input string) (suspected []program.Kind, found []*store.Finding) {
	s.t.Helper()
	run, err := s.fuzzer.Run([]byte(input))
	must(s.t, err)
	if run.Status != execute.Exited {
		s.t.Fatalf("%q %v", input, run.Outcome)
	}
	if run.Novelty&execute.NewSuspicion == 0 {
		return nil, nil
	}
	for _, suspicion := range run.Suspicions {
		suspected = append(suspected, suspectedKinds[suspicion.Kind])
		s.fuzzer.MarkKnown(suspicion.Key)
	}
	result, err := s.Examine(Suspect{Input: []byte(input), Guess: true, Outcome: run.Outcome, Suspicions: run.Suspicions, History: s.fuzzer.History})
	must(s.t, err)
	return suspected, result.Findings
}

func (s *session) wantSuspected(mistakes ...mistake) {
	s.t.Helper()
	for _, want := range mistakes {
		suspected, found := s.fuzz(want.input)
		if want.kind == "" && len(suspected) == 0 {
			continue
		}
		if !slices.Contains(suspected, want.kind) || len(found) != 1 || !s.standsAt(found[0].Position, "// "+want.comment) {
			s.t.Errorf("want %+v, got suspicions of %q and %s", want, suspected, list(found))
		}
	}
}

// awaitFinding runs an input until the fuzz program next searches its heap.
func (s *session) awaitFinding(input string) *store.Finding {
	s.t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		if _, found := s.fuzz(input); len(found) > 0 {
			return found[0]
		}
	}
	s.t.Fatalf("%q leads to no finding", input)
	return nil
}

func TestEveryRunOfAHarnessIsWatched(t *testing.T) {
	s := startSession(t, t.TempDir(), leakyHarness(t), Options{})
	s.wantSuspected(
		mistake{input: "ccfirs"}, mistake{input: "c"}, mistake{input: "H\x00"},
		mistake{input: "A", kind: program.Leak, comment: "list"}, mistake{input: "A"},
		mistake{input: "AB", kind: program.Leak, comment: "other caller"},
		mistake{input: "cC", kind: program.Leak, comment: "cycle"},
		mistake{input: "T", kind: program.Leak, comment: "thread"},
		mistake{input: "W", kind: program.OverwriteInput, comment: "store"}, mistake{input: "W"},
		mistake{input: "WF", kind: program.Leak, comment: "early return"},
		mistake{input: "H\x01", kind: program.HugeAllocation, comment: "huge"}, mistake{input: "H\x02"},
		mistake{input: "E", kind: program.Exit, comment: "exit"}, mistake{input: "E"},
		mistake{input: "I", kind: program.Exit, comment: "exit in a thread"}, mistake{input: "I"},
		mistake{input: "K", kind: program.Exit, comment: "_exit"}, mistake{input: "K"},
	)
}

func TestEveryRunOfAMainIsWatched(t *testing.T) {
	for _, forks := range []bool{false, true} {
		target := leakyProgram(t)
		target.AlwaysFork = forks
		startSession(t, t.TempDir(), target, Options{}).wantSuspected(
			mistake{input: "ccis"}, mistake{input: "W"}, mistake{input: "E"},
			mistake{input: "cB", kind: program.Leak, comment: "other caller"}, mistake{input: "B"},
			mistake{input: "MB", kind: program.Leak, comment: "main's own"},
			mistake{input: "H\x01", kind: program.HugeAllocation, comment: "huge"},
		)
	}
}

func TestLeakThatIsSeenLate(t *testing.T) {
	s := startSession(t, t.TempDir(), leakyHarness(t), Options{})
	// The block's site is that of the cache, which has been searched and found whole.
	s.wantSuspected(mistake{input: "p"}, mistake{input: "O"})
	for _, want := range []struct {
		input, comment string
		earlier        int
	}{{"P", "kept or lost", 0}, {"1O", "second time", 1}} {
		_, found := s.fuzz(want.input)
		if len(found) == 0 {
			found = append(found, s.awaitFinding("0"))
		}
		if f := found[0]; !s.standsAt(f.Position, "// "+want.comment) || f.Earlier != want.earlier || !strings.Contains(want.input, s.input(f)) {
			t.Errorf("want %+v, got %s on %q", want, list(found), s.input(f))
		}
	}
}

func TestKnownExitKeepsTheChildUnlessThatBreaksTheHarness(t *testing.T) {
	s := startSession(t, t.TempDir(), leakyHarness(t), Options{})
	s.fuzz("E")
	for range 10 {
		s.fuzz("cE")
	}
	if earlier := len(s.fuzzer.History()); earlier != 9 {
		t.Errorf("the child has run %d inputs before the last, want 9", earlier)
	}
	// The exit leaves a flag set, at which the next call returns at once or aborts.
	for _, input := range []string{"U", "V"} {
		for range 6 {
			s.fuzz(input)
			if run, err := s.fuzzer.Run([]byte("W")); err != nil || run.Status != execute.Exited || len(run.Suspicions) != 1 {
				t.Fatalf("after %q the harness does not work: %+v, %v", input, run.Outcome, err)
			}
		}
	}
}

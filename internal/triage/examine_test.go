package triage

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"lurcher/internal/execute"
	"lurcher/internal/finding"
	"lurcher/internal/program"
	"lurcher/internal/solve/smt"
	"lurcher/internal/store"
	"lurcher/internal/testprog"
)

func TestMain(m *testing.M) {
	smt.ServeIfChild()
	os.Exit(m.Run())
}

// session is the part of a campaign that deals with findings.
type session struct {
	*Examiner
	t      *testing.T
	fuzzer *execute.Fuzzer
	raised []string
}

func startSession(t *testing.T, dir string, target execute.Target, options Options) *session {
	t.Helper()
	s := &session{t: t}
	folder, err := store.Create(dir, store.Campaign{Command: append([]string{target.Build.Name}, target.Args...), BuildID: target.Build.BuildID})
	must(t, err)
	options.OnRaised = func(f *store.Finding) { s.raised = append(s.raised, f.ID) }
	registry, err := NewRegistry(folder, target.Build, options)
	must(t, err)
	s.Examiner, err = registry.Start(t.Context(), target)
	must(t, err)
	s.fuzzer, err = execute.StartFuzzer(target)
	must(t, err)
	t.Cleanup(s.end)
	return s
}

func (s *session) end() {
	if s.fuzzer != nil {
		must(s.t, s.fuzzer.Close())
		must(s.t, s.Close())
		must(s.t, s.registry.folder.Close())
		s.fuzzer = nil
	}
}

func (s *session) give(inputs ...string) {
	s.t.Helper()
	for _, input := range inputs {
		run, err := s.fuzzer.Run([]byte(input))
		must(s.t, err)
		suspect := Suspect{Input: []byte(input), FoundBy: "mutation", Outcome: run.Outcome, Failed: run.Failed, History: s.fuzzer.History}
		suspect.Suspicions, suspect.BadAccesses = run.Suspicions, run.BadAccesses()
		result, err := s.Examine(suspect)
		must(s.t, err)
		if exhausted(run.Outcome) || result.Slow {
			_, err = s.ExamineSlow(suspect)
			must(s.t, err)
		}
	}
}

func (s *session) recheck(f *store.Finding) finding.Replay {
	s.t.Helper()
	replays, err := s.Recheck(s.t.Context(), f.ID)
	must(s.t, err)
	return replays[0]
}

// finish does all the background work, and returns the findings as they are on disk.
func (s *session) finish() []*store.Finding {
	s.t.Helper()
	must(s.t, s.Finish(s.t.Context(), time.Hour))
	findings, err := s.registry.folder.Findings()
	must(s.t, err)
	return findings
}

// only returns the one finding, which must be of this kind and on the line that ends in this comment.
func (s *session) only(kind program.Kind, comment string) *store.Finding {
	s.t.Helper()
	findings := s.finish()
	if len(findings) != 1 || findings[0].Kind != kind || !s.standsAt(findings[0].Position, comment) {
		s.t.Fatalf("want one %s at %q, got %s", kind, comment, list(findings))
	}
	return findings[0]
}

func (s *session) standsAt(pos program.Position, comment string) bool {
	return strings.HasSuffix(s.registry.Line(pos), comment)
}

func (s *session) input(f *store.Finding) string {
	input, err := s.registry.folder.FindingInput(f.ID)
	must(s.t, err)
	return string(input)
}

func list(findings []*store.Finding) string {
	text := fmt.Sprint(len(findings), " findings")
	for _, f := range findings {
		text += fmt.Sprintf("\n%s %s: %s", f.Position, f.Kind, f.Message)
	}
	return text
}

func TestFiftyCrashesOfThreeBugs(t *testing.T) {
	target := execute.Target{Build: testprog.Build(t, "testdata/three_bugs.c", "-O2"), Args: []string{"@@"}}
	s := startSession(t, t.TempDir(), target, Options{})
	random := rand.New(rand.NewPCG(1, 2))
	padding := func() string {
		records := make([]byte, 2*(1+random.IntN(40)))
		for i := range records {
			records[i] = byte('a' + random.IntN(26))
		}
		return string(records)
	}
	inputs := map[string]bool{}
	for len(inputs) < 50 {
		bug := []string{"F" + string(rune(17+random.IntN(100))), "Mq", "P" + string(rune('n'+random.IntN(10)))}[len(inputs)%3]
		input := padding() + bug + padding()
		inputs[input] = true
		_, err := s.Examine(Suspect{Input: []byte(input), FoundBy: "seed", Outcome: execute.Outcome{Status: execute.Crashed}})
		must(t, err)
	}
	findings := s.finish()
	if len(findings) != 3 {
		t.Fatal(list(findings))
	}
	want := map[program.Kind]struct{ comment, tag, function string }{
		program.Memory: {"overruns", "F", "fill"}, program.DivideByZero: {"divides", "M", "mean"}, program.Crash: {"writes", "P", "main"},
	}
	for _, f := range findings {
		bug, input := want[f.Kind], s.input(f)
		if !s.standsAt(f.Position, bug.comment) || f.Function != bug.function {
			t.Errorf("the %s is at %s in %s", f.Kind, f.Position, f.Function)
		}
		if !f.Minimized || len(input) != 2 || input[:1] != bug.tag || f.Size != 2 {
			t.Errorf("the %s was minimised to %q", f.Kind, input)
		}
		if original, err := s.registry.folder.OriginalInput(f.ID); err != nil || !inputs[string(original)] {
			t.Errorf("the %s's original is %q (%v)", f.Kind, original, err)
		}
		if state := s.recheck(f).State; state != finding.Remains {
			t.Errorf("the %s does not reproduce: %s", f.Kind, state)
		}
		if fields := f.Explanation.Fields; len(fields) != 1 || fields[0].Span != (store.Span{Offset: 1, Size: 1}) {
			t.Errorf("the %s is explained as %+v", f.Kind, f.Explanation)
		}
		if f.Kind == program.Memory {
			user := slices.DeleteFunc(slices.Clone(f.Stack), func(frame store.Frame) bool { return frame.Library })
			if len(user) != 2 || !user[0].Inlined || user[1].Function != "main" || !strings.Contains(f.Message, "in memset, 0 bytes after a block of 16") {
				t.Errorf("%q has the stack %+v", f.Message, f.Stack)
			}
		}
	}
}

func zoo(t *testing.T) execute.Target {
	ignored, err := filepath.Abs("testdata/zoo.ignore")
	must(t, err)
	return execute.Target{Build: testprog.Build(t, "testdata/zoo.c", "-O1", "-fsanitize-ignorelist="+ignored), Timeout: 100 * time.Millisecond}
}

func TestOverflowIsRaisedOnlyByHarm(t *testing.T) {
	s := startSession(t, t.TempDir(), zoo(t), Options{})
	s.give("w\x40\x00\x00\x01.", "w\x40\x00\x00\x00!")
	if f := s.only(program.UnsignedOverflow, "wraps"); f.Severity != program.Low || len(s.raised) > 0 {
		t.Fatalf("a wrap that does no harm is %s", f.Severity)
	}
	s.give("w\x40\x00\x00\x01?")
	f := s.only(program.UnsignedOverflow, "wraps")
	want := fmt.Sprintf("bytes 1..4 (u32, big-endian) = 0x40000000, so count * 4 (1073741824 * 4) wraps to 0, then heap-buffer-overflow: write of 4 bytes, "+
		"at offset 0 in a block of 1, at zoo.c:%d; it reaches malloc at zoo.c:%d", f.Line+5, f.Line+3)
	if f.Severity != program.High || len(s.raised) != 1 || f.Explanation.Text != want {
		t.Errorf("%s, raised %d times: %s", f.Severity, len(s.raised), f.Explanation.Text)
	}
	if input := s.input(f); input != "w\x40\x00\x00\x00?" {
		t.Errorf("minimising gave %q, which must keep the harm", input)
	}
}

func TestFaultJoinsItsCheck(t *testing.T) {
	s := startSession(t, t.TempDir(), zoo(t), Options{})
	s.give("b\x00\x00\x00\x08", "b\x70\x00\x00\x00", "b\x00\x00\x00\x09")
	if f := s.only(program.ArrayBounds, "indexes"); !strings.Contains(f.Message, "is outside an array of 8, then global-buffer-overflow") {
		t.Error(f.Message)
	}
	s = startSession(t, t.TempDir(), zoo(t), Options{})
	s.give("aABCD")
	f := s.only(program.Abort, "asserts")
	if f.Severity != program.Medium || !strings.Contains(f.Explanation.Text, `bytes 1..4 = "ABCD"`) {
		t.Errorf("%s: %s", f.Severity, f.Explanation.Text)
	}
}

func TestStackOverflowIsChargedToTheRecursion(t *testing.T) {
	target := zoo(t)
	target.Timeout = time.Second
	s := startSession(t, t.TempDir(), target, Options{})
	s.give("r....", "r.....")
	s.only(program.Crash, "recurs")
}

func TestSilence(t *testing.T) {
	filter, err := finding.NewFilter([]string{"-abort"}, []string{writeFile(t, "supp", "unsigned-integer-overflow:^main$")})
	must(t, err)
	s := startSession(t, t.TempDir(), zoo(t), Options{Filter: filter})
	// In turn: --checks, a suppression, and an attribute with an ignore list.
	s.give("aABCD", "w\xff\xff\xff\xff", "q\xff\xff\xff\xff", "b\x00\x00\x00\x08")
	s.only(program.ArrayBounds, "indexes")
}

func TestHangsAreConfirmedUnderALongerLimit(t *testing.T) {
	s := startSession(t, t.TempDir(), zoo(t), Options{Patience: 500 * time.Millisecond})
	s.give("s\x00\x03\x0d\x40") // sleeps for 200 ms
	if findings := s.finish(); len(findings) > 0 {
		t.Fatalf("a slow run gave %s", list(findings))
	}
	s = startSession(t, t.TempDir(), zoo(t), Options{Patience: 300 * time.Millisecond})
	s.give("h....", "h,,,,")
	if findings := s.finish(); len(findings) != 1 || findings[0].Kind != program.Hang || findings[0].Function != "spin" {
		t.Error(list(findings))
	}
}

func TestMemoryBlowUp(t *testing.T) {
	target := zoo(t)
	target.Timeout, target.MemoryLimit = 10*time.Second, 64<<20
	s := startSession(t, t.TempDir(), target, Options{})
	s.give("m....")
	if findings := s.finish(); len(findings) != 1 || findings[0].Kind != program.OutOfMemory || findings[0].Function != "eat" {
		t.Error(list(findings))
	}
}

func TestFlakyFailureIsSetApart(t *testing.T) {
	target := zoo(t)
	target.Args = []string{writeFile(t, "fuse", "")}
	target.AllowWrites = []string{filepath.Dir(target.Args[0])}
	s := startSession(t, t.TempDir(), target, Options{})
	// The first run fails and no other does: once on a replay, then as if while fuzzing.
	for _, outcome := range []execute.Outcome{{}, {Status: execute.Crashed, Signal: syscall.SIGABRT}} {
		_, err := s.Examine(Suspect{Input: []byte("f...."), Outcome: outcome})
		must(t, err)
	}
	flaky, err := s.registry.folder.Flaky()
	must(t, err)
	if findings := s.finish(); len(findings) > 0 || len(flaky) != 2 {
		t.Errorf("%s\nflaky: %s", list(findings), list(flaky))
	}
}

func TestInterruptKeepsTheInput(t *testing.T) {
	target := zoo(t)
	target.Timeout = time.Hour
	s := startSession(t, t.TempDir(), target, Options{})
	go s.Interrupt()
	_, err := s.Examine(Suspect{Input: []byte("h...."), Outcome: execute.Outcome{Status: execute.Crashed}})
	if !errors.Is(err, execute.ErrInterrupted) {
		t.Fatalf("an endless run ended with %v", err)
	}
	flaky, err := s.registry.folder.Flaky()
	must(t, err)
	if len(flaky) != 1 || len(s.finish()) > 0 {
		t.Errorf("set apart: %s", list(flaky))
	}
}

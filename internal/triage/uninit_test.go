package triage

import (
	"os"
	"strings"
	"testing"

	"lurcher/internal/execute"
	"lurcher/internal/finding"
	"lurcher/internal/program"
	"lurcher/internal/store"
	"lurcher/internal/testprog"
)

// everyFill has the bytes that the uninit program fills memory with, alone and in runs.
const everyFill = "c\xa7 \xd9 \x1c \xa7\xa7\xa7\xa7\xa7\xd9\xd9\xd9\xd9\xd9\x1c\x1c\x1c\x1c\x1c\xa7"

func (s *session) screen(inputs ...string) []*store.Finding {
	s.t.Helper()
	var suspects []Suspect
	for _, input := range inputs {
		suspects = append(suspects, Suspect{Input: []byte(input), FoundBy: "mutation"})
	}
	var found []*store.Finding
	for len(suspects) > 0 {
		result, err := s.Screen(suspects)
		must(s.t, err)
		found, suspects = append(found, result.Findings...), suspects[result.Done:]
	}
	if !s.registry.Screens() {
		s.t.Fatal("the uninit program does not run")
	}
	return found
}

// expectUses gives each input alone. It must show one new use, on the line of its first letter.
func (s *session) expectUses(messages [][2]string) {
	s.t.Helper()
	for _, row := range messages {
		input, message := row[0], row[1]
		found := s.screen(input)
		if len(found) != 1 || found[0].Kind != program.Uninitialised || !s.standsAt(found[0].Position, "// "+input[:1]) || !strings.Contains(found[0].Message, message) {
			s.t.Errorf("%q: want one use with %q, got %s", input, message, list(found))
		}
	}
}

func TestUsesOfUninitialisedMemoryInC(t *testing.T) {
	for _, level := range []string{"-O0", "-O2"} {
		target := execute.Target{Build: testprog.Build(t, "testdata/uninit.c", level, "-w", "-fsanitize=fuzzer")}
		s := startSession(t, t.TempDir(), target, Options{})
		if found := s.screen(everyFill, "c\xa7", "c", "h12", "s1234", "n12345678", "k", "o1234567890123456"); len(found) > 0 {
			t.Errorf("%s: inputs that use no uninitialised memory gave %s", level, list(found))
		}
		s.expectUses([][2]string{
			{"h", "from offset 4 in a block of 8 allocated at uninit.c:58"},
			{"s", "from stack variable 'level', declared at uninit.c:67"},
			{"r", "from offset 5 in a block of 12 allocated at uninit.c:73"},
			{"a", "from a block of 8"},
			{"b", "stack variable 'flags'"},
			{"w", "in write, from offset 1 in stack variable 'record'"},
			{"l", "in strlen, from offset 4 in stack variable 'name'"},
			{"v", "offset 40 in stack variable 'large'"},
			{"n", "stack variable 'height'"},
			{"e", "allocated at uninit.c:37"},
		})
		s.end()

		s = startSession(t, t.TempDir(), target, Options{})
		s.expectUses([][2]string{{"p", "in printf"}})
		if found := s.screen("m"); (len(found) == 1) != (level == "-O0") {
			t.Errorf("%s: a test that decides nothing gave %s", level, list(found))
		}
		s.end()

		// Neither a known use nor a false suspicion hides what a later input of the process shows.
		s = startSession(t, t.TempDir(), target, Options{})
		found := s.screen("2", "2", "22", "K", "k", everyFill, "s")
		if len(found) != 4 || !s.standsAt(found[1].Position, "// 2") || found[2].Earlier != 1 || !s.standsAt(found[3].Position, "// s") {
			t.Errorf("%s: a sequence gave %s", level, list(found))
		}
	}
}

func TestUsesOfUninitialisedMemoryInCXX(t *testing.T) {
	target := execute.Target{Build: testprog.Build(t, "testdata/uninit.cc", "-O2", "-std=c++17", "-pthread")}
	s := startSession(t, t.TempDir(), target, Options{})
	if found := s.screen(everyFill, "12 words, and one that is too long for a string's own buffer"); len(found) > 0 {
		t.Errorf("correct code gave %s", list(found))
	}
	s.expectUses([][2]string{
		{"n", "from offset 4 in a block of 8 allocated at uninit.cc:47"},
		{"t", "from offset 4 in a block of 8"},
		{"f", "in _exit, from offset 4 in stack variable 'local'"},
		{"o", "stack variable 'printed'"},
	})
}

func TestAUseIsMinimisedExplainedAndFollowedToItsFix(t *testing.T) {
	text, err := os.ReadFile("testdata/uninit.c")
	must(t, err)
	dir := t.TempDir()
	s := startSession(t, dir, execute.Target{Build: testprog.Build(t, "testdata/uninit.c", "-O2", "-w", "-fsanitize=fuzzer")}, Options{})
	s.screen("h! and much more")
	f := s.only(program.Uninitialised, "// h")
	if input := s.input(f); input != "h" || !strings.Contains(f.Explanation.Text, "the last test of the input") {
		t.Errorf("the input is %q, and the explanation: %s", input, f.Explanation.Text)
	}
	if state := s.recheck(f).State; state != finding.Remains {
		t.Errorf("unchanged, the finding is %s", state)
	}
	s.end()

	mended := testprog.Source(t, "uninit.c", strings.Replace(string(text), "pair->first = 1;", "pair->first = pair->second = 1;", 1))
	s = startSession(t, dir, execute.Target{Build: testprog.Build(t, mended, "-O2", "-w", "-fsanitize=fuzzer")}, Options{ManualRecheck: true})
	if replay := s.recheck(f); replay.State != finding.Fixed {
		t.Errorf("mended, the finding is %s: %s", replay.State, replay.Reason)
	}
}

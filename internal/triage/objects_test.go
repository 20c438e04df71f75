package triage

import (
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"lurcher/internal/execute"
	"lurcher/internal/finding"
	"lurcher/internal/program"
	"lurcher/internal/store"
	"lurcher/internal/testprog"
)

func objects(t *testing.T, flags ...string) execute.Target {
	return execute.Target{Build: testprog.Build(t, "testdata/objects.c", append(flags, "-O1", "-fsanitize=fuzzer")...)}
}

func TestOneFindingForEachBug(t *testing.T) {
	target := objects(t)
	for _, c := range []struct {
		name   string
		inputs []string
		want   int
	}{
		{"own blocks through one allocator and one helper", []string{"a\x09...", "a\x30...", "b\x09..."}, 2},
		{"own stack buffers of one name", []string{"c\x09...", "d\x09...", "d\x0c..."}, 2},
		{"own globals", []string{"e\x0d...", "f\x0d..."}, 2},
		{"one block written and read", []string{"g\x01...", "g\x02..."}, 1},
		{"two blocks in one function", []string{"g\x01...", "g\x04..."}, 2},
		{"two readers of one block through one helper", []string{"R\x01...", "R\x00..."}, 2},
		{"one reader, with a helper and without", []string{"R\x01...", "R\x02..."}, 1},
		{"one array on two lines", []string{"h\x06...", "h\x07..."}, 1},
		{"many callers and recursion", []string{"i\x00...", "i\x01...", "i\x20...", "j...."}, 1},
		{"one freed block on two lines", []string{"k\x09...", "k\x0a..."}, 1},
	} {
		s := startSession(t, t.TempDir(), target, Options{})
		s.give(c.inputs...)
		if findings := s.registry.Findings(); len(findings) != c.want {
			t.Errorf("%s: want %d, got %s", c.name, c.want, list(findings))
		}
		s.end()
	}
}

func TestAKnownFaultIsNoPass(t *testing.T) {
	s := startSession(t, t.TempDir(), objects(t), Options{})
	var passed []string
	for _, input := range []string{"g\x01...", "g\x01...", "z...."} {
		result, err := s.Examine(Suspect{Input: []byte(input)})
		if must(t, err); result.Passed {
			passed = append(passed, input)
		}
	}
	if !slices.Equal(passed, []string{"z...."}) {
		t.Errorf("passed: %q", passed)
	}
}

func TestUseAfterFreeIsExplainedByWhatCameBefore(t *testing.T) {
	s := startSession(t, t.TempDir(), objects(t), Options{})
	s.give("k\x09...")
	f := s.finish()[0]
	allocated, freed := finding.UserFrames(f.Object.Allocated), finding.UserFrames(f.Object.Freed)
	if allocated[0].Function != "grab" || freed[0].Function != "drop" || !s.standsAt(freed[1].Position, "frees") {
		t.Errorf("allocated at %v, freed at %v", allocated, freed)
	}
	if !strings.HasSuffix(f.Explanation.Text, "saw byte 1 = 0x09") {
		t.Error(f.Explanation.Text)
	}
}

func TestSolverGoesOnFromTheWrap(t *testing.T) {
	target := objects(t)
	// The first wraps to a block that is large enough.
	for input, comment := range map[string]string{"l\x00\x10\x00\x40": "sizes", "n\x01\x00\x00\x00": "bounds"} {
		s := startSession(t, t.TempDir(), target, Options{})
		s.give(input)
		if f := s.only(program.UnsignedOverflow, comment); f.Severity != program.High || f.Symptom != "heap-buffer-overflow" {
			t.Errorf("%s: %s", f.Severity, f.Message)
		}
	}
	s := startSession(t, t.TempDir(), target, Options{})
	s.give("mword")
	if findings := s.finish(); len(findings) != 1 || findings[0].Severity != program.Low {
		t.Errorf("a hash gives %s", list(findings))
	}
}

func TestHighWithoutHarmIsLoweredByAReplay(t *testing.T) {
	dir, target := t.TempDir(), objects(t)
	s := startSession(t, dir, target, Options{})
	s.give("mword")
	old := *s.finish()[0]
	old.Severity = program.High
	must(t, s.registry.folder.UpdateFinding(&old, nil))
	s.end()
	if findings := startSession(t, dir, target, Options{}).finish(); len(findings) != 1 || findings[0].ID != old.ID || findings[0].Severity != program.Low {
		t.Error(list(findings))
	}
}

func TestCrashThatTheSanitizerHides(t *testing.T) {
	s := startSession(t, t.TempDir(), objects(t), Options{})
	s.give("ox and a long tail")
	f := s.only(program.Crash, "traps")
	if !f.Unsanitized || f.Size != 5 || f.Function != "recycled" || f.Explanation == nil || s.recheck(f).State != finding.Remains {
		t.Errorf("%+v", f)
	}
}

func TestCrashOnACorruptedHeapIsChargedToTheCorrupter(t *testing.T) {
	s := startSession(t, t.TempDir(), objects(t), Options{})
	for range 2 {
		_, err := s.Examine(Suspect{
			Input: []byte("z...."), Outcome: execute.Outcome{Status: execute.Crashed, Signal: syscall.SIGABRT},
			History: func() [][]byte { return [][]byte{[]byte("y...."), []byte("a\x40...")} },
		})
		must(t, err)
	}
	apart, err := s.registry.folder.Flaky()
	must(t, err)
	if findings := s.finish(); len(findings) != 1 || findings[0].Function != "paint" || findings[0].Earlier != 0 || len(apart) > 0 {
		t.Errorf("%s\nset apart: %s", list(findings), list(apart))
	}
}

func TestFailureAfterEarlierInputs(t *testing.T) {
	dir, target := t.TempDir(), objects(t)
	s := startSession(t, dir, target, Options{})
	s.give("z....", "p-...", "p+...", "z,,,,", "y....", "q.......")
	f := s.only(program.Abort, "fires")
	earlier, err := s.registry.folder.EarlierInputs(f)
	must(t, err)
	if len(earlier) != 1 || string(earlier[0]) != "p+..." || f.Size != 5 || s.recheck(f).State != finding.Remains {
		t.Errorf("after %q: %+v", earlier, f)
	}
	s.end()
	if fixed := startSession(t, dir, objects(t, "-DFIXED"), Options{}).finish(); len(fixed) != 1 || !fixed[0].Fixed {
		t.Errorf("after a fix: %s", list(fixed))
	}

	// The history may have lost the input that matters. One of the corpus crashes by itself.
	s = startSession(t, t.TempDir(), target, Options{})
	for _, input := range []string{"p+...", "p-...", "g\x01...", "z...."} {
		_, _, err := s.registry.folder.AddInput([]byte(input))
		must(t, err)
	}
	result, err := s.Examine(Suspect{
		Input: []byte("q...."), Outcome: execute.Outcome{Status: execute.Crashed, Signal: syscall.SIGABRT}, History: func() [][]byte { return nil },
	})
	must(t, err)
	if !slices.ContainsFunc(result.Findings, func(f *store.Finding) bool { return f.Kind == program.Abort && f.Earlier == 1 }) {
		t.Errorf("from the corpus: %s", list(result.Findings))
	}
}

func TestUseOfABlockThatAnEarlierInputFreed(t *testing.T) {
	s := startSession(t, t.TempDir(), objects(t), Options{})
	for _, input := range []string{"So...", "Sc...", "Sr...", "z...."} {
		_, _, err := s.registry.folder.AddInput([]byte(input))
		must(t, err)
	}
	_, err := s.ExamineSequences(t.Context(), time.Hour, 0)
	must(t, err)
	if f := s.only(program.Memory, "closed"); f.Earlier != 2 || s.recheck(f).State != finding.Remains {
		t.Errorf("%+v", f)
	}
}

package triage

import (
	"os"
	"slices"
	"strings"
	"testing"

	"lurcher/internal/execute"
	"lurcher/internal/finding"
	"lurcher/internal/program"
	"lurcher/internal/testprog"
)

func leakyHarness(t *testing.T) execute.Target {
	return execute.Target{Build: testprog.Build(t, "testdata/leaky.c", "-O2", "-w", "-fsanitize=fuzzer")}
}

func leakyProgram(t *testing.T) execute.Target {
	return execute.Target{Build: testprog.Build(t, "testdata/leaky.c", "-O0", "-w", "-DMAIN")}
}

// mistake is what one input of a leaky program must give.
type mistake struct {
	input   string
	kind    program.Kind
	comment string
	message string
}

// wantEach gives the inputs in turn. Each must make its own finding, and no other.
func (s *session) wantEach(severity program.Severity, mistakes ...mistake) {
	s.t.Helper()
	for _, want := range mistakes {
		result, err := s.Examine(Suspect{Input: []byte(want.input), FoundBy: "seed"})
		must(s.t, err)
		found := result.Findings
		if want.kind == "" && len(found) == 0 {
			continue
		}
		if len(found) != 1 || found[0].Kind != want.kind || found[0].Severity != severity ||
			!s.standsAt(found[0].Position, "// "+want.comment) || !strings.Contains(found[0].Message, want.message) {
			s.t.Errorf("want %+v, got %s", want, list(found))
		}
	}
}

func TestMistakesOfAHarness(t *testing.T) {
	s := startSession(t, t.TempDir(), leakyHarness(t), Options{})
	s.wantEach(program.Medium,
		mistake{input: "ccdfhikmrsO"},
		mistake{"A", program.Leak, "list", "a leak of 48 bytes in 2 blocks, allocated in calloc"},
		mistake{"AAB", program.Leak, "other caller", "24 bytes in 1 block"},
		mistake{"C", program.Leak, "cycle", "53 bytes in 3 blocks"},
		mistake{"D", program.Leak, "from the start", "7 bytes"},
		mistake{"F", program.Leak, "early return", "in strdup"},
		mistake{"J", program.Leak, "jump", "5 bytes"},
		mistake{"L", program.Leak, "library", "asprintf"},
		mistake{"hT", program.Leak, "thread", "24 bytes"},
		mistake{"E", program.Exit, "exit", "the harness ends its process by exit"},
		mistake{"G", program.Exit, "errx", "by exit in errx"},
		mistake{"I", program.Exit, "exit in a thread", "by exit"},
		mistake{"K", program.Exit, "_exit", "by _exit"},
		mistake{"rW", program.OverwriteInput, "store", "changes 1 byte"},
		mistake{"WX123", program.OverwriteInput, "fill", "changes 4 bytes"},
		mistake{"WOO", program.Leak, "second time", "24 bytes"},
	)
	s.wantEach(program.Low, mistake{input: "H\x00"}, mistake{"H\x01", program.HugeAllocation, "huge", "one allocation of 16777216 MiB in malloc"})
}

func TestLeaksOfAProgramWithAMain(t *testing.T) {
	s := startSession(t, t.TempDir(), leakyProgram(t), Options{})
	s.wantEach(program.Low,
		mistake{input: "ccdfhikmsW"}, mistake{input: "E"}, mistake{input: "I"}, mistake{input: "AK"},
		mistake{"M", program.Leak, "main's own", "64 bytes"},
		mistake{"T", program.Leak, "thread", "24 bytes"},
		mistake{"H\x01", program.HugeAllocation, "huge", "in malloc"},
	)
}

func TestLeaksOfCXX(t *testing.T) {
	s := startSession(t, t.TempDir(), execute.Target{Build: testprog.Build(t, "testdata/leaky.cc", "-O1", "-fsanitize=fuzzer")}, Options{})
	s.wantEach(program.Medium,
		mistake{input: "a"},
		mistake{"T", program.Leak, "thrown past", "in 2 blocks, allocated in operator new"},
		mistake{"C", program.Leak, "cycle", "in 2 blocks"},
	)
	s.wantEach(program.Low, mistake{"H", program.HugeAllocation, "huge", "in operator new"})
}

func TestNewKindsAreMinimisedAndExplained(t *testing.T) {
	s := startSession(t, t.TempDir(), leakyHarness(t), Options{})
	s.give("12B34", "12E34", "12W34", "12H\x0534")
	findings := s.finish()
	want := map[program.Kind]string{program.Leak: "B", program.Exit: "E", program.OverwriteInput: "W", program.HugeAllocation: "H"}
	if len(findings) != len(want) {
		t.Fatal(list(findings))
	}
	for _, f := range findings {
		huge := f.Kind == program.HugeAllocation
		if input := s.input(f); !strings.HasPrefix(input, want[f.Kind]) || (len(input) == 2) != huge || len(input) > 2 {
			t.Errorf("the %s was minimised to %q", f.Kind, input)
		} else if fields := f.Explanation.Fields; len(fields) != 1 || fields[0].Offset != len(input)-1 || f.Explanation.Indirect == huge {
			t.Errorf("the %s is explained as %+v", f.Kind, f.Explanation)
		}
		if state := s.recheck(f).State; state != finding.Remains {
			t.Errorf("the %s does not reproduce: %s", f.Kind, state)
		}
	}
}

func TestLeakSuppressionMatchesAnyFrame(t *testing.T) {
	t.Setenv("LSAN_OPTIONS", "suppressions="+testprog.Source(t, "lsan.supp", "leak:^lose_cycle$\nleak:asprintf\nexit:*\n"))
	filter, err := finding.NewFilter(nil, []string{testprog.Source(t, "own.supp", "leak:strdup\n")})
	must(t, err)
	if notes := filter.AddEnvironment("", nil); len(notes) != 2 || !strings.Contains(notes[0], "not applied: 1;") {
		t.Errorf("the notes are %q", notes)
	}
	s := startSession(t, t.TempDir(), leakyHarness(t), Options{Filter: filter})
	s.wantEach(program.Medium, mistake{"CFLB", program.Leak, "other caller", ""}, mistake{"E", program.Exit, "exit", ""})

	filter, err = finding.NewFilter(nil, []string{testprog.Source(t, "library.supp", "leak:/libc.so\n")})
	must(t, err)
	startSession(t, t.TempDir(), leakyHarness(t), Options{Filter: filter}).wantEach(program.Medium, mistake{input: "L"})
}

func TestLeakAfterAFix(t *testing.T) {
	dir := t.TempDir()
	s := startSession(t, dir, leakyHarness(t), Options{})
	s.give("B", "F", "C")
	findings := s.finish()
	s.end()
	source, err := os.ReadFile("testdata/leaky.c")
	must(t, err)
	fixed := strings.NewReplacer("use(new_node(NULL));", "free(new_node(NULL));", "use(root);", "abort();", "struct node {", "\n\nstruct node {").Replace(string(source))
	target := execute.Target{Build: testprog.Build(t, testprog.Source(t, "leaky.c", fixed), "-O2", "-w", "-fsanitize=fuzzer")}
	s = startSession(t, dir, target, Options{ManualRecheck: true})
	var states []string
	for _, f := range findings {
		states = append(states, f.Function+" "+string(s.recheck(f).State))
	}
	if slices.Sort(states); !slices.Equal(states, []string{"copy_unless remains", "lose_cycle unverified", "make_mistake fixed"}) {
		t.Errorf("the states are %q", states)
	}
}

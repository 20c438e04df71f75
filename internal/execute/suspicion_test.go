package execute

import (
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"lurcher/internal/derive"
	"lurcher/internal/testprog"
)

// casesOf lists the cases of a source that includes misuse.h.
func casesOf(t *testing.T, source string, optimised bool) (names []string) {
	t.Helper()
	content, err := os.ReadFile("testdata/" + source)
	must(t, err)
	text := string(content)
	if optimised {
		text, _, _ = strings.Cut(text, "#ifndef __OPTIMIZE__")
	}
	for _, match := range regexp.MustCompile(`(?m)^CASE\((\w+)\)`).FindAllStringSubmatch(text, -1) {
		names = append(names, match[1])
	}
	if len(names) == 0 {
		t.Fatalf("%s has no cases", source)
	}
	return names
}

func suspected(r *Run) bool { return len(r.BadAccesses()) > 0 }

func misusingHarness(t *testing.T) Target {
	return Target{Build: build(t, "misuse.c", "-O2", "-DHARNESS", "-fsanitize=fuzzer"), Timeout: 10 * time.Second}
}

func TestTheFuzzProgramSuspectsWhatASanReportsAndGoesOn(t *testing.T) {
	unoptimised := build(t, "misuse.c", "-O0")
	for _, way := range []struct {
		name, source string
		optimised    bool
		target       Target
	}{
		{"rewound", "misuse.c", false, Target{Build: unoptimised}},
		{"forked", "misuse.c", false, Target{Build: unoptimised, AlwaysFork: true}},
		{"persistent", "misuse.c", true, misusingHarness(t)},
		{"c++", "misuse.cc", true, Target{Build: build(t, "misuse.cc", "-O1", "-std=c++17", "-fsized-deallocation", "-fsanitize=fuzzer")}},
	} {
		t.Run(way.name, func(t *testing.T) {
			way.target.Timeout = 10 * time.Second
			f := start(t, way.target)
			sanitizer, err := StartSanitizer(way.target)
			must(t, err)
			defer func() { must(t, sanitizer.Close()) }()
			for _, name := range casesOf(t, way.source, way.optimised) {
				for _, input := range []string{name + " 0", name + " 1", name + " 0"} {
					if r := run(t, f, input); r.Status != Exited || suspected(r) != strings.HasSuffix(input, "1") {
						t.Errorf("%s %v, with suspicions %+v", input, r.Outcome, r.Suspicions)
					}
				}
				if way.target.AlwaysFork {
					continue
				}
				report, err := sanitizer.Run([]byte(name+" 1"), 0)
				if must(t, err); report.Fault == nil {
					t.Errorf("%s: the sanitize program does not confirm it", name)
				}
			}
			if mode, reason := f.Mode(); way.name == "rewound" && mode != Rewound {
				t.Errorf("the runs are %v: %s", mode, reason)
			}
		})
	}
}

func TestAKnownSuspicionIsNoNewsInAnyProcess(t *testing.T) {
	first, second := start(t, misusingHarness(t)), start(t, misusingHarness(t))
	inputs := []string{"heap_after 0", "heap_after 1", "heap_after 1", "stack_after 0"}
	runBatch(t, second, inputs...)
	if visited := runBatch(t, second, inputs...); len(visited) != 2 || visited[1].Novelty != NewSuspicion {
		t.Fatalf("visited %+v, want the suspected runs", visited)
	}
	second.MarkKnown(run(t, first, "heap_after 1").Suspicions[0].Key)
	if visited := runBatch(t, second, append(inputs, "stack_after 1")...); len(visited) != 1 || visited[4].Novelty&NewSuspicion == 0 {
		t.Errorf("visited %+v, want only the other bug", visited)
	}
}

func TestAProgramKeepsItsOwnAllocator(t *testing.T) {
	f := start(t, Target{Build: testprog.BuildOnly(t, derive.Fuzz, "testdata/allocator.c", "-O1", "-fno-builtin"), Timeout: 10 * time.Second})
	for _, input := range []string{"0", "1"} {
		if r := run(t, f, input); r.Status != Exited || r.ExitCode != 0 || suspected(r) != (input == "1") {
			t.Errorf("%s %v, with suspicions %+v", input, r.Outcome, r.Suspicions)
		}
	}
}

func TestUnusualCodeRunsAsUsual(t *testing.T) {
	f := start(t, Target{Build: testprog.BuildOnly(t, derive.Fuzz, "testdata/unusual.c", "-O1", "-fno-builtin", "-pthread"), Timeout: 10 * time.Second})
	for _, input := range []string{"shim", "coroutine", "read into a huge block"} {
		if r := run(t, f, input); r.Status != Exited || r.ExitCode != 0 || suspected(r) {
			t.Errorf("%s %v, with suspicions %+v", input, r.Outcome, r.Suspicions)
		}
	}
	report, err := f.Diagnose([][]byte{[]byte("thread")}, 0)
	if must(t, err); report.Status != Exited || report.ExitCode != 4 {
		t.Errorf("a thread's stack should have room for red zones, but the run %v", report.Outcome)
	}
}

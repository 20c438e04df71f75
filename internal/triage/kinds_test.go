package triage

import (
	"slices"
	"strings"
	"testing"
	"time"

	"lurcher/internal/execute"
	"lurcher/internal/finding"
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

const guardable = `#include <stdint.h>
#include <stdlib.h>
#include <string.h>
static void *volatile block;
static volatile int sink;
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  uint64_t length;
  if (size != 9)
    return 0;
  memcpy(&length, data + 1, sizeof length);
  GUARDS
  if (data[0] == 'd')
    sink = 100 / data[1];
  if (data[0] == 'h')
    block = malloc(length);
  free(block);
  block = NULL;
  return 0;
}
`

func TestFixByAnAllowedExitAndPartialFixOfAHugeAllocation(t *testing.T) {
	guarded := func(guards string) execute.Target {
		source := testprog.Source(t, "guardable.c", strings.Replace(guardable, "GUARDS", guards, 1))
		return execute.Target{Build: testprog.Build(t, source, "-O0", "-fsanitize=fuzzer")}
	}
	dir := t.TempDir()
	s := startSession(t, dir, guarded(""), Options{})
	s.give("d\x00\x00\x00\x00\x00\x00\x00\x00", "h\x00\x00\x00\x00\x00\x10\x00\x00")
	old := s.registry.Findings()
	if len(old) != 2 || old[1].Kind != program.HugeAllocation {
		t.Fatal(list(old))
	}
	s.end()

	filter, err := finding.NewFilter([]string{"-exit"}, nil)
	must(t, err)
	target := guarded("if (data[0] == 'd' && !data[1]) exit(1); if (length >= 3ull << 30) return 0;")
	s = startSession(t, dir, target, Options{Filter: filter, ManualRecheck: true})
	for _, f := range old {
		if replay := s.recheck(f); replay.State != finding.Fixed {
			t.Fatalf("the saved input of the %s is %s: %s", f.Kind, replay.State, replay.Reason)
		}
	}
	_, err = s.SolveAgain(t.Context(), old[1:])
	must(t, err)
	if s.registry.Record(old[1].ID).Fixed {
		t.Error("a bound above the memory limit passes for a fix")
	}
}

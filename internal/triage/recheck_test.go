package triage

import (
	"strings"
	"testing"

	"lurcher/internal/execute"
	"lurcher/internal/finding"
	"lurcher/internal/program"
	"lurcher/internal/store"
	"lurcher/internal/testprog"
)

const fixable = `#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>
MOVE
static int area(int width, int height) {
  GUARD
  return width * height; // multiplies
}

static void mark(uint16_t at) {
  volatile char *block = malloc(100);
  if (LIMIT)
    block[at] = 1; // stores
  free((void *)block);
}

int main(void) {
  int32_t in[3];
  if (read(0, in, sizeof in) != sizeof in)
    return 0;
  if (in[0] == 'AREA')
    return area(in[1], in[2]) == 7;
  if (in[0] == 'MARK')
    mark(in[1]);
  return 0;
}
`

// version builds the program in a folder of its own, as another checkout would be.
func version(t *testing.T, move, guard, limit string) execute.Target {
	source := strings.NewReplacer("MOVE", move, "GUARD", guard, "LIMIT", limit).Replace(fixable)
	return execute.Target{Build: testprog.Build(t, testprog.Source(t, "fixable.c", source), "-O1", "-Wno-multichar")}
}

func TestAfterAFix(t *testing.T) {
	dir := t.TempDir()
	s := startSession(t, dir, version(t, "", "", "1"), Options{})
	s.give("AERA\x00\x00\x00\x40\x04\x00\x00\x00", "KRAM\x64\x00\x00\x00....")
	first := s.finish()
	if len(first) != 2 || first[0].Kind != program.Memory || first[1].Kind != program.SignedOverflow {
		t.Fatal(list(first))
	}
	s.end()

	// Resuming on moved lines keeps both findings under their ids, and adds none.
	s = startSession(t, dir, version(t, "\n\n\n", "", "1"), Options{})
	s.give("AERA\xff\xff\xff\x7f\x02\x00\x00\x00")
	moved := s.finish()
	for i, f := range moved {
		if len(moved) != 2 || f.ID != first[i].ID || f.Line != first[i].Line+3 || f.Fixed {
			t.Fatalf("after moving the lines: %s", list(moved))
		}
	}
	s.end()

	replay := func(guard, limit string) []*store.Finding {
		s = startSession(t, dir, version(t, "", guard, limit), Options{ManualRecheck: true})
		defer s.end()
		for _, f := range first {
			if state := s.recheck(f).State; state != finding.Fixed {
				t.Fatalf("the saved input of the %s: %s", f.Kind, state)
			}
		}
		retrials, err := s.SolveAgain(t.Context(), first)
		must(t, err)
		for id, retrial := range retrials {
			if retrial.Cut || retrial.Undecided > 0 {
				t.Errorf("%s: %+v", id, retrial)
			}
		}
		return s.finish()
	}
	partial := replay("if (width == 0x40000000) return 0;", "at != 100")
	for i, f := range partial {
		if len(partial) != 2 || f.ID != first[i].ID || f.Fixed {
			t.Fatalf("a partial fix of the %s is not caught: %s", f.Kind, list(partial))
		}
	}
	whole := replay("if (width < 0 || height < 0 || width > 40000 || height > 40000) return 0;", "at < 100")
	if len(whole) != 2 || !whole[0].Fixed || !whole[1].Fixed {
		t.Fatalf("a whole fix is not reported as one: %s", list(whole))
	}
}

func TestDistillerKeepsCoverage(t *testing.T) {
	target := zoo(t)
	fuzzer, err := execute.StartFuzzer(target)
	must(t, err)
	defer fuzzer.Close()
	distiller := NewDistiller(fuzzer, target.Build.Manifest)
	for _, input := range []string{"q.......", "q....", "w\x00\x00\x00\x01", "w\xff\x00\x00\x01..", "w\xff\x00\x00\x01", "aABCD", "", "ab"} {
		must(t, distiller.Add([]byte(input)))
	}
	inputs, edges := distiller.Result()
	if edges == 0 || edges >= len(target.Build.Edges) {
		t.Errorf("%d of %d edges are covered", edges, len(target.Build.Edges))
	}
	kept := map[string]bool{}
	for _, input := range inputs {
		kept[string(input)] = true
	}
	if len(kept) != 3 || !kept["q...."] || !kept["w\xff\x00\x00\x01"] || !kept[""] || distiller.Failing != 1 {
		t.Errorf("kept %v; failing: %d", kept, distiller.Failing)
	}
}

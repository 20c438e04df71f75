package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// compileIn builds one C file in a flavour, as a recipe would.
func compileIn(t *testing.T, cache *Cache, flavour Flavour, source string) string {
	t.Helper()
	env := must(cache.compilers(t.Context(), flavour, cache.Dir))(t)
	program := cache.Path(string(flavour))
	if err := runScript(t.Context(), "$CC $CFLAGS "+source+" -o "+program, cache.Dir, program+".log", env); err != nil {
		t.Fatal(err)
	}
	return program
}

func judged(t *testing.T, flavour Flavour) (*Cache, string) {
	t.Helper()
	cache := &Cache{Dir: t.TempDir()}
	return cache, compileIn(t, cache, flavour, must(cache.support("testdata/judged.c"))(t))
}

// writeInputs makes one input a second, each named by its content.
func writeInputs(t *testing.T, dir string, contents ...string) []input {
	t.Helper()
	var inputs []input
	for i, content := range contents {
		inputs = append(inputs, input{filepath.Join(dir, content), float64(i)})
		if err := writeAtomically(inputs[i].path, []byte(content)); err != nil {
			t.Fatal(err)
		}
	}
	return inputs
}

func TestViolationsAreDistinctAndOutlastCrashesAndHangs(t *testing.T) {
	cache, program := judged(t, Sanitizer)
	inputs := writeInputs(t, cache.Dir, "s0", "mz", "h", "sz", "sy", "my", "uz")
	want := []violation{
		{"support/judged.c:17:21", "heap-buffer-overflow", 1, inputs[1].path},
		{"support/judged.c:13:23", "signed-integer-overflow", 3, inputs[3].path},
		{"support/judged.c:15:15", unsignedWrap, 6, inputs[6].path},
	}
	got := must(cache.violations(t.Context(), program, nil, inputs))(t)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestBranchesAccumulateOverTime(t *testing.T) {
	cache, program := judged(t, Coverage)
	inputs := writeInputs(t, cache.Dir, "a", "b", "s0", "u0")
	got := must(cache.branchesOverTime(t.Context(), program, nil, inputs, []float64{0, 1, 1.5, 3}))(t)
	if diff := cmp.Diff([]int{4, 4, 4, 6}, got); diff != "" {
		t.Error(diff)
	}
}

// The race is fair only if the peer is rewarded for failing a check.
func TestFailedCheckIsNewCoverageForThePeer(t *testing.T) {
	cache, program := judged(t, AFL)
	var edges []string
	for _, in := range writeInputs(t, cache.Dir, "s0", "s1", "sz") {
		must(output(exec.Command("afl-showmap", "-e", "-o", in.path+".map", "--", program, in.path)))(t)
		edges = append(edges, string(must(os.ReadFile(in.path+".map"))(t)))
	}
	if edges[0] != edges[1] || edges[0] == edges[2] {
		t.Errorf("only the last input overflows, but the maps are %q", edges)
	}
}

func TestHeatIsSavedAndNotRunTwice(t *testing.T) {
	cache, program := judged(t, AFL)
	writeInputs(t, cache.Path("seeds"), "s0")
	h := heat{cache.Path("race"), Target{Name: "judged"}, peerSide, 1}
	command := []string{"afl-fuzz", "-i", cache.Path("seeds"), "-o", h.out(), "-E", "100", "--", program, "@@"}
	if err := h.run(t.Context(), command, must(usableCores())(t)[:1], 5*time.Minute); err != nil {
		t.Fatal(err)
	}
	var result heatResult
	if err := loadJSON(h.resultFile(), &result); err != nil {
		t.Fatal(err)
	}
	kept := must(h.kept(&result))(t)
	if result.Runs < 100 || string(must(os.ReadFile(kept[0].path))(t)) != "s0" {
		t.Errorf("%v runs, and kept %v", result.Runs, kept)
	}
	if left := must(stillToRun([]heat{h, h.of(lurcherSide)}, 5*time.Minute))(t); len(left) != 1 || left[0].side != lurcherSide {
		t.Errorf("left to run: %v", left)
	}
	if _, err := stillToRun([]heat{h}, time.Minute); err == nil {
		t.Error("heats of different lengths were let into one race")
	}
}

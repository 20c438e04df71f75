package judge

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"lurcher/bench/cache"
	"lurcher/bench/suite"
)

func TestVerdicts(t *testing.T) {
	b := &suite.Builder{Folder: cache.Folder(t.TempDir())}
	j, err := New(t.Context(), b, suite.SelfTest)
	if err != nil {
		t.Fatal(err)
	}
	// score gives the inputs a second each, and hands them over out of order. One that ends in ! is a reported failure.
	score := func(contents ...string) *Verdict {
		var inputs []Input
		dir := t.TempDir()
		for i, content := range contents {
			in := Input{Path: filepath.Join(dir, fmt.Sprint(i)), Seconds: float64(i), Reported: content[len(content)-1] == '!'}
			if err := cache.Write(in.Path, []byte(content)); err != nil {
				t.Fatal(err)
			}
			inputs = append([]Input{in}, inputs...)
		}
		v, err := j.Score(t.Context(), inputs)
		if err != nil {
			t.Fatal(err)
		}
		return v
	}

	got := score("o\x04", "oz", "spin forever", "m!", "oy!", "n.", "e.", "l.", "u.", "aa", "az", "r!")
	want := &Verdict{
		Bugs: []Sighting{
			{Function: "harness.c:overflow", Kind: "heap-buffer-overflow", Seconds: 1, Reported: true},
			{Function: "harness.c:dereference_null", Kind: "SEGV", Seconds: 5},
			{Function: "harness.c:ping", Kind: "stack-overflow", Seconds: 11, Reported: true},
		},
		Leaks:         []Sighting{{Function: "harness.c:leak", Kind: "leak", Seconds: 7}},
		Uninitialised: []Sighting{{Function: "harness.c:read_uninitialised", Kind: "use-of-uninitialized-value", Seconds: 8}},
		Undefined:     []Sighting{{Function: "harness.c:add", Kind: "signed integer overflow", Seconds: 10}},
		Inputs:        12,
		CutShort:      1,
	}
	if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(Verdict{}, "Branches", "Seconds"), cmpopts.IgnoreFields(Sighting{}, "Input")); diff != "" {
		t.Error(diff)
	}

	crashing := filepath.Join(t.TempDir(), "seed")
	if err := cache.Write(crashing, []byte("oz")); err != nil {
		t.Fatal(err)
	}
	if j.checkSeeds(t.Context(), []string{crashing}) == nil {
		t.Error("a seed that overflows was let through")
	}

	var many []Input
	for i, content := range []string{"x.", "oz", "spin forever", "y.", "n."} {
		many = append(many, Input{Path: filepath.Join(filepath.Dir(crashing), fmt.Sprint(i))})
		if err := cache.Write(many[i].Path, []byte(content)); err != nil {
			t.Fatal(err)
		}
	}
	if kept, err := j.Sieve(t.Context(), b, many); err != nil || !cmp.Equal(kept, []Input{many[1], many[4]}) {
		t.Errorf("the sieve kept %v, with error %v", kept, err)
	}

	// With arguments of its own, a harmless input has the program read another file.
	harmless := Input{Path: filepath.Join(t.TempDir(), "harmless"), Args: []string{crashing}}
	if err := cache.Write(harmless.Path, []byte("x.")); err != nil {
		t.Fatal(err)
	}
	if bugs, err := j.EveryBug(t.Context(), []Input{harmless, {Path: harmless.Path}, {Path: crashing, Args: []string{"@@"}}}); err != nil || len(bugs) != 2 {
		t.Errorf("inputs with arguments show %v, %v; want the overflow twice", bugs, err)
	}

	if one, same, crash := score("x.").Branches, score("x.", "y.").Branches, score("x.", "n.").Branches; one != same || crash != one+1 {
		t.Errorf("%d branches, %d with a like input, and %d with one that takes a branch and crashes", one, same, crash)
	}
}

func TestSampleKeepsFailuresAndSpreadsTheRest(t *testing.T) {
	var inputs []Input
	for i := range 10 {
		inputs = append(inputs, Input{Seconds: float64(i), Reported: i == 0})
	}
	if diff := cmp.Diff([]Input{inputs[0], inputs[3], inputs[6], inputs[9]}, sample(inputs, 3)); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(inputs, sample(inputs, 20)); diff != "" {
		t.Error(diff)
	}
}

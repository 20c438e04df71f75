package execute

import (
	"bytes"
	"errors"
	"maps"
	"math"
	"slices"
	"strings"
	"syscall"
	"testing"

	"lurcher/internal/program"
)

func TestBatchVisitsWhatIsNew(t *testing.T) {
	eachWay(t, func(t *testing.T, target Target) {
		f := start(t, target)
		inputs := []string{"repeat 4", "repeat 4", "repeat 40", "repeat 41", "add 1", "add 2", "add 6", "add 7", "segv", "segv", "repeat 42"}
		visited := runBatch(t, f, inputs...)
		if got, want := slices.Sorted(maps.Keys(visited)), []int{0, 2, 4, 6, 8, 9}; !slices.Equal(got, want) {
			t.Fatalf("visited %v, want %v", got, want)
		}
		if visited[0].Novelty&NewEdge == 0 || visited[2].Novelty != NewCount || visited[6].Novelty != NewFailure ||
			visited[9].Novelty != 0 || visited[9].Signal != syscall.SIGSEGV {
			t.Errorf("%+v", visited)
		}
		// Runs 1 and 3 were hashed by the vector code, and 0 and 2 by the plain.
		hash := f.Batch().PathHash
		if hash(1) != visited[0].PathHash || hash(3) != hash(2) || hash(1) == hash(3) || f.Runs() != uint64(len(inputs)) {
			t.Errorf("hashes %x %x %x %x after %d runs", hash(0), hash(1), hash(2), hash(3), f.Runs())
		}
	})
}

func TestRunReportsFailedChecks(t *testing.T) {
	eachWay(t, func(t *testing.T, target Target) {
		f := start(t, target)
		for range 2 { // only MarkSeen makes it old
			r := run(t, f, "add 6")
			if len(r.Failed) != 1 || r.Novelty&NewFailure == 0 || r.Failed[0].Left != math.MaxInt32-5 || r.Failed[0].Right != 6 ||
				target.Build.Checks[r.Failed[0].Check].Kind != program.SignedOverflow {
				t.Fatalf("%v, novelty %d", r.Failed, r.Novelty)
			}
		}
		if r := run(t, f, "add 5"); len(r.Failed) != 0 {
			t.Errorf("%v", r.Failed)
		}
	})
}

func TestInputArrivesWhole(t *testing.T) {
	eachWay(t, func(t *testing.T, target Target) {
		f := start(t, target)
		for _, size := range []int{100000, 4, 5000, 4096, 5} {
			wantExit(t, f, "size"+strings.Repeat(" ", size-4), size%251)
			wantExit(t, f, "", 0)
		}
		wantExit(t, f, "exit 9"+strings.Repeat(" ", MaxInput-6), 9)
		_, err := f.Run(make([]byte, MaxInput+1))
		wantError(t, err, "limit is 16 MiB")
	})
}

func TestModes(t *testing.T) {
	// The count of runs starts at 10 before a late fork point; the loop has 5 passes.
	for way, want := range map[string]struct {
		mode Mode
		runs int
	}{"forked": {Forked, 1}, "rewound": {Rewound, 1}, "harness": {Persistent, 18}, "loop": {Persistent, 13}} {
		f := start(t, misbehaving(t, way))
		runBatch(t, f, make([]string, 7)...)
		wantExit(t, f, "runs", want.runs)
		if mode, reason := f.Mode(); mode != want.mode || reason != "" {
			t.Errorf("%s: %v, %q", way, mode, reason)
		}
	}
}

func TestVisitMayRunAndStop(t *testing.T) {
	f := start(t, misbehaving(t, "rewound"))
	for _, input := range []string{"exit 1", "exit 2", "exit 3"} {
		f.Batch().Add([]byte(input))
	}
	var codes []int
	enough := errors.New("enough")
	err := f.RunBatch(func(r *Run) error {
		if codes = append(codes, r.ExitCode); len(codes) == 2 {
			return enough
		}
		wantExit(t, f, "exit 7", 7)
		return nil
	})
	if !errors.Is(err, enough) || !slices.Equal(codes, []int{1, 2}) {
		t.Errorf("%v, %v", codes, err)
	}
}

func TestBatchAllocatesNothing(t *testing.T) {
	f := start(t, misbehaving(t, "harness"))
	runBatch(t, f, make([]string, maxBatch)...)
	if f.Batch().Add(nil) {
		t.Error("a full batch took an input")
	}
	if n := testing.AllocsPerRun(10, func() { must(t, f.RunBatch(nil)) }); n != 0 {
		t.Errorf("%v allocations a batch", n)
	}
}

func TestCompares(t *testing.T) {
	f := start(t, Target{Build: build(t, "compares.c", "-fsanitize=fuzzer")})
	const input = "wide....leftriteCOmagic.........name\x00..."
	logged := func() map[string]Compare {
		compares, err := f.Compares([]byte(input))
		must(t, err)
		pairs := map[string]Compare{}
		for _, compare := range compares {
			pairs[string(compare.Left)+"="+string(compare.Right)] = compare
		}
		return pairs
	}
	markSeen(f, run(t, f, input))
	pairs := logged()
	for _, want := range []string{
		"wide....=\x10\x32\x54\x76\x98\xba\xdc\xfe", "left=rite", "CO=\x34\x12", "CO=\xef\xbe", "magic........=thirteen long", "name=greyhound",
	} {
		if pairs[want].Side == program.NoEdge {
			t.Errorf("%q is not among %q", want, slices.Collect(maps.Keys(pairs)))
		}
	}
	r := run(t, f, strings.Replace(input, "rite", "left", 1))
	if r.Counters[pairs["left=rite"].Side] == 0 {
		t.Error("equal operands do not take the side that was logged")
	}
	markSeen(f, r)
	if later := logged(); len(later) != len(pairs)-1 || later["left=rite"].Left != nil {
		t.Errorf("with both sides seen: %q", slices.Collect(maps.Keys(later)))
	}
}

func TestCustomMutator(t *testing.T) {
	target := Target{Build: build(t, "compares.c", "-fsanitize=fuzzer")}
	f, parent := start(t, target), []byte("?parent")
	for seed := range uint32(200) {
		f.Batch().AddCustom(parent, 60, seed)
	}
	must(t, f.RunBatch(func(r *Run) error {
		markSeen(f, r)
		if hash := r.PathHash; run(t, f, string(f.Batch().Input(r.Index))).PathHash != hash {
			t.Error("the mutator's own edges were counted, or another input was run")
		}
		return nil
	}))
	changed, longer := 0, 0
	for i := range f.Batch().Len() {
		input := f.Batch().Input(i)
		if input[0] != byte(i) || len(input) > 60 {
			t.Fatalf("input %d is %q", i, input)
		}
		if !bytes.Equal(input[1:], parent[1:]) {
			changed++
		}
		if len(input) > len(parent) {
			longer++
		}
	}
	if !target.Build.CustomMutator || changed < 150 || longer == 0 {
		t.Errorf("%d changed, %d longer", changed, longer)
	}
}

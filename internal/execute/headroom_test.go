package execute

import (
	"slices"
	"testing"
	"time"

	"lurcher/internal/derive"
	"lurcher/internal/testprog"
)

// readingOf measures an input, whose edges it first marks as seen. size picks the object, or else is 0.
func readingOf(t *testing.T, f *Fuzzer, input string, bound Bound, size uint32) (Reading, bool) {
	t.Helper()
	f.Measure(false)
	plain := run(t, f, input)
	if markSeen(f, plain); len(plain.Readings) > 0 {
		t.Fatalf("%s has readings though it is not measured", input)
	}
	f.Measure(true)
	r := run(t, f, input)
	if r.Status != Exited {
		t.Fatalf("%s %v", input, r.Outcome)
	}
	i := slices.IndexFunc(r.Readings, func(r Reading) bool { return r.Gauge.Bound() == bound && (size == 0 || r.Size == size) })
	if i < 0 {
		return Reading{}, false
	}
	return r.Readings[i], true
}

func TestHeadroomIsMeasuredInEachMode(t *testing.T) {
	program := testprog.BuildOnly(t, derive.Fuzz, "testdata/headroom.c", "-O1")
	for way, target := range map[string]Target{
		"rewound":    {Build: program},
		"forked":     {Build: program, AlwaysFork: true},
		"persistent": {Build: testprog.BuildOnly(t, derive.Fuzz, "testdata/headroom.c", "-O1", "-DHARNESS", "-fsanitize=fuzzer")},
		"32 bits":    {Build: testprog.BuildOnly(t, derive.Fuzz, "testdata/headroom.c", "-O0", "-m32")},
	} {
		t.Run(way, func(t *testing.T) {
			target.Timeout = 10 * time.Second
			f := start(t, target)
			testDistances(t, f)
			testCounts(t, f)
			testNearest(t, f)
			if mode, reason := f.Mode(); way == "rewound" && mode != Rewound {
				t.Errorf("the runs are %v: %s", mode, reason)
			}
		})
	}
}

func testDistances(t *testing.T, f *Fuzzer) {
	for _, want := range []struct {
		input string
		bound Bound
		size  uint32
		left  int32
	}{
		{"h900", ObjectEnd, 1001, 100},
		{"h1000", ObjectEnd, 1001, 0},
		{"h37", ObjectStart, 1001, 37},
		{"g5", ObjectEnd, 1003, 997},
		{"g1001", ObjectEnd, 1003, 1},
		{"l1000", ObjectEnd, 1005, 4},
		{"l70", ObjectStart, 1005, 70},
		{"o0", ObjectEnd, 600, 299},
		{"m990", ObjectEnd, 1001, 10},
		{"m1001", ObjectEnd, 1001, -1},
	} {
		if got, ok := readingOf(t, f, want.input, want.bound, want.size); !ok || got.Left != want.left {
			t.Errorf("%s has the reading %+v, want %d left", want.input, got, want.left)
		}
	}
	shallow, _ := readingOf(t, f, "d200", StackEnd, 0)
	if deep, ok := readingOf(t, f, "d400", StackEnd, 0); !ok || shallow.Left-deep.Left < 200*64 {
		t.Errorf("200 more calls take the stack from %+v to %+v", shallow, deep)
	}
}

func testCounts(t *testing.T, f *Fuzzer) {
	f.EndRests()
	loop, ok := readingOf(t, f, "c300", Wrap, 0)
	if !ok || loop.Offset != 300 {
		t.Fatalf("a loop of 300 has the reading %+v", loop)
	}
	readingOf(t, f, "c50000", Wrap, 0)
	if got, ok := readingOf(t, f, "c50000", Wrap, 0); ok {
		t.Errorf("an access that has been dear should rest, but has the reading %+v", got)
	}
	f.Focus(loop.Gauge)
	if got, _ := readingOf(t, f, "c50000", Wrap, 0); got.Offset != 50000 {
		t.Errorf("with the focus, a loop of 50000 has the reading %+v", got)
	}
}

func testNearest(t *testing.T, f *Fuzzer) {
	readingOf(t, f, "h500", ObjectEnd, 1001)
	for _, reading := range run(t, f, "h500").Readings {
		f.MarkNearest(reading)
	}
	if visited := runBatch(t, f, "h500", "h501", "h500", "h500"); len(visited) != 1 || visited[1].PathHash == 0 || visited[1].Novelty != 0 {
		t.Errorf("visited %+v, want only the nearer run, and no novelty", visited)
	}
}

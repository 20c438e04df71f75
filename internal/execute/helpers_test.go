package execute

import (
	"strings"
	"sync"
	"testing"
	"time"

	"lurcher/internal/derive"
	"lurcher/internal/program"
	"lurcher/internal/testprog"
	"lurcher/internal/testprog/fixture"
)

var must = fixture.Must

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}

var builds sync.Map

func build(t testing.TB, source string, flags ...string) *program.Build {
	t.Helper()
	key := source + strings.Join(flags, " ")
	if known, ok := builds.Load(key); ok {
		return known.(*program.Build)
	}
	made := testprog.BuildOnly(t, derive.Fuzz|derive.Sanitize, "testdata/"+source, flags...)
	builds.Store(key, made)
	return made
}

// ways names each way to run misbehave.c.
var ways = []string{"forked", "rewound", "stdin", "harness", "loop"}

func misbehaving(t testing.TB, way string) Target {
	t.Helper()
	target := Target{Timeout: 10 * time.Second, AlwaysFork: way == "forked"}
	switch way {
	case "harness":
		target.Build = build(t, "misbehave.c", "-DHARNESS", "-fsanitize=fuzzer")
	case "loop":
		target.Build = build(t, "misbehave.c", "-DLOOP")
	case "stdin":
		target.Build = build(t, "misbehave.c")
	default:
		target.Build, target.Args = build(t, "misbehave.c"), []string{InputMarker}
	}
	return target
}

func start(t testing.TB, target Target) *Fuzzer {
	t.Helper()
	f, err := StartFuzzer(target)
	must(t, err)
	t.Cleanup(func() { must(t, f.Close()) })
	return f
}

func eachWay(t *testing.T, test func(t *testing.T, target Target)) {
	for _, way := range ways {
		t.Run(way, func(t *testing.T) { test(t, misbehaving(t, way)) })
	}
}

func run(t testing.TB, f *Fuzzer, input string) *Run {
	t.Helper()
	r, err := f.Run([]byte(input))
	must(t, err)
	return r
}

func markSeen(f *Fuzzer, r *Run) {
	f.MarkSeen(r.Counts(), nil)
	for _, hit := range r.Failed {
		f.MarkSeen(nil, []program.CheckID{hit.Check})
	}
}

// runBatch marks what it finds as seen, and returns the visited runs by index.
func runBatch(t testing.TB, f *Fuzzer, inputs ...string) map[int]Run {
	t.Helper()
	f.Batch().Reset()
	for _, input := range inputs {
		if !f.Batch().Add([]byte(input)) {
			t.Fatal("the batch is full")
		}
	}
	visited := map[int]Run{}
	must(t, f.RunBatch(func(r *Run) error {
		visited[r.Index] = Run{Outcome: r.Outcome, Novelty: r.Novelty, PathHash: r.PathHash}
		markSeen(f, r)
		return nil
	}))
	return visited
}

func wantExit(t testing.TB, f *Fuzzer, input string, code int) {
	t.Helper()
	if r := run(t, f, input); r.Status != Exited || r.ExitCode != code {
		t.Errorf("%.20q %v, want status %d", input, r.Outcome, code)
	}
}

package execute

import (
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

func withPrefix(t *testing.T, alwaysFork bool, args ...string) *Fuzzer {
	return start(t, Target{Build: build(t, "prefix.c"), Args: args, Timeout: 10 * time.Second, AlwaysFork: alwaysFork})
}

func TestRunsStartAtTheInput(t *testing.T) {
	for args, skips := range map[string]bool{"plain @@": true, "plain": true, "kept @@": true, "size @@": true, "thread @@": false} {
		for _, alwaysFork := range []bool{false, true} {
			f := withPrefix(t, alwaysFork, strings.Fields(args)...)
			for range 3 {
				for code, input := range []string{"0", "11", "222"} {
					if r := run(t, f, input); r.Status != Exited || r.ExitCode != code || skips && len(r.Suspicions) > 0 {
						t.Errorf("%s, on %s: %v, suspected of %v", args, input, r.Outcome, r.Suspicions)
					}
				}
				if r := run(t, f, "c"); r.Signal != syscall.SIGABRT {
					t.Errorf("%s: %v, want an abort", args, r.Outcome)
				}
			}
			if f.server.skipsPrefix() != skips {
				t.Errorf("%s: skips its prefix: %v", args, !skips)
			}
			if c := &f.server.memory.control; skips && (c.refusals > 0 || f.rewinding.disputes > 0) {
				t.Errorf("%s: %d refusals and %d disputes", args, c.refusals, f.rewinding.disputes)
			}
		}
	}
}

func TestASkippedPrefixIsCoveredAndCanLeak(t *testing.T) {
	skipping, whole := withPrefix(t, false, "plain", InputMarker), withPrefix(t, false, "plain", InputMarker)
	whole.server.options &^= optionSkipPrefix
	must(t, whole.server.stop())
	var edges [2][]Count
	for i, f := range []*Fuzzer{skipping, whole} {
		edges[i] = run(t, f, "1").Counts()
	}
	if !slices.EqualFunc(edges[0], edges[1], func(a, b Count) bool { return a.Edge == b.Edge }) || whole.server.skipsPrefix() {
		t.Errorf("edges %v, and with the prefix %v", edges[0], edges[1])
	}
	if r := run(t, skipping, "l"); len(r.Suspicions) != 1 || r.Suspicions[0].Kind != Leaked {
		t.Errorf("suspected of %v, want a leak", r.Suspicions)
	}
}

func TestAPrefixThatNotesTheTimeIsNotSkipped(t *testing.T) {
	f := withPrefix(t, false, "deadline", InputMarker)
	run(t, f, "1")
	for range 4 {
		if f.server.skipsPrefix() {
			time.Sleep(f.prefix.age)
			run(t, f, "1")
		}
	}
	if f.server.skipsPrefix() {
		t.Error("the prefix is still skipped")
	}
	wantExit(t, f, "1", 1)
}

func TestModulesStayLoaded(t *testing.T) {
	for _, alwaysFork := range []bool{false, true} {
		f := withPrefix(t, alwaysFork, "plain", InputMarker)
		run(t, f, "k")
		for range 3 {
			wantExit(t, f, "k", 1)
		}
	}
}

package execute

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestRewindLeavesNoTrace(t *testing.T) {
	for _, way := range []string{"rewound", "stdin"} {
		f := start(t, misbehaving(t, way))
		// The server is asked directly, so that no fresh run can hide a mistake.
		rewound := func(input string, timeout time.Duration) Outcome {
			must(t, f.server.place([]byte(input)))
			_, outcome, err := f.server.runSlots(single, single+1, optionRewind, timeout)
			must(t, err)
			return outcome
		}
		for i := range 200 {
			if outcome := rewound(fmt.Sprint("soil ", i*37%500), 0); outcome.Status != Exited || outcome.ExitCode != 0 {
				t.Fatalf("%s: run %d %v", way, i, outcome)
			}
			if i%10 == 0 && rewound(fmt.Sprint("soil-crash ", i), 0).Signal != syscall.SIGSEGV {
				t.Fatalf("%s: run %d did not crash", way, i)
			}
			if i%50 == 0 && rewound(fmt.Sprint("soil-spin ", i), 20*time.Millisecond).Status != TimedOut {
				t.Fatalf("%s: run %d did not time out", way, i)
			}
		}
		if c := &f.server.memory.control; Mode(c.mode) != Rewound || c.refusals != 0 {
			t.Errorf("%s: %v, with %d refusals of call %d", way, Mode(c.mode), c.refusals, int(c.refused)-1)
		}
	}
}

func TestRewindCountsLikeFork(t *testing.T) {
	inputs := slices.Repeat([]string{"soil 3", "repeat 9", "", "abort", "flood", "exit 4", "add 9", "divide 0", "recurse", "thread"}, 3)
	forked, rewound := start(t, misbehaving(t, "forked")), start(t, misbehaving(t, "rewound"))
	runBatch(t, forked, inputs...)
	runBatch(t, rewound, inputs...)
	for i, input := range inputs {
		if forked.Batch().PathHash(i) != rewound.Batch().PathHash(i) {
			t.Errorf("input %d, %q, took another path", i, input)
		}
	}
	if mode, reason := rewound.Mode(); mode != Rewound || rewound.rewinding.disputes != 0 {
		t.Errorf("%v, %q, %d disputes", mode, reason, rewound.rewinding.disputes)
	}
}

func TestRewoundAndFreshRunsGetTheSameAddresses(t *testing.T) {
	f := start(t, misbehaving(t, "rewound"))
	for range 40 {
		run(t, f, "addresses")
	}
	if r := f.rewinding; r.audits == 0 || r.disputes != 0 {
		t.Errorf("%d disputes, with %d audits", r.disputes, r.audits)
	}
}

func TestRewindFallsBack(t *testing.T) {
	for input, want := range map[string]string{
		"thread": "threads", "fork": "processes", "chdir": "folder", "mask": "blocks", "remember": "differed",
	} {
		target := misbehaving(t, "rewound")
		target.Dir = t.TempDir()
		target.AllowWrites = []string{target.Dir}
		f := start(t, target)
		for range 20 {
			for _, r := range runBatch(t, f, slices.Repeat([]string{input}, 4)...) {
				if r.Status != Exited || r.ExitCode != 0 {
					t.Errorf("%s %v", input, r.Outcome)
				}
			}
		}
		if mode, reason := f.Mode(); mode != Forked || !strings.Contains(reason, want) {
			t.Errorf("%s: %v, %q", input, mode, reason)
		}
		wantExit(t, f, input, 0)
	}
}

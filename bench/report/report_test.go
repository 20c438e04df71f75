package report

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"lurcher/bench/cache"
	"lurcher/bench/judge"
	"lurcher/bench/race"
)

// savedRace has two trials of a harness and of a program that is set aside, and a third that one side has not finished.
func savedRace(t *testing.T) (race.Store, race.Plan) {
	t.Helper()
	type found map[string]float64
	store := race.Store(t.TempDir())
	plan := race.Plan{Limit: time.Minute, Trials: 3, Sides: []string{"lurcher", "afl", "libfuzzer"}}
	for _, entry := range []struct {
		target, side string
		trials       []found
	}{
		{"cjson", "lurcher", []found{{"a": 2, "b": 5}, {"a": 4, "b": 9, "c": 30}, {"unbalanced": 1}}},
		{"cjson", "afl", []found{{"a": 30}, {"d": 50}, {"a": 1}}},
		{"cjson", "libfuzzer", []found{{}, {"a": 0.1}}},
		{"fig2dev", "lurcher", []found{{"e": 1}, {"e": 1}}},
		{"fig2dev", "afl", []found{{}, {}}},
	} {
		e := race.Entry{Target: entry.target, Side: entry.side, Key: entry.side}
		plan.Entries = append(plan.Entries, e)
		for i, trial := range entry.trials {
			result := &race.Result{Verdict: &judge.Verdict{Branches: 100 * len(entry.side)}}
			for function, seconds := range trial {
				result.Verdict.Bugs = append(result.Verdict.Bugs, judge.Sighting{Function: function, Seconds: seconds, Reported: function != "b"})
			}
			if err := store.Save(e, i+1, result); err != nil {
				t.Fatal(err)
			}
		}
	}
	return store, plan
}

func TestReportOfARaceCutShort(t *testing.T) {
	s, err := Load(savedRace(t))
	if err != nil {
		t.Fatal(err)
	}
	known := filepath.Join(t.TempDir(), "known")
	if err := cache.Write(known, []byte("cjson old\ntiffcp other\n")); err != nil {
		t.Fatal(err)
	}
	if err := s.MergeKnown(known); err != nil {
		t.Fatal(err)
	}
	if text, _ := os.ReadFile(known); string(text) != "cjson a\ncjson b\ncjson c\ncjson d\ncjson old\nfig2dev e\ntiffcp other\n" {
		t.Errorf("the known bugs are now:\n%s", text)
	}
	text := string(s.Tables()) + string(s.Details())
	for _, row := range []string{
		"| cjson | 2 | 5 | 2.5 (2-3) | 1, p 0.33 | 0.5 (0-1), p 0.33 |",
		"| fig2dev (aside) | 2 | 1 | 1 | 0, p 0.33 | - |",
		"| **All** | 2 | 6 | 3.5 (3-4) | 1, p 0.33 | - |",
		"| `afl` | All | 3.50 | 2, 0, 0 | 0.5 | 3 | 1 | 1 | 10 |",
		"| `libfuzzer` | Tuning targets | 5.00 | 1, 0, 0 | 1 | 2 | 1 | 0 | 0.3 |",
		"| Tuning targets | `lurcher` | 2.5 (2-3) | 50% | 1.5 (1-2) | 0 | 0 | 0 |",
		"| **All**: the first side over each, geometric mean | 1.00 | 2.33 | - |",
		"| cjson | 6s | 1.5 (1-2) | 0, p 0.33 | 0.5 (0-1), p 0.67 |",
		"| cjson | `c` | 30 in 1 of 2 | missed, p 1 | missed, p 1 |",
	} {
		if !strings.Contains(text, row+"\n") {
			t.Errorf("no row %s in:\n%s", row, text)
		}
	}
	if plot, err := s.Plot(); err != nil || !strings.Contains(string(plot), ">Set aside: ") || strings.Count(string(plot), ">libfuzzer<") != 1 {
		t.Errorf("the plot should have libFuzzer in the panel of the harness alone: %v", err)
	}
}

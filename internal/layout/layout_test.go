package layout

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"lurcher/internal/argv"
	"lurcher/internal/derive"
	"lurcher/internal/execute"
	"lurcher/internal/testprog"
	"lurcher/internal/trace"
)

const (
	nested = "nG\x00\x0cS\x00\x04abcdX\x00\x02xyS\x00\x01z"
	chunks = "cR\x02\x00\x00\x00aabbK\x03\x00\x00\x00\x01\x02\x03R\x01\x00\x00\x00cc."
	table  = "t\x0d\x00\x03<\x01><\x02><\x03>T\x00"
)

// formats lists inputs of testdata/formats.c, with all that their fields measure, and some of their edits.
var formats = map[string]struct {
	input    string
	measures []string
	edits    map[string]string
}{
	"nested": {nested, []string{"2: 4-16", "5: 7-11", "12: 14-16", "17: 19-20"}, map[string]string{
		"grown":                  "nG\x00\x10S\x00\x08abcdabcdX\x00\x02xyS\x00\x01z",
		"grown out of its group": "nG\x00\x0cS\x00\x08abcdabcdX\x00\x02xyS\x00\x01z",
		"emptied":                "nG\x00\x08S\x00\x00X\x00\x02xyS\x00\x01z",
		"emptied, unsaid":        "nG\x00\x08S\x00\x04X\x00\x02xyS\x00\x01z",
		"repeated":               "nG\x00\x13S\x00\x04abcdS\x00\x04abcdX\x00\x02xyS\x00\x01z",
		"dropped":                "nG\x00\x05X\x00\x02xyS\x00\x01z",
		"one too long":           "nG\x00\x0cS\x00\x05abcdX\x00\x02xyS\x00\x01z",
		"cut in a header":        "nG\x00\x02S\x00",
	}},
	"chunks": {chunks, []string{"2: 6-10", "11: 15-18", "19: 23-25"}, map[string]string{
		"one more pair": "cR\x03\x00\x00\x00aabbaa" + chunks[10:],
		"less to skip":  chunks[:11] + "\x02\x00\x00\x00\x01\x02" + chunks[18:],
	}},
	"table": {table, []string{"1: 0-13"}, map[string]string{
		"one more item":        "t\x10\x00\x04<\x01><\x02><\x02><\x03>T\x00",
		"cut in the last item": table[:12],
		"at the end":           "t\x0e\x00" + table[3:],
	}},
	"LEB128": {"l\x02\x01\x02\x01\x03.", []string{"1: 2-4", "4: 5-6"}, map[string]string{
		"grown by a digit": "l\x82\x02" + strings.Repeat("\x01\x02", 129) + "\x01\x03.",
	}},
	"decimal": {"d12:hello, world3:abc.", []string{"1: 4-16", "16: 18-21"}, map[string]string{
		"shrunk by a digit": "d1:h3:abc.",
	}},
	"words": {"w=name 42\n", nil, map[string]string{
		"long word":      "w=nam" + strings.Repeat("e", 253) + " 42\n",
		"least number":   "w=name -2147483648\n",
		"swapped":        "w=42 name\n",
		"repeated token": "w=name name 42\n",
		"repeated line":  strings.Repeat("w=name 42\n", 257),
	}},
}

func TestLayouts(t *testing.T) {
	for _, level := range []string{"-O0", "-O2"} {
		build := testprog.BuildOnly(t, derive.Trace, "testdata/formats.c", level)
		tracer, err := trace.Start(execute.Target{Build: build, Args: []string{"@@", argv.Marker}}, trace.Options{})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = tracer.Close() })
		learn := func(t *testing.T, input string, isNew bool) *Layout {
			t.Helper()
			traced, err := tracer.Run([]byte(input), time.Minute)
			if err != nil || traced.Outcome.ExitCode != 0 {
				t.Fatalf("%q is not well formed: %v", input, err)
			}
			return Learn(traced, func(uint64) bool { return isNew })
		}
		for name, format := range formats {
			t.Run(name+level, func(t *testing.T) {
				l := learn(t, format.input, true)
				var measures []string
				for _, m := range l.measures {
					measures = append(measures, fmt.Sprintf("%d: %d-%d", m.start, m.body.start, m.body.end))
				}
				if !slices.Equal(slices.Sorted(slices.Values(measures)), slices.Sorted(slices.Values(format.measures))) {
					t.Errorf("measures = %q, want %q", measures, format.measures)
				}
				made := all(l.Sweep())
				for what, want := range format.edits {
					if !slices.Contains(made, want) {
						t.Errorf("%s: none of %d edits is %q", what, len(made), want)
					}
				}
				if slices.Contains(made, format.input) {
					t.Error("an edit changes nothing")
				}
				known := learn(t, format.input, false).Sweep()
				if again := all(known); len(again) > 0 {
					t.Errorf("known places get %d edits", len(again))
				}
				if known.Mix(rand.New(rand.NewPCG(1, 1)), 256); format.measures != nil && len(all(known)) < 16 {
					t.Error("few edits are mixed")
				}
			})
		}
		t.Run("options"+level, func(t *testing.T) {
			with := func(file string) string { return string(argv.Join([]byte(file), []string{"-x"})) }
			l := learn(t, with(nested), true)
			made := all(l.Sweep())
			for what, want := range formats["nested"].edits {
				if !slices.Contains(made, with(want)) {
					t.Errorf("%s: the edit is missing, or has lost its options", what)
				}
			}
			answer, want := with(nested[:18]+"\x02z"), with(nested[:18]+"\x02zz")
			if got := string(l.Resized([]byte(answer))); got != want {
				t.Errorf("%q is resized to %q, want %q", answer, got, want)
			}
		})
		t.Run("answers"+level, func(t *testing.T) {
			l := learn(t, nested, false)
			for answer, want := range map[string]string{
				"nG\x00\x0cS\x00\x02abcdX\x00\x02xyS\x00\x01!":         "nG\x00\x0aS\x00\x02abX\x00\x02xyS\x00\x01!",
				"nG\x00\x12S\x00\x0fabcdX\x00\x02xyS\x00\x01z\x00\x00": "nG\x00\x17S\x00\x0fabcdabcdabcdabcX\x00\x02xyS\x00\x01z",
				"nG\x00\x0cS\x00\x04ABCDX\x00\x02xyS\x00\x01z":         "",
			} {
				if got := string(l.Resized([]byte(answer))); got != want {
					t.Errorf("%q is resized to %q, want %q", answer, got, want)
				}
			}
		})
	}
}

func all(s *Sweep) (inputs []string) {
	for input, ok := s.Next(); ok; input, ok = s.Next() {
		inputs = append(inputs, string(input))
	}
	return inputs
}

package main

import (
	"encoding/xml"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func exampleHeat(target string, side side, signed, unsigned, branches int) scoredHeat {
	h := scoredHeat{heatResult{Target: target, Side: side, Limit: 60, Seconds: 60}, score{Moments: []float64{60}, Branches: []int{branches}}}
	for i := range signed {
		// Two kinds at one position count once.
		position := fmt.Sprint("a.c:1:", i)
		h.Violations = append(h.Violations, violation{Position: position, Kind: "integer-divide-by-zero"}, violation{Position: position, Kind: "FPE"})
	}
	for i := range unsigned {
		h.Violations = append(h.Violations, violation{Position: fmt.Sprint("a.c:2:", i), Kind: unsignedWrap})
	}
	return h
}

func TestStandings(t *testing.T) {
	s := standings{heats: []scoredHeat{
		exampleHeat("one", seedsSide, 0, 1, 10),
		exampleHeat("one", lurcherSide, 2, 4, 300), exampleHeat("one", lurcherSide, 2, 8, 500),
		exampleHeat("one", peerSide, 0, 1, 100), exampleHeat("one", peerSide, 0, 1, 100),
		exampleHeat("two", seedsSide, 0, 0, 10),
		exampleHeat("two", lurcherSide, 1, 1, 50), exampleHeat("two", peerSide, 1, 3, 50),
	}}
	tables := string(s.markdown())
	for _, row := range []string{
		"| one | 1 | 8 (6-10) | 1 | 8.00 | 0.333 |\n| two | 0 | 2 | 4 | 0.50 | 1.000 |\n| Geometric mean |  |  |  | 2.00 |",
		"| Geometric mean, with a zero counted as one |  |  |  | 1.41 |",
		"| Geometric mean, without the zeros of one |  |  |  | 1.00 |  |\n| Sum |  | 3 | 1 | 3.00 |",
		"| one | 10 | 400 (300-500) | 100 | 4.00 |",
	} {
		if !strings.Contains(tables, row) {
			t.Errorf("no rows\n%s\nin\n%s", row, tables)
		}
	}
	var plot struct {
		Lines []struct{} `xml:"g>polyline"`
	}
	if err := xml.Unmarshal(s.plot(), &plot); err != nil || len(plot.Lines) != 4 {
		t.Errorf("the plot has %d lines, want 4; error: %v", len(plot.Lines), err)
	}
}

func TestPairings(t *testing.T) {
	var s standings
	for _, name := range []side{"afl", "lurcher", "lurcher --no-solve", "lurcher --no-solve -j 2", "verify"} {
		s.heats = append(s.heats, exampleHeat("one", name, 0, 0, 1))
	}
	want := [][2]side{
		{"lurcher", "afl"}, {"lurcher", "lurcher --no-solve"},
		{"lurcher --no-solve -j 2", "lurcher --no-solve"}, {"verify", "afl"},
	}
	if diff := cmp.Diff(want, s.pairings()); diff != "" {
		t.Error(diff)
	}
}

func TestOnlyLurcherIsHeldToItsFindings(t *testing.T) {
	inputs := []input{{path: "out/corpus/0a"}, {path: "out/findings/1b/input"}}
	for name, want := range map[side]int{"lurcher --no-verify": 1, verifySide: 1, "afl -l 3": 2, seedsSide: 2} {
		if got := (heat{side: name}).claims(inputs); len(got) != want || got[want-1] != inputs[1] {
			t.Errorf("%s claims %v", name, got)
		}
	}
}

func TestRoundsNeverShareACore(t *testing.T) {
	round, rest := nextRound([]heat{{side: "afl"}, {side: "lurcher -j 2"}, {side: "lurcher"}, {side: "verify"}}, 2)
	if len(round) != 2 || round[1].side != lurcherSide || len(rest) != 2 || rest[0].side.cores() != 2 {
		t.Errorf("round %v, rest %v", round, rest)
	}
}

func TestSourceLineTakesTheSystemsRelease(t *testing.T) {
	line, err := sourceLine("Other main file:/other stable\nDebian main file:/security trixie-security\nDebian main file:/mirror trixie\n")
	if err != nil || !strings.HasSuffix(line, "] file:/mirror trixie main\n") {
		t.Errorf("got %q, %v", line, err)
	}
	if _, err := sourceLine(""); err == nil {
		t.Error("no error without a mirror")
	}
}

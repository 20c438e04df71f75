package main

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
)

// standings turns a race's scored heats into tables.
type standings struct {
	heats   []scoredHeat
	planted []plantedBug
}

// measure is one way of scoring a heat. It is NaN where it does not apply.
type measure struct {
	title string
	of    func(scoredHeat) float64
}

var measures = []measure{
	{"Sanitizer positions", func(h scoredHeat) float64 { return positions(h.Violations, "") }},
	{"Sanitizer positions without unsigned wrap-around", func(h scoredHeat) float64 { return positions(h.Violations, unsignedWrap) }},
	{"Source branches", func(h scoredHeat) float64 {
		if len(h.Branches) == 0 {
			return math.NaN()
		}
		return float64(h.Branches[len(h.Branches)-1])
	}},
	{"Runs a second", func(h scoredHeat) float64 {
		if h.Side.fuzzer() == verifySide {
			return math.NaN()
		}
		return math.Round(h.Runs / h.Seconds)
	}},
}

func positions(violations []violation, without string) float64 {
	distinct := map[string]bool{}
	for _, v := range violations {
		if v.Kind != without {
			distinct[v.Position] = true
		}
	}
	return float64(len(distinct))
}

func (s standings) targets() []string {
	var names []string
	for _, h := range s.heats {
		names = append(names, h.Target)
	}
	return slices.Compact(names)
}

// sides lists the fuzzers that ran.
func (s standings) sides() []side {
	var sides []side
	for _, h := range s.heats {
		if h.Side != seedsSide && !slices.Contains(sides, h.Side) {
			sides = append(sides, h.Side)
		}
	}
	slices.Sort(sides)
	return sides
}

// values returns a measure's value in each trial.
func (s standings) values(target string, side side, of func(scoredHeat) float64) []float64 {
	var values []float64
	for _, h := range s.heats {
		if h.Target == target && h.Side == side && !math.IsNaN(of(h)) {
			values = append(values, of(h))
		}
	}
	return values
}

// pairings sets each side against the one that it is meant to beat: Lurcher and
// verify against the peer, Lurcher against its variants, and a side with -j N
// against the same with one worker.
func (s standings) pairings() [][2]side {
	sides := s.sides()
	var pairs [][2]side
	for _, other := range sides {
		pair := [2]side{lurcherSide, other}
		switch {
		case other.fuzzer() == verifySide:
			pair = [2]side{other, peerSide}
		case other.cores() > 1:
			pair = [2]side{other, side(jobsFlag.ReplaceAllString(string(other), ""))}
		case other.fuzzer() == peerSide && !slices.Contains(sides, lurcherSide):
			pair[0] = sides[len(sides)-1]
		}
		if pair[0] != pair[1] && slices.Contains(sides, pair[0]) && slices.Contains(sides, pair[1]) {
			pairs = append(pairs, pair)
		}
	}
	return pairs
}

func (s standings) markdown() []byte {
	var out bytes.Buffer
	fmt.Fprint(&out, "Cells are medians, with the range in brackets; p is from the exact two-sided Mann-Whitney test.\n\n")
	for _, pair := range s.pairings() {
		fmt.Fprintf(&out, "## `%s` against `%s`\n\n", pair[0], pair[1])
		for _, m := range measures {
			s.compare(&out, m, pair)
		}
	}
	s.printPlanted(&out)
	s.printHeats(&out)
	return out.Bytes()
}

func (s standings) compare(w io.Writer, m measure, pair [2]side) {
	table := newTable(m.title, "Seeds", "`"+string(pair[0])+"`", "`"+string(pair[1])+"`", "Ratio", "p")
	var ratios, floored []float64
	var sums [2]float64
	var leftOut []string
	for _, target := range s.targets() {
		a, b := s.values(target, pair[0], m.of), s.values(target, pair[1], m.of)
		// Planted bugs would swamp the real ones, and have their own table.
		if len(a) == 0 || len(b) == 0 || target == plantedTarget.Name {
			continue
		}
		table.Add(target, spread(s.values(target, seedsSide, m.of)), spread(a), spread(b),
			formatRatio(median(a)/median(b)), fmt.Sprintf("%.3f", mannWhitney(a, b)))
		sums[0] += median(a)
		sums[1] += median(b)
		floored = append(floored, max(median(a), 1)/max(median(b), 1))
		if median(a) > 0 && median(b) > 0 {
			ratios = append(ratios, median(a)/median(b))
		} else {
			leftOut = append(leftOut, target)
		}
	}
	if len(ratios)+len(leftOut) == 0 {
		return
	}
	mean := "Geometric mean"
	if len(leftOut) > 0 {
		table.Add(mean+", with a zero counted as one", "", "", "", formatRatio(geometricMean(floored)))
		mean += ", without the zeros of " + strings.Join(leftOut, ", ")
	}
	table.Add(mean, "", "", "", formatRatio(geometricMean(ratios)))
	table.Add("Sum", "", formatCount(sums[0]), formatCount(sums[1]), formatRatio(sums[0]/sums[1])).Print(w)
}

// printHeats shows how long the heats really took and whether memory stayed level.
func (s standings) printHeats(w io.Writer) {
	fmt.Fprint(w, "## Heats\n\nMemory is the median resident size of the process tree in each quarter of a heat.\n\n")
	table := newTable("Target", "Side", "Trials", "Seconds", "Inputs", "Memory, MB")
	for _, target := range s.targets() {
		for _, side := range s.sides() {
			seconds := s.values(target, side, func(h scoredHeat) float64 { return math.Round(h.Seconds) })
			if len(seconds) == 0 {
				continue
			}
			var quarters []string
			for q := range 4 {
				quarters = append(quarters, formatCount(math.Round(median(s.values(target, side, func(h scoredHeat) float64 {
					return median(h.Megabytes[len(h.Megabytes)*q/4 : len(h.Megabytes)*(q+1)/4])
				})))))
			}
			table.Add(target, "`"+side+"`", len(seconds), spread(seconds),
				spread(s.values(target, side, func(h scoredHeat) float64 { return float64(h.Inputs) })), strings.Join(quarters, ", "))
		}
	}
	table.Print(w)
}

func (s standings) printPlanted(w io.Writer) {
	if len(s.planted) == 0 {
		return
	}
	fmt.Fprint(w, "## Planted bugs triggered\n\n")
	headings := []string{"Kind", "Planted"}
	for _, side := range s.sides() {
		headings = append(headings, "`"+string(side)+"`")
	}
	table := newTable(headings...)
	for _, kind := range append(slices.Clone(bugKinds), "") {
		bugs := slices.DeleteFunc(slices.Clone(s.planted), func(b plantedBug) bool { return kind != "" && b.Kind != kind })
		row := []any{cmp.Or(kind, "all"), len(bugs)}
		for _, side := range s.sides() {
			row = append(row, spread(s.values(plantedTarget.Name, side, func(h scoredHeat) float64 {
				return float64(len(bugs) - len(missedBugs(bugs, h.Violations)))
			})))
		}
		table.Add(row...)
	}
	table.Print(w)
	for _, h := range s.heats {
		if missed := missedBugs(s.planted, h.Violations); h.Target == plantedTarget.Name && h.Side == lurcherSide && len(missed) > 0 {
			fmt.Fprintf(w, "In trial %d, `lurcher` missed the bugs on lines %v.\n\n", h.Trial, missed)
		}
	}
}

// spread prints a median, and the range where there is one.
func spread(values []float64) string {
	if len(values) == 0 || slices.Min(values) == slices.Max(values) {
		return formatCount(median(values))
	}
	return fmt.Sprintf("%s (%s-%s)", formatCount(median(values)), formatCount(slices.Min(values)), formatCount(slices.Max(values)))
}

func formatCount(value float64) string {
	if math.IsNaN(value) {
		return "-"
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", value), ".0")
}

func formatRatio(value float64) string {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return "-"
	}
	return fmt.Sprintf("%.2f", value)
}

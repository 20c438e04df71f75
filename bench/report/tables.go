package report

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"slices"

	"lurcher/bench/figure"
)

// Tables returns the race's main figures in Markdown.
func (s *Standings) Tables() []byte {
	var out bytes.Buffer
	fmt.Fprintf(&out, "Trials of %v on %s. Cells are medians, with the range in brackets; each p is against %s.\n\n",
		s.plan.Limit, s.plan.CPU, code(s.plan.Sides[0]))
	s.printBugs(&out)
	s.printDuels(&out)
	s.printKinds(&out)
	s.printRatios(&out, "Source branches", func(t trial) float64 { return float64(t.Verdict.Branches) })
	s.printRatios(&out, "Runs a second", func(t trial) float64 { return math.Round(t.RunsPerSecond) })
	s.printWordSizes(&out)
	return out.Bytes()
}

func code(text string) string { return "`" + text + "`" }
func bold(text string) string { return "**" + text + "**" }

func (t *target) label() string {
	if t.SetAside {
		return t.Name + " (aside)"
	}
	return t.Name
}

// sideTable has a column for each side after the given ones.
func (s *Standings) sideTable(headings ...string) *figure.Table {
	for _, side := range s.plan.Sides {
		headings = append(headings, code(side))
	}
	return figure.NewTable(headings...)
}

// sideCells gives each side's values, and their p against the first side's where there are several trials.
func (s *Standings) sideCells(valuesOf func(side string) []float64, format func([]float64) string) (cells []any) {
	first := valuesOf(s.plan.Sides[0])
	for i, side := range s.plan.Sides {
		values := valuesOf(side)
		cell := format(values)
		if i > 0 && len(first) > 1 && len(values) > 1 {
			cell += ", p " + figure.PValue(first, values)
		}
		cells = append(cells, cell)
	}
	return cells
}

func (s *Standings) sumCells(g group, of measure) []any {
	return s.sideCells(func(side string) []float64 { return g.sums(side, of) }, figure.Spread)
}

func (s *Standings) printBugs(w io.Writer) {
	table := s.sideTable("Bugs", "Trials", "Known")
	row := func(label string, g group) {
		trials := 0
		for _, side := range s.plan.Sides {
			trials = max(trials, len(g.sums(side, bugs)))
		}
		table.Add(append([]any{label, trials, s.knownIn(g)}, s.sumCells(g, bugs)...)...)
	}
	for _, t := range s.targets {
		row(t.label(), t.alone())
	}
	for _, g := range s.groups() {
		row(bold(g.name), g)
	}
	table.Print(w)
}

func reportedBugs(t trial) (count float64) {
	for _, bug := range t.Verdict.Bugs {
		if bug.Reported {
			count++
		}
	}
	return count
}

func (s *Standings) printKinds(w io.Writer) {
	table := figure.NewTable("Functions with a fault", "Side", "Bugs", "Share of the known", "Reported by the side",
		"Leaks", "Uninitialised reads", "Undefined behaviour")
	for _, g := range s.groups() {
		for _, side := range slices.DeleteFunc(slices.Clone(s.plan.Sides), func(side string) bool { return !g.ran(side) }) {
			cell := func(of measure) string { return figure.Spread(g.sums(side, of)) }
			share := "-"
			if known := s.knownIn(g); known > 0 {
				share = fmt.Sprintf("%.0f%%", 100*figure.Median(g.sums(side, bugs))/float64(known))
			}
			table.Add(g.name, code(side), cell(bugs), share, cell(reportedBugs),
				cell(func(t trial) float64 { return float64(len(t.Verdict.Leaks)) }),
				cell(func(t trial) float64 { return float64(len(t.Verdict.Uninitialised)) }),
				cell(func(t trial) float64 { return float64(len(t.Verdict.Undefined)) }))
		}
	}
	table.Print(w)
}

// printRatios is for a measure whose sum over targets would mean nothing.
func (s *Standings) printRatios(w io.Writer, title string, of measure) {
	table, first := s.sideTable(title), s.plan.Sides[0]
	for _, t := range s.targets {
		table.Add(append([]any{t.label()}, s.sumCells(t.alone(), of)...)...)
	}
	for _, g := range s.groups() {
		row := []any{bold(g.name) + ": the first side over each, geometric mean"}
		for _, side := range s.plan.Sides {
			var ratios []float64
			for _, t := range g.targets {
				ratios = append(ratios, figure.Median(t.alone().sums(first, of))/figure.Median(t.alone().sums(side, of)))
			}
			row = append(row, figure.Ratio(figure.GeometricMean(ratios)))
		}
		table.Add(row...)
	}
	table.Print(w)
}

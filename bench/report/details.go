package report

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"lurcher/bench/figure"
)

// Details returns how the bugs came over time, and what each run cost, in Markdown.
func (s *Standings) Details() []byte {
	var out bytes.Buffer
	s.printGrowth(&out)
	fmt.Fprint(&out, "Seconds are the median and range of the trials that found the bug. For p, a miss ranks last.\n\n")
	s.printTimes(&out)
	fmt.Fprint(&out, "Memory is the median resident size of the process tree in each quarter of a run.\n\n")
	s.printRuns(&out)
	return out.Bytes()
}

// printGrowth tells how much a longer race adds.
func (s *Standings) printGrowth(w io.Writer) {
	table := s.sideTable("Bugs", "Within")
	rows := func(label string, g group) {
		for _, limit := range []time.Duration{s.plan.Limit / 10, s.plan.Limit / 2, s.plan.Limit} {
			table.Add(append([]any{label, limit}, s.sumCells(g, bugsWithin(limit))...)...)
		}
	}
	for _, t := range s.targets {
		rows(t.label(), t.alone())
	}
	for _, g := range s.groups() {
		rows(bold(g.name), g)
	}
	table.Print(w)
}

func bugsWithin(limit time.Duration) measure {
	return func(t trial) (count float64) {
		for _, bug := range t.Verdict.Bugs {
			if bug.Seconds <= limit.Seconds() {
				count++
			}
		}
		return count
	}
}

func (s *Standings) printTimes(w io.Writer) {
	table := s.sideTable("Target", "Seconds to the bug in")
	for _, t := range s.targets {
		for _, function := range s.known[t.Name] {
			times := func(side string) []float64 {
				if found := t.times(side)[function]; found != nil {
					return found
				}
				return slices.Repeat([]float64{never}, len(t.trials[side]))
			}
			table.Add(append([]any{t.label(), code(function)}, s.sideCells(times, formatTimes)...)...)
		}
	}
	table.Print(w)
}

func formatTimes(times []float64) string {
	switch found := whenFound(times); {
	case len(times) == 0:
		return "-"
	case len(found) == 0:
		return "missed"
	default:
		return fmt.Sprintf("%s in %d of %d", figure.Spread(found), len(found), len(times))
	}
}

func (s *Standings) printRuns(w io.Writer) {
	table := figure.NewTable("Target", "Side", "Inputs", "Cut short by the judge", "Judging, s", "Memory, MB")
	for _, t := range s.targets {
		for _, side := range s.plan.Sides {
			if !t.alone().ran(side) {
				continue
			}
			var quarters []string
			for q := range 4 {
				quarters = append(quarters, figure.Count(math.Round(figure.Median(t.alone().sums(side, func(t trial) float64 {
					return figure.Median(t.Megabytes[len(t.Megabytes)*q/4 : len(t.Megabytes)*(q+1)/4])
				})))))
			}
			cell := func(of measure) string { return figure.Spread(t.alone().sums(side, of)) }
			table.Add(t.label(), code(side), cell(func(t trial) float64 { return float64(t.Verdict.Inputs) }),
				cell(func(t trial) float64 { return float64(t.Verdict.CutShort) }),
				cell(func(t trial) float64 { return t.Verdict.Seconds }), strings.Join(quarters, ", "))
		}
	}
	table.Print(w)
}

package report

import (
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/aclements/go-moremath/stats"

	"lurcher/bench/figure"
)

// never is the time to a bug in a trial that missed it. It is later than any other, and finite so that it can be ranked.
const never = 1e12

// times returns, for each bug that a side found, the seconds that it took in each trial.
func (t *target) times(side string) map[string][]float64 {
	times := map[string][]float64{}
	for i, trial := range t.trials[side] {
		for _, bug := range trial.Verdict.Bugs {
			if times[bug.Function] == nil {
				times[bug.Function] = slices.Repeat([]float64{never}, len(t.trials[side]))
			}
			times[bug.Function][i] = bug.Seconds
		}
	}
	return times
}

// whenFound leaves out the trials that missed a bug.
func whenFound(times []float64) []float64 {
	return slices.DeleteFunc(slices.Clone(times), func(seconds float64) bool { return seconds == never })
}

// resolution is the least time that a ratio is taken of; anything shorter is start-up.
const resolution = 1.0

// duel compares two sides over a group of targets.
type duel struct {
	onlyOurs, both, onlyTheirs int
	won, tied, lost            int
	timeRatios                 []float64
}

func newDuel(g group, ours, theirs string) (d duel) {
	for _, t := range g.targets {
		a, b := t.times(ours), t.times(theirs)
		shared := 0
		for function := range a {
			if b[function] != nil {
				shared++
				d.timeRatios = append(d.timeRatios,
					max(resolution, figure.Median(whenFound(b[function])))/max(resolution, figure.Median(whenFound(a[function]))))
			}
		}
		d.onlyOurs, d.both, d.onlyTheirs = d.onlyOurs+len(a)-shared, d.both+shared, d.onlyTheirs+len(b)-shared
		switch lead := figure.Median(t.alone().sums(ours, bugs)) - figure.Median(t.alone().sums(theirs, bugs)); {
		case lead > 0:
			d.won++
		case lead < 0:
			d.lost++
		default:
			d.tied++
		}
	}
	return d
}

// signTest is the two-sided p-value of the targets won and lost.
func (d duel) signTest() float64 {
	return math.Min(1, 2*stats.BinomialDist{N: d.won + d.lost, P: 0.5}.CDF(float64(min(d.won, d.lost))))
}

func (s *Standings) printDuels(w io.Writer) {
	ours := s.plan.Sides[0]
	table := figure.NewTable(code(ours)+" against", "On", "Bugs, ratio", "Targets won, tied, lost", "p, sign test",
		"Only ours", "Both", "Only theirs", "Time to a shared bug, theirs over ours")
	for _, theirs := range s.plan.Sides[1:] {
		for _, g := range s.groups() {
			if g.ran(ours) && g.ran(theirs) {
				d := newDuel(g, ours, theirs)
				table.Add(code(theirs), g.name, figure.Ratio(figure.Median(g.sums(ours, bugs))/figure.Median(g.sums(theirs, bugs))),
					fmt.Sprintf("%d, %d, %d", d.won, d.tied, d.lost), fmt.Sprintf("%.2g", d.signTest()),
					d.onlyOurs, d.both, d.onlyTheirs, figure.Spread(d.timeRatios))
			}
		}
	}
	if len(s.plan.Sides) > 1 {
		table.Print(w)
	}
}

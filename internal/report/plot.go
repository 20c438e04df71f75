package report

import (
	"fmt"
	"math"
	"strings"

	"lurcher/internal/store"
)

// The drawing area of a plot, in the units of its SVG.
const (
	plotWidth  = 240
	plotHeight = 90
	mostPoints = 240
)

// plot is one quantity over time.
type plot struct {
	Title, Last, Top, End string
	Points                string
}

func plots(samples []store.Sample, last store.Sample) []plot {
	thinned := []store.Sample{{}}
	for _, sample := range samples {
		if sample.Seconds < last.Seconds && sample.Seconds-thinned[len(thinned)-1].Seconds >= last.Seconds/mostPoints {
			thinned = append(thinned, sample)
		}
	}
	if thinned = append(thinned, last); last.Seconds <= 0 {
		return nil
	}
	return []plot{
		newPlot("Edges", thinned, func(i int) float64 { return float64(thinned[i].Edges) }),
		newPlot("Checks reached", thinned, func(i int) float64 { return float64(thinned[i].ChecksReached) }),
		newPlot("Findings", thinned, func(i int) float64 { return float64(thinned[i].Findings) }),
		newPlot("Runs a second", thinned, func(i int) float64 {
			// The last interval may be a moment long, so it borrows the one before.
			to := max(i, 1)
			from := to - 1
			if to == len(thinned)-1 {
				from = max(from-1, 0)
			}
			return max(float64(thinned[to].Execs)-float64(thinned[from].Execs), 0) / (thinned[to].Seconds - thinned[from].Seconds)
		}),
	}
}

func newPlot(title string, samples []store.Sample, value func(i int) float64) plot {
	top, end := 1.0, samples[len(samples)-1].Seconds
	for i := range samples {
		top = max(top, value(i))
	}
	step := max(math.Pow(10, math.Floor(math.Log10(top)))/2, 1)
	top = math.Ceil(top/step) * step
	var points strings.Builder
	for i, sample := range samples {
		fmt.Fprintf(&points, "%.1f,%.1f ", plotWidth*sample.Seconds/end, plotHeight*(1-value(i)/top))
	}
	return plot{Title: title, Last: count(int(value(len(samples) - 1))), Top: count(int(top)), End: clock(end), Points: points.String()}
}

package main

import (
	"math"
	"testing"
)

func TestStatistics(t *testing.T) {
	for name, c := range map[string]struct{ got, want float64 }{
		"odd median":     {median([]float64{9, 1, 4}), 4},
		"even median":    {median([]float64{9, 1, 4, 2}), 3},
		"geometric mean": {geometricMean([]float64{2, 8}), 4},
		// There are 252 ways to choose 5 of 10; U is 0 in one and at most 2 in four.
		"apart":      {mannWhitney([]float64{1, 2, 3, 4, 5}, []float64{6, 7, 8, 9, 10}), 2.0 / 252},
		"U of 2":     {mannWhitney([]float64{5, 6, 8, 9, 10}, []float64{1, 2, 3, 4, 7}), 8.0 / 252},
		"all tied":   {mannWhitney([]float64{3, 3, 3}, []float64{3, 3, 3}), 1},
		"tied apart": {mannWhitney([]float64{1, 1, 1}, []float64{2, 2, 2}), 2.0 / 20},
		"unequal":    {mannWhitney([]float64{1}, []float64{2, 3, 4}), 2.0 / 4},
	} {
		if !(math.Abs(c.got-c.want) < 1e-9) {
			t.Errorf("%s: got %v, want %v", name, c.got, c.want)
		}
	}
}

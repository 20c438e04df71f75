package figure

import "testing"

func TestFigures(t *testing.T) {
	for name, c := range map[string]struct{ got, want string }{
		"odd median":     {Spread([]float64{9, 1, 4}), "4 (1-9)"},
		"even median":    {Spread([]float64{9, 1, 4, 1}), "2.5 (1-9)"},
		"no values":      {Spread(nil), "-"},
		"geometric mean": {Ratio(GeometricMean([]float64{2, 8})), "4.00"},
		// There are 252 ways to choose 5 of 10; U is 0 in one and at most 2 in four.
		"apart":    {PValue([]float64{1, 2, 3, 4, 5}, []float64{6, 7, 8, 9, 10}), "0.0079"},
		"U of 2":   {PValue([]float64{5, 6, 8, 9, 10}, []float64{1, 2, 3, 4, 7}), "0.032"},
		"all tied": {PValue([]float64{3, 3, 3}, []float64{3, 3, 3}), "1"},
		// There are 20 ways to choose 3 of 6; one has all three of the high values, and four have both high ones.
		"tied apart":  {PValue([]float64{1, 1, 1}, []float64{2, 2, 2}), "0.1"},
		"partly tied": {PValue([]float64{1, 2, 2}, []float64{1, 1, 1}), "0.4"},
		"mirrored":    {PValue([]float64{1, 1, 1}, []float64{1, 2, 2}), "0.4"},
		"one high":    {PValue([]float64{1, 1, 2}, []float64{1, 1, 1}), "1"},
	} {
		if c.got != c.want {
			t.Errorf("%s: got %s, want %s", name, c.got, c.want)
		}
	}
}

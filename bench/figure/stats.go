package figure

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/aclements/go-moremath/stats"
)

// Median is NaN for no values.
func Median(values []float64) float64 { return stats.Sample{Xs: values}.Quantile(0.5) }

// GeometricMean is NaN for no values, or if one is not positive.
func GeometricMean(values []float64) float64 { return stats.GeoMean(values) }

// Percent is part's share of whole.
func Percent(part, whole int) float64 { return 100 * float64(part) / float64(whole) }

// PValue prints the result of the two-sided Mann-Whitney U test, which is exact for small samples.
func PValue(a, b []float64) string {
	// With ties U is not symmetric, so the smaller tail has to be found by asking for both.
	less, lessErr := stats.MannWhitneyUTest(a, b, stats.LocationLess)
	greater, greaterErr := stats.MannWhitneyUTest(b, a, stats.LocationLess)
	switch err := errors.Join(lessErr, greaterErr); {
	case errors.Is(err, stats.ErrSamplesEqual):
		return "1"
	case err != nil:
		return "-"
	}
	return fmt.Sprintf("%.2g", min(1, 2*less.P, 2*greater.P))
}

// Spread prints a median, and the range where there is one.
func Spread(values []float64) string {
	if len(values) == 0 || slices.Min(values) == slices.Max(values) {
		return Count(Median(values))
	}
	return fmt.Sprintf("%s (%s-%s)", Count(Median(values)), Count(slices.Min(values)), Count(slices.Max(values)))
}

// Count prints a number with at most one decimal, and NaN as a dash.
func Count(value float64) string {
	if math.IsNaN(value) {
		return "-"
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", value), ".0")
}

// Ratio prints a number with two decimals, and the result of dividing by zero as a dash.
func Ratio(value float64) string {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return "-"
	}
	return fmt.Sprintf("%.2f", value)
}

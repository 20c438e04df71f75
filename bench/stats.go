package main

import (
	"math"
	"slices"
)

// median is NaN for no values.
func median(values []float64) float64 {
	if len(values) == 0 {
		return math.NaN()
	}
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// geometricMean is NaN for no values.
func geometricMean(values []float64) float64 {
	sum := 0.0
	for _, value := range values {
		sum += math.Log(value)
	}
	return math.Exp(sum / float64(len(values)))
}

// mannWhitney returns the two-sided p-value of the Mann-Whitney U test. It is
// exact, with ties too: the share of all ways of dealing the values into two
// such samples whose rank sum lies at least as far from its mean.
func mannWhitney(a, b []float64) float64 {
	all := slices.Sorted(slices.Values(slices.Concat(a, b)))
	// Twice a rank is whole even when tied values share their mean rank.
	doubleRank := func(value float64) int {
		first, _ := slices.BinarySearch(all, value)
		end := first
		for end < len(all) && all[end] == value {
			end++
		}
		return first + 1 + end
	}
	// ways[n][sum] counts the choices of n values with that rank sum.
	ways := make([][]float64, len(a)+1)
	for n := range ways {
		ways[n] = make([]float64, len(all)*(len(all)+1)+1)
	}
	ways[0][0] = 1
	for _, value := range all {
		rank := doubleRank(value)
		for n := len(a); n > 0; n-- {
			for sum := rank; sum < len(ways[n]); sum++ {
				ways[n][sum] += ways[n-1][sum-rank]
			}
		}
	}
	observed := 0
	for _, value := range a {
		observed += doubleRank(value)
	}
	distance := func(sum int) float64 { return math.Abs(float64(sum - len(a)*(len(all)+1))) }
	var extreme, total float64
	for sum, count := range ways[len(a)] {
		total += count
		if distance(sum) >= distance(observed) {
			extreme += count
		}
	}
	return extreme / total
}

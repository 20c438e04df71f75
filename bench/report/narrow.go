package report

import (
	"io"
	"maps"
	"slices"
	"strings"

	"lurcher/bench/figure"
)

// printWordSizes compares each 32-bit target with its 64-bit build, if that raced too.
func (s *Standings) printWordSizes(w io.Writer) {
	table := figure.NewTable("32 bits over 64", "Side", "Runs a second", "Source branches", "Bugs that need 32 bits", "In")
	compared := false
	for _, t := range s.targets {
		i := slices.IndexFunc(s.targets, func(other *target) bool { return other.Name == t.Wide().Name })
		for _, side := range s.plan.Sides {
			if !t.IsNarrow() || i < 0 || !t.alone().ran(side) {
				continue
			}
			ratio := func(of measure) string {
				return figure.Ratio(figure.Median(t.alone().sums(side, of)) / figure.Median(s.targets[i].alone().sums(side, of)))
			}
			functions := map[string]bool{}
			for _, trial := range t.trials[side] {
				for _, function := range trial.Verdict.OnlyNarrow {
					functions[code(function)] = true
				}
			}
			compared = true
			table.Add(t.label(), code(side), ratio(func(t trial) float64 { return t.RunsPerSecond }),
				ratio(func(t trial) float64 { return float64(t.Verdict.Branches) }),
				len(functions), strings.Join(slices.Sorted(maps.Keys(functions)), ", "))
		}
	}
	if compared {
		table.Print(w)
	}
}

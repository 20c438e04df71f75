package judge

import (
	"context"
	"slices"
)

// onlyNarrow names the functions with a bug in which none of the failing inputs shows one with 64 bits.
func (j *Judge) onlyNarrow(ctx context.Context, bugs []Sighting, faults []fault) (functions []string, err error) {
	if j.wide == nil {
		return nil, nil
	}
	var inputs []Input
	for _, f := range faults {
		inputs = append(inputs, f.input)
	}
	wide, err := j.wide.EveryBug(ctx, inputs)
	for _, bug := range bugs {
		if !slices.ContainsFunc(wide, func(other Sighting) bool { return other.Function == bug.Function }) {
			functions = append(functions, bug.Function)
		}
	}
	return functions, err
}

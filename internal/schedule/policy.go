package schedule

import (
	"fmt"
	"slices"
	"strings"
)

// Policy is a rule for choosing the next input to trace.
type Policy string

const (
	// Yield takes the input whose uncovered sides and untried checks promise the
	// most for the cost of its trace.
	Yield Policy = "yield"
	// Savior takes the input with the best mean score over its uncovered sides.
	Savior Policy = "savior"
	// Random takes any input.
	Random Policy = "random"
	// Smallest takes the shortest input, as QSYM does.
	Smallest Policy = "smallest"
	// Stalled takes the oldest input, and only while mutation finds nothing, as
	// Driller does.
	Stalled Policy = "stalled"
)

// Policies lists every policy, the default first.
var Policies = []Policy{Yield, Savior, Random, Smallest, Stalled}

// ParsePolicy reads a policy's name.
func ParsePolicy(name string) (Policy, error) {
	if slices.Contains(Policies, Policy(name)) {
		return Policy(name), nil
	}
	names := make([]string, len(Policies))
	for i, policy := range Policies {
		names[i] = string(policy)
	}
	return "", fmt.Errorf("unknown policy %q: use one of %s", name, strings.Join(names, ", "))
}

package finding

import (
	"fmt"
	"slices"
	"strings"

	"lurcher/internal/program"
	"lurcher/internal/store"
)

// Filter silences checks and findings. A nil Filter silences nothing.
type Filter struct {
	skipped map[string]bool
	rules   []rule
}

// NewFilter keeps the given kinds, or all if there are none; "-kind" drops one.
// The files are suppression files.
func NewFilter(kinds, files []string) (*Filter, error) {
	skipped, err := skippedKinds(kinds)
	if err != nil {
		return nil, err
	}
	filter := &Filter{skipped: skipped}
	for _, path := range files {
		if err := filter.readSuppressions(path); err != nil {
			return nil, err
		}
	}
	return filter, nil
}

func skippedKinds(names []string) (map[string]bool, error) {
	picked, skipped := map[string]bool{}, map[string]bool{}
	for _, name := range names {
		name, drop := strings.CutPrefix(strings.TrimSpace(name), "-")
		kinds := []string{name}
		if name == "all" {
			kinds = KindNames()
		} else if !slices.Contains(KindNames(), kinds[0]) {
			return nil, fmt.Errorf("unknown kind %q in --checks: use %s", name, strings.Join(KindNames(), ", "))
		}
		for _, kind := range kinds {
			skipped[kind] = drop
			if !drop {
				picked[kind] = true
			}
		}
	}
	for _, kind := range KindNames() {
		skipped[kind] = skipped[kind] || len(picked) > 0 && !picked[kind]
	}
	return skipped, nil
}

// Silences reports whether a finding in the named program is of no interest. A check
// that goes on to corrupt memory is silent only if the memory error would be too.
func (f *Filter) Silences(finding *store.Finding, programName string) bool {
	if f == nil {
		return false
	}
	silent := func(finding *store.Finding) bool {
		return f.skipped[string(finding.Kind)] || slices.ContainsFunc(f.rules, func(r rule) bool { return r.matches(finding, programName) })
	}
	if finding.Severity <= KindOf(finding.Kind).Severity {
		return silent(finding)
	}
	harm := *finding
	harm.Kind = program.Memory
	return silent(finding) && silent(&harm)
}

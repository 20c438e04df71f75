package finding

import (
	"fmt"
	"os"
	"regexp"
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
// The files are suppression files, to which those named in UBSAN_OPTIONS and
// ASAN_OPTIONS are added.
func NewFilter(kinds, files []string) (*Filter, error) {
	skipped, err := skippedKinds(kinds)
	if err != nil {
		return nil, err
	}
	filter := &Filter{skipped: skipped}
	for _, path := range slices.Concat(files, sanitizerFiles()) {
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

func sanitizerFiles() []string {
	option := regexp.MustCompile(`(?:^|[:,\s])suppressions=(?:"([^"]*)"|'([^']*)'|([^:,\s]*))`)
	var files []string
	for _, variable := range []string{"UBSAN_OPTIONS", "ASAN_OPTIONS"} {
		for _, match := range option.FindAllStringSubmatch(os.Getenv(variable), -1) {
			if path := match[1] + match[2] + match[3]; path != "" {
				files = append(files, path)
			}
		}
	}
	return files
}

// SilencesCheck reports whether a check of the named program is of no interest.
func (f *Filter) SilencesCheck(check *program.Check, programName string) bool {
	return f.Silences(&store.Finding{Kind: check.Kind, Position: check.Pos, Function: check.Function, Operator: check.Operator}, programName)
}

// Silences reports whether a finding in the named program is of no interest.
func (f *Filter) Silences(finding *store.Finding, programName string) bool {
	if f == nil {
		return false
	}
	return f.skipped[string(finding.Kind)] ||
		slices.ContainsFunc(f.rules, func(r rule) bool { return r.matches(finding, programName) })
}

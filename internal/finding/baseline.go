package finding

import (
	"slices"

	"lurcher/internal/program"
	"lurcher/internal/store"
)

// Baseline is the findings that are known. They may come from another checkout of an older source.
type Baseline struct {
	Findings []*store.Finding
	// Today holds, by id, how a finding's input fails on today's program: nothing if
	// it is fixed. A finding with no entry is known by its source text alone.
	Today map[string][]*store.Finding
}

// NewSince returns the findings that are not fixed, and that the baseline does not
// have open at the same severity or a higher one.
func NewSince(baseline Baseline, findings []*store.Finding) []*store.Finding {
	var sources Sources
	fresh := slices.DeleteFunc(slices.Clone(findings), func(f *store.Finding) bool { return f.Fixed })
	spent := map[*store.Finding]bool{}
	excuse := func(same func(old, current *store.Finding) bool) {
		fresh = slices.DeleteFunc(fresh, func(current *store.Finding) bool {
			i := slices.IndexFunc(baseline.Findings, func(old *store.Finding) bool {
				return !old.Fixed && current.Severity <= old.Severity && same(old, current)
			})
			if i >= 0 {
				spent[baseline.Findings[i]] = true
			}
			return i >= 0
		})
	}
	excuse(func(old, current *store.Finding) bool {
		return slices.ContainsFunc(baseline.Today[old.ID], func(today *store.Finding) bool {
			if len(today.Harnesses) > 0 && len(current.Harnesses) > 0 && today.Harnesses[0] != current.Harnesses[0] {
				return sources.sameAcrossHarnesses(today, current)
			}
			return Same(today, current)
		})
	})
	// A record from before memory errors were grouped stands for all at its position, but only in the same build.
	excuse(func(old, current *store.Finding) bool {
		return old.Kind == program.Memory && old.Symptom == "" && old.BuildID == current.BuildID && sources.Compare(old, current) == Identical
	})
	// The text is weaker evidence, so each known finding accounts for one at most.
	byText := func(same func(old, current *store.Finding) bool) {
		excuse(func(old, current *store.Finding) bool {
			// Two harnesses have functions of one name, and often lines of one text.
			if ofOtherHarnesses(old, current) && (isInHarness(current) || !SameFileName(old.File, current.File)) {
				return false
			}
			today, replayed := baseline.Today[old.ID]
			if replayed { // only a fix that stops no more than the saved input leaves the bug
				return !spent[old] && len(today) == 0 && sources.Compare(old, current) == Identical && SameBytes(old, current)
			}
			return !spent[old] && same(old, current)
		})
	}
	byText(func(old, current *store.Finding) bool { return old.ID == current.ID && !parted(old, current) })
	// A second copy of a known line is a new bug, so Moved is no match here.
	byText(func(old, current *store.Finding) bool { return sources.Compare(old, current) == Identical })
	byText(func(old, current *store.Finding) bool {
		return sources.Compare(old, current) == Edited && (old.Group != "" && old.Group == current.Group || SameBytes(old, current))
	})
	return fresh
}

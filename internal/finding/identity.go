package finding

import (
	"fmt"
	"path/filepath"
	"strings"

	"lurcher/internal/store"
)

const IDLength = 10

// Identify derives a finding's id from what survives an edit elsewhere and a
// checkout in another folder. Salt parts two positions that look alike.
func Identify(finding *store.Finding, salt int) string {
	place := fmt.Sprint(finding.Anchor)
	if finding.Anchor.Text == "" {
		place = fmt.Sprint(finding.Line, finding.Column)
	}
	text := fmt.Sprintf("%s\n%s\n%s\n%s\n%d", finding.Kind, filepath.Base(finding.File), BareName(finding.Function), place, salt)
	return store.Hash([]byte(text))[:IDLength]
}

// BareName strips a demangled name of its return type, template arguments and
// parameters, so that every instance of one template has the same name.
func BareName(function string) string {
	function = strings.ReplaceAll(function, "(anonymous namespace)::", "")
	var name strings.Builder
	depth := 0
	for _, r := range function {
		switch {
		case depth == 0 && (r == '(' || strings.HasSuffix(name.String(), "::operator")):
			return name.String()
		case r == '<':
			depth++
		case r == '>' && depth > 0:
			depth--
		case depth == 0 && r == ' ':
			name.Reset()
		case depth == 0:
			name.WriteRune(r)
		}
	}
	return name.String()
}

func SameFileName(a, b string) bool { return filepath.Base(a) == filepath.Base(b) }

// likeness ranks the evidence that a finding in today's source is an older one.
type likeness int

const (
	Unrelated likeness = iota
	// Edited: the same operation in the same function, whose old line is gone.
	Edited
	// moved: the same place in a line of the same text, in the same function.
	moved
	// identical: moved, and as many such lines come before it.
	identical
)

func (s *Sources) Compare(old, current *store.Finding) likeness {
	switch {
	case old.Kind != current.Kind || !SameFileName(old.File, current.File) ||
		BareName(old.Function) != BareName(current.Function):
		return Unrelated
	case old.Anchor.Text == "" || current.Anchor.Text == "":
		if old.Line == current.Line && old.Column == current.Column {
			return identical
		}
	case old.Anchor == current.Anchor:
		return identical
	case old.Anchor.Text == current.Anchor.Text && old.Anchor.Offset == current.Anchor.Offset:
		return moved
	case s.holdsNear(current.Position, old.Anchor):
		return Unrelated
	}
	if old.Operator != current.Operator {
		return Unrelated
	}
	return Edited
}

// NewSince returns the findings that are neither fixed nor in the baseline,
// which may come from another checkout of an older source. Each of the
// baseline's findings accounts for one at most, and a fixed one for none.
func NewSince(baseline, findings []*store.Finding) []*store.Finding {
	var sources Sources
	open := func(all []*store.Finding) map[*store.Finding]bool {
		set := map[*store.Finding]bool{}
		for _, finding := range all {
			set[finding] = !finding.Fixed
		}
		return set
	}
	unused, unmatched := open(baseline), open(findings)
	match := func(same func(old, current *store.Finding) bool) {
		for _, current := range findings {
			for _, old := range baseline {
				if unmatched[current] && unused[old] && same(old, current) {
					unmatched[current], unused[old] = false, false
				}
			}
		}
	}
	match(func(old, current *store.Finding) bool { return old.ID == current.ID })
	// A second copy of a known line is a new bug, so "moved" is no match here.
	for _, wanted := range []likeness{identical, Edited} {
		match(func(old, current *store.Finding) bool { return sources.Compare(old, current) == wanted })
	}
	var fresh []*store.Finding
	for _, finding := range findings {
		if unmatched[finding] {
			fresh = append(fresh, finding)
		}
	}
	return fresh
}

package finding

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"lurcher/internal/program"
	"lurcher/internal/store"
)

// IDLength is the number of hexadecimal digits in an id.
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

// SameFileName reports whether two paths may be one file in two checkouts.
func SameFileName(a, b string) bool { return filepath.Base(a) == filepath.Base(b) }

// Place is a kind and a position within one build.
type Place struct {
	kind program.Kind
	pos  program.Position
	// function stands in where there is no position, or where it varies from run to run.
	function string
}

// PlaceOf gives the place of a finding.
func PlaceOf(f *store.Finding) Place {
	pos := f.Position
	if !utf8.ValidString(pos.File) {
		pos.File = string([]rune(pos.File)) // as it comes back from JSON
	}
	if pos.File == "" || KindOf(f.Kind).Exhausts {
		return Place{f.Kind, program.Position{File: pos.File}, f.Function}
	}
	return Place{kind: f.Kind, pos: pos}
}

// OfCheck is the start of the finding that a check's failure gives.
func OfCheck(check *program.Check) *store.Finding {
	return &store.Finding{
		Kind: check.Kind, Severity: KindOf(check.Kind).Severity, Position: check.Pos, Function: check.Function, Operator: check.Operator,
		Type: check.Type,
	}
}

// NullDereference is the Symptom of an access to the first page.
const NullDereference = "null-dereference"

// Same reports whether two failures of one build are one bug.
func Same(a, b *store.Finding) bool {
	if a.Group != "" && a.Group == b.Group {
		return true
	}
	if a.Line != b.Line && !KindOf(a.Kind).Exhausts || sharesOnlyHelper(a, b) {
		return false
	}
	if !KindOf(a.Kind).Corrupts || !KindOf(b.Kind).Corrupts || a.Kind == b.Kind && (a.Group == "" || b.Group == "") {
		return PlaceOf(a) == PlaceOf(b)
	}
	// A wild index lands in another object, or in none, on each run. So one chain of
	// calls is one bug, unless it uses the same field of blocks that different code freed.
	stale := IsFreed(a) && IsFreed(b) && a.Object.Offset == b.Object.Offset
	return !stale && a.Symptom != NullDereference && b.Symptom != NullDereference && slices.Equal(UserFrames(a.Stack), UserFrames(b.Stack))
}

// Likeness ranks the evidence that a finding in today's source is an older one.
type Likeness int

const (
	// Unrelated is no evidence.
	Unrelated Likeness = iota
	// Replaced is the same operation in the same function, whose old line is gone.
	Replaced
	// Edited is Replaced with most of the line's words kept, or else the same Group.
	Edited
	// Moved is the same place in a line of the same text, in the same function.
	Moved
	// Identical is Moved, with as many such lines before it.
	Identical
)

// Compare tells how like an older finding one of today's build is.
func (s *Sources) Compare(old, current *store.Finding) Likeness {
	switch {
	case old.Group != "" && old.Group == current.Group:
		return max(Edited, s.compareLines(old, current))
	case parted(old, current):
		return Unrelated
	}
	return s.compareLines(old, current)
}

func (s *Sources) compareLines(old, current *store.Finding) Likeness {
	switch {
	case old.Kind != current.Kind || old.Operator != current.Operator || !SameFileName(old.File, current.File) ||
		BareName(old.Function) != BareName(current.Function):
		return Unrelated
	case old.Anchor.Text == "" || current.Anchor.Text == "":
		if old.Line == current.Line && old.Column == current.Column {
			return Identical
		}
		return Edited // without the source, the function is all there is to go by
	case old.Anchor == current.Anchor:
		return Identical
	case old.Anchor.Text == current.Anchor.Text && old.Anchor.Offset == current.Anchor.Offset:
		return Moved
	case s.Holds(current.Position, old.Anchor):
		return Unrelated
	}
	before, now := words(old.Anchor.Text), words(current.Anchor.Text)
	if kept := slices.DeleteFunc(slices.Clone(before), func(word string) bool { return !slices.Contains(now, word) }); 2*len(kept) > len(before) {
		return Edited
	}
	return Replaced
}

// parted reports whether two memory errors concern different objects of different callers.
func parted(a, b *store.Finding) bool {
	return a.Group != "" && b.Group != "" && a.Group != b.Group && caller(a) != caller(b)
}

func caller(f *store.Finding) string {
	if frames := UserFrames(f.Stack); len(frames) > 1 {
		return BareName(frames[1].Function)
	}
	return ""
}

// SameBytes reports whether two findings may be decided by the same bytes of their inputs.
func SameBytes(a, b *store.Finding) bool {
	if a.Explanation == nil || b.Explanation == nil || len(a.Explanation.Fields) == 0 || len(b.Explanation.Fields) == 0 {
		return true
	}
	return slices.ContainsFunc(a.Explanation.Fields, func(x store.Field) bool {
		return slices.ContainsFunc(b.Explanation.Fields, func(y store.Field) bool { return x.Offset < y.Offset+y.Size && y.Offset < x.Offset+x.Size })
	})
}

package finding

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"lurcher/internal/program"
	"lurcher/internal/store"
)

// declarator matches a name after its type, and brackets the innermost pair with its content.
var (
	declarator = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^([\w:\s*&]*[\s*&])?(\w+)$`) })
	brackets   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\([^()]*\)|\[[^][]*]|{[^{}]*}|<[^<>]*>`) })
)

// VariableAt names the variable that the statement at a position declares. Of several,
// it is the one that a use's line names. It is empty if that cannot be told.
func (s *Sources) VariableAt(declaration, use program.Position) string {
	line := s.Line(declaration)
	if declaration.Column == 0 || declaration.Column > len(line) {
		return ""
	}
	statement, _, _ := strings.Cut(line[declaration.Column-1:], ";")
	for brackets().MatchString(statement) {
		statement = brackets().ReplaceAllString(statement, " ")
	}
	var names []string
	for i, part := range strings.Split(strings.TrimPrefix(statement, "return "), ",") {
		part, _, _ = strings.Cut(part, "=")
		match := declarator().FindStringSubmatch(strings.TrimSpace(part))
		if match == nil || i == 0 && match[1] == "" {
			return "" // a temporary
		}
		names = append(names, match[2])
	}
	if used := words(s.Line(use)); len(names) > 1 {
		names = slices.DeleteFunc(names, func(name string) bool { return !slices.Contains(used, name) })
	}
	if len(names) != 1 {
		return ""
	}
	return names[0]
}

// GroupOfUse is Group for a use of uninitialised memory. Each field that was left unset is a
// mistake of its own, but a buffer that was not filled is one, however much of it is used.
func (s *Sources) GroupOfUse(f *store.Finding, buffer bool) string {
	group := s.Group(f)
	if group == "" || f.Object.Storage == "stack" && f.Object.Name == "" {
		return ""
	}
	field := f.Object.Offset
	if buffer || strings.Contains(s.Line(f.Position), "[") {
		field = -1
	}
	return store.Hash(fmt.Append(nil, f.Kind, group, field))[:IDLength]
}

// sharesOnlyHelper reports whether two uses of uninitialised memory meet in one function,
// but are called from different places with memory from different sources.
func sharesOnlyHelper(a, b *store.Finding) bool {
	if a.Kind != program.Uninitialised || b.Kind != a.Kind || a.Object == nil || b.Object == nil {
		return false
	}
	differ := func(x, y []store.Frame, depth int) bool {
		x, y = UserFrames(x), UserFrames(y)
		return len(x) > depth && len(y) > depth && x[depth].Position != y[depth].Position
	}
	return differ(a.Stack, b.Stack, 1) && differ(a.Object.Allocated, b.Object.Allocated, 0)
}

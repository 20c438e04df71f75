package finding

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"lurcher/internal/program"
	"lurcher/internal/store"
)

const (
	largestSource  = 32 << 20
	longestExcerpt = 400 // bytes of one line
	contextLines   = 2
	longestHead    = 12 // lines from a function's name to its body
)

// Sources reads source files, each once. It is safe for concurrent use, and
// its zero value is ready.
type Sources struct {
	files sync.Map // path -> []string
}

// Lines returns a file's lines, or nil if it cannot be read: sources need not be
// on the machine that runs the campaign.
func (s *Sources) Lines(path string) []string {
	if lines, ok := s.files.Load(path); ok {
		return lines.([]string)
	}
	var lines []string
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() <= largestSource {
		if data, err := os.ReadFile(path); err == nil {
			for line := range strings.Lines(string(data)) {
				lines = append(lines, strings.TrimRight(line, "\r\n"))
			}
		}
	}
	s.files.Store(path, lines)
	return lines
}

// Excerpt returns the lines around a position.
func (s *Sources) Excerpt(pos program.Position) []store.SourceLine {
	lines := s.Lines(pos.File)
	if pos.Line < 1 || pos.Line > len(lines) {
		return nil
	}
	var excerpt []store.SourceLine
	for number := max(pos.Line-contextLines, 1); number <= min(pos.Line+contextLines, len(lines)); number++ {
		text := lines[number-1]
		excerpt = append(excerpt, store.SourceLine{Number: number, Text: text[:min(len(text), longestExcerpt)]})
	}
	return excerpt
}

// Anchor describes a position by the text there. It is zero without the source.
func (s *Sources) Anchor(pos program.Position) store.Anchor {
	lines := s.Lines(pos.File)
	if pos.Line < 1 || pos.Line > len(lines) {
		return store.Anchor{}
	}
	line := lines[pos.Line-1]
	anchor := store.Anchor{Text: squeeze(line), Offset: len(squeeze(line[:min(max(pos.Column-1, 0), len(line))]))}
	// A brace in the first column ends the function before.
	for i := pos.Line - 2; i >= 0 && !strings.HasPrefix(lines[i], "}"); i-- {
		if squeeze(lines[i]) == anchor.Text {
			anchor.Repeat++
		}
	}
	return anchor
}

// Line is the text of a position's line, or empty.
func (s *Sources) Line(pos program.Position) string {
	if lines := s.Lines(pos.File); pos.Line >= 1 && pos.Line <= len(lines) {
		return lines[pos.Line-1]
	}
	return ""
}

// around returns the lines of the function that holds pos, with all that comes
// after the function before. It is nil without the source.
func (s *Sources) around(pos program.Position) []string {
	lines := s.Lines(pos.File)
	if pos.Line < 1 || pos.Line > len(lines) {
		return nil
	}
	first, last := pos.Line-1, pos.Line-1
	for first > 0 && !strings.HasPrefix(lines[first-1], "}") {
		first--
	}
	for last+1 < len(lines) && !strings.HasPrefix(lines[last], "}") {
		last++
	}
	return lines[first : last+1]
}

// Holds reports whether the function around pos has a line with the anchor's text.
func (s *Sources) Holds(pos program.Position, anchor store.Anchor) bool {
	return slices.ContainsFunc(s.around(pos), func(line string) bool { return squeeze(line) == anchor.Text })
}

// MayBeIn is false only if pos is known to lie outside the named function.
func (s *Sources) MayBeIn(pos program.Position, function string) bool {
	_, defined := s.parameters(pos, function)
	return defined || s.Line(pos) == ""
}

// parameters finds the head of a function above pos, and gives the words in its brackets.
func (s *Sources) parameters(pos program.Position, function string) (names []string, found bool) {
	name := BareName(function)
	name = name[strings.LastIndex(name, ":")+1:]
	lines := s.Lines(pos.File)
	for i := min(pos.Line, len(lines)) - 1; i >= 0 && (i == pos.Line-1 || !strings.HasPrefix(lines[i], "}")); i-- {
		before, after, ok := strings.Cut(strings.ReplaceAll(lines[i], name+" (", name+"("), name+"(")
		if name == "operator" {
			before, after, ok = strings.Cut(lines[i], name)
		}
		// A call stands in an expression, or ends its statement before any body begins.
		head := after + strings.Join(lines[i+1:min(i+longestHead, len(lines))], " ")
		if end := strings.IndexAny(head, "{;"); ok && end >= 0 && head[end] == '{' && strings.TrimRightFunc(before, isNameRune) == before &&
			strings.Count(before, "(") == strings.Count(before, ")") {
			depth := 0
			for _, r := range strings.Join(lines[i:min(pos.Line, len(lines))-1], "") {
				switch r {
				case '{':
					depth++
				case '}':
					if depth--; depth == 0 {
						return nil, false // it ends above pos
					}
				}
			}
			return words(head[:end]), true
		}
	}
	return nil, false
}

// Mentions reports whether a file has a name as a word of its own.
func (s *Sources) Mentions(path, name string) bool {
	return slices.ContainsFunc(s.Lines(path), func(line string) bool { return strings.Contains(line, name) && slices.Contains(words(line), name) })
}

// HasLine reports whether a file has a line with the anchor's text.
func (s *Sources) HasLine(path string, anchor store.Anchor) bool {
	return anchor.Text != "" && slices.ContainsFunc(s.Lines(path), func(line string) bool { return squeeze(line) == anchor.Text })
}

func words(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return !isNameRune(r) })
}

// squeeze drops a line's white space and comments, which may change while the
// code does not. A line with a string keeps what looks like a comment.
func squeeze(line string) string {
	if !strings.Contains(line, `"`) {
		line, _, _ = strings.Cut(line, "//")
		for strings.Contains(line, "/*") {
			code, comment, _ := strings.Cut(line, "/*")
			_, rest, _ := strings.Cut(comment, "*/")
			line = code + " " + rest
		}
	}
	line = strings.Join(strings.Fields(line), "")
	return strings.ToValidUTF8(line[:min(len(line), longestExcerpt)], "?")
}

// Code in the system's headers is compiled into the program, but is not the user's
// to mend. The pattern is compiled late to keep it out of the start of every lurcher cc.
var systemSource = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^/usr/(include|lib/(gcc|llvm[^/]*|clang))/|/include/c\+\+/|/(compiler-rt|libstdc\+\+-v3)/|^(asan|sanitizer|ubsan|lsan)_\w+\.cpp`)
})

// IsSystemSource reports whether a file belongs to the system's libraries, the compiler or Lurcher.
func IsSystemSource(path string) bool {
	return systemSource().MatchString(filepath.Clean(path)) || IsOwnSource(path)
}

// IsOwnSource reports whether a file is of Lurcher's runtime, which is compiled wherever it is first needed.
func IsOwnSource(path string) bool { return strings.Contains("/"+path, "/lurcher/runtime/") }

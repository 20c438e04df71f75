package finding

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"lurcher/internal/store"
)

var (
	// assignment finds the variable that takes the result of the call which follows.
	assignment = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:^|[^\w.>])(\w+)\s*=[^=;]*$`) })
	returning  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\breturn\b([^;]*)`) })
	// cleanUp is a test for a failed allocation, or a call that gives a block up.
	cleanUp = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)\(!\(?[\w>.-]+[)=|]|==(NULL|nullptr)|(NULL|nullptr)==|(free|delete|destroy|release)`)
	})
)

// Owner is the frame of an allocation's stack that answers for the block. It looks through
// functions such as xmalloc or new_node, whose callers may each forget the block in their
// own way. It is zero if the stack has no source of the user's.
func (s *Sources) Owner(stack []store.Frame) store.Frame {
	frames := slices.DeleteFunc(UserFrames(stack), func(frame store.Frame) bool { return frame.File == "" })
	for i, frame := range frames {
		if i == len(frames)-1 || !s.handsOn(frame) {
			return frame
		}
	}
	return store.Frame{}
}

// handsOn reports whether a frame's function returns the result of its call on every path
// but those that clean up.
func (s *Sources) handsOn(frame store.Frame) bool {
	line := s.Line(frame.Position)
	if line == "" {
		return s.wraps(frame)
	}
	start := min(max(frame.Column-1, 0), len(line))
	statement := line[strings.LastIndexAny(line[:start], ";{")+1 : start]
	if slices.Contains(words(statement), "return") {
		return true
	}
	match := assignment().FindStringSubmatch(statement)
	if match == nil {
		return false
	}
	returned, since := false, ""
	for _, text := range s.restOfFunction(frame) {
		since += squeeze(text)
		for _, result := range returning().FindAllStringSubmatch(text, -1) {
			names := words(result[1])
			if slices.Contains(names, match[1]) && !strings.ContainsAny(result[1], "[.>") {
				returned = true
			} else if !cleanUp().MatchString(since) {
				return false
			}
			since = ""
		}
	}
	return returned
}

// restOfFunction gives the lines from a frame's to the end of its function, as far as the
// indentation tells.
func (s *Sources) restOfFunction(frame store.Frame) []string {
	lines := s.Lines(frame.File)[frame.Line-1:]
	if strings.TrimLeft(lines[0], " \t") == lines[0] {
		return lines[:1]
	}
	if end := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, "}") }); end >= 0 {
		return lines[:end]
	}
	return lines
}

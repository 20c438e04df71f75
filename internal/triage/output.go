package triage

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"lurcher/internal/execute"
	fin "lurcher/internal/finding"
	"lurcher/internal/store"
)

var (
	// rawFrame is a line of a stack that ASan printed without symbols.
	rawFrame = lazyPattern(`^(\s*#\d+) 0x[0-9a-f]+ +\((.+)\+0x([0-9a-f]+)\)`)
	// exception is how libstdc++ and libc++ name an exception that ends the program.
	exception = lazyPattern(`terminate called after throwing an instance of '([^'\n]{1,200})'|uncaught exception of type ([\w:]{0,200}\w)`)
	// whereabouts is where ASan places a bad address.
	whereabouts = lazyPattern(`is located (\d+ bytes (?:after|before|inside of|to the right of|to the left of)) (\d+-byte region|global variable '[^']*')`)
)

// readable gives a target's standard error with names in ASan's stacks, and
// without the summary and the dump of shadow memory, which name only addresses.
func (r *Registry) readable(output []byte) ([]byte, error) {
	output, _, _ = bytes.Cut(output, []byte("Shadow bytes around the buggy address:"))
	output, _, _ = bytes.Cut(output, []byte("SUMMARY: AddressSanitizer:"))
	var out []byte
	for line := range bytes.Lines(output) {
		number, frames, err := r.framesOf(line)
		if err != nil {
			return nil, err
		}
		if frames == nil {
			out = append(out, line...)
		}
		for _, frame := range frames {
			place := frame.Module
			if frame.File != "" {
				place = frame.String()
			}
			if !fin.IsOwnSource(frame.File) {
				out = fmt.Appendf(out, "%s %s\n", number, strings.TrimSpace(frame.Function+" "+place))
			}
		}
	}
	return out, nil
}

// framesOf symbolises a line of one of ASan's stacks. Any other line has no frames.
func (r *Registry) framesOf(line []byte) (number []byte, frames []store.Frame, err error) {
	match := rawFrame().FindSubmatch(line)
	if match == nil || !r.symbolizer.knows(string(match[2])) {
		return nil, nil, nil
	}
	offset, _ := strconv.ParseUint(string(match[3]), 16, 64) // too many digits give an address with no name
	frames, err = r.symbolizer.frames(execute.Frame{Module: string(match[2]), Offset: offset})
	return match[1], frames, err
}

// placeOfFree is such as ", freed at list.c:40", or empty.
func (r *Registry) placeOfFree(output []byte) string {
	_, stack, _ := bytes.Cut(output, []byte("\nfreed by thread "))
	stack, _, _ = bytes.Cut(stack, []byte("\n\n"))
	for line := range bytes.Lines(stack) {
		_, frames, _ := r.framesOf(line) // the fault's own stack has shown whether the symbolizer works
		for _, frame := range frames {
			if !frame.Library && frame.File != "" && !strings.Contains(frame.Function, "::~") {
				return ", freed at " + shortPosition(frame.Position)
			}
		}
	}
	return ""
}

// uncaught is such as ", for an uncaught std::out_of_range", or empty.
func uncaught(output []byte) string {
	if match := exception().FindSubmatch(output); match != nil {
		return fmt.Sprintf(", for an uncaught %s%s", match[1], match[2])
	}
	return ""
}

// placeOfAccess is such as ", 0 bytes after a 16-byte region", or empty.
func placeOfAccess(output []byte) string {
	matches := whereabouts().FindAllSubmatch(output, -1)
	if matches == nil {
		return ""
	}
	// Between two globals ASan names both; the nearer is the likelier.
	match := slices.MinFunc(matches, func(a, b [][]byte) int { return cmp.Compare(distance(a[1]), distance(b[1])) })
	if size, ok := bytes.CutSuffix(match[2], []byte("-byte region")); ok {
		if bytes.HasSuffix(match[1], []byte("inside of")) {
			return fmt.Sprintf(", at offset %d in a block of %s", distance(match[1]), size)
		}
		return fmt.Sprintf(", %s a block of %s", match[1], size)
	}
	return fmt.Sprintf(", %s %s", match[1], match[2])
}

func distance(place []byte) int {
	digits, _, _ := bytes.Cut(place, []byte(" "))
	n, _ := strconv.Atoi(string(digits)) // too many digits give the largest number
	return n
}

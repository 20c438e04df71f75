package triage

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"lurcher/internal/execute"
)

var (
	// rawFrame is a line of a stack that ASan printed without symbols.
	rawFrame = lazyPattern(`^(\s*#\d+) 0x[0-9a-f]+ +\((.+)\+0x([0-9a-f]+)\)`)
	// whereabouts is where ASan places a bad address.
	whereabouts = lazyPattern(`is located (\d+ bytes (?:after|before|inside of|to the right of|to the left of)) (\d+-byte region|global variable '[^']*')`)
)

// readable gives a target's standard error with names in ASan's stacks, and
// without the dump of shadow memory.
func (r *Registry) readable(output []byte) ([]byte, error) {
	output, _, _ = bytes.Cut(output, []byte("Shadow bytes around the buggy address:"))
	var out []byte
	for line := range bytes.Lines(output) {
		match := rawFrame().FindSubmatch(line)
		if match == nil || !r.symbolizer.knows(string(match[2])) {
			out = append(out, line...)
			continue
		}
		offset, err := strconv.ParseUint(string(match[3]), 16, 64)
		if err != nil {
			continue
		}
		frames, err := r.symbolizer.frames(execute.Frame{Module: string(match[2]), Offset: offset})
		if err != nil {
			return nil, err
		}
		for _, frame := range frames {
			place := frame.Module
			if frame.File != "" {
				place = frame.Position.String()
			}
			out = fmt.Appendf(out, "%s %s %s\n", match[1], frame.Function, place)
		}
	}
	return out, nil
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
		return fmt.Sprintf(", %s a block of %s", match[1], size)
	}
	return fmt.Sprintf(", %s %s", match[1], match[2])
}

func distance(place []byte) int {
	digits, _, _ := bytes.Cut(place, []byte(" "))
	n, _ := strconv.Atoi(string(digits)) // too many digits give the largest number
	return n
}

package trace

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"lurcher/internal/argv"
	"lurcher/internal/execute"
	"lurcher/internal/expr"
)

// To the solver an input with options is its file, its tail, and then what the file may grow by.
// So the bytes of both keep their offsets in Input, and only the length counts the tail too.

// inputOffset places a byte of the run. Those of the tail are the last that any input can have.
func (t *Trace) inputOffset(offset int) int {
	switch fileSize := len(t.Input) - t.tailSize; {
	case offset >= execute.MaxInput-t.tailSize:
		return offset - execute.MaxInput + len(t.Input)
	case offset >= fileSize:
		return offset + t.tailSize
	}
	return offset
}

// fileLength is the node for the length that the program sees.
func (t *Trace) fileLength() expr.ID {
	g := t.Graph
	if t.tailSize == 0 {
		return g.Length()
	}
	return g.Binary(expr.Sub, g.Length(), g.Const(64, uint64(t.tailSize)))
}

// Settle makes an input of a solver's answer: if the length has changed, the tail moves to the new end.
func (t *Trace) Settle(answer []byte) []byte {
	if t.tailSize == 0 || len(answer) == len(t.Input) {
		return answer
	}
	fileSize := len(t.Input) - t.tailSize
	tail := slices.Clone(t.Input[fileSize:])
	copy(tail, answer[min(fileSize, len(answer)):])
	return slices.Concat(answer[:min(fileSize, max(len(answer)-t.tailSize, 0))], answer[min(len(t.Input), len(answer)):], tail)
}

var inputLeaf = regexp.MustCompile(`input\[(\d+)(?:\.\.(\d+))?\]|\blength\b`)

// Respell puts text from Graph.Format in terms of the file, and of option[WORD][BYTE].
func (t *Trace) Respell(text string) string {
	if t.tailSize == 0 {
		return text
	}
	const placeholder = "\x00"
	if strings.Contains(text, "length") {
		text = strings.ReplaceAll(text, "("+t.Graph.Format(t.fileLength())+")", placeholder)
	}
	text = inputLeaf.ReplaceAllStringFunc(text, func(leaf string) string {
		bounds := inputLeaf.FindStringSubmatch(leaf)
		first, err := strconv.Atoi(bounds[1])
		if err != nil {
			return fmt.Sprintf("(length + %d)", t.tailSize)
		}
		name, start := "input", first
		if word, index, ok := argv.WordAt(t.Input, first); ok {
			name, start = fmt.Sprintf("option[%d]", word), index
		} else if first >= len(t.Input) {
			start -= t.tailSize
		}
		if last, err := strconv.Atoi(bounds[2]); err == nil {
			return fmt.Sprintf("%s[%d..%d]", name, start, start+last-first)
		}
		return fmt.Sprintf("%s[%d]", name, start)
	})
	return strings.ReplaceAll(text, placeholder, "length")
}

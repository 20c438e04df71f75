package concolic

import (
	"bytes"
	"slices"
)

const (
	// maxField is the most bytes of text that count as one field.
	maxField = 96
	// textBefore is how many bytes before a change must be text too.
	textBefore = 2
)

// realigned returns other readings of an answer that moved the end of a field of
// text. The solver can only overwrite, so a number or a word that grows eats what
// follows it, and one that shrinks leaves its tail behind. Each reading keeps the
// answer up to a likely end of the new field, and goes on with the seed from the
// delimiter that ended the old one.
func realigned(seed, answer []byte) (readings [][]byte) {
	first := 0
	for first < min(len(seed), len(answer)) && seed[first] == answer[first] {
		first++
	}
	near := seed[first:min(first+maxField, len(seed))]
	near, _, _ = bytes.Cut(near, []byte{0}) // an input grows by NULs
	isText := len(near) > 0 && !slices.ContainsFunc(near, isBinary) &&
		!slices.ContainsFunc(seed[max(first-textBefore, 0):first], isBinary)
	if first == len(answer) || !isText {
		return nil
	}
	end := first + 1 // of the changed bytes
	for i := end; i < min(first+maxField, len(answer)); i++ {
		if i < len(seed) && seed[i] != answer[i] || i >= len(seed) && answer[i] != 0 {
			end = i + 1
		}
	}
	add := func(newEnd, oldEnd int) {
		if oldEnd < 0 || newEnd < 0 || newEnd == oldEnd {
			return
		}
		reading := slices.Concat(answer[:first+newEnd], seed[first+oldEnd:])
		if !bytes.Equal(reading, seed) && !slices.ContainsFunc(readings, func(r []byte) bool { return bytes.Equal(r, reading) }) {
			readings = append(readings, reading)
		}
	}
	// The answer may have written the field's own delimiter after it.
	changed := answer[first:end]
	if last := changed[len(changed)-1]; isDelimiter(last) {
		add(len(changed)-1, bytes.IndexByte(near, last))
	}
	old := slices.IndexFunc(near, isDelimiter)
	if old < 0 || first+old < len(answer) && answer[first+old] == near[old] && !slices.ContainsFunc(changed, isDelimiter) {
		return readings
	}
	add(bytes.IndexByte(answer[first:min(first+maxField, len(answer))], near[old]), old)
	if len(changed) > old {
		add(len(changed), old)
		add(len(changed)-1, old)
	}
	return readings
}

func isBinary(c byte) bool { return c > '~' || c < ' ' && (c < '\t' || c > '\r') }

func isDelimiter(c byte) bool { return bytes.IndexByte([]byte(" \t\r\n,;:=&|\"'<>()[]{}/."), c) >= 0 }

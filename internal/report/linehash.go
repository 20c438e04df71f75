package report

import (
	"fmt"
	"strings"
	"unicode/utf16"

	"golang.org/x/text/encoding/unicode"
)

// lineHashes gives each line of a file the primaryLocationLineHash that GitHub's
// upload action would: a polynomial hash of the 100 UTF-16 units from the line's
// start, without spaces and tabs, and the number of lines so far with that hash.
func lineHashes(source []byte) []string {
	const (
		window    = 100
		base      = 37
		endOfFile = 0xffff
	)
	// Like JavaScript's, this decoder gives one U+FFFD for each broken sequence. It never fails.
	text, _ := unicode.UTF8.NewDecoder().String(string(source))
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n", " ", "", "\t", "").Replace(text)
	units := append(utf16.Encode([]rune(text)), endOfFile)
	length := len(units)
	units = append(units, make([]uint16, window)...)

	var hashes []string
	seen := map[uint64]int{}
	for start := range length {
		if start > 0 && units[start-1] != '\n' {
			continue
		}
		var hash uint64
		for _, unit := range units[start : start+window] {
			hash = hash*base + uint64(unit)
		}
		seen[hash]++
		hashes = append(hashes, fmt.Sprintf("%x:%d", hash, seen[hash]))
	}
	return hashes
}

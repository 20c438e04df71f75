package report

import (
	"fmt"
	"slices"

	"lurcher/internal/store"
)

const (
	hexWidth    = 16
	mostHexRows = 12
)

// hexRow is one row of the hex view. Skipped counts the bytes left out before it.
type hexRow struct {
	Skipped int
	Offset  string
	Cells   []hexCell
}

// hexCell is one byte. Class is "decides", "guards" or empty.
type hexCell struct{ Hex, Char, Class string }

// hexRows shows the rows of an input that matter most: those with deciding
// bytes, the first, those that branches test, and then any.
func hexRows(input []byte, explanation *store.Explanation) (rows []hexRow, rest int) {
	classes := map[int]string{}
	var deciding, guarding []int
	paint := func(span store.Span, class string, rows *[]int) {
		for offset := max(span.Offset, 0); offset < len(input) && offset-span.Offset < span.Size; offset++ {
			classes[offset], *rows = class, append(*rows, offset/hexWidth)
		}
	}
	if explanation != nil {
		for _, span := range explanation.Guards {
			paint(span, "guards", &guarding)
		}
		for _, field := range explanation.Fields {
			paint(field.Span, "decides", &deciding)
		}
	}
	leading := make([]int, min(mostHexRows, (len(input)+hexWidth-1)/hexWidth))
	for i := range leading {
		leading[i] = i
	}
	var chosen []int
	for _, row := range slices.Concat(deciding, leading[:min(len(leading), 1)], guarding, leading) {
		if len(chosen) < mostHexRows && !slices.Contains(chosen, row) {
			chosen = append(chosen, row)
		}
	}
	slices.Sort(chosen)
	shown := 0
	for _, index := range chosen {
		row := hexRow{Skipped: index*hexWidth - shown, Offset: fmt.Sprintf("%06x", index*hexWidth)}
		for shown = index * hexWidth; shown < min((index+1)*hexWidth, len(input)); shown++ {
			cell := hexCell{Hex: fmt.Sprintf("%02x", input[shown]), Char: "·", Class: classes[shown]}
			if input[shown] >= ' ' && input[shown] <= '~' {
				cell.Char = string(rune(input[shown]))
			}
			row.Cells = append(row.Cells, cell)
		}
		rows = append(rows, row)
	}
	return rows, len(input) - shown
}

// Package figure turns measurements into statistics and Markdown tables.
package figure

import (
	"fmt"
	"io"
	"slices"
	"strings"
)

// Table is a Markdown table whose first row is the headings.
type Table struct{ rows [][]string }

// NewTable starts a table.
func NewTable(headings ...string) *Table {
	return &Table{[][]string{headings, slices.Repeat([]string{"---"}, len(headings))}}
}

// Add appends a row. A cell is printed as by fmt.Sprint.
func (t *Table) Add(cells ...any) *Table {
	row := make([]string, len(t.rows[0]))
	for i, cell := range cells {
		row[i] = fmt.Sprint(cell)
	}
	t.rows = append(t.rows, row)
	return t
}

// Print writes the table and a blank line.
func (t *Table) Print(w io.Writer) {
	for _, row := range t.rows {
		fmt.Fprintf(w, "| %s |\n", strings.Join(row, " | "))
	}
	fmt.Fprintln(w)
}

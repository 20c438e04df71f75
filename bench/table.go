package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
)

// table is a Markdown table whose first row is the headings.
type table struct{ rows [][]string }

func newTable(headings ...string) *table {
	return &table{[][]string{headings, slices.Repeat([]string{"---"}, len(headings))}}
}

// Add appends a row. A cell is printed as by fmt.Sprint.
func (t *table) Add(cells ...any) *table {
	row := make([]string, len(t.rows[0]))
	for i, cell := range cells {
		row[i] = fmt.Sprint(cell)
	}
	t.rows = append(t.rows, row)
	return t
}

// Print writes the table and a blank line.
func (t *table) Print(w io.Writer) {
	for _, row := range t.rows {
		fmt.Fprintf(w, "| %s |\n", strings.Join(row, " | "))
	}
	fmt.Fprintln(w)
}

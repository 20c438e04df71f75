package program

import "fmt"

// Position is a place in the source. File is absolute when the compiler knew
// its folder; Line and Column are zero when unknown.
type Position struct {
	File   string `json:"file"`
	Line   int    `json:"line"`
	Column int    `json:"column"`
}

// String gives the file:line:column form that editors follow.
func (p Position) String() string {
	switch {
	case p.File == "":
		return "?"
	case p.Line == 0:
		return p.File
	case p.Column == 0:
		return fmt.Sprintf("%s:%d", p.File, p.Line)
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}

package report

import (
	"fmt"
	"io"

	"github.com/charmbracelet/x/ansi"

	"lurcher/internal/outline"
	"lurcher/internal/program"
)

// Unfuzzed lists the public functions that no input has reached, those with the most unreached checks behind them first.
func (c *Coverage) Unfuzzed() []outline.Function {
	marks := c.marks()
	return outline.Unfuzzed(c.manifest.Outline, func(function *program.Symbol) bool {
		return hasRun(function, markOf(function, marks))
	})
}

// hasRun takes a trivial function of the program without a mark to be folded into its callers.
// Any other was deleted because nothing can call it.
func hasRun(function *program.Symbol, mark lineMark) bool {
	return function.Linked && (mark&lineRan != 0 || mark == 0 && function.Checks <= 1 && len(function.Uses) == 0)
}

// markOf joins the marks of a function's lines.
func markOf(function *program.Symbol, marks map[string]map[int]lineMark) (joined lineMark) {
	for line := function.Pos.Line; line <= function.Lines[len(function.Lines)-1]; line++ {
		joined |= marks[function.Pos.File][line]
	}
	return joined
}

// whyUnfuzzed says what would get a function fuzzed.
func whyUnfuzzed(function outline.Function) string {
	if function.Linked {
		return "no input got there"
	}
	return "no harness calls it"
}

func (c *Campaign) printUnfuzzed(w io.Writer, most int) {
	colors, functions := paletteFor(w), c.Coverage.Unfuzzed()
	if len(functions) > 0 {
		fmt.Fprintf(w, "\n%s\n", colors.bold("Not fuzzed: the public functions that no harness reaches, by the unreached checks behind them"))
	}
	for _, function := range functions[:min(most, len(functions))] {
		fmt.Fprintf(w, "%7s  %s %s  %s\n", count(function.Checks), colors.bold(Position(function.Position)),
			ansi.Truncate(Text(function.Name), widestView, "…"), colors.faint(whyUnfuzzed(function)))
	}
	if len(functions) > most {
		fmt.Fprintf(w, "         %s\n", colors.faint(fmt.Sprintf("and %s more, which --json lists", count(len(functions)-most))))
	}
}

// listedUnfuzzed bounds the page's table.
const listedUnfuzzed = 200

type unfuzzedRow struct {
	outline.Function
	Where link
	Why   string
}

// addUnfuzzed fills the page's table of the functions that no input has reached.
func (p *page) addUnfuzzed() {
	functions := p.Coverage.Unfuzzed()
	for _, function := range functions[:min(listedUnfuzzed, len(functions))] {
		p.Unfuzzed = append(p.Unfuzzed, unfuzzedRow{function, p.link(function.Position), whyUnfuzzed(function)})
	}
	p.MoreUnfuzzed = len(functions) - len(p.Unfuzzed)
}

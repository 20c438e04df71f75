package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"lurcher/internal/directed"
	"lurcher/internal/finding"
	"lurcher/internal/program"
)

// Changes is how far a session got into the code that has changed since a revision.
type Changes struct {
	Revision string `json:"revision"`
	// Lines counts the changed lines that could run, and Missed those of them that are in Unreached.
	Lines     int              `json:"lines"`
	Missed    int              `json:"lines_unreached"`
	Unreached []directed.Lines `json:"unreached"`
}

var missRemarks = map[directed.Miss]string{
	directed.Absent: " (in no program that was fuzzed)",
	directed.Unsure: " (perhaps: it has no code of its own)",
}

// Print names the changed lines that no input reached.
func (c *Changes) Print(w io.Writer) {
	colors := paletteFor(w)
	switch {
	case c.Lines == 0:
		fmt.Fprintf(w, "no line that can run has changed since %s\n", Text(c.Revision))
	case c.Missed == 0:
		fmt.Fprintf(w, "every changed line was reached (%s)\n", count(c.Lines))
	default:
		fmt.Fprintln(w, colors.bold(fmt.Sprintf("changed lines that no input reached: %s of %s", count(c.Missed), count(c.Lines))))
	}
	var sources finding.Sources
	for _, lines := range c.Unreached {
		first := program.Position{File: lines.File, Line: lines.First}
		place := Position(first)
		if lines.Last > lines.First {
			place += fmt.Sprint("-", lines.Last)
		}
		code := ansi.Truncate(strings.TrimSpace(sourceText(sources.Line(first))), widestView/2, "…")
		fmt.Fprintf(w, "    %s%s  %s\n", place, missRemarks[lines.Miss], colors.faint(code))
	}
}

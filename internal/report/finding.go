package report

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"lurcher/internal/program"
	"lurcher/internal/store"
)

// PrintFinding writes a finding in brief: where, what, and how to reproduce it.
func PrintFinding(w io.Writer, folder *store.Folder, finding *store.Finding) {
	colors, finding := paletteFor(w), folder.Redacted(finding)
	fmt.Fprintf(w, "%s%s\n    %s\n    %s\n", headline(colors, finding), fixedMark(finding), wrapped(w, summary(finding))+optionsLine(finding),
		colors.faint(ReplayCommand(folder, finding)+reachedBy(finding)))
}

// optionsLine goes after a sentence about a finding.
func optionsLine(finding *store.Finding) string {
	if len(finding.Options) == 0 {
		return ""
	}
	return "\n    options: " + ShellCommand(finding.Options...)
}

func headline(colors palette, finding *store.Finding) string {
	line := colors.bold(Position(finding.Position)+":") + " " +
		colors.severity(finding.Severity, fmt.Sprintf("%s (%s)", finding.Kind, finding.Severity))
	if finding.Function != "" {
		line += " in " + Text(finding.Function)
	}
	return line
}

func fixedMark(finding *store.Finding) string {
	if finding.Fixed {
		return " [fixed]"
	}
	return ""
}

// summary is the best sentence known about a finding.
func summary(finding *store.Finding) string {
	text := finding.Message
	if finding.Explanation != nil && finding.Explanation.Text != "" {
		text = finding.Explanation.Text
	}
	if word := program.WordOf(finding.WordSize); word != program.Word64 {
		text += fmt.Sprintf(" (in a %d-bit build, %s)", word.Bits, word.Flag)
	}
	return text
}

// PrintDetails writes all that is known about a finding.
func PrintDetails(w io.Writer, folder *store.Folder, finding *store.Finding, harness bool) {
	colors, finding := paletteFor(w), folder.Redacted(finding)
	fmt.Fprintf(w, "%s%s\n    %s\n", headline(colors, finding), fixedMark(finding), wrapped(w, summary(finding)))
	if len(finding.Source) > 0 {
		fmt.Fprintln(w)
	}
	for _, line := range finding.Source {
		fmt.Fprintf(w, "%s %s\n", colors.faint(fmt.Sprintf("%8d |", line.Number)), sourceText(line.Text))
		if line.Number == finding.Line && finding.Column > 0 && finding.Column <= len(line.Text) {
			indent := strings.Repeat(" ", ansi.StringWidth(sourceText(line.Text[:finding.Column-1])))
			fmt.Fprintf(w, "%s %s%s\n", colors.faint("         |"), indent, colors.severity(finding.Severity, "^"))
		}
	}
	fmt.Fprintln(w)
	row := func(name, value string) {
		fmt.Fprintf(w, "    %s %s\n", colors.faint(fmt.Sprintf("%-10s", name)), value)
	}
	if explanation := finding.Explanation; explanation != nil && explanation.Condition != "" {
		row(conditionTitle(explanation), Text(explanation.Condition))
	}
	for _, stack := range stacksOf(finding) {
		name := cmp.Or(stack.event, "stack")
		for _, frame := range shownStack(stack.frames) {
			row(name, frameText(frame, Position))
			name = ""
		}
	}
	if finding.Earlier > 0 {
		row("after", earlierText(finding)+", in "+Text(filepath.Dir(folder.EarlierPaths(finding)[0])))
	}
	if len(finding.Options) > 0 {
		row("options", ShellCommand(finding.Options...))
	}
	row("input", Text(folder.InputPath(finding.ID))+" ("+sizeText(finding)+")")
	if path := folder.OutputPath(finding.ID); path != "" {
		row("output", Text(path))
	}
	if len(finding.Harnesses) > 0 {
		row("reached by", Text(strings.Join(finding.Harnesses, ", ")))
	}
	row("found by", Text(finding.FoundBy)+", after "+clock(finding.Seconds))
	row("replay", ReplayCommand(folder, finding))
	row("debug", folderCommand("debug", folder.Dir, finding.ID))
	if !needsReplay(folder, finding) {
		row("run", TargetCommand(folder, finding, harness))
	}
}

// eventStack is the stack of a failure, or of an event in the life of the memory that it concerns.
type eventStack struct {
	event  string
	frames []store.Frame
}

// stacksOf lists a finding's own stack, and then its memory's, the latest first.
func stacksOf(finding *store.Finding) []eventStack {
	stacks := []eventStack{{"", finding.Stack}, {"misused", finding.FaultStack}}
	if object := finding.Object; object != nil {
		made := "allocated"
		if object.Storage != "heap" {
			made = "declared"
		}
		stacks = append(stacks, eventStack{"freed", object.Freed}, eventStack{made, object.Allocated})
	}
	return slices.DeleteFunc(stacks, func(stack eventStack) bool { return len(stack.frames) == 0 })
}

func earlierText(finding *store.Finding) string {
	return plural(finding.Earlier, "earlier input") + " in the same process"
}

func conditionTitle(explanation *store.Explanation) string {
	if explanation.Indirect {
		return "last test"
	}
	return "fails if"
}

// shownStack leaves out the inside of the library function that a stack starts in.
func shownStack(stack []store.Frame) []store.Frame {
	user := slices.IndexFunc(stack, func(frame store.Frame) bool { return !frame.Library })
	return stack[max(user-1, 0):]
}

func frameText(frame store.Frame, position func(program.Position) string) string {
	place := Text(frame.Module)
	if frame.File != "" {
		place = position(frame.Position)
	}
	text := strings.TrimSpace(Text(frame.Function) + " " + place)
	if frame.Inlined {
		text += " (inlined)"
	}
	return text
}

func sizeText(finding *store.Finding) string {
	text := plural(finding.Size, "byte")
	switch {
	case finding.Minimized && finding.Size < finding.OriginalSize:
		return text + ", minimised from " + count(finding.OriginalSize)
	case finding.Minimized:
		return text + ", minimised"
	}
	return text
}

// Tally counts the findings that are not fixed: "3 findings (1 high, 2 low)".
func Tally(findings []*store.Finding) string {
	bySeverity, total := map[program.Severity]int{}, 0
	for _, finding := range findings {
		if !finding.Fixed {
			bySeverity[finding.Severity]++
			total++
		}
	}
	var parts []string
	for severity := program.High; severity >= program.Low; severity-- {
		if n := bySeverity[severity]; n > 0 {
			parts = append(parts, count(n)+" "+severity.String())
		}
	}
	if total == 0 {
		return "no findings"
	}
	return plural(total, "finding") + " (" + strings.Join(parts, ", ") + ")"
}

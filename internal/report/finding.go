package report

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"lurcher/internal/program"
	"lurcher/internal/store"
)

// ReplayCommand is the shell command that reproduces a finding.
func ReplayCommand(folder *store.Folder, finding *store.Finding) string {
	dir := folder.Dir
	if strings.HasPrefix(dir, "-") {
		dir = "./" + dir
	}
	return ShellCommand("lurcher", "replay", dir, finding.ID)
}

// TargetCommand is the shell command that gives a finding's input to the user's
// own program, for a debugger or a sanitizer build.
func TargetCommand(folder *store.Folder, finding *store.Finding, harness bool) string {
	input, dir := folder.InputPath(finding.ID), otherWorkDir(folder.Campaign)
	if dir == "" {
		return runCommand(folder.Campaign, input, harness)
	}
	if absolute, err := filepath.Abs(input); err == nil {
		input = absolute
	}
	return "(" + ShellCommand("cd", dir) + " && " + runCommand(folder.Campaign, input, harness) + ")"
}

// otherWorkDir is the folder that the campaign's command starts from, unless that is the present one or is gone.
func otherWorkDir(campaign store.Campaign) string {
	there, err := os.Stat(campaign.WorkDir)
	if here, _ := os.Stat("."); err != nil || os.SameFile(here, there) {
		return ""
	}
	return campaign.WorkDir
}

func runCommand(campaign store.Campaign, input string, harness bool) string {
	words, placed := make([]string, len(campaign.Command)), false
	for i, word := range campaign.Command {
		words[i] = strings.ReplaceAll(word, "@@", input)
		placed = placed || words[i] != word
	}
	// A folder from lurcher build stands for a program, but a shell cannot run it.
	exported := program.Build{Dir: words[0]}
	if !filepath.IsAbs(exported.Dir) {
		exported.Dir = filepath.Join(campaign.WorkDir, exported.Dir)
	}
	if _, err := os.Stat(exported.Sanitize()); err == nil {
		words[0] = strings.TrimSuffix(words[0], "/") + "/" + filepath.Base(exported.Sanitize())
	}
	if len(campaign.Env) > 0 {
		words = slices.Concat([]string{"env"}, campaign.Env, words)
	}
	switch {
	case placed:
		return ShellCommand(words...)
	case harness:
		return ShellCommand(append(words, input)...)
	}
	return ShellCommand(words...) + " < " + ShellCommand(input)
}

// PrintFinding writes a finding in brief: where, what, and how to reproduce it.
func PrintFinding(w io.Writer, folder *store.Folder, finding *store.Finding) {
	colors := paletteFor(w)
	fmt.Fprintf(w, "%s%s\n    %s\n    %s\n", headline(colors, finding), fixedMark(finding), wrapped(w, summary(finding)),
		colors.faint(ReplayCommand(folder, finding)))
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
	if finding.Explanation != nil && finding.Explanation.Text != "" {
		return finding.Explanation.Text
	}
	return finding.Message
}

// PrintDetails writes all that is known about a finding.
func PrintDetails(w io.Writer, folder *store.Folder, finding *store.Finding, harness bool) {
	colors := paletteFor(w)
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
	name := "stack"
	for _, frame := range shownStack(finding.Stack) {
		row(name, frameText(frame, Position))
		name = ""
	}
	row("input", Text(folder.InputPath(finding.ID))+" ("+sizeText(finding)+")")
	if path := folder.OutputPath(finding.ID); path != "" {
		row("output", Text(path))
	}
	row("found by", Text(finding.FoundBy)+", after "+clock(finding.Seconds))
	row("replay", ReplayCommand(folder, finding))
	row("run", TargetCommand(folder, finding, harness))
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

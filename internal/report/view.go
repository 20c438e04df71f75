package report

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"lurcher/internal/store"
)

const (
	latestFindings = 6
	widestView     = 100
)

// view is the state of the progress display, and its layout.
type view struct {
	colors    palette
	title     string
	stats     store.Stats
	findings  []*store.Finding // the oldest first
	listWraps bool
	rate      float64
	// began, limit and lastEdge are in the campaign's seconds.
	began, limit, lastEdge float64
}

func (v *view) observe(stats store.Stats, earlier store.Sample) {
	if stats.Edges > v.stats.Edges {
		v.lastEdge = stats.Seconds
	}
	if stats.Seconds > earlier.Seconds && stats.Execs >= earlier.Execs {
		v.rate = float64(stats.Execs-earlier.Execs) / (stats.Seconds - earlier.Seconds)
	}
	v.stats = stats
}

// line is the view for a log.
func (v *view) line() string {
	s := v.stats
	_, wraps := Fold(v.findings, v.listWraps)
	return fmt.Sprintf("[%s] runs %d (%.0f/s), edges %d, corpus %d, checks reached %d, triggered %d, findings %d; inputs by mutation %d, by solving %d",
		clock(s.Seconds), s.Execs, v.rate, s.Edges, s.Corpus, s.ChecksReached, s.ChecksTriggered, max(s.Findings-wraps, 0),
		s.Mutation.Inputs, s.Solving.Inputs) + v.nodesInLine()
}

// render lays the view out. No line reaches the last column and the lines never
// fill the screen: either would make the terminal scroll under the next redraw.
func (v *view) render(width, height int) []string {
	width = min(width-1, widestView)
	lines := slices.Concat([]string{""}, v.heading(width), v.totals(), []string{""}, v.yields(), []string{""},
		v.nodes(max(height-23, 3)), v.harnesses(max(height-23, 3)), v.latest())
	lines = lines[:min(len(lines), max(height-1, 1))]
	for i, line := range lines {
		lines[i] = ansi.Truncate(line, width, "…")
	}
	return lines
}

func (v *view) heading(width int) []string {
	elapsed := clock(v.stats.Seconds)
	done := 0
	if v.limit > 0 {
		elapsed += " of " + clock(v.began+v.limit+0.5)
		done = min(max(int(float64(width)*(v.stats.Seconds-v.began)/v.limit+0.5), 0), width)
	}
	const name = "lurcher "
	room := max(width-len(name)-len(elapsed), 2)
	return []string{
		v.colors.bold(name) + pad(ansi.Truncate(v.title, room-1, "…"), room) + elapsed,
		strings.Repeat("━", done) + v.colors.faint(strings.Repeat("─", width-done)),
	}
}

func (v *view) totals() []string {
	s := v.stats
	row := func(name, figure, rest string) string {
		return v.colors.faint(pad(name, 9)) + v.colors.bold(fmt.Sprintf("%13s", figure)) + "  " + rest
	}
	runs, pace := v.runs()
	return []string{
		row("runs", runs, pace),
		row("edges", count(s.Edges), fmt.Sprintf("%s of %s, the last new one %s ago",
			percent(float64(s.Edges), float64(s.EdgesTotal)), count(s.EdgesTotal), clock(s.Seconds-v.lastEdge))),
		row("corpus", count(s.Corpus), fmt.Sprintf("inputs; runs that crashed %s, timed out %s", count(s.Crashes), count(s.Timeouts))),
		row("checks", count(s.ChecksReached), fmt.Sprintf("reached of %s: %s triggered, %s infeasible",
			count(s.ChecksTotal), count(s.ChecksTriggered), count(s.ChecksInfeasible))),
		row("solver", count(s.Solver.Tasks), fmt.Sprintf("tasks: %s sat, %s unsat, %s unknown",
			count(s.Solver.Sat), count(s.Solver.Unsat), count(s.Solver.Unknown))),
	}
}

func (v *view) yields() []string {
	const layout = "%13s%10s%10s%10s"
	total := v.stats.Mutation.Seconds + v.stats.Solving.Seconds
	row := func(name string, yield store.Yield) string {
		return v.colors.faint(pad(name, 9)) +
			fmt.Sprintf(layout, count(yield.Inputs), count(yield.Edges), count(yield.Findings), percent(yield.Seconds, total))
	}
	return []string{
		v.colors.faint(pad("found by", 9) + fmt.Sprintf(layout, "inputs", "edges", "findings", "time")),
		row("mutation", v.stats.Mutation),
		row("solving", v.stats.Solving),
	}
}

func (v *view) latest() []string {
	shown, wraps := Fold(v.findings, v.listWraps)
	lines := []string{v.colors.bold(Tally(shown))}
	if wraps > 0 {
		lines[0] += v.colors.faint(", and " + countWraps(wraps))
	}
	for _, finding := range slices.Backward(shown) {
		if finding.Fixed || len(lines) > latestFindings {
			continue
		}
		pos := finding.Position
		if pos.File != "" {
			pos.File = filepath.Base(pos.File)
		}
		lines = append(lines, fmt.Sprintf("%s %s %s %s", v.colors.severity(finding.Severity, pad(finding.Severity.String(), 6)),
			pad(string(finding.Kind), 17), pad(Text(pos.String()), 22), v.colors.faint(Text(finding.Function))))
	}
	return lines
}

func pad(text string, width int) string {
	return text + strings.Repeat(" ", max(width-ansi.StringWidth(text), 0))
}

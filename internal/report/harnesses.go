package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"lurcher/internal/program"
	"lurcher/internal/store"
)

// title says what a campaign runs.
func title(campaign store.Campaign) string {
	if campaign.IsProject() {
		return ShellCommand("--all", campaign.Command[0])
	}
	return ShellCommand(campaign.Command...)
}

// reachedBy is a comment that can follow a finding's command in a shell.
func reachedBy(finding *store.Finding) string {
	if len(finding.Harnesses) == 0 {
		return ""
	}
	return "  # reached by " + Text(strings.Join(finding.Harnesses, ", "))
}

// loadCoverage reads the manifest and the progress. Those of a project's harnesses
// are joined, so that a check which any of them has reached counts as reached.
func (c *Campaign) loadCoverage() error {
	var joiner program.Joiner
	whole := store.Progress{Checks: map[program.CheckID]store.CheckProgress{}, Sides: map[program.EdgeID]store.SideProgress{}}
	for _, folder := range c.Folder.Campaigns() {
		progress, err := folder.LoadProgress()
		if err != nil {
			return err
		}
		manifest, err := folder.Manifest()
		switch {
		case err != nil:
			c.Gap = err
			return nil
		case folder == c.Folder:
			c.Coverage = NewCoverage(manifest, &progress, c.Findings)
			return nil
		}
		edges, checks := joiner.Add(manifest)
		joinProgress(&whole, progress, edges, checks)
	}
	c.Coverage = NewCoverage(&joiner.Manifest, &whole, c.Findings)
	return nil
}

// joinProgress adds a harness's progress to a project's, given the new ids of its edges and checks.
func joinProgress(whole *store.Progress, part store.Progress, edges []program.EdgeID, checks []program.CheckID) {
	for _, edge := range part.Covered {
		if int(edge) < len(edges) {
			whole.Covered = append(whole.Covered, edges[edge])
		}
	}
	for edge, side := range part.Sides {
		if int(edge) < len(edges) {
			whole.Sides[edges[edge]] = side
		}
	}
	// A check is infeasible only if it is so in every harness that has reached it.
	order := []program.Verdict{program.Infeasible, program.Reached, program.Triggered}
	for id, check := range part.Checks {
		if int(id) >= len(checks) {
			continue
		}
		sum := whole.Checks[checks[id]]
		if slices.Index(order, check.Verdict) > slices.Index(order, sum.Verdict) {
			sum.Verdict = check.Verdict
		}
		sum.Attempts, sum.InfeasiblePaths = sum.Attempts+check.Attempts, sum.InfeasiblePaths+check.InfeasiblePaths
		whole.Checks[checks[id]] = sum
	}
}

// harnessRows puts those that have had the most time first, since a short table is cut at its end.
func harnessRows(harnesses []store.HarnessStats, listWraps bool) (rows []Row) {
	for _, h := range slices.SortedStableFunc(slices.Values(harnesses), func(a, b store.HarnessStats) int { return cmp.Compare(int(b.Seconds), int(a.Seconds)) }) {
		if !listWraps {
			h.Findings -= h.Wraps
		}
		rows = append(rows, Row{Text(h.Name), []string{
			Text(string(h.State)), clock(h.Seconds), count(h.Execs), count(h.Edges), count(h.Corpus), count(h.Findings),
		}})
	}
	return rows
}

// HarnessTable lists a project's harnesses; another campaign has none.
func (c *Campaign) HarnessTable() []Row { return harnessRows(c.Stats.Harnesses, c.ListWraps) }

// harnesses is a table of up to most harnesses, and a blank line.
func (v *view) harnesses(most int) []string {
	const widestName = 40
	rows, width := harnessRows(v.stats.Harnesses, v.listWraps), len("harness")
	for _, row := range rows {
		width = min(max(width, ansi.StringWidth(row.Name)), widestName)
	}
	return v.table(Row{"harness", []string{"state", "time", "runs", "edges", "corpus", "findings"}}, rows, most, func(row Row) string {
		return fmt.Sprintf("%s%9s%10s%14s%8s%8s%10s", pad(ansi.Truncate(row.Name, width, "…"), width),
			row.Cells[0], row.Cells[1], row.Cells[2], row.Cells[3], row.Cells[4], row.Cells[5])
	})
}

package cli

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"

	"lurcher/internal/argv"
	"lurcher/internal/program"
	"lurcher/internal/report"
	"lurcher/internal/trace"
)

// traceSummary is what `lurcher trace` prints.
type traceSummary struct {
	Outcome          string   `json:"outcome"`
	Seconds          float64  `json:"seconds"`
	InputSize        int      `json:"input_size"`
	Options          []string `json:"options,omitempty"`
	BytesRead        int      `json:"bytes_read"`
	Nodes            int      `json:"nodes"`
	Branches         int      `json:"branches"`
	DistinctBranches int      `json:"distinct_branches"`
	Checks           int      `json:"checks"`
	DistinctChecks   int      `json:"distinct_checks"`
	FailedChecks     int      `json:"failed_checks"`
	Accesses         int      `json:"accesses"`
	BoundedAccesses  int      `json:"bounded_accesses"`
	Allocations      int      `json:"allocations"`
	// Concretized sums Losses by reason.
	Concretized map[string]int `json:"concretized"`
	Losses      []lossRow      `json:"losses"`
	Truncated   string         `json:"truncated,omitempty"`
	Diagnosis   string         `json:"diagnosis,omitempty"`
	SelfCheck   string         `json:"self_check,omitempty"`
	Tasks       *int           `json:"tasks,omitempty"`
	Events      []eventRow     `json:"events,omitempty"`
}

// lossRow counts the losses of one reason at one position.
type lossRow struct {
	Reason string `json:"reason"`
	program.Position
	Count   int `json:"count"`
	meaning string
}

// eventRow is one line of --print.
type eventRow struct {
	Kind string `json:"kind"`
	program.Position
	Condition string `json:"condition"`
}

func summariseTrace(traced *trace.Trace) *traceSummary {
	s := &traceSummary{
		Outcome: traced.Outcome.String(), Seconds: traced.Outcome.Duration.Seconds(),
		InputSize: len(argv.File(traced.Input)), Options: argv.Words(traced.Input), BytesRead: traced.InputBytes, Nodes: traced.Nodes,
		Truncated: traced.Truncated, Diagnosis: traced.Diagnose(),
	}
	branches, checks, failed := map[uint32]bool{}, map[uint32]bool{}, map[uint32]bool{}
	for _, e := range traced.Events {
		switch e.Kind {
		case trace.Branch:
			s.Branches++
			branches[e.ID] = true
		case trace.Check:
			s.Checks++
			if checks[e.ID] = true; e.Failed {
				failed[e.ID] = true
			}
		case trace.Access, trace.Copy:
			if s.Accesses++; e.Bounded() {
				s.BoundedAccesses++
			}
		case trace.Alloc:
			s.Allocations++
		}
	}
	s.DistinctBranches, s.DistinctChecks, s.FailedChecks = len(branches), len(checks), len(failed)
	s.sumLosses(traced)
	return s
}

// sumLosses joins the sites of one position, such as the copies of an inlined function.
func (s *traceSummary) sumLosses(traced *trace.Trace) {
	s.Concretized, s.Losses = map[string]int{}, []lossRow{}
	rows := map[lossRow]int{}
	for _, loss := range traced.Losses {
		row := lossRow{Reason: loss.Reason.String(), Position: traced.Manifest().Sites[loss.Site].Pos, meaning: loss.Reason.Meaning()}
		if _, known := rows[row]; !known {
			rows[row], s.Losses = len(s.Losses), append(s.Losses, row)
		}
		s.Losses[rows[row]].Count += loss.Count
		s.Concretized[row.Reason] += loss.Count
	}
	slices.SortStableFunc(s.Losses, func(a, b lossRow) int { return b.Count - a.Count })
}

func listEvents(traced *trace.Trace) []eventRow {
	rows := make([]eventRow, len(traced.Events))
	for i, e := range traced.Events {
		rows[i] = eventRow{e.Kind.String(), traced.Position(e), traced.Respell(traced.Describe(i, report.Position))}
	}
	return rows
}

func (s *traceSummary) print(out io.Writer, inFull bool) {
	for i, row := range s.Events {
		fmt.Fprintf(out, "%6d  %-6s  %s  %s\n", i, row.Kind, report.Position(row.Position), row.Condition)
	}
	if len(s.Events) > 0 {
		fmt.Fprintln(out)
	}
	line := func(name, format string, args ...any) {
		fmt.Fprintf(out, "%-12s%s\n", name, fmt.Sprintf(format, args...))
	}
	line("run", "%s after %.1f ms", s.Outcome, 1000*s.Seconds)
	line("input", "%d bytes, %d read", s.InputSize, s.BytesRead)
	if len(s.Options) > 0 {
		line("options", "%s", report.ShellCommand(s.Options...))
	}
	line("nodes", "%d", s.Nodes)
	line("branches", "%d, %d distinct", s.Branches, s.DistinctBranches)
	line("checks", "%d, %d distinct, %d of them failed", s.Checks, s.DistinctChecks, s.FailedChecks)
	line("memory", "%d accesses, %d within known objects; %d allocations", s.Accesses, s.BoundedAccesses, s.Allocations)
	if s.Tasks != nil {
		line("tasks", "%d written", *s.Tasks)
	}
	if s.SelfCheck != "" {
		line("self-check", "%s", s.SelfCheck)
	}
	if s.Truncated != "" {
		line("cut short", "%s", s.Truncated)
	}
	if s.Diagnosis != "" {
		fmt.Fprintf(out, "\nNo branch depends on the input: %s.\n", report.Text(s.Diagnosis))
	}
	s.printLosses(out, inFull)
}

func (s *traceSummary) printLosses(out io.Writer, inFull bool) {
	const shown = 5
	if len(s.Losses) == 0 {
		fmt.Fprintln(out, "\nNo symbolic data was lost.")
	}
	printed := map[string]bool{}
	for _, first := range s.Losses {
		if printed[first.Reason] {
			continue
		}
		printed[first.Reason] = true
		rows := slices.DeleteFunc(slices.Clone(s.Losses), func(row lossRow) bool { return row.Reason != first.Reason })
		fmt.Fprintf(out, "\n%s: %d. Symbolic data was %s.\n", first.Reason, s.Concretized[first.Reason], first.meaning)
		table := tabwriter.NewWriter(out, 8, 0, 2, ' ', tabwriter.AlignRight)
		for i, row := range rows {
			if i == shown && !inFull {
				fmt.Fprintf(table, "\t  and %d more, which --print lists\n", len(rows)-shown)
				break
			}
			fmt.Fprintf(table, "%d\t  %s\n", row.Count, report.Position(row.Position))
		}
		_ = table.Flush() // the caller's buffer keeps the error
	}
}

package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"lurcher/internal/finding"
	"lurcher/internal/store"
)

// Replayed is a finding as it stands after a replay.
type Replayed struct {
	State finding.State `json:"state"`
	// Reason says why the finding is unverified.
	Reason string `json:"reason,omitempty"`
	*store.Finding
	// Retrial is the search for another input, if there was one.
	Retrial *finding.Retrial `json:"solved_again,omitempty"`
	// Output is what the program wrote to standard error.
	Output []byte `json:"-"`
}

// remark says what the state rests on.
func (r *Replayed) remark() string {
	switch {
	case r.State == finding.Unverified:
		return r.Reason
	case r.State == finding.Flaky:
		return "the input did not fail this time, though the program has not changed"
	case r.State == finding.PartlyFixed:
		return "the saved input passes, but this one fails: " + summary(r.Finding)
	case r.State != finding.Fixed:
		return summary(r.Finding)
	case r.Retrial == nil:
		return "the saved input passes; no other was tried"
	}
	text := fmt.Sprintf("the saved input passes, and solving again on %s found no other", plural(r.Retrial.Paths, "path"))
	if r.Retrial.Undecided > 0 {
		text += "; the solver gave up on " + plural(r.Retrial.Undecided, "task")
	}
	if r.Retrial.Cut {
		text += "; more paths are left, which lurcher fuzz will try"
	}
	return text
}

// PrintReplay writes each finding's state, and then the counts. Harmless wraps
// get one line in all, unless they are to be listed.
func PrintReplay(w io.Writer, folder *store.Folder, results []*Replayed, listWraps bool) {
	colors := paletteFor(w)
	wraps := 0
	results = slices.DeleteFunc(slices.Clone(results), func(result *Replayed) bool {
		// Any other state is trouble, which must be seen.
		settled := slices.Contains([]finding.State{finding.Fixed, finding.PartlyFixed, finding.Remains, finding.New}, result.State)
		shown, open := Fold([]*store.Finding{result.Finding}, listWraps || !settled)
		wraps += open
		return len(shown) == 0
	})
	counts := map[finding.State]int{}
	for _, result := range results {
		counts[result.State]++
		fmt.Fprintf(w, "%s %s\n    %s\n", colors.bold(string(result.State)+":"), headline(colors, result.Finding), wrapped(w, folder.Redact(result.remark()))+optionsLine(result.Finding))
		if result.State != finding.Fixed {
			fmt.Fprintf(w, "    %s\n", colors.faint(ReplayCommand(folder, result.Finding)))
		}
	}
	tally := "replayed " + plural(len(results)-counts[finding.New], "finding")
	for _, state := range []finding.State{finding.Fixed, finding.PartlyFixed, finding.Remains, finding.Flaky, finding.Unverified, finding.New} {
		if counts[state] > 0 {
			tally += fmt.Sprintf("; %s: %d", state, counts[state])
		}
	}
	fmt.Fprint(w, tally, "\n", WrapsLine(folder, wraps))
}

// PrintReplayInFull writes one finding with its source, its stack and the program's output.
func PrintReplayInFull(w io.Writer, folder *store.Folder, result *Replayed, harness bool) {
	if result.State == finding.Fixed || result.State == finding.Flaky || result.State == finding.Unverified {
		PrintReplay(w, folder, []*Replayed{result}, true)
		return
	}
	colors := paletteFor(w)
	for line := range strings.Lines(folder.Redact(string(result.Output))) {
		fmt.Fprintln(w, colors.faint("| "+sourceText(strings.TrimRight(line, "\r\n"))))
	}
	fmt.Fprint(w, colors.bold(string(result.State)+":"), " ")
	PrintDetails(w, folder, result.Finding, harness)
}

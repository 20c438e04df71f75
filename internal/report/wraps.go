package report

import (
	"slices"

	"lurcher/internal/program"
	"lurcher/internal/store"
)

// Harmless reports whether a finding is a legal wrap that was not seen to do harm.
// A real program has hundreds, which would bury its bugs.
func Harmless(finding *store.Finding) bool {
	return finding.Kind == program.UnsignedOverflow && finding.Severity == program.Low
}

// Fold takes the harmless wraps out of findings, unless they are to be listed,
// and counts those of them that are not fixed.
func Fold(findings []*store.Finding, listWraps bool) (shown []*store.Finding, wraps int) {
	shown = slices.DeleteFunc(slices.Clone(findings), func(finding *store.Finding) bool {
		folded := !listWraps && Harmless(finding)
		if folded && !finding.Fixed {
			wraps++
		}
		return folded
	})
	return shown, wraps
}

func countWraps(wraps int) string { return plural(wraps, "harmless unsigned wrap") }

// WrapsLine is the one line, with its end, that stands for the folded wraps. It is empty if there are none.
func WrapsLine(folder *store.Folder, wraps int) string {
	if wraps == 0 {
		return ""
	}
	return countWraps(wraps) + ", listed by " + folderCommand("findings", folder.Dir, "--all") + "\n"
}

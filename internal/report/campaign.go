package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"lurcher/internal/finding"
	"lurcher/internal/program"
	"lurcher/internal/store"
)

// Campaign is all that the reports are made from.
type Campaign struct {
	Folder   *store.Folder
	Stats    store.Stats
	Samples  []store.Sample
	Findings []*store.Finding
	Flaky    []*store.Finding
	// Damage names the findings that are damaged, and so missing from Findings.
	Damage error
	// Coverage is nil if the folder's manifest could not be read; Gap then says why.
	Coverage *Coverage
	Gap      error
	// Root is the folder that source paths are shown relative to.
	Root string
	// Fresh holds the ids of the findings that are new since a baseline. It is
	// nil if there is no baseline.
	Fresh map[string]bool
	// ListWraps treats harmless wraps like any other finding.
	ListWraps bool
}

// Load reads a campaign folder, which may be in use.
func Load(folder *store.Folder) (*Campaign, error) {
	c := &Campaign{Folder: folder}
	var err error
	if c.Stats, err = folder.LoadStats(); err != nil {
		return nil, err
	}
	if c.Samples, err = folder.Samples(); err != nil {
		return nil, err
	}
	if c.Findings, err = folder.SoundFindings(); err != nil {
		return nil, err
	}
	c.Damage = folder.Damage()
	if c.Flaky, err = folder.Flaky(); err != nil {
		return nil, err
	}
	if err := c.loadCoverage(); err != nil {
		return nil, err
	}
	c.Root = c.guessRoot()
	return c, nil
}

// IsReport reports whether content is a page, a SARIF log or a tracefile of Lurcher's, which a new one may replace.
func IsReport(content []byte) bool { return isPage(content) || isSARIF(content) || isLCOV(content) }

// Harness reports whether the program is known to take its input through LLVMFuzzerTestOneInput.
func (c *Campaign) Harness() bool { return c.Coverage != nil && c.Coverage.manifest.Harness }

func (c *Campaign) position(pos program.Position) string {
	pos.File = c.publicPath(pos.File)
	return Text(pos.String())
}

// PrintSummary writes the totals, the worst blockers, and as many functions that are not fuzzed.
func (c *Campaign) PrintSummary(w io.Writer, blockers int) {
	colors := paletteFor(w)
	shown, wraps := Fold(c.Findings, c.ListWraps)
	v := view{colors: colors, stats: c.Stats, rate: float64(c.Stats.Execs) / max(c.Stats.Seconds, 1), lastEdge: c.lastEdge(), listWraps: c.ListWraps}
	fmt.Fprintf(w, "%s, for %s\n\n", colors.bold(title(c.Folder.Campaign)), clock(c.Stats.Seconds))
	for _, line := range slices.Concat(v.totals(), []string{""}, v.yields(), []string{""}, v.nodes(len(c.Stats.Nodes)), v.harnesses(len(c.Stats.Harnesses)), []string{colors.bold(Tally(shown))}) {
		fmt.Fprintln(w, line)
	}
	fmt.Fprint(w, WrapsLine(c.Folder, wraps))
	if c.Coverage == nil {
		return
	}
	var sources finding.Sources
	for i, blocker := range c.Coverage.Blockers(blockers) {
		if i == 0 {
			fmt.Fprintf(w, "\n%s\n", colors.bold("Blockers: the sides never taken that guard the most unreached checks"))
		}
		fmt.Fprintf(w, "%7s  %s\n", count(blocker.Checks), strings.TrimSpace(colors.bold(Position(blocker.Position))+" "+blocker.place(&sources)))
		if code := blocker.code(&sources); code != "" {
			fmt.Fprintf(w, "         | %s\n", ansi.Truncate(code, widestView, "…"))
		}
		fmt.Fprintf(w, "         %s\n", colors.faint(blocker.Why()))
	}
	c.printUnfuzzed(w, blockers)
}

// lastEdge is when the last new edge was seen.
func (c *Campaign) lastEdge() float64 {
	for _, sample := range c.Samples {
		if sample.Edges >= c.Stats.Edges {
			return min(sample.Seconds, c.Stats.Seconds)
		}
	}
	return c.Stats.Seconds
}

package report

import (
	"bufio"
	"embed"
	"fmt"
	"html/template"
	"io"
	"path/filepath"

	"lurcher/internal/finding"
	"lurcher/internal/program"
	"lurcher/internal/store"
)

//go:embed page.html page.css
var assets embed.FS

const listedBlockers = 25

// page is what page.html shows. Its strings have passed through Text.
type page struct {
	*Campaign
	Name, Command string
	Style         template.CSS
	Groups        []findingGroup
	Plots         []plot
	Blockers      []blockerRow
	Listings      []*listing
}

type findingGroup struct {
	Title, Class string
	Folded       bool
	Cards        []findingCard
}

type findingCard struct {
	*store.Finding
	Open, Fresh        bool
	Where, Sink        link
	Summary, InputSize string
	Replay, Run        string
	Code               []listedLine
	Frames             []frameRow
	Hex                []hexRow
	HexRest            int
}

type frameRow struct {
	Text    string
	Library bool
}

type blockerRow struct {
	Blocker
	Where       link
	Place, Code string
}

// link is a position, with the anchor of its line if that is listed.
type link struct{ Text, Anchor string }

// WriteHTML writes the report as one page that loads nothing and runs no script.
func (c *Campaign) WriteHTML(w io.Writer) error {
	p, err := c.newPage()
	if err != nil {
		return err
	}
	layout, err := template.New("page.html").Funcs(template.FuncMap{
		"text": Text, "clock": clock, "plural": plural, "tally": Tally, "count": count[int], "count64": count[uint64],
		"percent": func(part, whole int) string { return percent(float64(part), float64(whole)) },
		"share":   func(part, other float64) string { return percent(part, part+other) },
	}).ParseFS(assets, "page.html")
	if err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	if err := layout.Execute(out, p); err != nil {
		return err
	}
	return out.Flush()
}

func (c *Campaign) newPage() (*page, error) {
	style, err := assets.ReadFile("page.css")
	if err != nil {
		return nil, err
	}
	command := c.Folder.Campaign.Command
	p := &page{
		Campaign: c, Name: Text(filepath.Base(command[0])), Command: ShellCommand(command...),
		Style: template.CSS(style), Plots: plots(c.Samples, c.Stats.Sample()),
	}
	if c.Coverage != nil {
		var sources finding.Sources
		if p.Listings, err = c.listings(&sources); err != nil {
			return nil, err
		}
		for _, blocker := range c.Coverage.Blockers(listedBlockers) {
			p.Blockers = append(p.Blockers, blockerRow{blocker, p.link(blocker.Position), blocker.place(&sources), blocker.code(&sources)})
		}
	}
	return p, p.groupFindings()
}

func (p *page) groupFindings() error {
	const opened = 3
	p.Groups = []findingGroup{
		{Title: "High", Class: "high"}, {Title: "Medium", Class: "medium"}, {Title: "Low", Class: "low"},
		{Title: "Low, and not seen to depend on the input", Class: "low", Folded: true},
		{Title: "Fixed", Class: "fixed", Folded: true},
	}
	incidental, fixed := &p.Groups[3], &p.Groups[4]
	for i, finding := range p.Findings {
		card, err := p.newCard(finding)
		if err != nil {
			return err
		}
		group := &p.Groups[program.High-finding.Severity]
		if finding.Fixed {
			group = fixed
		} else if finding.Incidental() {
			group = incidental
		}
		card.Open = i < opened && !group.Folded
		group.Cards = append(group.Cards, card)
	}
	return nil
}

func (p *page) newCard(finding *store.Finding) (findingCard, error) {
	card := findingCard{
		Finding: finding, Fresh: p.Fresh[finding.ID], Where: p.link(finding.Position), Summary: Text(summary(finding)),
		InputSize: sizeText(finding), Replay: ReplayCommand(p.Folder, finding), Run: TargetCommand(p.Folder, finding, p.Harness()),
	}
	if finding.Explanation != nil && finding.Explanation.Consequence != nil {
		card.Sink = p.link(finding.Explanation.Consequence.Position)
	}
	for _, frame := range shownStack(finding.Stack) {
		card.Frames = append(card.Frames, frameRow{frameText(frame, p.position), frame.Library})
	}
	var text []string
	for _, line := range finding.Source {
		text = append(text, line.Text)
	}
	code, err := highlight(text)
	if err != nil {
		return card, err
	}
	for i, line := range finding.Source {
		card.Code = append(card.Code, listedLine{Number: line.Number, Code: code[i]})
		if line.Number == finding.Line {
			card.Code[i].Class = "culprit"
		}
	}
	input, err := p.Folder.FindingInput(finding.ID)
	card.Hex, card.HexRest = hexRows(input, finding.Explanation)
	return card, err
}

// link gives the position's line an anchor, if the line is listed.
func (p *page) link(pos program.Position) link {
	result := link{Text: p.position(pos)}
	for _, file := range p.Listings {
		if file.path == pos.File && pos.Line > 0 && pos.Line <= len(file.Lines) {
			result.Anchor = fmt.Sprintf("%s-%d", file.Anchor, pos.Line)
			file.Lines[pos.Line-1].Anchor = result.Anchor
		}
	}
	return result
}

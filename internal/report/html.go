package report

import (
	"bufio"
	"bytes"
	"cmp"
	"embed"
	"fmt"
	"html/template"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"lurcher/internal/finding"
	"lurcher/internal/program"
	"lurcher/internal/store"
)

//go:embed page.html page.css
var assets embed.FS

const listedBlockers = 25

// page is what page.html shows. Its strings have passed through Text, but for the names of functions.
type page struct {
	*Campaign
	Name, Command, Tally string
	Style                template.CSS
	Index                []findingCard
	Groups               []findingGroup
	Plots                []plot
	Blockers             []blockerRow
	Unfuzzed             []unfuzzedRow
	MoreUnfuzzed         int
	Listings             []*listing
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
	OptionsText        string
	Code               []listedLine
	After              string
	Stacks             []stackRows
	Hex                []hexRow
	HexRest            int
}

type stackRows struct {
	Title  string
	Frames []frameRow
}

type frameRow struct {
	Function, Place string
	Library         bool
}

type blockerRow struct {
	Blocker
	Where       link
	Place, Code string
}

// link is a position, with the anchor of its line if that is listed.
type link struct{ Text, Anchor string }

// isPage knows the page by its title.
func isPage(content []byte) bool {
	head, _, _ := bytes.Cut(content, []byte("</title>"))
	return bytes.HasPrefix(head, []byte("<!doctype html>")) && bytes.HasSuffix(head, []byte(" · "+toolName))
}

// WriteHTML writes the report as one page that loads nothing and runs no script.
func (c *Campaign) WriteHTML(w io.Writer) error {
	p, err := c.newPage()
	if err != nil {
		return err
	}
	layout, err := template.New("page.html").Funcs(template.FuncMap{
		"text":      func(text string) string { return Text(c.publicText(text)) },
		"base":      filepath.Base,
		"short":     shortName,
		"flakyPath": func(id string) string { return Text(c.inPublicFolder(c.Folder.FlakyPath(id))) },
		"clock":     clock, "plural": plural, "count": count[int], "count64": count[uint64],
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
	command := c.publicCampaign().Command
	shown, _ := Fold(c.Findings, c.ListWraps)
	p := &page{
		Campaign: c, Name: Text(filepath.Base(command[0])), Command: ShellCommand(command...), Tally: Tally(shown),
		Style: template.CSS(style), Plots: plots(c.Samples, c.Stats.Sample()),
	}
	if c.Coverage != nil {
		var sources finding.Sources
		if p.Listings, err = c.listings(&sources); err != nil {
			return nil, err
		}
		p.addUnfuzzed()
		for _, blocker := range c.Coverage.Blockers(listedBlockers) {
			p.Blockers = append(p.Blockers, blockerRow{blocker, p.link(blocker.Position), c.publicText(blocker.place(&sources)), blocker.code(&sources)})
		}
	}
	return p, p.groupFindings()
}

// groupFindings makes the cards, and the table of those that are not folded away.
func (p *page) groupFindings() error {
	const mostOpened = 3
	p.Groups = []findingGroup{
		{Title: "High", Class: "high"}, {Title: "Medium", Class: "medium"}, {Title: "Low", Class: "low"},
		{Title: "Low, and not seen to depend on the input", Class: "low", Folded: true},
		{Title: "Harmless unsigned wraps", Class: "low", Folded: true},
		{Title: "Fixed", Class: "fixed", Folded: true},
	}
	incidental, wraps, fixed := &p.Groups[3], &p.Groups[4], &p.Groups[5]
	isKnown := func(finding *store.Finding) bool { return !p.Fresh[finding.ID] }
	isFresh := func(finding *store.Finding) bool { return p.Fresh[finding.ID] }
	for _, finding := range slices.Concat(slices.DeleteFunc(slices.Clone(p.Findings), isKnown), slices.DeleteFunc(slices.Clone(p.Findings), isFresh)) {
		card, err := p.newCard(finding)
		if err != nil {
			return err
		}
		group := &p.Groups[program.High-finding.Severity]
		switch {
		case finding.Fixed:
			group = fixed
		case Harmless(finding) && !p.ListWraps:
			group = wraps
		case finding.Incidental():
			group = incidental
		}
		if !group.Folded {
			card.Open = len(p.Index) < mostOpened
			p.Index = append(p.Index, card)
		}
		group.Cards = append(group.Cards, card)
	}
	return nil
}

func (p *page) newCard(finding *store.Finding) (findingCard, error) {
	card := findingCard{
		Finding: finding, Fresh: p.Fresh[finding.ID], Where: p.link(finding.Position), Summary: Text(p.publicText(summary(finding))),
		OptionsText: ShellCommand(finding.Options...), InputSize: sizeText(finding), Replay: folderCommand("replay", p.publicFolder(), finding.ID),
	}
	if !needsReplay(p.Folder, finding) {
		card.Run = p.publicTargetCommand(finding)
	}
	if finding.Earlier > 0 {
		card.After = earlierText(finding)
	}
	if finding.Explanation != nil && finding.Explanation.Consequence != nil {
		card.Sink = p.link(finding.Explanation.Consequence.Position)
	}
	for _, stack := range stacksOf(finding) {
		title := cmp.Or(stack.event, "stack")
		rows := stackRows{Title: strings.ToUpper(title[:1]) + title[1:]}
		for _, frame := range shownStack(stack.frames) {
			function := frame.Function
			frame.Function, frame.Module = "", p.publicPath(frame.Module)
			rows.Frames = append(rows.Frames, frameRow{function, frameText(frame, p.position), frame.Library})
		}
		card.Stacks = append(card.Stacks, rows)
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
	input, err := p.Folder.ShownInput(finding.ID)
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

package report

import (
	"cmp"
	"fmt"
	"html/template"
	"maps"
	"os"
	"slices"

	"lurcher/internal/finding"
	"lurcher/internal/program"
)

// mostListedLines keeps the report small enough for a browser.
const mostListedLines = 100_000

// listing is one source file, annotated.
type listing struct {
	path         string
	Name, Anchor string
	// Ran and Marked count the lines that ran, and those of which anything is known.
	Ran, Marked, Findings int
	Lines                 []listedLine
	// Omitted says why the lines are left out, if they are.
	Omitted string
	// Changed is set if the file is newer than the campaign's last session.
	Changed bool
}

type listedLine struct {
	Number int
	Code   template.HTML
	// Class is "ran", "partial", "missed" or empty.
	Class string
	// Anchor is set if something links to the line.
	Anchor string
	Badges []badge
}

// badge stands for the checks of a line that have one kind and verdict.
type badge struct {
	Class, Text, Finding string
}

// listings annotates the files that hold findings or have run, in that order.
func (c *Campaign) listings(sources *finding.Sources) ([]*listing, error) {
	marks, badges := c.Coverage.marks(), c.badges()
	var all []*listing
	for _, path := range slices.Sorted(maps.Keys(marks)) {
		file := &listing{path: path, Name: c.position(program.Position{File: path}), Marked: len(marks[path])}
		for _, mark := range marks[path] {
			file.Ran += int(mark & lineRan)
		}
		for _, finding := range c.Findings {
			if finding.File == path && !finding.Fixed && (c.ListWraps || !Harmless(finding)) {
				file.Findings++
			}
		}
		if !finding.IsSystemSource(path) {
			all = append(all, file)
		}
	}
	slices.SortStableFunc(all, func(a, b *listing) int { return cmp.Or(cmp.Compare(b.Findings, a.Findings), cmp.Compare(b.Ran, a.Ran)) })
	room := mostListedLines
	for i, file := range all {
		file.Anchor = fmt.Sprint("s", i)
		if file.Ran == 0 && file.Findings == 0 {
			file.Omitted = "never ran"
			continue
		}
		switch text := sources.Lines(file.path); {
		case len(text) == 0:
			file.Omitted = "source not found"
		case len(text) > room:
			file.Omitted = "left out for size"
		default:
			room -= len(text)
			if info, err := os.Stat(file.path); err == nil {
				file.Changed = info.ModTime().After(c.Folder.LastStart())
			}
			code, err := highlight(text)
			if err != nil {
				return nil, err
			}
			for i := range code {
				at := program.Position{File: file.path, Line: i + 1}
				file.Lines = append(file.Lines, listedLine{Number: at.Line, Code: code[i], Class: marks[at.File][at.Line].class(), Badges: badges[at]})
			}
		}
	}
	return all, nil
}

func (m lineMark) class() string {
	switch {
	case m&linePartial != 0:
		return "partial"
	case m&lineRan != 0:
		return "ran"
	case m&lineMissed != 0:
		return "missed"
	}
	return ""
}

// badges gives each line's findings and verdicts, keyed by a position without a column.
func (c *Campaign) badges() map[program.Position][]badge {
	lines := map[program.Position][]badge{}
	add := func(pos program.Position, b badge) {
		if pos.Column = 0; !slices.Contains(lines[pos], b) {
			lines[pos] = append(lines[pos], b)
		}
	}
	for _, finding := range c.Findings {
		if !finding.Fixed {
			add(finding.Position, badge{finding.Severity.String(), string(finding.Kind) + ": triggered", finding.ID})
		}
	}
	for _, check := range c.Coverage.Checks(false) {
		if check.Finding == "" {
			add(check.Position, badge{Text: Text(string(check.Kind)) + ": " + check.Status()})
		}
	}
	return lines
}

package report

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"lurcher/internal/finding"
	"lurcher/internal/program"
	"lurcher/internal/store"
)

const (
	toolName    = "Lurcher"
	sourceRoot  = "SRCROOT"
	fingerprint = "lurcherFindingId/v1"
	lineHash    = "primaryLocationLineHash"
)

// Code scanning refuses a file with more results or gzipped bytes, and shows no more locations.
const (
	mostResults    = 25_000
	mostGzipped    = 10_000_000
	mostLocations  = 100
	longestSummary = 1024
)

// grades gives each severity's level, and a score in the band that code scanning calls by its name.
var grades = map[program.Severity]struct{ level, score string }{
	program.High: {"error", "8.0"}, program.Medium: {"warning", "5.5"}, program.Low: {"note", "2.0"},
}

// isSARIF reports whether content is a log that holds Lurcher's results alone.
func isSARIF(content []byte) bool {
	var log sarifLog
	return json.Unmarshal(content, &log) == nil && len(log.Runs) == 1 && log.Runs[0].Tool.Driver.Name == toolName
}

// WriteSARIF writes the findings that are not fixed as SARIF 2.1.0, within the
// limits of GitHub's code scanning. It counts the least severe that did not fit.
func (c *Campaign) WriteSARIF(w io.Writer) (leftOut int, err error) {
	return c.writeSARIF(w, mostResults, mostGzipped)
}

func (c *Campaign) writeSARIF(w io.Writer, maxResults, maxGzipped int) (leftOut int, err error) {
	findings, _ := Fold(c.Findings, c.ListWraps)
	findings = slices.DeleteFunc(findings, func(f *store.Finding) bool { return f.Fixed })
	run := sarifRun{
		ColumnKind: "unicodeCodePoints", Results: []sarifResult{},
		Bases: map[string]sarifArtifact{sourceRoot: {Description: sarifText{"The root of the source tree."}}},
	}
	driver := &run.Tool.Driver
	driver.Name, driver.Rules = toolName, sarifRules(findings)
	hashes := map[string][]string{}
	for _, f := range findings[:min(len(findings), maxResults)] {
		result := c.sarifResult(f, hashes)
		result.RuleIndex = slices.IndexFunc(driver.Rules, func(rule sarifRule) bool { return rule.ID == result.RuleID })
		run.Results = append(run.Results, result)
	}
	for {
		text, err := json.MarshalIndent(sarifLog{"https://json.schemastore.org/sarif-2.1.0.json", "2.1.0", []sarifRun{run}}, "", "  ")
		var packed bytes.Buffer
		packer := gzip.NewWriter(&packed)
		_, packErr := packer.Write(text)
		if err := errors.Join(err, packErr, packer.Close()); err != nil {
			return 0, err
		}
		if packed.Len() <= maxGzipped || len(run.Results) == 0 {
			_, err := w.Write(append(text, '\n'))
			return len(findings) - len(run.Results), err
		}
		run.Results = run.Results[:len(run.Results)*3/4]
	}
}

// sarifRules describes every kind. Code scanning takes an alert's security
// severity from its rule, so that is no lower than any of the rule's findings.
func sarifRules(findings []*store.Finding) []sarifRule {
	kinds, worst := slices.Clone(finding.Kinds), map[program.Kind]program.Severity{}
	for _, f := range findings {
		if worst[f.Kind] == 0 && finding.KindOf(f.Kind).Name == "" {
			kinds = append(kinds, finding.Kind{Name: f.Kind, Severity: f.Severity, Summary: "A failure of a kind that a later Lurcher knows"})
		}
		worst[f.Kind] = max(worst[f.Kind], f.Severity)
	}
	var rules []sarifRule
	for _, kind := range kinds {
		text := sarifText{kind.Summary + "."}
		rule := sarifRule{
			ID: string(kind.Name), ShortDescription: text, FullDescription: text,
			Help: sarifText{"The campaign folder holds an input that proves this. Run the result's lurcher replay command to see it fail."},
		}
		rule.Default.Level = grades[kind.Severity].level
		rule.Properties.Tags, rule.Properties.Precision = []string{"security"}, "very-high"
		rule.Properties.SecuritySeverity = grades[max(kind.Severity, worst[kind.Name])].score
		if kind.CWE != 0 {
			rule.Properties.Tags = append(rule.Properties.Tags, fmt.Sprintf("external/cwe/cwe-%03d", kind.CWE))
		}
		rules = append(rules, rule)
	}
	return rules
}

// sarifResult describes a finding. Hashes keeps the line hashes of the files read so far.
func (c *Campaign) sarifResult(f *store.Finding, hashes map[string][]string) sarifResult {
	pos := c.primaryPosition(f)
	if _, known := hashes[pos.File]; !known {
		hashes[pos.File] = c.hashLines(pos.File)
	}
	result := sarifResult{
		RuleID: string(f.Kind), Level: grades[f.Severity].level, Locations: []sarifLocation{c.sarifLocation(pos, f.Function)},
		// Without the source, the id is as steady from one upload to the next.
		Fingerprints: map[string]string{fingerprint: f.ID, lineHash: f.ID + ":1"},
	}
	if lines := hashes[pos.File]; pos.Line > 0 && pos.Line <= len(lines) {
		result.Fingerprints[lineHash] = lines[pos.Line-1]
	}
	message := sarifMessage(ansi.Truncate(Text(c.publicText(summary(f))), longestSummary, "…")) + "."
	// Code scanning shows a related location only if the message links to it.
	relate := func(pos program.Position, function, what string) {
		location := c.sarifLocation(pos, function)
		location.ID, location.Message.Text = len(result.RelatedLocations)+1, sarifMessage(what)+" here."
		result.RelatedLocations = append(result.RelatedLocations, location)
		message += fmt.Sprintf(" %s [here](%d).", sarifMessage(what), location.ID)
	}
	for _, stack := range stacksOf(f) {
		entry := sarifStack{}
		for _, frame := range stack.frames[:min(len(stack.frames), mostLocations)] {
			entry.Frames = append(entry.Frames, sarifFrame{c.sarifLocation(frame.Position, frame.Function)})
		}
		if stack.event != "" {
			entry.Message.Text = "Where the memory was " + stack.event + "."
			if frame := ownFrame(stack.frames); frame != nil {
				relate(frame.Position, frame.Function, "The memory was "+stack.event)
			}
		}
		result.Stacks = append(result.Stacks, entry)
	}
	if f.Explanation != nil && f.Explanation.Consequence != nil && f.Explanation.Consequence.File != "" {
		relate(f.Explanation.Consequence.Position, "", "The value is used as "+f.Explanation.Consequence.Use)
	}
	if len(f.Options) > 0 {
		message += " It needs the options: " + sarifMessage(ansi.Truncate(ShellCommand(f.Options...), longestSummary, "…")) + "."
	}
	if len(f.Harnesses) > 0 {
		message += " Reached by " + sarifMessage(strings.Join(f.Harnesses, ", ")) + "."
	}
	result.Message.Text = message + " To reproduce: " + sarifMessage(folderCommand("replay", c.publicFolder(), f.ID))
	if c.Fresh != nil {
		result.BaselineState = map[bool]string{true: "new", false: "unchanged"}[c.Fresh[f.ID]]
	}
	return result
}

// ownFrame is the innermost frame in the program's own source, or nil.
func ownFrame(stack []store.Frame) *store.Frame {
	for i := range stack {
		if !stack[i].Library && stack[i].File != "" {
			return &stack[i]
		}
	}
	return nil
}

// primaryPosition always has a file, since code scanning refuses a result without one.
func (c *Campaign) primaryPosition(f *store.Finding) program.Position {
	pos := f.Position
	for _, line := range f.Source {
		if line.Number == pos.Line && pos.Column > 0 && pos.Column <= len(line.Text) {
			pos.Column = len([]rune(line.Text[:pos.Column-1])) + 1 // clang counts bytes
		}
	}
	if pos.File != "" {
		return pos
	}
	if frame := ownFrame(f.Stack); frame != nil {
		return frame.Position
	}
	return program.Position{File: filepath.Base(c.Folder.Of(f.ID).Campaign.Command[0])}
}

// hashLines gives nil for a source that cannot be read.
func (c *Campaign) hashLines(path string) []string {
	if !filepath.IsAbs(path) {
		path = filepath.Join(c.Root, path)
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	source, err := os.ReadFile(path)
	if err != nil {
		return nil
	}
	return lineHashes(source)
}

func (c *Campaign) sarifLocation(pos program.Position, function string) (location sarifLocation) {
	if function != "" {
		location.Logical = []sarifFunction{{Text(c.publicText(function)), "function"}}
	}
	if pos.File != "" {
		line, column := max(pos.Line, 1), max(pos.Column, 1)
		location.Physical.Artifact = sarifArtifact{URI: (&url.URL{Path: c.publicPath(pos.File)}).String(), Base: sourceRoot}
		location.Physical.Region = sarifRegion{line, column, line, column + 1}
	}
	return location
}

// sarifMessage keeps text from being read as a placeholder or as a link, which
// SARIF allows even in plain messages.
func sarifMessage(text string) string {
	return strings.NewReplacer("{", "{{", "}", "}}", "](", "] (").Replace(Text(text))
}

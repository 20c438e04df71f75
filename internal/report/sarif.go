package report

import (
	"io"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"

	"lurcher/internal/finding"
	"lurcher/internal/program"
	"lurcher/internal/store"
)

const (
	sourceRoot  = "SRCROOT"
	fingerprint = "lurcherFindingId/v1"
)

var levels = map[program.Severity]string{program.High: "error", program.Medium: "warning", program.Low: "note"}

// WriteSARIF writes the findings that are not fixed as SARIF 2.1.0.
func (c *Campaign) WriteSARIF(w io.Writer) error {
	driver := sarif.NewToolComponent().WithName("Lurcher")
	for _, kind := range finding.Kinds {
		text := sarif.NewMultiformatMessageString().WithText(kind.Summary + ".")
		driver.AddRule(sarif.NewReportingDescriptor().WithID(string(kind.Name)).WithShortDescription(text).WithFullDescription(text).
			WithHelp(sarif.NewMultiformatMessageString().WithText("The campaign folder holds an input that proves this. Run the result's lurcher replay command to see it fail.")).
			WithDefaultConfiguration(sarif.NewReportingConfiguration().WithLevel(levels[kind.Severity])).
			WithProperties(sarif.NewPropertyBag().WithTags([]string{"security", "external/cwe/cwe-" + strconv.Itoa(kind.CWE)})))
	}
	run := sarif.NewRun().WithTool(sarif.NewTool().WithDriver(driver)).WithColumnKind("unicodeCodePoints")
	if filepath.IsAbs(c.Root) {
		root := sarif.NewArtifactLocation().WithURI(fileURI(strings.TrimSuffix(c.Root, "/") + "/"))
		run.OriginalUriBaseIds = map[string]sarif.ArtifactLocation{sourceRoot: *root}
	}
	for _, finding := range c.Findings {
		if !finding.Fixed {
			run.Results = append(run.Results, c.sarifResult(finding))
		}
	}
	log := sarif.NewReport()
	log.AddRun(run)
	return log.PrettyWrite(w)
}

func (c *Campaign) sarifResult(finding *store.Finding) *sarif.Result {
	result := sarif.NewResult().WithRuleID(string(finding.Kind)).WithRuleIndex(ruleIndex(finding.Kind)).
		WithLevel(levels[finding.Severity]).
		WithMessage(sarifMessage(summary(finding) + ". To reproduce: " + ReplayCommand(c.Folder, finding))).
		WithPartialFingerprints(map[string]string{fingerprint: finding.ID})
	pos := finding.Position
	for _, line := range finding.Source {
		if line.Number == pos.Line && pos.Column > 0 && pos.Column <= len(line.Text) {
			pos.Column = len([]rune(line.Text[:pos.Column-1])) + 1 // clang counts bytes
		}
	}
	if pos.File == "" {
		pos.File = filepath.Base(c.Folder.Campaign.Command[0]) // code scanning refuses a result without a file
	}
	result.AddLocation(c.sarifLocation(pos, finding.Function))
	if len(finding.Stack) > 0 {
		stack := sarif.NewStack()
		for _, frame := range finding.Stack {
			stack.Frames = append(stack.Frames, sarif.NewStackFrame().WithLocation(c.sarifLocation(frame.Position, frame.Function)))
		}
		result.AddStack(stack)
	}
	if explanation := finding.Explanation; explanation != nil && explanation.Consequence != nil {
		consequence := explanation.Consequence
		result.AddRelatedLocation(c.sarifLocation(consequence.Position, "").WithMessage(sarifMessage("The value is used as " + consequence.Use + " here.")))
	}
	if c.Fresh != nil {
		result.WithBaselineState(map[bool]string{true: "new", false: "unchanged"}[c.Fresh[finding.ID]])
	}
	return result
}

func (c *Campaign) sarifLocation(pos program.Position, function string) *sarif.Location {
	location := sarif.NewLocation()
	if function != "" {
		location.AddLogicalLocation(sarif.NewLogicalLocation().WithFullyQualifiedName(Text(function)).WithKind("function"))
	}
	if pos.File == "" {
		return location
	}
	artifact := sarif.NewArtifactLocation().WithURI(fileURI(pos.File))
	if path, within := relativeTo(c.Root, pos.File); within || !filepath.IsAbs(path) {
		artifact.WithURI((&url.URL{Path: path}).String()).WithURIBaseID(sourceRoot)
	}
	physical := sarif.NewPhysicalLocation().WithArtifactLocation(artifact)
	if pos.Line > 0 {
		physical.WithRegion(sarif.NewRegion().WithStartLine(pos.Line).WithStartColumn(max(pos.Column, 1)))
	}
	return location.WithPhysicalLocation(physical)
}

func ruleIndex(kind program.Kind) int { return slices.Index(finding.KindNames(), string(kind)) }

func fileURI(path string) string { return (&url.URL{Scheme: "file", Path: path}).String() }

// sarifMessage keeps text from being read as a placeholder or as a link, which
// SARIF allows even in plain messages.
func sarifMessage(text string) *sarif.Message {
	return sarif.NewMessage().WithText(strings.NewReplacer("{", "{{", "}", "}}", "](", "] (").Replace(Text(text)))
}

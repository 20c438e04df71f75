package report

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"
	"github.com/xeipuuv/gojsonschema"
	"pgregory.net/rapid"

	"lurcher/internal/program"
	"lurcher/internal/store"
	"lurcher/internal/testprog/fixture"
)

// hostile tries to act in a terminal, a shell, HTML and SARIF.
const hostile = "\x1b]0;x\x07\x1b[2J\u009b31m\u202e\r\n<img src=x onerror=alert(1)>'\"$(id)`id`{0}[a](b)\xff"

var must = fixture.Must

// sample makes a campaign whose every string is hostile. Its program is:
//
//	line 1: if (a) { check 0; line 2: if (b) { check 1; callee with checks 2 and 3 } }
//	line 3: switch (c) { case 7: check 4 }
func sample(t *testing.T) *Campaign {
	t.Helper()
	root := t.TempDir()
	must(t, os.Mkdir(filepath.Join(root, ".git"), 0o777))
	file := filepath.Join(root, "a b#<img src=x>\x1b[2J.c")
	must(t, os.WriteFile(file, []byte("if (a) /* <img src=x>\n*/ if (b) f(\"</p><script>\");\nswitch (c) \x1b[2J\nlast\n"), 0o666))
	line := func(n int) program.Position { return program.Position{File: file, Line: n, Column: 1} }
	checks := make([]program.Check, 5)
	for i := range checks {
		checks[i] = program.Check{Kind: program.Shift, Pos: line([]int{1, 2, 4, 4, 3}[i]), Function: hostile}
	}
	build := &program.Build{Dir: t.TempDir(), Manifest: &program.Manifest{
		BuildID: "one", Checks: checks,
		Funcs: []program.Func{{Name: hostile}, {Name: "callee", Entry: 6}},
		Blocks: []program.Block{
			{Edge: 1, Succs: []program.BlockID{3, 1}},
			{Edge: 2, Succs: []program.BlockID{7, 2}, Checks: []program.CheckID{0}},
			{Edge: 3, Succs: []program.BlockID{3}, Checks: []program.CheckID{1}, Callees: []program.FuncID{1}},
			{Edge: 4, Succs: []program.BlockID{4, 5}},
			{Edge: 5},
			{Edge: 6, Checks: []program.CheckID{4}},
			{Func: 1, Edge: 7, Checks: []program.CheckID{2, 3}},
			{Edge: 8, Succs: []program.BlockID{3}},
		},
		Edges: []program.Edge{{}, {Block: 0}, {Block: 1}, {Block: 2}, {Block: 3}, {Block: 4}, {Block: 5}, {Block: 6}, {Block: 7}},
		Branches: []program.Branch{
			{Block: 0, Pos: line(1), Sides: []program.EdgeID{4, 2}},
			{Block: 1, Pos: line(2), Sides: []program.EdgeID{8, 3}},
			{Kind: program.Switch, Block: 3, Pos: line(3), Sides: []program.EdgeID{5, 6}, Cases: []uint64{7}},
		},
	}}
	must(t, build.Save())
	folder, err := store.Create(filepath.Join(root, "out \x1b[2J<img>"), store.Campaign{Command: []string{hostile, "--in=@@"}, WorkDir: root, BuildID: "one"})
	must(t, err)
	defer folder.Close()
	must(t, folder.SaveManifest(build))
	must(t, folder.SaveProgress(store.Progress{
		BuildID: "one", Covered: []program.EdgeID{1, 2, 4, 5, 8},
		Sides: map[program.EdgeID]store.SideProgress{3: {Attempts: 2, Reason: store.Unsat}},
	}))
	stats := store.Stats{Seconds: 9, Execs: 9000, Edges: 5, EdgesTotal: 8, Solver: store.SolverStats{Concretized: map[string]uint64{hostile: 1}}}
	must(t, folder.SaveStats(stats))
	must(t, folder.AppendSample(store.Sample{Seconds: 1, Edges: 2}))
	finding := store.Finding{
		ID: "ab", Kind: program.Shift, Severity: program.High, Position: line(1), Function: hostile, FoundBy: hostile, Message: hostile,
		Stack:  []store.Frame{{Function: hostile, Module: hostile}, {Function: "main", Position: line(3)}},
		Source: []store.SourceLine{{Number: 1, Text: hostile}},
		Explanation: &store.Explanation{
			Text: hostile, Condition: hostile, Fields: []store.Field{{Span: store.Span{Offset: 4000, Size: 4}}},
			Guards: []store.Span{{Offset: 0, Size: 2}}, Consequence: &store.Consequence{Use: hostile, Position: line(2)},
		},
	}
	must(t, folder.AddFinding(&finding, bytes.Repeat([]byte("<b>\x00"), 2000), nil))
	_, err = folder.AddFlaky(&finding, nil)
	must(t, err)
	must(t, folder.AddFinding(&store.Finding{ID: "cd", Kind: program.Crash, Severity: program.High, Message: "SIGSEGV"}, nil, nil))
	must(t, folder.AddFinding(&store.Finding{ID: "ef", Kind: program.Hang, Severity: program.Low, Fixed: true}, nil, nil))
	campaign, err := Load(folder)
	must(t, err)
	must(t, campaign.Gap)
	return campaign
}

func wantPlain(t *testing.T, text string) {
	t.Helper()
	for line := range strings.Lines(text) {
		if !plain(strings.TrimSuffix(line, "\n")) || strings.HasPrefix(line, "<img") {
			t.Errorf("a control character gets through: %q", line)
		}
	}
}

func TestHostileTextStaysTextInTheTerminal(t *testing.T) {
	c := sample(t)
	var out strings.Builder
	c.PrintSummary(&out, 5)
	progress := NewProgress(&out, ProgressOptions{Folder: c.Folder, Results: &out})
	progress.Note(hostile)
	for _, finding := range c.Findings {
		progress.Finding(finding)
		replayed := &Replayed{State: "remains", Finding: finding, Output: []byte(strings.ReplaceAll(hostile, "\n", ""))}
		PrintReplay(&out, c.Folder, []*Replayed{replayed}, false)
		PrintReplayInFull(&out, c.Folder, replayed, false)
	}
	wantPlain(t, out.String()+strings.Join(progress.view.render(200, 50), "\n"))
	if !strings.Contains(out.String(), `\x1b[2J`) {
		t.Error("the escape sequence is not spelled out")
	}
}

func TestShellGivesTheWordsBack(t *testing.T) {
	words := []string{hostile, "", "a b", "~", "*", "a=b", "!!", "größe", `\`, "#", "{a,b}"}
	for seed := range 200 {
		words = append(words, string(rapid.SliceOf(rapid.ByteMin(1)).Example(seed)))
	}
	command := ShellCommand(append([]string{"printf", `%s\0`}, words...)...)
	wantPlain(t, command)
	out, err := exec.Command("bash", "-c", command).Output()
	must(t, err)
	if diff := cmp.Diff(append(words, ""), strings.Split(string(out), "\x00")); diff != "" {
		t.Error(diff)
	}
}

func TestBlockersAndVerdicts(t *testing.T) {
	c := sample(t)
	var got []string
	for _, blocker := range c.Coverage.Blockers(5) {
		got = append(got, strings.Join([]string{count(blocker.Line), blocker.Side, count(blocker.Checks), string(blocker.Reason)}, "; "))
	}
	for _, row := range c.Coverage.Checks(false) {
		got = append(got, row.Status())
	}
	want := []string{"2; one side; 3; unsat", "3; case 7; 1; untried", "triggered: ab", "unreached", "unreached", "unreached", "unreached"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

// sarifSchema cuts the OASIS schema out of go-sarif's source, so that the file
// as written is judged, and not the library's view of it.
func sarifSchema(t *testing.T) string {
	dir, err := exec.Command("go", "list", "-f", "{{.Dir}}", "github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif").Output()
	must(t, err)
	source, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(dir)), "schema.go"))
	must(t, err)
	return string(source[bytes.IndexByte(source, '{') : bytes.LastIndexByte(source, '}')+1])
}

func TestSARIF(t *testing.T) {
	c := sample(t)
	c.Fresh = map[string]bool{"ab": true}
	var out bytes.Buffer
	_, err := c.WriteSARIF(&out)
	must(t, err)
	wantPlain(t, out.String())
	schema, err := gojsonschema.NewSchema(gojsonschema.NewStringLoader(sarifSchema(t)))
	must(t, err)
	for text, valid := range map[string]bool{out.String(): true, strings.Replace(out.String(), `"error"`, `"grave"`, 1): false} {
		verdict, err := schema.Validate(gojsonschema.NewStringLoader(text))
		must(t, err)
		if verdict.Valid() != valid {
			t.Errorf("valid: %v, want %v: %v", verdict.Valid(), valid, verdict.Errors())
		}
	}
	if _, err := sarif.FromBytes(out.Bytes()); err != nil {
		t.Errorf("another tool cannot read the log: %v", err)
	}
	var log struct {
		Runs []struct {
			Results []struct {
				BaselineState       string
				Message             struct{ Text string }
				PartialFingerprints map[string]string
				Locations           []struct {
					PhysicalLocation struct {
						ArtifactLocation struct{ URI, URIBaseID string }
					}
				}
			}
		}
	}
	must(t, json.Unmarshal(out.Bytes(), &log))
	results := log.Runs[0].Results
	if len(results) != 2 || results[0].BaselineState != "unchanged" {
		t.Fatalf("the results are %+v", results)
	}
	result := results[1]
	artifact := result.Locations[0].PhysicalLocation.ArtifactLocation
	if artifact.URI != "a%20b%23%3Cimg%20src=x%3E%1B%5B2J.c" || artifact.URIBaseID != sourceRoot ||
		result.PartialFingerprints[fingerprint] != "ab" || result.BaselineState != "new" || !strings.Contains(result.Message.Text, "{{0}}[a] (b)") {
		t.Errorf("the result is %+v", result)
	}
}

package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"lurcher/internal/program"
	"lurcher/internal/store"
)

// useAfterFree makes a campaign with an absolute path wherever one can be. All of them pass through "private".
func useAfterFree(t *testing.T) *Campaign {
	home := filepath.Join(t.TempDir(), "private")
	root := filepath.Join(home, "my project")
	must(t, os.MkdirAll(filepath.Join(root, ".git"), 0o777))
	must(t, os.WriteFile(filepath.Join(root, "a.c"), []byte(" a\nb\n  \t\tc\n d"), 0o666))
	must(t, os.Symlink(root, filepath.Join(home, "link")))
	frame := func(function, file string, line int) store.Frame {
		return store.Frame{Function: function, Position: program.Position{File: filepath.Join(home, file), Line: line, Column: 1}}
	}
	folder, err := store.Create(filepath.Join(home, "cache", "out"), store.Campaign{
		Command: []string{root + "/build/parser", "--config=" + root + "/a b.ini", "-I" + home + "/include", home + "/x y/z", "/dev/null"},
		WorkDir: root + "/build", AllowWrites: []string{home + " too/private/logs"},
	})
	must(t, err)
	defer folder.Close()
	use := frame("use", "link/a.c", 3)
	finding := &store.Finding{
		ID: "ab", Kind: program.Memory, Severity: program.High, Position: use.Position, Function: "(lambda at " + root + "/a.c:3:1)",
		Message: fmt.Sprintf("a / b in '%s/lib/z.c', reading file://%s/scratch/input", home, home), Earlier: 2,
		Stack: []store.Frame{{Module: home + "/libz.so+0x10", Library: true}, use, frame("inflate", "lib/z.c", 9)},
		Object: &store.Object{
			Storage:   "heap",
			Allocated: []store.Frame{{Function: "malloc", Library: true}, frame("opener", "my project/a.c", 1)},
			Freed:     []store.Frame{frame("closer", "my project/a.c", 2)},
		},
	}
	must(t, folder.AddFinding(finding, nil, nil, nil, nil))
	finding.Earlier = 0
	_, err = folder.AddFlaky(finding, nil)
	must(t, err)
	must(t, folder.AddFinding(&store.Finding{ID: "cd", Kind: program.UnsignedOverflow, Severity: program.Low}, nil, nil))
	must(t, folder.AddFinding(&store.Finding{ID: "ef", Kind: program.SignedOverflow, Severity: program.High}, nil, nil))
	c, err := Load(folder)
	must(t, err)
	return c
}

func wantAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

func TestReportsHoldNoAbsolutePath(t *testing.T) {
	c := useAfterFree(t)
	var page, log bytes.Buffer
	must(t, c.WriteHTML(&page))
	_, err := c.WriteSARIF(&log)
	must(t, err)
	whole, err := c.JSON(1)
	must(t, err)
	for _, text := range []string{page.String(), log.String(), string(whole)} {
		if leak := regexp.MustCompile(`.{0,80}(private|file:).{0,80}`).FindString(text); leak != "" {
			t.Errorf("a path gets through: %s", leak)
		}
		wantAll(t, text, "a / b in ", "_outside_/z.c", "a.c:3:1")
	}
	wantAll(t, string(whole), `["./parser","--config=../a b.ini","-I_outside_/include","_outside_/z","/dev/null"],"work_dir":"build","folder":"_outside_/out"`)
	wantAll(t, page.String(), "lurcher replay out ab", "(cd build &amp;&amp; ./parser ", " &lt; ../out/findings/ab/input)")
	if !IsReport(page.Bytes()) || !IsReport(log.Bytes()) || IsReport(whole) || IsReport(bytes.ReplaceAll(log.Bytes(), []byte(toolName), []byte("Other"))) {
		t.Error("a report is not told from another file")
	}
}

func TestAMemoryFindingShowsItsBlockAndSequence(t *testing.T) {
	c := useAfterFree(t)
	var terminal, page strings.Builder
	finding, err := store.Select(c.Findings, "ab")
	must(t, err)
	finding.FaultStack = []store.Frame{{Function: "copier"}}
	PrintDetails(&terminal, c.Folder, finding, true)
	must(t, c.WriteHTML(&page))
	dir := filepath.Dir(c.Folder.InputPath("ab"))
	wantAll(t, terminal.String(), "misused    copier", "freed      closer ", "allocated  malloc\n               opener ", fmt.Sprintf("%s/earlier/1 %[1]s/earlier/2 %[1]s/input\n", dir))
	wantAll(t, page.String(), `<dt>Freed</dt><dd><code class="frame"><span title="closer">closer</span> <span class="quiet">a.c:2:1`,
		"<dt>Allocated</dt>", `opener</span> <span class="quiet">a.c:1:1`, "2 earlier inputs")
}

func TestSARIFForCodeScanning(t *testing.T) {
	c := useAfterFree(t)
	read := func() (sarifRun, string) {
		var out bytes.Buffer
		_, err := c.WriteSARIF(&out)
		must(t, err)
		var log sarifLog
		must(t, json.Unmarshal(out.Bytes(), &log))
		return log.Runs[0], out.String()
	}
	run, text := read()
	if strings.Contains(text, ": -1") || len(run.Results) != 2 {
		t.Fatalf("want two results and no -1:\n%s", text)
	}
	for _, result := range run.Results {
		rule, where := run.Tool.Driver.Rules[result.RuleIndex], result.Locations[0].Physical
		if rule.ID != result.RuleID || rule.Properties.SecuritySeverity != "8.0" || rule.Properties.Tags[0] != "security" ||
			where.Artifact.URI == "" || where.Region.StartLine < 1 || result.Fingerprints[lineHash] == "" {
			t.Errorf("the result is %+v, of the rule %+v", result, rule)
		}
	}
	memory := run.Results[1]
	wantAll(t, memory.Message.Text, "freed [here](1).", "allocated [here](2).")
	if related := memory.RelatedLocations; len(memory.Stacks) != 3 || related[1].ID != 2 || related[1].Physical.Region.StartLine != 1 ||
		memory.Locations[0].Physical.Artifact.URI != "a.c" || memory.Fingerprints[lineHash] != "180aee12dab6264:1" {
		t.Errorf("the result is %+v", memory)
	}
	c.ListWraps = true
	if run, _ = read(); len(run.Results) != 3 {
		t.Errorf("with the wraps there are %d results", len(run.Results))
	}
}

func TestSARIFKeepsTheMostSevereWithinTheLimit(t *testing.T) {
	c := useAfterFree(t)
	for n := range 200 {
		c.Findings = append(c.Findings, &store.Finding{ID: store.Hash([]byte{byte(n)}), Kind: program.Hang, Severity: program.Low})
	}
	for _, limits := range [][2]int{{50, mostGzipped}, {mostResults, 5000}} {
		var out strings.Builder
		leftOut, err := c.writeSARIF(&out, limits[0], limits[1])
		results := strings.Count(out.String(), `"ruleId"`)
		if err != nil || leftOut == 0 || results+leftOut != 202 || results > limits[0] || !strings.Contains(out.String(), `"ab"`) {
			t.Errorf("within %v: %d results, %d left out: %v", limits, results, leftOut, err)
		}
	}
}

// The hashes are those that GitHub's upload action gives.
func TestLineHashes(t *testing.T) {
	for source, want := range map[string]string{
		"":                     "c129715d7a2bc9a3:1",
		" a\r\nb\r  \t\tc\n d": "271789c17abda88f:1 54703d4cd895b18:1 180aee12dab6264:1 a23a3dc5e078b07b:1",
		strings.Repeat("Lorem ipsum dolor sit amet.\n", 6): "a7f2ff13bc495cf2:1 a7f2ff13bc495cf2:2 a7f2ff1481e87703:1 " +
			"a9cf91f7bbf1862b:1 55ec222b86bcae53:1 cc97dc7b1d7d8f7b:1 c129715d7a2bc9a3:1",
	} {
		if diff := cmp.Diff(strings.Fields(want), lineHashes([]byte(source))); diff != "" {
			t.Errorf("%q: %s", source, diff)
		}
	}
}

func TestHarmlessWrapsAreOneLine(t *testing.T) {
	c := useAfterFree(t)
	var out, page strings.Builder
	progress := NewProgress(&out, ProgressOptions{Folder: c.Folder, Results: &out})
	for _, finding := range c.Findings {
		progress.Finding(finding)
	}
	out.WriteString(strings.Join(progress.view.render(100, 50), "\n"))
	c.PrintSummary(&out, 0)
	wantAll(t, out.String(), "2 findings (2 high), and 1 harmless unsigned wrap\n", "2 findings (2 high)\n1 harmless unsigned wrap, listed by")
	if strings.Contains(out.String(), string(program.UnsignedOverflow)) {
		t.Errorf("the wrap is listed:\n%s", out.String())
	}
	must(t, c.WriteHTML(&page))
	wantAll(t, page.String(), `<details class="fold"><summary><h3>Harmless unsigned wraps`, "parser: 2 findings (2 high)")
}

package store

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"lurcher/internal/program"
	"lurcher/internal/testprog/fixture"
)

var testCampaign = Campaign{Command: []string{"./parser", "@@"}, WorkDir: "/src", BuildID: "one"}

var must = fixture.Must

func create(t testing.TB, dir string) *Folder {
	t.Helper()
	f, err := Create(dir, testCampaign)
	must(t, err)
	t.Cleanup(func() { must(t, f.Close()) })
	return f
}

func newFinding(id string, severity program.Severity) *Finding {
	return &Finding{ID: id, Kind: program.Shift, Severity: severity, Position: program.Position{File: "/src/a.c", Line: 3, Column: 7}}
}

func corpusOf(t testing.TB, f *Folder) map[string]bool {
	t.Helper()
	inputs := map[string]bool{}
	must(t, f.Inputs(func(hash string, data []byte) error {
		if hash != Hash(data) {
			t.Errorf("%q came under the hash %s", data, hash)
		}
		inputs[string(data)] = true
		return nil
	}))
	return inputs
}

// filled returns a closed folder that has one of everything.
func filled(t testing.TB) string {
	t.Helper()
	f := create(t, filepath.Join(t.TempDir(), "out"))
	_, _, err := f.AddInput([]byte("seed"))
	must(t, err)
	must(t, f.AddFinding(newFinding("aa", program.Medium), []byte("boom"), []byte("output")))
	must(t, f.SaveStats(Stats{Execs: 7}))
	must(t, f.AppendSample(Sample{Seconds: 1, Edges: 2}))
	must(t, f.SaveProgress(Progress{BuildID: "one", Sides: map[program.EdgeID]SideProgress{4: {Attempts: 2, Reason: Unsat}}}))
	must(t, f.Close())
	return f.Dir
}

func TestResumeKeepsEverything(t *testing.T) {
	f := create(t, filled(t))
	if f.Previous == nil || !f.Previous.Started.Equal(f.Campaign.Started) {
		t.Errorf("the earlier campaign is %+v, the resumed one %+v", f.Previous, f.Campaign)
	}
	if _, added, err := f.AddInput([]byte("seed")); added || err != nil {
		t.Errorf("adding a known input: added %v, error %v", added, err)
	}
	findings, err := f.Findings()
	must(t, err)
	if diff := cmp.Diff([]*Finding{newFinding("aa", program.Medium)}, findings); diff != "" {
		t.Error(diff)
	}
	progress, err := f.LoadProgress()
	must(t, err)
	stats, err := f.LoadStats()
	must(t, err)
	if progress.Sides[4] != (SideProgress{2, Unsat}) || stats.Execs != 7 || len(f.Notes()) > 0 {
		t.Errorf("progress %+v, stats %+v", progress, stats)
	}
}

func TestProgressOfAnotherBuildIsDropped(t *testing.T) {
	rebuilt := testCampaign
	rebuilt.BuildID = "two"
	f, err := Create(filled(t), rebuilt)
	must(t, err)
	defer f.Close()
	progress, err := f.LoadProgress()
	must(t, err)
	if len(progress.Sides) != 0 || progress.Sides == nil || !corpusOf(t, f)["seed"] {
		t.Errorf("progress %+v, corpus %v", progress, corpusOf(t, f))
	}
}

func TestTheFirstInputStaysAsOriginal(t *testing.T) {
	f := create(t, filled(t))
	for _, input := range []string{"boo", ""} {
		must(t, f.UpdateFinding(newFinding("aa", program.High), []byte(input)))
		current, err := f.FindingInput("aa")
		must(t, err)
		original, err := f.OriginalInput("aa")
		must(t, err)
		if string(current) != input || string(original) != "boom" {
			t.Errorf("input %q, original %q", current, original)
		}
	}
}

func TestSelect(t *testing.T) {
	findings := []*Finding{newFinding("ab12", program.Low), newFinding("ab34", program.Low)}
	for prefix, want := range map[string]string{"ab3": "ab34", "ab": "2 findings", "ff": "no finding"} {
		finding, err := Select(findings, prefix)
		if got := fmt.Sprint(finding, err); !strings.Contains(got, want) && (finding == nil || finding.ID != want) {
			t.Errorf("%s gives %s, want %s", prefix, got, want)
		}
	}
}

const writerVariable = "LURCHER_TEST_WRITER"

// TestMain lets the test binary act as a campaign that announces each thing it has written.
func TestMain(m *testing.M) {
	dir := os.Getenv(writerVariable)
	if dir == "" {
		os.Exit(m.Run())
	}
	f, err := Create(dir, testCampaign)
	for n := os.Getpid() << 16; err == nil; n++ {
		id := fmt.Sprintf("%x", n)
		if _, _, err = f.AddInput([]byte(id)); err == nil {
			err = f.AddFinding(newFinding(id, program.Low), []byte(id), nil)
		}
		if err == nil {
			fmt.Println(id)
			err = f.UpdateFinding(newFinding(id, program.High), []byte(id))
		}
	}
	fmt.Fprintln(os.Stderr, err)
	os.Exit(2)
}

func TestKillLosesNothingAnnounced(t *testing.T) {
	dir := t.TempDir()
	var announced []string
	for round := range 20 {
		writer := exec.Command(os.Args[0])
		writer.Env, writer.Stderr = append(os.Environ(), writerVariable+"="+dir), os.Stderr
		out, err := writer.StdoutPipe()
		must(t, err)
		must(t, writer.Start())
		lines := bufio.NewScanner(out)
		for n := 0; n <= round%5 && lines.Scan(); n++ {
			announced = append(announced, lines.Text())
		}
		must(t, writer.Process.Kill())
		if writer.Wait() == nil || writer.ProcessState.Exited() {
			t.Fatal("the writer ended by itself")
		}
	}
	f := create(t, dir)
	findings, err := f.Findings()
	must(t, err)
	corpus := corpusOf(t, f)
	for _, id := range announced {
		input, err := f.FindingInput(id)
		if _, missing := Select(findings, id); missing != nil || err != nil || string(input) != id || !corpus[id] {
			t.Errorf("%s: %v, input %q (%v), in the corpus: %v", id, missing, input, err, corpus[id])
		}
	}
	if left, err := os.ReadDir(f.path(scratchDir)); len(left) > 0 || err != nil || len(f.notes) > 0 {
		t.Errorf("left behind: %v (%v); notes: %v", left, err, f.notes)
	}
}

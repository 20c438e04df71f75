package faults

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"lurcher/internal/program"
	"lurcher/internal/store"
	"lurcher/test/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

const maze = "testdata/maze.c"

// campaign is one command line, which a test runs again and again.
type campaign struct {
	t               *testing.T
	seed, out, temp string
	program         []string
}

func newCampaign(t *testing.T) *campaign {
	return &campaign{
		t: t, seed: rig.Write(t, filepath.Join(t.TempDir(), "seed"), strings.Repeat("A", 520)),
		out: filepath.Join(t.TempDir(), "out"), temp: t.TempDir(), program: []string{rig.Export(t, maze), "@@"},
	}
}

func (c *campaign) command(flags ...string) *exec.Cmd {
	cmd := rig.Command(slices.Concat(
		[]string{"fuzz", "-j", "1", "--timeout", "30s", "--fail-on", "none", "-i", c.seed, "-o", c.out},
		flags, []string{"--"}, c.program)...)
	cmd.Env = append(os.Environ(), "TMPDIR="+c.temp)
	return cmd
}

func (c *campaign) start(flags ...string) *rig.Process {
	c.t.Helper()
	return rig.Start(c.t, c.command(flags...))
}

// record is what a campaign folder holds.
type record struct {
	corpus, findings []string
	stats            store.Stats
	progress         store.Progress
}

// read fails the test if any file is damaged.
func (c *campaign) read() (r record) {
	c.t.Helper()
	if !store.IsCampaign(c.out) {
		return r
	}
	folder, err := store.Open(c.out)
	rig.Check(c.t, err)
	r.stats, err = folder.LoadStats()
	rig.Check(c.t, err)
	r.progress, err = folder.LoadProgress()
	rig.Check(c.t, err)
	rig.Check(c.t, folder.Inputs(func(hash string, _ []byte) error {
		r.corpus = append(r.corpus, hash)
		_, err := folder.Input(hash) // a file cut short would have another name
		return err
	}))
	findings, err := folder.SoundFindings()
	rig.Check(c.t, err)
	for _, finding := range findings {
		r.findings = append(r.findings, finding.ID)
	}
	if notes := folder.Notes(); len(notes) > 0 {
		c.t.Fatalf("the folder is damaged: %q", notes)
	}
	return r
}

// underWay starts a session, and waits until the folder has something of each kind.
func (c *campaign) underWay() *rig.Process {
	c.t.Helper()
	p := c.start()
	c.awaitResults(p)
	return p
}

func (c *campaign) awaitResults(p *rig.Process) {
	c.t.Helper()
	p.AwaitOutput(progressLine.String())
	p.Await("a finding and an attempt", func() bool {
		r := c.read()
		return len(r.findings) > 0 && len(r.progress.Sides) > 0 && r.stats.StartupSeconds > 0
	})
}

// resume runs another session, which must keep all that the folder held.
func (c *campaign) resume() {
	c.t.Helper()
	before := c.read()
	p := c.start()
	p.AwaitOutput(progressLine.String())
	p.Await("the corpus to have run", func() bool { return c.read().stats.StartupSeconds > 0 })
	p.Interrupt(0)
	c.read().keeps(c.t, before)
}

func (r record) keeps(t *testing.T, earlier record) {
	t.Helper()
	for _, name := range slices.Concat(earlier.corpus, earlier.findings) {
		if !slices.Contains(r.corpus, name) && !slices.Contains(r.findings, name) {
			t.Errorf("the input or finding %s is lost", name)
		}
	}
	for _, edge := range earlier.progress.Covered {
		if !slices.Contains(r.progress.Covered, edge) {
			t.Errorf("edge %d is no longer covered", edge)
		}
	}
	for edge, was := range earlier.progress.Sides {
		if now := r.progress.Sides[edge]; now.Attempts < was.Attempts || now.Reason == "" && was.Reason != "" {
			t.Errorf("side %d went from %+v to %+v", edge, was, now)
		}
	}
	for id, was := range earlier.progress.Checks {
		now, reached := r.progress.Checks[id]
		// Only a new attempt, or a finding, may change a verdict.
		sound := now.Verdict == was.Verdict || now.Verdict == program.Triggered || now.Attempts > was.Attempts && was.Verdict != program.Triggered
		if !reached || !sound || now.Attempts < was.Attempts || now.InfeasiblePaths < was.InfeasiblePaths {
			t.Errorf("check %d went from %+v to %+v", id, was, now)
		}
	}
	if r.stats.Execs < earlier.stats.Execs || r.stats.Seconds < earlier.stats.Seconds || r.stats.Corpus < earlier.stats.Corpus {
		t.Errorf("the totals went from %+v to %+v", earlier.stats, r.stats)
	}
}

var (
	progressLine = regexp.MustCompile(`runs (\d+) .* edges (\d+), corpus (\d+), checks reached (\d+),.* findings (\d+)`)
	findingLine  = regexp.MustCompile(`lurcher replay \S+ (\w+)\n`)
)

// hasAllOf checks the folder against what a session announced.
func (r record) hasAllOf(t *testing.T, p *rig.Process) {
	t.Helper()
	for _, match := range findingLine.FindAllStringSubmatch(p.Output(), -1) {
		if !slices.Contains(r.findings, match[1]) {
			t.Errorf("the finding %s was announced, and is lost", match[1])
		}
	}
	have := []int{int(r.stats.Execs), r.stats.Edges, len(r.corpus), r.stats.ChecksReached, len(r.findings)}
	for _, match := range progressLine.FindAllStringSubmatch(p.Output(), -1) {
		for i, figure := range match[1:] {
			if announced, _ := strconv.Atoi(figure); announced > have[i] {
				t.Errorf("%q was announced, but the folder has %v", match[0], have)
			}
		}
	}
}

// snapshot is the content of every file below dir.
func snapshot(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	rig.Check(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		files[path] = string(data)
		return err
	}))
	return files
}

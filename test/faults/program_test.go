package faults

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"lurcher/internal/program"
	"lurcher/test/rig"
)

// install puts a copy of an exported build, and of the user's program, in a folder.
func install(t *testing.T, export, dir string) {
	t.Helper()
	rig.Check(t, os.CopyFS(dir, os.DirFS(export)))
}

func (c *campaign) awaitMoreRuns(p *rig.Process) {
	c.t.Helper()
	runs := c.read().stats.Execs
	p.Await("more runs", func() bool { return c.read().stats.Execs > runs })
}

func TestTheProgramIsRemovedAndRebuilt(t *testing.T) {
	t.Parallel()
	c, dir, rebuilt := newCampaign(t), t.TempDir(), rig.Export(t, maze, "-DSALT=77")
	install(t, c.program[0], dir)
	c.program[0] = filepath.Join(dir, "program")
	p := c.underWay()
	before := c.read()
	rig.Check(t, os.RemoveAll(dir))
	p.AwaitOutput("has been rebuilt or removed")
	c.awaitMoreRuns(p)
	install(t, rebuilt, dir)
	c.awaitMoreRuns(p)
	p.Interrupt(0)
	c.read().keeps(t, before)

	// Ids mean nothing on another build, but inputs and findings stay.
	before = c.read()
	c.underWay().Kill()
	now := c.read()
	now.keeps(t, record{corpus: before.corpus, findings: before.findings})
	if now.progress.BuildID == before.progress.BuildID {
		t.Error("the campaign did not resume on the new build")
	}

	rig.Check(t, os.RemoveAll(dir))
	c.start().Expect(2, c.program[0])
	c.read().keeps(t, now)
}

// An export is run where it is, so a campaign lasts only until it has to start a program again.
func TestTheExportIsRemoved(t *testing.T) {
	t.Parallel()
	c := newCampaign(t)
	export := c.program[0]
	c.program[0] = t.TempDir()
	install(t, export, c.program[0])
	p := c.underWay()
	before := c.read()
	rig.Check(t, os.RemoveAll(c.program[0]))
	p.AwaitOutput("has been rebuilt or removed|the derived program is gone")
	p.Kill()
	c.read().keeps(t, before)
	install(t, export, c.program[0])
	c.resume()
}

func TestAnExportOfAnotherVersionIsRefused(t *testing.T) {
	t.Parallel()
	c, dir := newCampaign(t), t.TempDir()
	install(t, c.program[0], dir)
	build, err := program.Open(dir)
	rig.Check(t, err)
	build.Runtime, c.program[0] = "another", dir
	rig.Check(t, build.Save())
	c.start().Expect(2, "exported by another version of lurcher")
}

func TestAProgramThatCrashesOnEverySeed(t *testing.T) {
	t.Parallel()
	c := newCampaign(t)
	p := c.start("--env", "MAZE_CRASHES=1")
	p.AwaitOutput("no seed runs to its end")
	p.Await("more runs", func() bool { return c.read().stats.Crashes > 20 })
	p.Interrupt(0)
	p.Expect(0, "abort", "the program crashed on 1 of the seeds")
	if findings := c.read().findings; len(findings) != 1 {
		t.Errorf("findings = %q, want one", findings)
	}
}

func TestAProgramThatNeverReadsItsInput(t *testing.T) {
	t.Parallel()
	c := newCampaign(t)
	c.program = slices.Delete(c.program, 1, 2)
	for _, flags := range [][]string{nil, {"--no-solve"}} {
		c.out = t.TempDir()
		p := c.start(flags...)
		p.AwaitOutput("put @@ where it expects a file's name")
		p.Interrupt(0)
	}
}

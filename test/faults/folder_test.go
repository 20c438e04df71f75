package faults

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"lurcher/test/rig"
)

// onOwnDisk moves the campaign to a small file system, and returns where that is mounted.
func (c *campaign) onOwnDisk() string {
	disk := c.t.TempDir()
	rig.Check(c.t, unix.Mount("tmpfs", disk, "tmpfs", 0, "size=8m"))
	c.t.Cleanup(func() { rig.Check(c.t, unix.Unmount(disk, unix.MNT_DETACH)) })
	c.out = filepath.Join(disk, "out")
	return disk
}

func TestAFullDisk(t *testing.T) {
	t.Parallel()
	c := newCampaign(t)
	ballast, err := os.Create(filepath.Join(c.onOwnDisk(), "ballast"))
	rig.Check(t, err)
	defer ballast.Close()
	p := c.underWay()
	before := c.read()
	fill := func() {
		for err := error(nil); err == nil; {
			_, err = ballast.Write(make([]byte, 4096))
		}
	}
	rig.Await(t, "the campaign to stop", func() bool { fill(); return p.Ended() })
	p.Expect(2, "no room to write in "+c.out, "free some space")
	if count := strings.Count(p.Output(), "no room"); count != 1 {
		t.Errorf("the cause was given %d times", count)
	}
	fill()
	c.start().Expect(2, "no room to write in "+c.out)
	c.read().keeps(t, before)
	c.read().hasAllOf(t, p)

	rig.Check(t, ballast.Truncate(0))
	c.resume()
}

func TestAReadOnlyDisk(t *testing.T) {
	t.Parallel()
	c := newCampaign(t)
	disk := c.onOwnDisk()
	c.underWay().Kill()
	before := c.read()
	// A process between fork and exec may hold the lock file open for a moment.
	rig.Await(t, "the disk to be idle", func() bool { return unix.Mount("", disk, "", unix.MS_REMOUNT|unix.MS_RDONLY, "") == nil })
	c.start().Expect(2, "cannot write in "+c.out, "read-only file system")
	rig.Start(t, rig.Command("findings", c.out)).Expect(0, before.findings...)
	rig.Start(t, rig.Command("report", c.out)).Expect(0, "corpus")
	rig.Start(t, rig.Command("replay", c.out)).Expect(1, "divide-by-zero")

	rig.Check(t, unix.Mount("", disk, "", unix.MS_REMOUNT, ""))
	c.resume()
}

func TestASecondCampaignOnTheFolder(t *testing.T) {
	t.Parallel()
	c := newCampaign(t)
	first := c.underWay()
	before := c.read()
	c.start().Expect(2, c.out+" is in use by another campaign")
	c.awaitMoreRuns(first)
	first.Interrupt(0)
	c.read().keeps(t, before)
}

func TestANewerFormatIsLeftUntouched(t *testing.T) {
	t.Parallel()
	c := newCampaign(t)
	rig.Write(t, filepath.Join(c.out, "campaign.json"), `{"format": 2, "command": {"of": "another shape"}}`)
	rig.Write(t, filepath.Join(c.out, ".tmp", "work"), "of a later version")
	before := snapshot(t, c.out)
	c.start().Expect(2, "has format 2", "install a newer lurcher")
	rig.Start(t, rig.Command("findings", c.out)).Expect(2, "has format 2")
	if !maps.Equal(snapshot(t, c.out), before) {
		t.Error("the folder was changed")
	}
}

func TestDamagedFiles(t *testing.T) {
	t.Parallel()
	sound := newCampaign(t)
	sound.underWay().Kill()
	before := sound.read()
	for name, want := range map[string]string{
		"campaign.json": "campaign.json is damaged", "stats.json": "stats.json is damaged", "progress.json": "progress.json is damaged",
		"findings/" + before.findings[0] + "/finding.json": before.findings[0] + " is damaged",
		// It may have been edited by hand, so it is an input like any other.
		"corpus/" + before.corpus[0]: "",
		// These are only written by a campaign.
		"manifest": "", "samples.jsonl": "",
	} {
		t.Run(strings.Split(name, "/")[0], func(t *testing.T) {
			t.Parallel()
			c := newCampaign(t)
			rig.Check(t, os.CopyFS(c.out, os.DirFS(sound.out)))
			rig.Write(t, filepath.Join(c.out, name), `{"cut": "sho`)
			p := c.start()
			p.AwaitOutput(want)
			p.AwaitOutput(progressLine.String())
			p.Await("every finding", func() bool { return len(c.read().findings) >= len(before.findings) })
			p.Interrupt(0)
			kept := record{corpus: before.corpus[1:], findings: before.findings}
			if name != "progress.json" && name != "stats.json" && !strings.Contains(name, "/") {
				kept = before
			}
			c.read().keeps(t, kept)
			rig.Start(t, rig.Command("report", c.out)).Expect(0)
		})
	}
}

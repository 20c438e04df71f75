package faults

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"lurcher/test/rig"
)

// The tests of this file run alone, so whatever is left over is theirs.

// survivors lists the running children of the tests, which orphans become.
func survivors(t *testing.T) (names []string) {
	files, err := filepath.Glob("/proc/[0-9]*/stat")
	rig.Check(t, err)
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			continue // it has just ended
		}
		end := strings.LastIndexByte(string(data), ')') + 1
		if fields := strings.Fields(string(data[end:])); len(fields) > 1 && fields[0] != "Z" && fields[1] == strconv.Itoa(os.Getpid()) {
			names = append(names, string(data[:end]))
		}
	}
	return names
}

func awaitNoSurvivors(t *testing.T) {
	t.Helper()
	defer func() {
		if t.Failed() {
			t.Log("running:", survivors(t))
		}
	}()
	rig.Await(t, "every process to end", func() bool { return len(survivors(t)) == 0 })
	segments, err := os.ReadFile("/proc/sysvipc/shm")
	if !os.IsNotExist(err) {
		rig.Check(t, err)
	}
	if strings.Count(string(segments), "\n") > 1 {
		t.Errorf("shared memory is left:\n%s", segments)
	}
}

// wantNoLeftovers holds once a session has ended cleanly, whatever became of those before it.
func (c *campaign) wantNoLeftovers(more ...string) {
	c.t.Helper()
	awaitNoSurvivors(c.t)
	for _, pattern := range append(more, "/dev/shm/*", c.temp+"/*", c.out+"/.*") {
		if left, err := filepath.Glob(pattern); err != nil || len(left) > 0 {
			c.t.Errorf("left over: %q (error %v)", left, err)
		}
	}
}

func TestKilledAtRandomMoments(t *testing.T) {
	c, seeds := newCampaign(t), t.TempDir()
	random := rand.New(rand.NewPCG(8, 20))
	var before record
	for round := range 20 {
		flags := []string{"-j", fmt.Sprint(1 + round%2)}
		if round%4 == 3 {
			flags = append(flags, "--listen", "127.0.0.1:0")
		}
		// New seeds keep every session writing inputs and attempts.
		for i := range 40 {
			rig.Write(t, filepath.Join(seeds, fmt.Sprint(round, "-", i)), fmt.Sprint(random.Uint64()))
		}
		p := c.start(append(flags, "-i", seeds)...)
		// Counting from an event spreads the kills over a session's phases however busy the machine is.
		longest := 100 * time.Millisecond
		switch random.IntN(4) {
		case 0:
		case 1:
			p.AwaitOutput(progressLine.String())
			longest = 1100 * time.Millisecond
		default:
			p.Await("the lock", func() bool {
				holder, _ := os.ReadFile(filepath.Join(c.out, "lock"))
				return strings.TrimSpace(string(holder)) == strconv.Itoa(p.ID())
			})
			longest = 400 * time.Millisecond
		}
		time.Sleep(time.Duration(random.Int64N(int64(longest))))
		if p.Ended() {
			t.Fatalf("session %d ended by itself", round)
		}
		p.Kill()
		awaitNoSurvivors(t)
		now := c.read()
		now.keeps(t, before)
		now.hasAllOf(t, p)
		if before = now; t.Failed() {
			t.Fatalf("after kill %d", round+1)
		}
	}
	c.underWay().Kill()
	c.resume()
	if last := c.read(); last.stats.Corpus != len(last.corpus) || last.stats.Findings != len(last.findings) {
		t.Errorf("the session took up %d of %d inputs and %d of %d findings", last.stats.Corpus, len(last.corpus), last.stats.Findings, len(last.findings))
	}
	c.wantNoLeftovers()
}

func TestAUserWhoIsNotRootBuildsIsKilledAndResumes(t *testing.T) {
	home, err := os.MkdirTemp("", "lurcher-user")
	rig.Check(t, err)
	t.Cleanup(func() { rig.Check(t, os.RemoveAll(home)) })
	source, err := os.ReadFile(maze)
	rig.Check(t, err)
	c := &campaign{
		t: t, seed: rig.Write(t, filepath.Join(home, "seed"), strings.Repeat("A", 520)),
		out: filepath.Join(home, "out"), temp: filepath.Join(home, "tmp"), program: []string{"./maze", "@@"},
	}
	rig.Check(t, os.Mkdir(c.temp, 0o777))
	rig.Check(t, os.Chmod(c.temp, 0o777))
	rig.Check(t, os.Chmod(home, 0o777))
	start := func(args ...string) *rig.Process {
		cmd := rig.Command(args...)
		cmd.Dir, cmd.Env = home, []string{"HOME=" + home, "TMPDIR=" + c.temp, "PATH=/usr/local/bin:/usr/bin:/bin"}
		rig.Unprivileged(cmd)
		return rig.Start(t, cmd)
	}
	start("cc", "-O1", rig.Write(t, filepath.Join(home, "maze.c"), string(source)), "-o", "maze").Expect(0)
	fuzz := c.command().Args[1:]

	p := start(fuzz...)
	p.AwaitOutput("making the")
	p.Kill()
	awaitNoSurvivors(t)

	p = start(fuzz...)
	c.awaitResults(p)
	p.Kill()
	before := c.read()
	p = start(slices.Insert(fuzz, 1, "--listen", "127.0.0.1:0")...)
	c.awaitResults(p)
	p.Interrupt(0)
	c.read().keeps(t, before)
	c.wantNoLeftovers(home + "/.cache/lurcher/*.part")
	start("replay", c.out).Expect(1, "divide-by-zero")

	rig.Check(t, os.Chmod(c.out, 0o555))
	start(fuzz...).Expect(2, "cannot write in "+c.out, "make it writable")
	rig.Check(t, os.Chmod(c.out, 0o755))
}

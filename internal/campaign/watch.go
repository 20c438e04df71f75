package campaign

import (
	"os"
	"os/exec"
	"path/filepath"

	"lurcher/internal/program"
	"lurcher/internal/store"
)

// deafRuns is how many runs must take one path before the user is told.
const deafRuns = 5000

// watchDeafness says if no input changes the program's path. A session that solves
// learns that sooner, and why, from its first traces.
func (c *campaign) watchDeafness(stats store.Stats) {
	barren := stats.StartupSeconds > 0 && stats.Execs >= deafRuns && stats.Crashes == 0 && stats.Mutation.Inputs == 0
	if c.NoSolve && barren && len(c.Corpus.Entries()[0].Sites()) >= stats.Edges {
		c.NoteOnce("every input so far takes the same path, so the program may not read it",
			"put @@ where it expects a file's name, leave @@ out if it reads standard input, or give a seed that it accepts")
	}
}

// programWatcher returns a function that says if the user's program has been rebuilt
// or removed. The derived programs are copies, unless it is an export.
func (c *campaign) programWatcher() func() {
	name := c.Folder.Campaign.Command[0]
	path, err := exec.LookPath(name)
	if err != nil {
		path = name
	}
	first, err := os.Stat(path)
	outlook := "this session goes on with the build it began with"
	if err == nil && first.IsDir() {
		path, outlook = filepath.Join(path, program.ManifestName), "this session will stop when it next has to start one of its programs"
		first, _ = os.Stat(path) // what is not there cannot be watched
	}
	return func() {
		if now, err := os.Stat(path); first != nil && (err != nil || !now.ModTime().Equal(first.ModTime())) {
			c.NoteOnce(name+" has been rebuilt or removed", outlook+", and the same command will resume on a new one")
		}
	}
}

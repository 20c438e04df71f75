package campaign

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"lurcher/internal/finding"
	"lurcher/internal/program"
	"lurcher/internal/reach"
	"lurcher/internal/store"
)

const (
	// tick is how often the totals are shown and saved.
	tick = time.Second
	// A chore that takes time t is next done after choreRest times t, so that all
	// of them together cost about a hundredth of one core.
	choreRest = 200
	// longestRest bounds that, and so the attempts that a kill can lose.
	longestRest = 15 * time.Second
	// samplesPerAge is how many points the plots gain while the campaign's age doubles.
	samplesPerAge = 200
	// deafRuns is how many runs must take one path before the user is told.
	deafRuns = 5000
)

// chore is periodic work whose cost grows with the program.
type chore struct{ next time.Time }

func (c *chore) do(work func() error) error {
	began := time.Now()
	if began.Before(c.next) {
		return nil
	}
	err := work()
	c.next = time.Now().Add(min(choreRest*time.Since(began), longestRest))
	return err
}

// keepRecords shows and saves the campaign's state until ctx ends.
func (c *campaign) keepRecords(ctx context.Context) error {
	var saving, weighing chore
	var nextSample time.Duration
	watch := watchProgram(c.Folder.Campaign.Command[0])
	findings, infeasible := 0, 0
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
		var stats store.Stats
		saved := false
		err := saving.do(func() (err error) {
			stats, err = c.save(false)
			saved, infeasible = true, stats.ChecksInfeasible
			return err
		})
		if err == nil && !saved {
			stats, _ = c.totals(false)
			// The other totals follow from the corpus and the findings, which are on disk.
			stats.ChecksInfeasible = min(stats.ChecksInfeasible, infeasible)
			err = c.announceTotals(stats)
		}
		if age := c.age(); err == nil && age >= nextSample {
			nextSample = age + age/samplesPerAge
			err = c.Folder.AppendSample(stats.Sample())
		}
		if err == nil && stats.Findings != findings {
			err = weighing.do(func() error {
				findings = stats.Findings
				c.reweigh()
				return nil
			})
		}
		if err != nil {
			return err
		}
		c.hearCluster()
		c.watchDeafness(stats)
		if note := watch(); note != "" {
			c.Display.Note(note)
		}
	}
}

func (c *campaign) totals(withProgress bool) (store.Stats, store.Progress) {
	for _, note := range c.Folder.Notes() {
		c.Display.Note(note)
	}
	stats, progress := c.board.snapshot(c.registry, withProgress)
	stats.Seconds, stats.Workers = c.age().Seconds(), c.Workers
	stats.Findings, stats.Nodes = len(c.registry.Findings()), nil
	if c.Cluster != nil {
		stats.Nodes = c.Cluster.Report(stats)
	}
	return stats, progress
}

// save writes the totals and the progress. The last save adds a point to the plots.
func (c *campaign) save(last bool) (store.Stats, error) {
	if last {
		c.board.closeSettledChecks(c.registry)
		c.hearCluster()
	}
	stats, progress := c.totals(true)
	if err := c.Folder.SaveProgress(progress); err != nil {
		return stats, err
	}
	if err := c.announceTotals(stats); err != nil || !last {
		return stats, err
	}
	return stats, c.Folder.AppendSample(stats.Sample())
}

// announceTotals shows only what has been saved.
func (c *campaign) announceTotals(stats store.Stats) error {
	if err := c.Folder.SaveStats(stats); err != nil {
		return err
	}
	c.Display.Update(stats)
	return nil
}

// watchDeafness tells the user if no input changes the program's path. A session
// that solves learns that sooner, and why, from its first traces.
func (c *campaign) watchDeafness(stats store.Stats) {
	if !c.NoSolve || stats.Execs < deafRuns || stats.Crashes > 0 {
		return
	}
	b := c.board
	b.Lock()
	entries := b.corpus.Entries()
	deaf := b.ledger.seeded > 0 && stats.Mutation.Inputs == 0 && len(entries[0].Edges) == len(b.frontier.Edges())
	b.Unlock()
	if deaf {
		c.deafNote.Do(func() {
			c.Display.Note("every input so far takes the same path, so the program may not read it: " +
				"put @@ where it expects a file's name, leave @@ out if it reads standard input, or give a seed that it accepts")
		})
	}
}

// reweigh makes the scheduler count only the checks that are still to be triggered.
func (c *campaign) reweigh() {
	b := c.board
	b.closeSettledChecks(c.registry)
	weights := reach.Weights(b.manifest, func(id program.CheckID) uint32 {
		if !c.registry.Wanted(id) || c.registry.Triggered(id) {
			return 0
		}
		return finding.Weight(b.manifest.Checks[id].Kind)
	})
	b.Lock()
	defer b.Unlock()
	b.blockWeights = weights
	b.frontier.Reweigh(weights)
}

// watchProgram returns a function that says, once, that the user's program has
// been rebuilt or removed. The derived programs are copies, unless it is an export.
func watchProgram(name string) func() string {
	path, err := exec.LookPath(name)
	if err != nil {
		path = name
	}
	first, err := os.Stat(path)
	outlook := "this session goes on with the build it began with"
	if err == nil && first.IsDir() {
		path, outlook = filepath.Join(path, program.ManifestName), "this session will stop when it next has to start one of its programs"
		first, err = os.Stat(path)
	}
	told := err != nil
	return func() string {
		if told {
			return ""
		}
		if now, err := os.Stat(path); err == nil && now.ModTime().Equal(first.ModTime()) {
			return ""
		}
		told = true
		return name + " has been rebuilt or removed: " + outlook + ", and the same command will resume on a new one"
	}
}

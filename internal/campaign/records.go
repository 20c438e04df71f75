package campaign

import (
	"context"
	"os"
	"os/exec"
	"time"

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
	// samplesPerAge is how many points the plots gain while the campaign's age doubles.
	samplesPerAge = 200
)

// chore is periodic work whose cost grows with the program.
type chore struct{ next time.Time }

func (c *chore) do(work func() error) error {
	began := time.Now()
	if began.Before(c.next) {
		return nil
	}
	err := work()
	c.next = time.Now().Add(min(choreRest*time.Since(began), time.Minute))
	return err
}

// keepRecords shows and saves the campaign's state until ctx ends.
func (c *campaign) keepRecords(ctx context.Context) error {
	var saving, weighing chore
	var nextSample time.Duration
	watch := watchProgram(c.Folder.Campaign.Command[0])
	findings := 0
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
			saved = true
			return err
		})
		if err == nil && !saved {
			stats, _ = c.totals(false)
			c.Display.Update(stats)
			err = c.Folder.SaveStats(stats)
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
	c.Display.Update(stats)
	if err := c.Folder.SaveProgress(progress); err != nil {
		return stats, err
	}
	if err := c.Folder.SaveStats(stats); err != nil || !last {
		return stats, err
	}
	return stats, c.Folder.AppendSample(stats.Sample())
}

// reweigh makes the scheduler count only the checks that are still to be triggered.
func (c *campaign) reweigh() {
	b := c.board
	b.closeSettledChecks(c.registry)
	weights := reach.Weights(b.manifest, func(id program.CheckID) uint32 {
		if !c.registry.Wanted(id) || c.registry.Triggered(id) {
			return 0
		}
		return b.manifest.Checks[id].Kind.Weight()
	})
	b.Lock()
	defer b.Unlock()
	b.blockWeights = weights
	b.frontier.Reweigh(weights)
}

// watchProgram returns a function that says, once, that the user's program has
// been rebuilt or removed. The derived programs are copies, so the session goes on.
func watchProgram(name string) func() string {
	path, err := exec.LookPath(name)
	if err != nil {
		path = name
	}
	first, err := os.Stat(path)
	told := err != nil || first.IsDir()
	return func() string {
		if told {
			return ""
		}
		if now, err := os.Stat(path); err == nil && now.ModTime().Equal(first.ModTime()) {
			return ""
		}
		told = true
		return name + " has been rebuilt or removed: this session goes on with the build it began with, and the same command will resume on a new one"
	}
}

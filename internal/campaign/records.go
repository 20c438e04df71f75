package campaign

import (
	"cmp"
	"context"
	"sync"
	"time"

	"lurcher/internal/stage"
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
)

// chore is periodic work whose cost grows with the program.
type chore struct{ next time.Time }

func (c *chore) do(work func()) {
	if began := time.Now(); !began.Before(c.next) {
		work()
		c.next = time.Now().Add(min(choreRest*time.Since(began), longestRest))
	}
}

// everyTick calls record until stop is called, or until it fails.
func everyTick(record func() error, fail context.CancelCauseFunc) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		for ticks := time.Tick(tick); ; {
			select {
			case <-ctx.Done():
				return
			case <-ticks:
			}
			if err := record(); err != nil {
				fail(err)
				return
			}
		}
	})
	return func() {
		cancel()
		running.Wait()
	}
}

// newRecorder returns a function that shows and saves the campaign's state.
func (c *campaign) newRecorder() func() error {
	var saving, weighing chore
	var nextSample time.Duration
	var infeasible int
	watchProgram := c.programWatcher()
	return func() (err error) {
		stats := c.snapshot()
		saving.do(func() { infeasible, err = stats.ChecksInfeasible, c.saveProgress() })
		// Only what is on disk is shown. The other totals follow from the corpus and the findings.
		stats.ChecksInfeasible = min(stats.ChecksInfeasible, infeasible)
		sample := c.Age() >= nextSample
		if err = cmp.Or(err, show(c.Folder, c.display, stats, sample)); err != nil {
			return err
		}
		if sample {
			nextSample = c.Age() + c.Age()/samplesPerAge
		}
		weighing.do(c.Engine.Reweigh)
		c.checkFindings() // an explanation may have changed one
		c.hearCluster()
		c.watchDeafness(stats)
		watchProgram()
		return nil
	}
}

func (c *campaign) hearCluster() {
	if c.Cluster != nil {
		c.Cluster.Counts(c.Engine.Raise)
	}
}

func (c *campaign) snapshot() store.Stats {
	for _, note := range c.Folder.Notes() {
		c.Note(note)
	}
	stats := c.Count(func(totals *store.Stats) { totals.Seconds, totals.Workers = c.Age().Seconds(), c.Workers })
	c.Engine.Count(&stats)
	// Until the seeds have run, the folder holds more than the session.
	if entries := len(c.Corpus.Entries()); stats.StartupSeconds > 0 || entries > stats.Corpus {
		stats.Corpus = entries
	}
	if stats.Findings, stats.Nodes = len(c.Registry.Findings()), nil; c.Cluster != nil {
		stats.Nodes = c.Cluster.Report(stats)
	}
	return stats
}

func (c *campaign) saveProgress() error {
	progress := c.Engine.Progress()
	progress.Sanitized = c.Sanitized()
	return c.Folder.SaveProgress(progress)
}

// show saves the totals, and a point of the plots if asked to, and then shows them.
func show(folder *store.Folder, display Display, stats store.Stats, sample bool) error {
	if err := folder.SaveStats(stats); err != nil {
		return err
	}
	if display.Update(stats); !sample {
		return nil
	}
	return folder.AppendSample(stats.Sample())
}

// saveLast saves all at the end of the session.
func (c *campaign) saveLast() (store.Stats, error) {
	c.hearCluster()
	stats := c.snapshot()
	return stats, cmp.Or(c.saveProgress(), show(c.Folder, c.display, stats, true))
}

func (c *campaign) endSeeding() {
	took, edges := c.elapsed(), len(c.Engine.Covered())
	if c.duration > 0 && took > c.duration {
		c.Note("running the seeds took all of --time, so nothing was fuzzed: give more time, or fewer seeds")
	}
	c.Count(func(totals *store.Stats) {
		totals.StartupSeconds, totals.SeedEdges = took.Seconds(), cmp.Or(totals.SeedEdges, edges)
	})
}

// announce passes on a finding that is new.
func (c *campaign) announce(found *store.Finding) {
	c.Count(func(totals *store.Stats) { stage.Origin(found.FoundBy).Yield(totals).Findings++ })
	c.announceAgain(found)
}

// announceAgain passes on a finding whose input has changed for a worse one.
func (c *campaign) announceAgain(found *store.Finding) {
	if c.display.Finding(found); c.Cluster != nil {
		c.exportFinding(found)
	}
	c.checkFindings()
}

func (c *campaign) exportFinding(found *store.Finding) {
	if input, err := c.Folder.FindingInput(found.ID); err != nil {
		c.fail(err)
	} else {
		c.Cluster.ExportFinding(input)
	}
}

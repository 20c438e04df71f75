package libfuzzer

import (
	"strings"
	"sync"
	"syscall"
	"time"

	"lurcher/internal/store"
)

// progress is what the lines in libFuzzer's format have last shown.
type progress struct {
	mu        sync.Mutex
	stats     store.Stats
	hasBegun  bool
	nextPulse float64
}

// Update prints a line once the seeds have run, when the corpus has grown, and else ever more rarely.
func (f *fuzzing) Update(stats store.Stats) {
	f.judgeAgain()
	p, event := &f.progress, ""
	p.mu.Lock()
	switch {
	case stats.StartupSeconds == 0 || f.ended.Load():
	case !p.hasBegun:
		event, p.hasBegun = "INITED", true
	case stats.Corpus > p.stats.Corpus:
		event = "NEW   "
	case stats.Seconds >= p.nextPulse:
		event, p.nextPulse = "pulse ", 2*stats.Seconds
	}
	p.stats = stats
	p.mu.Unlock()
	if event != "" {
		f.printProgress(event)
	}
}

// Note passes on what the campaign says, unless that is about its own folder.
func (f *fuzzing) Note(text string) {
	if !f.ended.Load() && !strings.Contains(text, f.folder.Dir) {
		f.inform(text)
	}
}

func (f *fuzzing) age() int64 { return int64(time.Since(f.began) / time.Second) }

func (f *fuzzing) rate() int64 { return int64(float64(f.runs.Load()) / time.Since(f.began).Seconds()) }

func (f *fuzzing) printProgress(event string) {
	f.progress.mu.Lock()
	defer f.progress.mu.Unlock()
	if stats := f.progress.stats; f.Verbosity != 0 {
		f.say("#%d\t%s cov: %d corp: %d exec/s: %d", f.runs.Load(), event, stats.Edges, stats.Corpus, f.rate())
	}
}

func (f *fuzzing) printFinalStats() {
	if f.PrintFinalStats == 0 {
		return
	}
	var children syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_CHILDREN, &children) // fails only for bad arguments
	f.say("stat::number_of_executed_units: %d", f.runs.Load())
	f.say("stat::average_exec_per_sec:     %d", f.rate())
	f.say("stat::new_units_added:          %d", len(f.corpus.addedFiles()))
	f.say("stat::slowest_unit_time_sec:    %d", f.slowest.Load()/int64(time.Second))
	f.say("stat::peak_rss_mb:              %d", children.Maxrss>>10)
}

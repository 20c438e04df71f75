package campaign

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"lurcher/internal/report"
	"lurcher/internal/stage"
	"lurcher/internal/store"
)

// ledger joins what the harnesses of a project report into the totals and findings
// of the whole. It is safe for concurrent use.
type ledger struct {
	project Project
	began   time.Time
	earlier float64
	// stop ends the session, and closed is set if a failing finding has.
	stop   func()
	closed atomic.Bool

	mu       sync.Mutex
	states   map[string]store.HarnessState
	stats    map[string]store.Stats
	findings map[string][]*store.Finding
	// current holds the findings that are known to fail on today's builds.
	current    map[string][]*store.Finding
	announced  map[string]announcement // by id
	startup    float64
	nextSample float64
}

type announcement struct {
	harness string
	finding *store.Finding
}

func newLedger(project Project, stop func()) (*ledger, error) {
	l := &ledger{
		project: project, began: time.Now(), stop: stop, states: map[string]store.HarnessState{}, stats: map[string]store.Stats{},
		findings: map[string][]*store.Finding{}, current: map[string][]*store.Finding{}, announced: map[string]announcement{},
	}
	totals, err := project.Folder.LoadStats()
	if err != nil {
		return nil, err
	}
	l.earlier = totals.Seconds
	for _, folder := range project.Folder.Harnesses {
		if l.stats[folder.Name], err = folder.LoadStats(); err != nil {
			return nil, err
		}
		findings, err := folder.SoundFindings()
		if err != nil {
			return nil, err
		}
		l.states[folder.Name] = store.Removed
		l.findings[folder.Name] = slices.DeleteFunc(findings, func(f *store.Finding) bool { return f.Fixed })
		for _, finding := range l.findings[folder.Name] {
			l.announced[finding.ID] = announcement{folder.Name, finding}
		}
	}
	for _, harness := range project.Harnesses {
		l.states[harness.Name] = harness.State
	}
	return l, nil
}

func (l *ledger) setState(harness string, state store.HarnessState) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.states[harness] = state
}

func (l *ledger) endSeeding() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.startup = time.Since(l.began).Seconds()
}

// fails takes a harness's open findings, and judges those of the whole.
func (l *ledger) fails(harness string, findings []*store.Finding) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.findings[harness], l.current[harness] = findings, findings
	if l.project.Fails == nil || l.closed.Load() || !l.project.Fails(store.Merge(l.current)) {
		return false
	}
	l.closed.Store(true)
	return true
}

func (l *ledger) totals() store.Stats {
	l.mu.Lock()
	defer l.mu.Unlock()
	totals := store.Stats{Seconds: l.earlier + time.Since(l.began).Seconds(), StartupSeconds: l.startup, Workers: l.project.Workers}
	for _, name := range slices.Sorted(maps.Keys(l.states)) {
		stats := l.stats[name]
		stats.Findings = len(l.findings[name])
		_, wraps := report.Fold(l.findings[name], false)
		totals.AddHarness(name, l.states[name], stats, wraps)
	}
	for _, finding := range store.Merge(l.findings) {
		totals.Findings++
		stage.Origin(finding.FoundBy).Yield(&totals).Findings++
	}
	return totals
}

// show saves the totals, with a point of the plots if one is due, and then shows them.
func (l *ledger) show(last bool) error {
	totals := l.totals()
	sample := last || totals.Seconds >= l.nextSample
	if sample {
		l.nextSample = totals.Seconds * (1 + 1.0/samplesPerAge)
	}
	return show(l.project.Folder, l.project.Display, totals, sample)
}

// harnessDisplay is the Display of one harness.
type harnessDisplay struct {
	*ledger
	name string
}

func (d harnessDisplay) Update(stats store.Stats) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.stats[d.name] = stats
}

// Finding keeps quiet about a bug that another harness has shown to be as bad.
func (d harnessDisplay) Finding(found *store.Finding) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if first, known := d.announced[found.ID]; known && first.harness != d.name && first.finding.Severity >= found.Severity {
		return
	}
	d.announced[found.ID] = announcement{d.name, found}
	shown := *found
	shown.Harnesses = []string{d.name}
	d.project.Display.Finding(&shown)
}

func (d harnessDisplay) Note(text string) { d.project.Display.Note(d.name + ": " + text) }

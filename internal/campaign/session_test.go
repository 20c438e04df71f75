package campaign

import (
	"context"
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"lurcher/internal/execute"
	"lurcher/internal/solve/smt"
	"lurcher/internal/store"
	"lurcher/internal/testprog"
)

func TestMain(m *testing.M) {
	smt.ServeIfChild()
	os.Exit(m.Run())
}

// patience ends a session that would never reach its goal. No test waits for it.
const patience = 3 * time.Minute

// rig runs sessions of one campaign.
type rig struct {
	t      *testing.T
	dir    string
	seed   string
	target execute.Target
}

// outcome is what a session left behind.
type outcome struct {
	stats    store.Stats
	progress store.Progress
	findings map[string]*store.Finding // by function
	notes    []string
}

func (o outcome) functions() []string {
	var names []string
	for name := range o.findings {
		names = append(names, name)
	}
	slices.Sort(names)
	return names
}

func words(values ...uint32) (data []byte) {
	for _, value := range values {
		data = binary.LittleEndian.AppendUint32(data, value)
	}
	return data
}

// stagesSeed passes every check of stages.c, and enters heap_index and never_fails.
var stagesSeed = words(1, 0x6a09e667, 1, 2, 3, 4)

func newRig(t *testing.T, source string) *rig {
	t.Helper()
	flags := []string{"-O1"}
	if source == "stages.c" {
		flags = append(flags, "-fsanitize=fuzzer")
	}
	r := &rig{t: t, dir: filepath.Join(t.TempDir(), "out"), seed: filepath.Join(t.TempDir(), "seed")}
	r.target = execute.Target{Build: testprog.Build(t, filepath.Join("testdata", source), flags...), Timeout: 10 * time.Second}
	if err := os.WriteFile(r.seed, stagesSeed, 0o644); err != nil {
		t.Fatal(err)
	}
	return r
}

// watcher records what a session shows, and ends it once enough is true.
type watcher struct {
	sync.Mutex
	seen   outcome
	enough func(outcome) bool
	stop   context.CancelFunc
}

func (w *watcher) change(edit func()) {
	w.Lock()
	defer w.Unlock()
	edit()
	if w.enough != nil && w.enough(w.seen) {
		w.stop()
	}
}

func (w *watcher) Update(stats store.Stats) { w.change(func() { w.seen.stats = stats }) }
func (w *watcher) Note(text string)         { w.change(func() { w.seen.notes = append(w.seen.notes, text) }) }
func (w *watcher) Finding(finding *store.Finding) {
	w.change(func() { w.seen.findings[finding.Function] = finding })
}

// run runs a session until it ends by itself or enough, which may be nil, holds.
func (r *rig) run(config Config, enough func(outcome) bool) outcome {
	r.t.Helper()
	check := func(err error) {
		r.t.Helper()
		if err != nil {
			r.t.Fatal(err)
		}
	}
	folder, err := store.Create(r.dir, store.Campaign{Command: []string{r.target.Build.Fuzz()}, BuildID: r.target.Build.BuildID})
	check(err)
	defer func() { check(folder.Close()) }()

	limit, cancel := context.WithTimeout(r.t.Context(), patience)
	defer cancel()
	ctx, stop := context.WithCancel(limit)
	defer stop()
	watch := &watcher{seen: outcome{findings: map[string]*store.Finding{}}, enough: enough, stop: stop}
	config.Folder, config.Target, config.Seeds, config.Display = folder, r.target, []string{r.seed}, watch
	config.Workers, config.RandomSeed = max(config.Workers, 1), 1
	result := outcome{findings: map[string]*store.Finding{}}
	result.stats, err = Run(ctx, config)
	check(err)
	result.notes = watch.seen.notes
	result.progress, err = folder.LoadProgress()
	check(err)
	findings, err := folder.Findings()
	check(err)
	for _, finding := range findings {
		result.findings[finding.Function] = finding
	}
	if limit.Err() != nil {
		r.t.Fatalf("the session never reached its goal; it found %v", result.functions())
	}
	return result
}

package campaign

import (
	"context"
	"encoding/binary"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"lurcher/internal/concolic"
	"lurcher/internal/execute"
	"lurcher/internal/solve/smt"
	"lurcher/internal/stage"
	"lurcher/internal/store"
	"lurcher/internal/testprog"
	"lurcher/internal/testprog/fixture"
)

var workers = flag.Int("j", 1, "the least `number` of workers in each session")

func TestMain(m *testing.M) {
	smt.ServeIfChild()
	os.Exit(m.Run())
}

// patience ends a session that would never reach its goal. No test waits for it.
const patience = 3 * time.Minute

func solving(options concolic.Options) (config Config) {
	options.NoMutate = true
	config.Options.Options = options
	return config
}

func mutating(partners ...stage.Partner) Config {
	return Config{Options: stage.Options{NoSolve: true, Partners: partners}}
}

// rig runs sessions of one campaign.
type rig struct {
	t      testing.TB
	dir    string
	seeds  string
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

func newRig(t testing.TB, source string) *rig {
	t.Helper()
	flags := []string{"-O1"}
	if source != "deaf.c" {
		flags = append(flags, "-fsanitize=fuzzer")
	}
	r := &rig{t: t, dir: filepath.Join(t.TempDir(), "out")}
	r.target = execute.Target{Build: testprog.Build(t, filepath.Join("testdata", source), flags...), Timeout: 10 * time.Second}
	r.plant(stagesSeed)
	return r
}

// plant replaces the seeds.
func (r *rig) plant(seeds ...[]byte) {
	r.seeds = r.t.TempDir()
	for _, seed := range seeds {
		must(r.t, os.WriteFile(filepath.Join(r.seeds, store.Hash(seed)), seed, 0o644))
	}
}

func (r *rig) lock() *store.Folder {
	folder, err := store.Create(r.dir, store.Campaign{Command: append([]string{r.target.Build.Fuzz()}, r.target.Args...), BuildID: r.target.Build.BuildID})
	must(r.t, err)
	return folder
}

var must = fixture.Must

// watcher records what a session shows, and ends it once enough is true.
type watcher struct {
	sync.Mutex
	seen   outcome
	enough func(outcome) bool
	stop   context.CancelFunc
}

func newWatcher(enough func(outcome) bool, stop context.CancelFunc) *watcher {
	return &watcher{seen: outcome{findings: map[string]*store.Finding{}}, enough: enough, stop: stop}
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
	folder := r.lock()
	defer func() { must(r.t, folder.Close()) }()

	limit, cancel := context.WithTimeout(r.t.Context(), patience)
	defer cancel()
	ctx, stop := context.WithCancel(limit)
	defer stop()
	watch := newWatcher(enough, stop)
	config.Folder, config.Target, config.Seeds, config.Display = folder, r.target, []string{r.seeds}, watch
	config.Workers, config.RandomSeed = max(config.Workers, *workers), 1
	result := outcome{findings: map[string]*store.Finding{}}
	var err error
	result.stats, err = Run(ctx, config)
	must(r.t, err)
	result.notes = watch.seen.notes
	result.progress, err = folder.LoadProgress()
	must(r.t, err)
	findings, err := folder.Findings()
	must(r.t, err)
	for _, finding := range findings {
		result.findings[finding.Function] = finding
	}
	if limit.Err() != nil {
		r.t.Fatalf("the session never reached its goal; it found %v", result.functions())
	}
	return result
}

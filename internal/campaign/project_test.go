package campaign

import (
	"context"
	"path/filepath"
	"strings"
	"testing"

	"lurcher/internal/finding"
	"lurcher/internal/store"
)

// With room for one worker, each harness's processes end and start again. One harness cannot run at all.
func TestProjectLargerThanMemory(t *testing.T) {
	r := newRig(t, "stages.c")
	names := []string{"first", "gone", "second"}
	folder, err := store.Create(filepath.Join(t.TempDir(), "out"), store.Campaign{Command: []string{"."}, Harnesses: names})
	must(t, err)
	defer func() { must(t, folder.Close()) }()
	ctx, stop := context.WithTimeout(t.Context(), patience)
	defer stop()
	watch := newWatcher(func(seen outcome) bool {
		all := seen.stats.Harnesses
		return len(all) == 3 && all[0].Findings > 0 && all[2].Findings > 0
	}, stop)
	whole, ids := Project{Folder: folder, Workers: 1, Display: watch, mostWorkers: 1}, new(finding.IDs)
	for _, name := range names {
		r.dir = folder.HarnessDir(name)
		config := Config{IDs: ids}
		config.Folder, config.Target, config.Seeds = r.lock(), r.target, []string{r.seeds}
		defer func() { must(t, config.Folder.Close()) }()
		if name == "gone" {
			config.Seeds = []string{filepath.Join(r.seeds, "missing")}
		}
		whole.Harnesses = append(whole.Harnesses, Harness{Name: name, State: store.Fuzzed, Config: config})
	}
	must(t, folder.OpenHarnesses())
	stats, trouble, err := RunProject(ctx, whole)
	must(t, err)
	if trouble == nil || !strings.HasPrefix(trouble.Error(), "gone: no seeds") || strings.Contains(trouble.Error(), "\n") {
		t.Errorf("the trouble is %v, want that of one harness", trouble)
	}
	first, gone, second := stats.Harnesses[0], stats.Harnesses[1], stats.Harnesses[2]
	if first.Findings == 0 || second.Findings == 0 || gone.State != store.Broken || stats.Execs != first.Execs+second.Execs {
		t.Errorf("the harnesses ended as %+v", stats.Harnesses)
	}
}

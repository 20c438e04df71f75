package seeds

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"lurcher/internal/argv"
	"lurcher/internal/execute"
	"lurcher/internal/testprog/fixture"
)

func TestASeedBringsItsOptionsAndAFLGetsTheFile(t *testing.T) {
	seed, target := fixture.File(t, "seed", "file"), execute.Target{Args: []string{argv.Marker}}
	sync, err := OpenSync(t.TempDir(), "lurcher")
	fixture.Must(t, err)
	defer sync.Close()
	fixture.Must(t, os.WriteFile(seed+".options.json", []byte("\xef\xbb\xbf[\"-n\", \"5\"]\r\n"), 0o644))
	var words []string
	summary, err := WalkFor(target, []string{filepath.Dir(seed)}, func(_ string, input []byte) error {
		words = argv.Words(input)
		return sync.Export(input)
	})
	fixture.Must(t, err)
	exported, _ := os.ReadFile(filepath.Join(sync.queue(), queueName(0)))
	if summary.Seeds != 1 || !slices.Equal(words, []string{"-n", "5"}) || string(exported) != "file" {
		t.Errorf("%d seeds, with the options %q, and AFL++ got %q", summary.Seeds, words, exported)
	}
	fixture.Must(t, os.WriteFile(seed+".options.json", []byte("-n 5\n"), 0o644))
	if _, err := WalkFor(target, []string{seed}, nil); err == nil || !strings.Contains(err.Error(), "is not a list such as") {
		t.Errorf("options that are not JSON gave %v", err)
	}
}

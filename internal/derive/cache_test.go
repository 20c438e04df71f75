package derive

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func TestAnEntryIsMadeOnce(t *testing.T) {
	c := &cache{t.TempDir()}
	broken := errors.New("broken")
	if _, err := c.entry(t.Context(), "entry", func(string, string) error { return broken }); !errors.Is(err, broken) {
		t.Fatalf("error %v", err)
	}
	// A killed process leaves such a file.
	if err := os.MkdirAll(filepath.Join(c.dir, "entry.part", "result", "stale"), 0o755); err != nil {
		t.Fatal(err)
	}
	var made atomic.Int32
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			dir, err := c.entry(t.Context(), "entry", func(dir, _ string) error {
				made.Add(1)
				return os.WriteFile(filepath.Join(dir, "file"), nil, 0o644)
			})
			if err != nil || !exists(filepath.Join(dir, "file")) || exists(filepath.Join(dir, "stale")) {
				t.Errorf("a wrong entry in %s, error %v", dir, err)
			}
		})
	}
	if group.Wait(); made.Load() != 1 {
		t.Errorf("made %d times", made.Load())
	}
}

func TestTrimSparesWhatIsRecentInUseOrNotOurs(t *testing.T) {
	c := &cache{t.TempDir()}
	named := func(kind, digit, suffix string) string { return kind + "-" + strings.Repeat(digit, 32) + suffix }
	entries := []struct {
		name          string
		inUse, remain bool
	}{
		{named("build", "0", "-f.part"), false, false},
		{named("build", "1", "-f"), false, true},
		{named("object", "2", ""), false, false},
		{named("runtime", "3", ""), true, true},
		{"build-of-mine", false, true},
	}
	for age, entry := range entries {
		dir := filepath.Join(c.dir, entry.name)
		if err := errors.Join(os.Mkdir(dir, 0o755), os.WriteFile(filepath.Join(dir, "file"), make([]byte, 100), 0o644)); err != nil {
			t.Fatal(err)
		}
		if entry.inUse && !use(dir) {
			t.Fatalf("cannot use %s", dir)
		}
		if err := os.Chtimes(dir, time.Time{}, time.Now().Add(-time.Duration(age)*time.Hour)); err != nil {
			t.Fatal(err)
		}
	}
	if err := c.trim(250); err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		if exists(filepath.Join(c.dir, entry.name)) != entry.remain {
			t.Errorf("%s: want it to remain: %v", entry.name, entry.remain)
		}
	}
}

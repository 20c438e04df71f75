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

	"golang.org/x/sys/unix"
)

func TestAnEntryIsMadeOnce(t *testing.T) {
	c := &cache{t.TempDir()}
	broken := errors.New("broken")
	if _, err := c.entry(t.Context(), "entry", func(string, string) error { return broken }); !errors.Is(err, broken) {
		t.Fatalf("error %v", err)
	}
	// A killed process leaves such a file.
	if err := os.MkdirAll(filepath.Join(c.path("entry.part"), "result", "stale"), 0o755); err != nil {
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
	named := func(kind, digit, suffix string) string {
		return "lurcher-" + kind + "-" + strings.Repeat(digit, 32) + suffix
	}
	entries := []struct {
		name          string
		inUse, remain bool
	}{
		{named("build", "0", "-f.part"), false, false},
		{named("build", "1", "-f"), false, true},
		{named("object", "2", ""), false, false},
		{named("runtime", "3", ""), true, true},
		{"build-of-mine", false, true},
		{"build-" + strings.Repeat("4", 32), false, true},
		{"object-" + strings.Repeat("5", 32) + ".part", false, true},
	}
	for age, entry := range entries {
		dir := filepath.Join(c.dir, entry.name)
		if err := errors.Join(os.Mkdir(dir, 0o755), os.WriteFile(filepath.Join(dir, "file"), make([]byte, 100), 0o644)); err != nil {
			t.Fatal(err)
		}
		if entry.inUse {
			lock := must(lockFolder(dir, unix.LOCK_SH))
			defer lock.Close()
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

func TestADamagedEntryIsMadeAgain(t *testing.T) {
	c, made := &cache{t.TempDir()}, 0
	program := func() string {
		return filepath.Join(must(c.entry(t.Context(), "entry", func(dir, _ string) error {
			made++
			return os.WriteFile(filepath.Join(dir, "program"), []byte("content"), 0o755)
		})), "program")
	}
	write := func(text string) func(string) error {
		return func(path string) error { return os.WriteFile(path, []byte(text), 0o755) }
	}
	for name, damage := range map[string]func(path string) error{
		"truncated":      write("cont"),
		"zeroed":         write("\x00\x00\x00\x00\x00\x00\x00"),
		"a flipped bit":  write("conTent"),
		"missing":        os.Remove,
		"not executable": func(path string) error { return os.Chmod(path, 0o644) },
		"no checksums":   func(path string) error { return os.Truncate(filepath.Join(filepath.Dir(path), checksumsName), 0) },
		"no folder": func(path string) error {
			return errors.Join(os.RemoveAll(filepath.Dir(path)), write("")(filepath.Dir(path)))
		},
	} {
		if err := damage(program()); err != nil {
			t.Fatal(err)
		}
		made = 0
		if text := string(must(os.ReadFile(program()))); text != "content" || !exists(program()) || made != 1 {
			t.Errorf("%s: %q after %d makings", name, text, made)
		}
	}
}

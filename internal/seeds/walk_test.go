package seeds

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"lurcher/internal/execute"
	"lurcher/internal/testprog/fixture"
)

var must = fixture.Must

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}

// tree makes a folder of files from pairs of name and content.
func tree(t testing.TB, pairs ...string) string {
	t.Helper()
	root := t.TempDir()
	for pair := range slices.Chunk(pairs, 2) {
		path := filepath.Join(root, pair[0])
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		must(t, os.WriteFile(path, []byte(pair[1]), 0o644))
	}
	return root
}

func wantSeeds(t *testing.T, path string, want ...string) Summary {
	t.Helper()
	var got []string
	summary, err := Walk([]string{path}, func(_ string, data []byte) error {
		got = append(got, string(data))
		return nil
	})
	if err != nil || !slices.Equal(got, want) || summary.Seeds != len(want) {
		t.Errorf("got %.40q and %v, want %.40q", got, err, want)
	}
	return summary
}

func TestOddFolder(t *testing.T) {
	root := tree(t, "-rf", "dash", ".hidden", "hidden", "a/b/deep", "deep", "copy", "deep", "empty", "",
		"inner.zip", "zip", "new\nline \xff", "odd", "too-large", "")
	outside := tree(t, "file", "linked")
	must(t, errors.Join(os.Truncate(root+"/too-large", execute.MaxInput+1), os.Symlink(root, root+"/a/loop"),
		os.Symlink(outside, root+"/outside"), os.Symlink("nowhere", root+"/broken"), syscall.Mkfifo(root+"/pipe", 0o600)))
	summary := wantSeeds(t, root, "dash", "hidden", "deep", "", "zip", "odd", "linked")
	if summary.Duplicates != 1 || summary.TooLarge != 1 || summary.Unreadable != 2 || !strings.Contains(summary.Skipped(), "broken") {
		t.Errorf("%+v", summary)
	}
	wantSeeds(t, root+"/copy", "deep")
	for path, text := range map[string]string{"absent": "no seeds at", "too-large": "limit of 16 MiB", "inner.zip": "put it in a folder"} {
		_, err := Walk([]string{filepath.Join(root, path)}, nil)
		wantError(t, err, text)
	}
}

func TestOtherFuzzersFolders(t *testing.T) {
	wantSeeds(t, tree(t, "main/fuzzer_stats", "stats", "main/plot_data", "plot", "main/queue/id:000000", "kept",
		"main/queue/.state/x", "state", "main/crashes/README.txt", "readme", "main/crashes/id:000000", "crash",
		"main/hangs/id:000000", "hang"), "crash", "kept")
	wantSeeds(t, tree(t, "campaign.json", "{}", "stats.json", "[]", "corpus/ab", "kept"), "kept")
}

func zipOf(t testing.TB, fill func(*zip.Writer)) []byte {
	t.Helper()
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	fill(archive)
	must(t, archive.Close())
	return data.Bytes()
}

// stored adds an entry that claims to have size bytes.
func stored(t testing.TB, archive *zip.Writer, name, content string, size uint64) {
	t.Helper()
	file, err := archive.CreateRaw(&zip.FileHeader{Name: name, CompressedSize64: uint64(len(content)), UncompressedSize64: size})
	must(t, err)
	_, err = file.Write([]byte(content))
	must(t, err)
}

func oddZip(t testing.TB) []byte {
	return zipOf(t, func(archive *zip.Writer) {
		stored(t, archive, "folder/", "", 0)
		stored(t, archive, "folder/one", "one", 3)
		stored(t, archive, "../outside", "two", 3)
		stored(t, archive, "understated", "three", 1)
		stored(t, archive, "huge", "four", 1<<40)
	})
}

func TestZip(t *testing.T) {
	bomb := zipOf(t, func(archive *zip.Writer) {
		for i := range MaxZipBytes/execute.MaxInput + 1 {
			stored(t, archive, fmt.Sprint(i), "x", execute.MaxInput)
		}
	})
	root := tree(t, "seeds.zip", string(oddZip(t)), "bomb.zip", string(bomb))
	if summary := wantSeeds(t, root+"/seeds.zip", "one", "two"); summary.TooLarge != 1 || summary.Unreadable != 1 {
		t.Errorf("%+v", summary)
	}
	_, err := Walk([]string{root + "/bomb.zip"}, nil)
	wantError(t, err, "expands to 4112 MiB")
}

func FuzzZip(f *testing.F) {
	f.Add(oddZip(f))
	f.Fuzz(func(t *testing.T, archive []byte) {
		var total int64
		summary, _ := Walk([]string{tree(t, "s.zip", string(archive)) + "/s.zip"}, func(_ string, data []byte) error {
			total += int64(len(data))
			return nil
		})
		if total != summary.Bytes || total > MaxZipBytes {
			t.Fatalf("%d bytes, %+v", total, summary)
		}
	})
}

// Package seeds reads inputs from outside a campaign: seed files, folders and
// zips, the files that OSS-Fuzz puts beside a target, and AFL++'s sync folders.
package seeds

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"lurcher/internal/argv"
	"lurcher/internal/execute"
	"lurcher/internal/store"
)

// The limits of one zip: its entries, and their total size once expanded.
const (
	MaxZipEntries = 1 << 20
	MaxZipBytes   = 4 << 30
)

// Summary counts what Walk found.
type Summary struct {
	// Seeds is the number of calls of visit, and Bytes their total size.
	Seeds int
	Bytes int64
	// The rest were skipped. Unreadable includes broken links, pipes and devices.
	Duplicates, TooLarge, Unreadable int
	// Example tells why the first that was too large or unreadable was skipped.
	Example string
}

// Skipped describes the seeds that were lost, or is empty if none was.
func (s Summary) Skipped() string {
	if s.TooLarge+s.Unreadable == 0 {
		return ""
	}
	return fmt.Sprintf("skipped seeds: %d over %d MiB, %d unreadable (%s)",
		s.TooLarge, execute.MaxInput>>20, s.Unreadable, s.Example)
}

// Walk calls visit once for each distinct seed, in a fixed order; visit may keep
// data. A path is a file, a folder, a file named *.zip, or an AFL++ output
// folder, of which only the inputs are taken. A zip inside a folder is a seed
// like any other. A path that cannot be read is an error, but a file inside one
// is skipped and counted.
func Walk(paths []string, visit func(name string, data []byte) error) (Summary, error) {
	return WalkFor(execute.Target{}, paths, visit)
}

// WalkFor is Walk for a target. If that has @options, a seed comes with the options that it is saved with.
func WalkFor(target execute.Target, paths []string, visit func(name string, data []byte) error) (Summary, error) {
	w := walker{target: target, visit: visit, known: make(map[[16]byte]struct{}), entered: make(map[fileID]struct{})}
	for _, path := range paths {
		if err := w.root(path); err != nil {
			return w.Summary, err
		}
	}
	return w.Summary, nil
}

type fileID struct{ device, inode uint64 }

type walker struct {
	Summary
	target execute.Target
	visit  func(string, []byte) error
	known  map[[16]byte]struct{}
	// entered keeps links from leading in circles.
	entered map[fileID]struct{}
}

var errTooLarge = fmt.Errorf("larger than the limit of %d MiB for an input", execute.MaxInput>>20)

func (w *walker) root(path string) error {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("no seeds at %s: give -i a file, folder or zip that exists, or leave it out", path)
	case err != nil:
		return fmt.Errorf("cannot read the seeds: %w", err)
	case info.IsDir():
		entries, err := w.enter(path, info)
		if err != nil {
			return fmt.Errorf("cannot read the seeds: %w", err)
		}
		return w.folder(path, entries)
	case strings.EqualFold(filepath.Ext(path), ".zip"):
		return w.zip(path)
	}
	data, err := readFile(path, info.Size())
	if err != nil {
		return fmt.Errorf("cannot use the seed: %w", err)
	}
	return w.take(path, data, nil)
}

// enter lists a folder, or nothing if it has been listed before.
func (w *walker) enter(path string, info fs.FileInfo) ([]fs.DirEntry, error) {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		id := fileID{stat.Dev, stat.Ino}
		if _, ok := w.entered[id]; ok {
			return nil, nil
		}
		w.entered[id] = struct{}{}
	}
	return os.ReadDir(path)
}

func (w *walker) folder(path string, entries []fs.DirEntry) error {
	wanted := filterFor(path, entries)
	for _, entry := range entries {
		if wanted(entry.Name()) {
			if err := w.entry(filepath.Join(path, entry.Name())); err != nil {
				return err
			}
		}
	}
	return nil
}

// filterFor tells a folder's inputs from the records that tools keep beside them.
func filterFor(path string, entries []fs.DirEntry) func(name string) bool {
	has := make(map[string]bool)
	for _, entry := range entries {
		switch name := entry.Name(); name {
		case "queue", "fuzzer_stats", "fuzzer_setup", ".synced", "corpus", "harnesses", "campaign.json":
			has[name] = true
		}
	}
	switch {
	case has["queue"] && (has["fuzzer_stats"] || has["fuzzer_setup"] || has[".synced"]):
		return func(name string) bool { return name == "queue" || name == "crashes" }
	case has["corpus"] && has["campaign.json"]:
		return func(name string) bool { return name == "corpus" }
	case has["harnesses"] && has["campaign.json"]:
		return func(name string) bool { return name == "harnesses" }
	case filepath.Base(path) == "crashes":
		return func(name string) bool { return name != "README.txt" }
	}
	return func(name string) bool { return name != ".state" && name != ".git" }
}

func (w *walker) entry(path string) error {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return w.take(path, nil, err)
	case info.IsDir():
		entries, err := w.enter(path, info)
		if err != nil {
			return w.take(path, nil, err)
		}
		return w.folder(path, entries)
	case !info.Mode().IsRegular():
		return w.take(path, nil, fmt.Errorf("%s is not a regular file", path))
	}
	data, err := readFile(path, info.Size())
	return w.take(path, data, err)
}

func (w *walker) zip(path string) error {
	// Nothing is unpacked to disk, so a name that leads outside does no harm.
	archive, err := zip.OpenReader(path)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return fmt.Errorf("cannot read %s (%w): if the file itself is the seed, put it in a folder", path, err)
	}
	defer archive.Close()
	var total uint64
	for _, file := range archive.File {
		if file.UncompressedSize64 <= execute.MaxInput {
			total += file.UncompressedSize64
		}
	}
	if len(archive.File) > MaxZipEntries || total > MaxZipBytes {
		return fmt.Errorf("%s expands to %d MiB in %d files, and the limits are %d MiB and %d: unpack the part you need",
			path, total>>20, len(archive.File), MaxZipBytes>>20, MaxZipEntries)
	}
	for _, file := range archive.File {
		if !file.Mode().IsRegular() {
			continue
		}
		name := path + "/" + file.Name
		// The reader fails if an entry outgrows the size that it declares.
		data, err := read(name, int64(min(file.UncompressedSize64, execute.MaxInput+1)), file.Open)
		if err := w.take(name, data, err); err != nil {
			return err
		}
	}
	return nil
}

// take passes a seed on, or counts the failure to read it.
func (w *walker) take(name string, data []byte, failure error) error {
	if failure != nil {
		if errors.Is(failure, errTooLarge) {
			w.TooLarge++
		} else {
			w.Unreadable++
		}
		if w.Example == "" {
			w.Example = failure.Error()
		}
		return nil
	}
	if base, isList := strings.CutSuffix(name, store.OptionsSuffix); isList && isFile(base) {
		return nil
	} else if !w.target.HasOptions() {
		return w.pass(name, data)
	}
	lists, err := store.SavedOptions(name, data)
	if err != nil {
		return fmt.Errorf("cannot use a seed's options: %w", err)
	}
	for _, words := range lists {
		if err := w.pass(name, w.target.Tidy(argv.Join(data, words))); err != nil {
			return err
		}
	}
	return nil
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func (w *walker) pass(name string, data []byte) error {
	key := digest(data)
	if _, ok := w.known[key]; ok {
		w.Duplicates++
		return nil
	}
	w.known[key] = struct{}{}
	w.Seeds++
	w.Bytes += int64(len(data))
	return w.visit(name, data)
}

func digest(data []byte) [16]byte {
	sum := sha256.Sum256(data)
	return [16]byte(sum[:])
}

func readFile(path string, size int64) ([]byte, error) {
	return read(path, size, func() (io.ReadCloser, error) { return os.Open(path) })
}

// read reads an input that is expected to have size bytes.
func read(name string, size int64, open func() (io.ReadCloser, error)) ([]byte, error) {
	if size > execute.MaxInput {
		return nil, fmt.Errorf("%s is %w", name, errTooLarge)
	}
	reader, err := open()
	if err != nil {
		return nil, err
	}
	data := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
	_, err = data.ReadFrom(io.LimitReader(reader, execute.MaxInput+1))
	if err := errors.Join(err, reader.Close()); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if data.Len() > execute.MaxInput {
		return nil, fmt.Errorf("%s is %w", name, errTooLarge)
	}
	return data.Bytes(), nil
}

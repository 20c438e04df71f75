package libfuzzer

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"lurcher/internal/execute"
	"lurcher/internal/seeds"
)

type visitor = func(path string, input []byte) error

// walk visits the files, and those in the folders. It names what it has to leave out.
func (s *session) walk(paths []string, visit visitor) error {
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return err
		}
		skipped := ""
		if info.IsDir() {
			var summary seeds.Summary
			summary, err = seeds.Walk([]string{path}, visit)
			skipped = summary.Skipped()
		} else if input, unread := readInput(path, info); unread != nil {
			skipped = "not given to Lurcher's programs: " + unread.Error()
		} else {
			err = visit(path, input)
		}
		if err != nil {
			return err
		}
		if skipped != "" {
			s.inform(skipped)
		}
	}
	return nil
}

// cut applies -max_len, on which a harness may rely.
func (s *session) cut(input []byte) []byte {
	if s.MaxLen > 0 && int64(len(input)) > s.MaxLen {
		return input[:s.MaxLen]
	}
	return input
}

// outputCorpus is the first folder, as a partner of the campaign.
type outputCorpus struct {
	*session
	// dir is in the scratch folder if the command names none. seedFiles are copies of the seeds.
	dir       string
	seedFiles []string

	mu sync.Mutex
	// known holds the names of the inputs that are not to be written, and added of those that were.
	known, added map[string]bool
	closed       bool

	// These belong to Import.
	listed  map[string]bool
	changed time.Time
}

// loadCorpus returns the first folder, the campaign's seeds and the length that inputs may grow to.
func (s *session) loadCorpus() (c *outputCorpus, seedPaths []string, maxLen int, err error) {
	const usualLen, longestGuess = 4096, 1 << 20
	c = &outputCorpus{session: s, known: map[string]bool{}, added: map[string]bool{}, listed: map[string]bool{}}
	if len(s.Paths) > 0 {
		c.dir, err = filepath.Abs(s.Paths[0])
	} else {
		c.dir, err = os.MkdirTemp(s.scratch, "corpus")
	}
	if err != nil {
		return nil, nil, 0, err
	}
	// The campaign reads copies, since another job may change the folders meanwhile.
	copies, err := os.MkdirTemp(s.scratch, "seeds")
	if err != nil {
		return nil, nil, 0, err
	}
	for _, path := range s.Paths {
		count := 0
		err := s.walk([]string{path}, func(file string, input []byte) error {
			input = s.cut(input)
			name := nameOf(input)
			if c.known[name] = true; path == s.Paths[0] {
				c.listed[filepath.Join(c.dir, filepath.Base(file))] = true
			}
			count, maxLen = count+1, max(maxLen, len(input))
			// They run in the order of their names, and libFuzzer takes the smallest first.
			copied := filepath.Join(copies, fmt.Sprintf("%08d-%s", len(input), name))
			c.seedFiles = append(c.seedFiles, copied)
			return os.WriteFile(copied, input, 0o600)
		})
		if err != nil {
			return nil, nil, 0, err
		}
		s.inform(fmt.Sprintf("%8d files found in %s", count, path))
	}
	slices.Sort(c.seedFiles)
	if c.seedFiles = slices.Compact(c.seedFiles); len(c.seedFiles) > 0 {
		seedPaths = []string{copies}
	}
	if s.MaxLen > execute.MaxInput {
		s.say("WARNING: -max_len is lowered to Lurcher's limit of %d bytes", execute.MaxInput)
	}
	if s.MaxLen > 0 {
		return c, seedPaths, int(min(s.MaxLen, execute.MaxInput)), nil
	}
	maxLen = min(max(maxLen, usualLen), longestGuess)
	s.inform(fmt.Sprintf("-max_len is not provided; no input will grow beyond %d bytes", maxLen))
	return c, seedPaths, maxLen, nil
}

// Export writes an input that is new.
func (c *outputCorpus) Export(input []byte) error {
	name := nameOf(input)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed || c.known[name] || len(input) == 0 || len(c.cut(input)) < len(input) {
		return nil
	}
	c.known[name], c.added[name] = true, true
	if err := os.WriteFile(filepath.Join(c.dir, name), input, 0o666); err != nil {
		return fmt.Errorf("cannot add to the corpus (%w): name first a folder that you can write in", err)
	}
	return nil
}

// withhold keeps a failing input out of the folder, where it would stop the next run at
// once. With last, nothing more is written.
func (c *outputCorpus) withhold(input []byte, last bool) error {
	name := nameOf(input)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.known[name], c.closed = true, c.closed || last
	wasAdded := c.added[name]
	if delete(c.added, name); !wasAdded {
		return nil
	}
	if err := os.Remove(filepath.Join(c.dir, name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// addedFiles lists the files that were written, and are still there.
func (c *outputCorpus) addedFiles() (paths []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(c.added)) {
		if _, err := os.Stat(filepath.Join(c.dir, name)); err == nil {
			paths = append(paths, filepath.Join(c.dir, name))
		}
	}
	return paths
}

// Import visits the files that other processes have added.
func (c *outputCorpus) Import(visit visitor) error {
	// A folder's time is coarse, so a recent one may hide a later change.
	const tick = 2 * time.Second
	info, err := os.Stat(c.dir)
	if c.Reload == 0 || err != nil || info.ModTime().Equal(c.changed) && time.Since(c.changed) > tick {
		return nil
	}
	c.changed = info.ModTime()
	entries, err := os.ReadDir(c.dir)
	for _, entry := range entries {
		path := filepath.Join(c.dir, entry.Name())
		if c.listed[path] || !entry.Type().IsRegular() {
			continue
		}
		// Its writer may not have begun, or may have removed it again.
		input, unread := os.ReadFile(path)
		if unread != nil || len(input) == 0 {
			continue
		}
		input, c.listed[path] = c.cut(input), true
		if c.learn(input) {
			if err := visit(path, input); err != nil {
				return err
			}
		}
	}
	return err
}

// learn reports whether an input was unknown.
func (c *outputCorpus) learn(input []byte) bool {
	name := nameOf(input)
	c.mu.Lock()
	defer c.mu.Unlock()
	isNew := !c.known[name]
	c.known[name] = true
	return isNew
}

// readInput reads a file whatever its name ends in, which seeds.Walk does not.
func readInput(path string, info os.FileInfo) ([]byte, error) {
	switch {
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a file that can be read twice", path)
	case info.Size() > execute.MaxInput:
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", path, execute.MaxInput>>20)
	}
	return os.ReadFile(path)
}

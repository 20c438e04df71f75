package seeds

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"lurcher/internal/argv"
)

// AFL++ skips larger files, and reads six digits of a file's number.
const (
	maxSyncInput = 1 << 20
	maxSyncFiles = 1_000_000
)

// Sync is one member of an AFL++ sync folder. It is safe for concurrent use.
type Sync struct {
	root, name string
	lock       *os.File

	importing sync.Mutex
	// read holds the state of each peer's file when it was last read.
	read map[string]fileState

	mutex sync.Mutex
	// known holds what the peers have or have been offered.
	known map[[16]byte]struct{}
	next  int
}

type fileState struct {
	size    int64
	settled bool
}

var memberName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,32}$`)

// OpenSync joins the folder given to afl-fuzz as -o, under name. It creates the
// folder if need be, and carries on from an earlier member of that name.
func OpenSync(dir, name string) (*Sync, error) {
	if !memberName.MatchString(name) {
		return nil, fmt.Errorf("%q cannot name a member of a sync folder: use up to 32 letters, digits, _ or -", name)
	}
	if _, err := os.Stat(filepath.Join(dir, "fuzzer_setup")); err == nil {
		return nil, fmt.Errorf("%s belongs to one afl-fuzz: give the folder above it, which afl-fuzz was given as -o", dir)
	}
	home := filepath.Join(dir, name)
	if _, err := os.Stat(filepath.Join(home, "fuzzer_setup")); err == nil {
		return nil, fmt.Errorf("%s belongs to an afl-fuzz: use another name", home)
	}
	s := &Sync{root: dir, name: name, read: make(map[string]fileState), known: make(map[[16]byte]struct{})}
	// .synced marks the folder as a fuzzer's, for Walk.
	err := errors.Join(os.MkdirAll(s.queue(), 0o755), os.MkdirAll(filepath.Join(home, ".synced"), 0o755))
	if err == nil {
		s.lock, err = os.Open(home)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot join the sync folder: %w", err)
	}
	if err := unix.Flock(int(s.lock.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		return nil, errors.Join(fmt.Errorf("another campaign is using %s (%w): use another name", home, err), s.Close())
	}
	if err := s.resume(); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Sync) queue() string { return filepath.Join(s.root, s.name, "queue") }

func (s *Sync) resume() error {
	entries, err := os.ReadDir(s.queue())
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if entry.Name() != queueName(s.next) {
			return fmt.Errorf("%s has %q where %s should be, which would stall AFL++'s imports: remove the folder or use another name",
				s.queue(), entry.Name(), queueName(s.next))
		}
		data, err := readFile(filepath.Join(s.queue(), entry.Name()), 0)
		if err != nil {
			return err
		}
		s.known[digest(data)] = struct{}{}
		s.next++
	}
	return nil
}

func queueName(number int) string { return fmt.Sprintf("id:%06d", number) }

// learn reports whether data is new. The caller holds the mutex.
func (s *Sync) learn(data []byte) bool {
	key := digest(data)
	_, old := s.known[key]
	s.known[key] = struct{}{}
	return !old
}

// Export offers input to the peers, unless it came from them, was offered
// before, or is one that AFL++ would skip. They get the file, without its options.
func (s *Sync) Export(input []byte) error {
	input = argv.File(input)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if len(input) == 0 || len(input) > maxSyncInput || s.next == maxSyncFiles || !s.learn(input) {
		return nil
	}
	// A peer must see neither a part of a file nor a gap in the numbers.
	partial := filepath.Join(s.root, s.name, ".lurcher-partial")
	err := os.WriteFile(partial, input, 0o644)
	if err == nil {
		err = os.Rename(partial, filepath.Join(s.queue(), queueName(s.next)))
	}
	if err != nil {
		delete(s.known, digest(input))
		return fmt.Errorf("cannot write to the sync folder: %w", err)
	}
	s.next++
	return nil
}

// Import calls visit for each input that is new in a peer's queue or crashes.
// visit may keep data, and may call Export.
func (s *Sync) Import(visit func(name string, data []byte) error) error {
	s.importing.Lock()
	defer s.importing.Unlock()
	peers, err := os.ReadDir(s.root)
	if err != nil {
		return fmt.Errorf("cannot read the sync folder: %w", err)
	}
	for _, peer := range peers {
		if peer.Name() == s.name || strings.HasPrefix(peer.Name(), ".") {
			continue
		}
		for _, part := range []string{"queue", "crashes"} {
			if err := s.importFolder(filepath.Join(s.root, peer.Name(), part), visit); err != nil {
				return err
			}
		}
	}
	return nil
}

// A running peer creates, rewrites and removes files at any time.
func vanished(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENOTDIR) }

func (s *Sync) importFolder(folder string, visit func(string, []byte) error) error {
	entries, err := os.ReadDir(folder)
	if err != nil && !vanished(err) {
		return fmt.Errorf("cannot read a peer's inputs: %w", err)
	}
	for _, entry := range entries {
		if !entry.Type().IsRegular() || entry.Name() == "README.txt" || strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		path := filepath.Join(folder, entry.Name())
		data, err := s.readIfChanged(path)
		if err != nil && !vanished(err) && !errors.Is(err, errTooLarge) {
			return fmt.Errorf("cannot read a peer's input: %w", err)
		}
		s.mutex.Lock()
		isNew := len(data) > 0 && s.learn(data)
		s.mutex.Unlock()
		if isNew {
			if err := visit(path, data); err != nil {
				return err
			}
		}
	}
	return nil
}

// readIfChanged returns nothing for a file that was read whole before. AFL++
// writes in place, so a young file is looked at again.
func (s *Sync) readIfChanged(path string) ([]byte, error) {
	const settling = 5 * time.Second
	before := s.read[path]
	if before.settled {
		return nil, nil
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	s.read[path] = fileState{info.Size(), time.Since(info.ModTime()) > settling}
	if info.Size() == before.size {
		return nil, nil
	}
	return readFile(path, info.Size())
}

// Close leaves the sync folder; the exported inputs stay.
func (s *Sync) Close() error { return s.lock.Close() }

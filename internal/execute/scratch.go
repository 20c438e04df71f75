package execute

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sys/unix"
)

const scratchPrefix = "lurcher-input-"

// scratch is the folder of one server's input file. It is locked while in use,
// so that one left behind by a killed campaign can be told from a live one.
type scratch struct{ folder *os.File }

// scratchRoot prefers a file system in memory with room for a few inputs. On
// first use it removes what earlier campaigns left there.
var scratchRoot = sync.OnceValue(func() string {
	root := "/dev/shm"
	var space unix.Statfs_t
	if unix.Access(root, unix.W_OK) != nil || unix.Statfs(root, &space) != nil ||
		space.Bavail*uint64(space.Bsize) < 2*MaxInput {
		root = os.TempDir()
	}
	sweep(root)
	return root
})

// sweep does what it can: other users' folders are not ours to remove.
func sweep(root string) {
	names, _ := filepath.Glob(filepath.Join(root, scratchPrefix+"*"))
	for _, name := range names {
		if stale, err := lockScratch(name); err == nil {
			_ = stale.remove()
		}
	}
}

func lockScratch(name string) (*scratch, error) {
	folder, err := os.OpenFile(name, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	if err = unix.Flock(int(folder.Fd()), unix.LOCK_EX|unix.LOCK_NB); err == nil {
		_, err = os.Stat(name) // a sweep may have held the lock just before
	}
	if err != nil {
		return nil, errors.Join(err, folder.Close())
	}
	return &scratch{folder}, nil
}

func newScratch() (s *scratch, err error) {
	// Another campaign's sweep can take a new folder before it is locked.
	for range 5 {
		// Names of one length keep the program's paths the same in every server.
		name := filepath.Join(scratchRoot(), fmt.Sprintf("%s%016x", scratchPrefix, rand.Uint64()))
		if err = os.Mkdir(name, 0o700); err != nil {
			break
		}
		if s, err = lockScratch(name); err == nil {
			return s, nil
		}
	}
	return nil, fmt.Errorf("cannot make a folder for the input file: %w", err)
}

func (s *scratch) inputPath() string { return filepath.Join(s.folder.Name(), "input") }

func (s *scratch) remove() error {
	return errors.Join(os.RemoveAll(s.folder.Name()), s.folder.Close())
}

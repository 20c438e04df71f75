package execute

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"lurcher/internal/confine"
)

const (
	sharedMemory = "/dev/shm"
	// A container's /dev/shm has 64 MB for all workers. With less room than plenty, it
	// takes only inputs up to smallInput, and with less than least, none.
	plentyOfRoom = 4 << 30
	leastRoom    = 16 << 20
	smallInput   = 64 << 10
)

// scratch is one server's confinement, with the folders that it needs where there is no overlay.
type scratch struct {
	confine.Policy
	// Each is locked while in use, so that one left by a killed campaign can be told from a live one.
	folders []*os.File
	// The input is in /dev/shm, and that is small.
	inMemory, cramped bool
}

// newScratch gives a small /dev/shm only to a server that is fast and has small inputs.
func newScratch(target Target, fastAndSmall bool) (*scratch, error) {
	s := &scratch{Policy: confine.Policy{Method: FindProtection(target.Dir).Files, Writable: target.AllowWrites}}
	if s.Method == confine.Overlay {
		return s, nil
	}
	sweepOnce()
	var err error
	if s.Scratch, err = s.addFolder(os.TempDir()); err != nil {
		return nil, fmt.Errorf("cannot make a scratch folder (%w): set TMPDIR to a folder that you can write to", err)
	}
	var space unix.Statfs_t
	if unix.Statfs(sharedMemory, &space) == nil {
		room := space.Bavail * uint64(space.Bsize)
		if room >= plentyOfRoom || room >= leastRoom && fastAndSmall {
			s.InputFolder, err = s.addFolder(sharedMemory)
			s.inMemory, s.cramped = err == nil, err == nil && room < plentyOfRoom
		}
	}
	if !s.inMemory {
		if s.InputFolder, err = s.addFolder(os.TempDir()); err != nil {
			return nil, errors.Join(fmt.Errorf("cannot make a folder for the input file: %w", err), s.remove())
		}
	}
	return s, nil
}

// outgrowsScratch tells whether the server must move to disk before it runs these slots.
func (s *Server) outgrowsScratch(first, end int) bool {
	if !s.scratch.cramped || s.options&optionUseFile == 0 {
		return false
	}
	s.largeInputs = slices.ContainsFunc(s.memory.slots[first:end], func(input slot) bool { return input.size > smallInput })
	return s.largeInputs
}

func (s *scratch) addFolder(root string) (name string, err error) {
	if root, err = confine.Resolve(root); err != nil {
		return "", err
	}
	if err := janitor.hire(); err != nil {
		return "", err
	}
	// Another campaign's sweep can take a new folder before it is locked.
	for range 5 {
		// Names of one length keep the program's paths the same in every server.
		name = filepath.Join(root, fmt.Sprintf("%s%016x", confine.ScratchPrefix, rand.Uint64()))
		if err = os.Mkdir(name, 0o700); err != nil {
			break
		}
		var folder *os.File
		if folder, err = lockFolder(name); err == nil {
			s.folders = append(s.folders, folder)
			return name, nil
		}
	}
	janitor.release()
	return "", err
}

func (s *scratch) remove() (err error) {
	for _, folder := range s.folders {
		err = errors.Join(err, removeFolder(folder))
		janitor.release()
	}
	return err
}

func lockFolder(name string) (*os.File, error) {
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
	return folder, nil
}

func removeFolder(folder *os.File) error {
	err := os.RemoveAll(folder.Name())
	if errors.Is(err, fs.ErrPermission) {
		// The program has made a folder that is closed to its owner.
		_ = filepath.WalkDir(folder.Name(), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				return os.Chmod(path, 0o700)
			}
			return nil
		})
		err = os.RemoveAll(folder.Name())
	}
	return errors.Join(err, folder.Close())
}

// sweepOnce removes what earlier campaigns have left.
var sweepOnce = sync.OnceFunc(func() {
	sweep(sharedMemory)
	sweep(os.TempDir())
})

// sweep does what it can: other users' folders are not ours to remove.
func sweep(root string) {
	names, _ := fs.Glob(os.DirFS(root), confine.ScratchPrefix+"*")
	for _, name := range names {
		if stale, err := lockFolder(filepath.Join(root, name)); err == nil {
			_ = removeFolder(stale)
		}
	}
}

package store

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// ErrBusy means that another process holds the folder's lock.
var ErrBusy = errors.New("in use by another campaign")

// A process that was just killed keeps its lock until the kernel has torn it
// down, and a child between fork and exec holds it too.
const (
	lockAttempts = 20
	lockPause    = 25 * time.Millisecond
)

// lockFormat gives the holder's process id, in a width that marks the file as Lurcher's.
const lockFormat = "%-10d\n"

// lockHolder reads the process id of the last writer. It is zero unless Lurcher wrote the file.
func (f *Folder) lockHolder() int {
	text, _ := readRegular(f.path(lockName))
	if pid, err := strconv.Atoi(strings.TrimSpace(string(text))); err == nil && fmt.Sprintf(lockFormat, pid) == string(text) {
		return pid
	}
	return 0
}

// acquire takes the lock, which the kernel drops however the process ends, and
// clears away what an earlier writer left half done.
func (f *Folder) acquire() error {
	if f.Dir == "" {
		return errors.New("the campaign folder has no name")
	}
	file, err := os.OpenFile(f.path(lockName), os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return f.writeError(err)
	}
	if err := f.flock(file); err != nil {
		return errors.Join(err, file.Close())
	}
	if _, err := fmt.Fprintf(file, lockFormat, os.Getpid()); err != nil {
		// Left empty, it would pass for a file of the user's.
		return errors.Join(f.writeError(err), os.Remove(file.Name()), file.Close())
	}
	if err := f.prepare(); err != nil {
		return errors.Join(f.writeError(err), file.Close())
	}
	f.lock = file
	return nil
}

func (f *Folder) flock(file *os.File) error {
	for range lockAttempts {
		err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB)
		if err == nil {
			return nil
		}
		if !errors.Is(err, unix.EWOULDBLOCK) && !errors.Is(err, unix.EINTR) {
			return fmt.Errorf("cannot lock %s (%w): use a folder on a file system that has locks", file.Name(), err)
		}
		time.Sleep(lockPause)
	}
	holder := ""
	if pid := f.lockHolder(); pid != 0 {
		holder = fmt.Sprintf(" (process %d)", pid)
	}
	return fmt.Errorf("%s is %w%s: stop that one, or use another folder", f.Dir, ErrBusy, holder)
}

func (f *Folder) prepare() error {
	if err := os.RemoveAll(f.path(scratchDir)); err != nil {
		return err
	}
	names := []string{scratchDir, corpusDir, findingsDir}
	if f.Campaign.IsProject() {
		names = []string{scratchDir, harnessesDir}
	}
	for _, name := range names {
		if err := os.MkdirAll(f.path(name), 0o777); err != nil {
			return err
		}
	}
	return nil
}

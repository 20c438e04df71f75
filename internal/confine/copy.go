package confine

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// What is copied for each server. Nothing else keeps CopyOnly from writing through a
// link, so it copies more.
const (
	copyEntries, copyBytes         = 256, 4 << 20
	copyOnlyEntries, copyOnlyBytes = 2048, 32 << 20
)

var kernelFolders = []string{"/dev", "/proc", "/sys"}

// enterCopy moves this process into a copy of dir, and forbids what the method can.
func (p Policy) enterCopy(dir string) error {
	temporary := filepath.Join(p.Scratch, "tmp")
	if err := os.Mkdir(temporary, 0o700); err != nil {
		return err
	}
	folders := []resetFolder{{path: p.InputFolder}, {path: temporary}}
	if !p.isWritable(dir) {
		root := filepath.Join(p.Scratch, "root")
		c := copier{Policy: p, root: root, entries: copyEntries, bytes: copyBytes}
		if p.Method == CopyOnly {
			c.entries, c.bytes = copyOnlyEntries, copyOnlyBytes
		}
		if err := c.copyAround(dir); err != nil {
			return fmt.Errorf("cannot copy the working folder to %s: %w; set TMPDIR to a folder with room", root, err)
		}
		if err := errors.Join(os.Chdir(root+dir), os.Setenv("PWD", root+dir)); err != nil {
			return err
		}
		folders = append(folders, resetFolder{path: root})
	}
	if own, err := Resolve(os.TempDir()); err != nil || !p.isWritable(own) {
		if err := os.Setenv("TMPDIR", temporary); err != nil {
			return err
		}
	}
	if err := errors.Join(announce(p.Scratch, p.Scratch, folders), limitFileSize()); err != nil || p.Method == CopyOnly {
		return err
	}
	return restrictWrites(append([]string{p.Scratch, p.InputFolder}, p.Writable...))
}

func (p Policy) isWritable(path string) bool {
	return slices.ContainsFunc(p.Writable, func(folder string) bool { return within(path, folder) })
}

// limitFileSize makes a write past the limit fail, as on a full disk, and not kill the program.
func limitFileSize() error {
	signal.Ignore(unix.SIGXFSZ)
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_FSIZE, &limit); err != nil {
		return err
	}
	limit.Cur = min(limit.Cur, SizeLimit)
	return unix.Setrlimit(unix.RLIMIT_FSIZE, &limit)
}

// copier copies the files nearest to the working folder, and links to the others.
type copier struct {
	Policy
	root string
	// What is left to spend.
	entries int
	bytes   int64
}

// copyAround copies dir breadth first, and then the folders above it for paths with "..".
func (c *copier) copyAround(dir string) error {
	if err := os.MkdirAll(c.root+dir, 0o700); err != nil {
		return err
	}
	for queue := []string{dir}; len(queue) > 0; queue = queue[1:] {
		folder := queue[0]
		entries, err := os.ReadDir(folder)
		if folder != dir {
			if err != nil || len(entries) > max(c.entries, 0) || c.isWritable(folder) || slices.Contains(kernelFolders, folder) {
				if err := os.Symlink(folder, c.root+folder); err != nil {
					return err
				}
				continue
			}
			if err := os.Mkdir(c.root+folder, 0o700); err != nil {
				return err
			}
		}
		for _, entry := range entries {
			c.entries--
			path := filepath.Join(folder, entry.Name())
			if entry.IsDir() && !strings.HasPrefix(entry.Name(), ScratchPrefix) {
				queue = append(queue, path)
			} else if err := c.copyEntry(path, entry); err != nil {
				return err
			}
		}
	}
	for ; dir != "/"; dir = filepath.Dir(dir) {
		entries, _ := os.ReadDir(filepath.Dir(dir)) // one that cannot be listed stays empty
		for _, entry := range entries {
			if path := filepath.Join(filepath.Dir(dir), entry.Name()); path != dir && !strings.HasPrefix(entry.Name(), ScratchPrefix) {
				if err := os.Symlink(path, c.root+path); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (c *copier) copyEntry(path string, entry fs.DirEntry) error {
	info, err := entry.Info()
	switch {
	case err != nil:
		return nil //nolint:nilerr // it has gone
	case info.Mode().IsRegular() && c.entries >= 0 && info.Size() <= c.bytes/4 && unix.Access(path, unix.R_OK) == nil:
		c.bytes -= info.Size()
		err = copyFile(path, c.root+path, info)
	case info.Mode()&fs.ModeSymlink != 0:
		err = copyLink(path, c.root+path)
	default:
		err = os.Symlink(path, c.root+path)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func copyFile(from, to string, info fs.FileInfo) error {
	content, err := os.ReadFile(from)
	if err == nil {
		err = os.WriteFile(to, content, info.Mode().Perm()|0o400)
	}
	if err != nil {
		return err
	}
	return os.Chtimes(to, time.Time{}, info.ModTime())
}

func copyLink(from, to string) error {
	target, err := os.Readlink(from)
	if err != nil {
		return err
	}
	return os.Symlink(target, to)
}

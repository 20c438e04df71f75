package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"

	"lurcher/internal/store"
)

// outputFile is a path that the user has named for a result.
type outputFile struct {
	// path has no links left, so that replacing the file keeps those that lead to it.
	path string
	// stream is set for a pipe, a device or an open descriptor, which are written in place.
	stream bool
}

// findOutput fails if writing to name would replace a file that isOwn does not know as Lurcher's.
func findOutput(name string, isOwn func(path string, content []byte) bool) (outputFile, error) {
	out, err := followLinks(name)
	if err != nil || out.stream {
		return out, err
	}
	content, err := os.ReadFile(out.path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return out, nil
	case err != nil:
		return out, err
	case store.IsInput(out.path) && len(content) == 0, len(content) > 0 && !isOwn(out.path, content):
		return out, errors.New("it holds something else, which would be lost")
	}
	return out, nil
}

// followLinks finds the file that opening name would reach or make.
func followLinks(name string) (outputFile, error) {
	info, err := os.Stat(name)
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return outputFile{}, err
	case err == nil && info.IsDir():
		return outputFile{}, unix.EISDIR
	case err == nil && !info.Mode().IsRegular():
		return outputFile{name, true}, nil
	}
	dir, base := filepath.Split(name)
	if dir, err = filepath.EvalSymlinks(dir + "."); err != nil {
		return outputFile{}, err
	}
	path := filepath.Join(dir, base)
	if descriptor, _ := filepath.Match("/proc/*/fd", dir); descriptor {
		return outputFile{path, true}, nil
	}
	link, _ := os.Readlink(path)
	switch {
	case link == "":
		path, err = filepath.Abs(path)
		return outputFile{path: path}, err
	case filepath.IsAbs(link):
		return followLinks(link)
	}
	return followLinks(dir + "/" + link)
}

// write replaces a file whole or not at all.
func (o outputFile) write(content []byte) error {
	if !o.stream {
		return renameio.WriteFile(o.path, content, 0o666, renameio.WithTempDir(filepath.Dir(o.path)))
	}
	file, err := os.OpenFile(o.path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Close())
}

// shrunkMark is the extended attribute in which a minimised input carries its
// hash: nothing in its content could tell it from a file of the user's.
const shrunkMark = "user.lurcher.minimized"

// shrunkOutput checks the -o of minimize, and returns how to write there.
func shrunkOutput(name string) (write func([]byte) error, err error) {
	trouble := func(err error) error {
		return fmt.Errorf("cannot write the result to %s (%w): give -o a new file, in a folder that you can write in", name, err)
	}
	out, err := findOutput(name, func(path string, content []byte) bool {
		hash := store.Hash(content)
		mark := make([]byte, len(hash))
		_, err := unix.Getxattr(path, shrunkMark, mark)
		return err == nil && string(mark) == hash
	})
	if err != nil {
		return nil, trouble(err)
	}
	return func(input []byte) error {
		if err := out.write(input); err != nil {
			return trouble(err)
		}
		if !out.stream {
			// Without the mark, the file is only safer from being replaced.
			_ = unix.Setxattr(out.path, shrunkMark, []byte(store.Hash(input)), 0)
		}
		return nil
	}, nil
}

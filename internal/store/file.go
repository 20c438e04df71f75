package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var errNotLocked = errors.New("the campaign folder is open for reading only")

// scratchName returns an unused path on the folder's own file system.
func (f *Folder) scratchName() (string, error) {
	if f.lock == nil {
		return "", errNotLocked
	}
	return f.path(scratchDir, strconv.FormatUint(f.scratch.Add(1), 10)), nil
}

// TempDir is a path for a folder of working files, which goes when the campaign
// folder is closed or next locked.
func (f *Folder) TempDir(name string) string { return f.path(scratchDir, name) }

// write replaces the file at path in one step; if it fails, the old file stays.
// It does not wait for the disk, since a campaign writes hundreds of files a second.
func (f *Folder) write(path string, data []byte) error {
	return f.install(path, func(scratch string) error { return os.WriteFile(scratch, data, 0o666) })
}

// install has fill make a file or folder under a scratch name, and moves it to path.
func (f *Folder) install(path string, fill func(scratch string) error) error {
	scratch, err := f.scratchName()
	if err != nil {
		return err
	}
	if err = fill(scratch); err == nil {
		err = os.Rename(scratch, path)
	}
	if err != nil {
		return errors.Join(f.writeError(err), os.RemoveAll(scratch))
	}
	return nil
}

func (f *Folder) writeJSON(path string, value any) error {
	data, err := marshal(value)
	if err != nil {
		return err
	}
	return f.write(path, data)
}

func marshal(value any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(value)
	return out.Bytes(), err
}

// writeError adds the cause in plain words, and the mend.
func (f *Folder) writeError(err error) error {
	var errno syscall.Errno
	errors.As(err, &errno)
	switch errno {
	case syscall.ENOSPC, syscall.EDQUOT, syscall.EFBIG:
		return fmt.Errorf("no room to write in %s (%w): free some space and run the same command again; all that was announced is kept", f.Dir, errno)
	case syscall.EROFS, syscall.EACCES, syscall.EPERM:
		return fmt.Errorf("cannot write in %s (%w): make it writable, or use another folder", f.Dir, errno)
	case syscall.ENOTDIR:
		return fmt.Errorf("cannot write in %s (%w): a file stands where a folder must be; move it, or use another folder", f.Dir, err)
	}
	return fmt.Errorf("cannot write in %s: %w", f.Dir, err)
}

// damageError is a file that is there but makes no sense.
type damageError struct {
	path  string
	cause error
}

func (e *damageError) Error() string { return fmt.Sprintf("%s is damaged (%v)", e.path, e.cause) }

func readJSON(path string, value any) error {
	data, err := os.ReadFile(path)
	switch {
	case errors.Is(err, syscall.EISDIR):
		return &damageError{path, syscall.EISDIR}
	case errors.Is(err, syscall.ENOTDIR):
		return fs.ErrNotExist
	case err != nil:
		return err
	}
	if err := decodeJSON(data, value); err != nil {
		return &damageError{path, err}
	}
	return nil
}

// decodeJSON takes a file as an editor may have saved it: with a byte-order mark, or in UTF-16.
func decodeJSON(data []byte, value any) error {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, value)
}

// tolerate deals with the errors of reading a file that the campaign can do
// without. A missing file is no error; a damaged one is noted, and the writer
// moves it to damaged/. Other errors come back.
func (f *Folder) tolerate(err error) error {
	var damage *damageError
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case !errors.As(err, &damage):
		return err
	case f.lock == nil:
		f.note("%v: left out", damage)
		return nil
	}
	if err := os.MkdirAll(f.path(damagedDir), 0o777); err != nil {
		return f.writeError(err)
	}
	base := f.path(damagedDir, filepath.Base(damage.path))
	aside := base
	for n := 2; exists(aside); n++ {
		aside = fmt.Sprintf("%s.%d", base, n)
	}
	if err := os.Rename(damage.path, aside); err != nil {
		return f.writeError(err)
	}
	f.note("%v: moved to %s", damage, aside)
	return nil
}

// load reads an optional JSON file; a missing or damaged one gives the zero value.
func load[T any](f *Folder, name string) (T, error) {
	var value, zero T
	if err := readJSON(f.path(name), &value); err != nil {
		return zero, f.tolerate(err)
	}
	return value, nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

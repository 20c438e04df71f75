package store

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// purge takes the withheld values out of the files that Lurcher 0.1 wrote.
func (f *Folder) purge() error {
	// A placeholder could not be filled in again for a variable that the campaign no longer names.
	f.withheld = slices.DeleteFunc(f.withheld, func(v variable) bool { return !slices.Contains(f.Campaign.Env, v.name) })
	if len(f.withheld) == 0 {
		return nil
	}
	for _, shelf := range []string{findingsDir, flakyDir} {
		findings, _, err := f.readShelf(shelf)
		if err != nil {
			return err
		}
		for _, finding := range findings {
			dir := f.path(shelf, finding.ID)
			files, err := f.purged(dir)
			if err != nil {
				return err
			}
			if err := f.rewriteRecord(dir, finding, finding, files); err != nil {
				return err
			}
		}
	}
	for _, dir := range []string{corpusDir, damagedDir} {
		files, err := f.purged(f.path(dir))
		if err != nil {
			return err
		}
		for path, data := range files {
			if err := f.write(path, data); err != nil {
				return err
			}
		}
	}
	return nil
}

// purged gives the new content of Lurcher's own files below dir that hold a withheld value.
func (f *Folder) purged(dir string) (map[string][]byte, error) {
	files := map[string][]byte{}
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		old, err := os.ReadFile(path)
		data := old
		switch name := entry.Name(); {
		case dir == f.CorpusDir() && name != Hash(old): // added by hand
		case dir == f.CorpusDir(), name == inputName, name == originalName:
			data = f.conceal(old)
		case name == outputName, dir == f.path(damagedDir) && strings.Contains(name, ".json"):
			data = []byte(f.Redact(string(old)))
		}
		if !bytes.Equal(data, old) {
			files[path] = data
		}
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return files, err
}

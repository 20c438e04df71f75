package project

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"lurcher/internal/store"
)

// owns reports whether a folder or zip is named for the harness.
func (h Harness) owns(file os.DirEntry, dir string) bool {
	name := filepath.Base(h.Name)
	info, err := os.Stat(filepath.Join(dir, file.Name()))
	return file.Name() == name+"_seed_corpus.zip" ||
		err == nil && info.IsDir() && slices.Contains([]string{name, name + "_seed_corpus", name + "_corpus"}, file.Name())
}

// Seeds gives one of all the harnesses its part of the seeds: everything, but for what is
// named for another, or is another's campaign. The folder T_seed_corpus beside it counts too.
func (h Harness) Seeds(given []string, all []Harness) (paths []string, err error) {
	for _, path := range given {
		info, err := os.Stat(path)
		switch {
		case err != nil:
			return nil, fmt.Errorf("cannot read the seeds: %w", err)
		case info.Mode().IsRegular():
			paths = append(paths, path)
		case !info.IsDir():
			return nil, fmt.Errorf("-i %s can be read only once, and each harness needs it: save it to a file", path)
		default:
			own, err := h.partOf(path, all)
			if err != nil {
				return nil, fmt.Errorf("cannot read the seeds: %w", err)
			}
			paths = append(paths, own...)
		}
	}
	if beside := h.Path + "_seed_corpus"; exists(beside) {
		paths = append(paths, beside)
	}
	return paths, nil
}

func (h Harness) partOf(dir string, all []Harness) (paths []string, err error) {
	if folder, err := store.Open(dir); err == nil && folder.Campaign.IsProject() && exists(folder.HarnessDir(h.Name)) {
		return []string{folder.HarnessDir(h.Name)}, nil
	}
	files, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	parted := false
	for _, file := range files {
		owned := slices.ContainsFunc(all, func(other Harness) bool { return other.owns(file, dir) })
		if parted = parted || owned; h.owns(file, dir) || !owned && file.Name() != ".git" {
			paths = append(paths, filepath.Join(dir, file.Name()))
		}
	}
	if !parted {
		return []string{dir}, nil
	}
	return paths, nil
}

package derive

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"lurcher/internal/compile"
	"lurcher/internal/program"
)

// exportedLibraries is the folder, beside the programs, where they first look for
// the manifest's Libraries.
const exportedLibraries = "lib"

// Export copies a build of all three programs to a folder, which Derive then
// accepts in place of the user's program.
func Export(build *program.Build, dir string) error {
	exported := &program.Build{Dir: dir, Manifest: build.Manifest}
	copies := [][2]string{{build.Fuzz(), exported.Fuzz()}, {build.Trace(), exported.Trace()}, {build.Sanitize(), exported.Sanitize()}}
	for _, library := range build.Libraries {
		relative := filepath.Join(exportedLibraries, filepath.Base(library))
		if earlier := filepath.Join(build.Dir, relative); exists(earlier) {
			library = earlier
		}
		copies = append(copies, [2]string{library, filepath.Join(dir, relative)})
	}
	for _, paths := range copies {
		if exists(paths[1]) && !exists(filepath.Join(dir, program.ManifestName)) {
			return fmt.Errorf("%s is in the way and is no part of an earlier export: choose another folder", paths[1])
		}
	}
	for _, paths := range copies {
		content, err := os.ReadFile(paths[0])
		if err != nil {
			return err
		}
		if err := os.MkdirAll(filepath.Dir(paths[1]), 0o755); err != nil {
			return err
		}
		// Renaming replaces a program even while it runs.
		temporary := paths[1] + ".part"
		if err := os.WriteFile(temporary, content, 0o755); err != nil {
			return errors.Join(err, os.RemoveAll(temporary))
		}
		if err := os.Rename(temporary, paths[1]); err != nil {
			return err
		}
	}
	return exported.Save()
}

func openExported(dir string) (*program.Build, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	build, err := program.Open(dir)
	if err != nil {
		return nil, err
	}
	for _, path := range []string{build.Fuzz(), build.Trace(), build.Sanitize()} {
		if _, err := exec.LookPath(path); err != nil {
			return nil, fmt.Errorf("%s is missing or not executable: run 'lurcher build' again", path)
		}
	}
	// The folder may come from another machine.
	if clang, err := compile.FindClang(); err == nil && !exists(build.Symbolizer) {
		build.Symbolizer = clang.Tool("llvm-symbolizer")
	}
	return build, nil
}

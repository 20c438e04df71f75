package derive

import (
	"debug/elf"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"lurcher/internal/compile"
	"lurcher/internal/program"
)

// exportedLibraries is the folder, beside the programs, where they first look for
// the manifest's Libraries.
const exportedLibraries = "lib"

// Export copies a build of all the programs to a folder, which Derive then
// accepts in place of the user's program. It replaces only an earlier export's files.
func Export(build *program.Build, dir string) error {
	manifest := *build.Manifest
	manifest.LibrarySums = map[string]string{}
	sources := map[string]string{} // by the path below dir
	earlier, err := earlierExport(dir)
	if err != nil {
		return err
	}
	for _, source := range []string{build.Fuzz(), build.Trace(), build.Sanitize(), build.Uninit()} {
		name := filepath.Base(source)
		if path := filepath.Join(dir, name); isTaken(path) && !isDerivedProgram(path) {
			return inTheWay(path)
		}
		sources[name] = source
	}
	for _, source := range build.Libraries {
		name := filepath.Join(exportedLibraries, filepath.Base(source))
		if copied := filepath.Join(build.Dir, name); exists(copied) {
			source = copied
		}
		sum, err := fileSum(source)
		if err != nil {
			return err
		}
		path := filepath.Join(dir, name)
		present, _ := fileSum(path) // empty if it cannot be read
		switch {
		case !isTaken(path) || isRegular(path) && present != "" && present == earlier.LibrarySums[name]:
			sources[name], manifest.LibrarySums[name] = source, sum
		case present != sum:
			return inTheWay(path)
		}
	}
	if err := install(sources, &manifest, dir); err != nil {
		return fmt.Errorf("cannot export the programs (%w): give -o a folder that you can write in", err)
	}
	return nil
}

func inTheWay(path string) error {
	return fmt.Errorf("%s is in the way, and is not as an earlier export left it: move it, or give -o another folder", path)
}

// isTaken counts a link that leads nowhere too.
func isTaken(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func isRegular(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode().IsRegular()
}

// earlierExport returns an empty manifest for a folder that has none.
func earlierExport(dir string) (*program.Manifest, error) {
	path := filepath.Join(dir, program.ManifestName)
	if !isTaken(path) {
		return &program.Manifest{}, nil
	}
	// A campaign folder has a manifest too, but no programs.
	if isRegular(path) && !exists(filepath.Join(dir, "campaign.json")) {
		if earlier, err := program.Open(dir); err == nil && earlier.BuildID != "" {
			return earlier.Manifest, nil
		}
	}
	return nil, inTheWay(path)
}

// isDerivedProgram goes by a symbol that the user's own build never has.
func isDerivedProgram(path string) bool {
	if !isRegular(path) {
		return false
	}
	file, err := elf.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	symbols, err := file.Symbols()
	return err == nil && slices.ContainsFunc(symbols, func(s elf.Symbol) bool { return s.Name == edgeCountSymbol })
}

// install writes every file before it moves any into place, so a full disk leaves
// the earlier export whole. Renaming replaces a program even while it runs.
func install(sources map[string]string, manifest *program.Manifest, dir string) (err error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	stage, err := os.MkdirTemp(dir, ".lurcher-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(stage)) }()
	for name, source := range sources {
		content, err := os.ReadFile(source)
		if err != nil {
			return err
		}
		err = errors.Join(os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755), os.WriteFile(filepath.Join(stage, filepath.Base(name)), content, 0o755))
		if err != nil {
			return err
		}
	}
	if err := (&program.Build{Dir: stage, Manifest: manifest}).Save(); err != nil {
		return err
	}
	for _, name := range append(slices.Sorted(maps.Keys(sources)), program.ManifestName) {
		if err := os.Rename(filepath.Join(stage, filepath.Base(name)), filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return nil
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
	for _, path := range []string{build.Fuzz(), build.Trace(), build.Sanitize(), build.Uninit()} {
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

// Package project finds the harnesses in a folder, and the seeds of each.
package project

import (
	"bytes"
	"debug/elf"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"lurcher/internal/compile"
	"lurcher/internal/program"
	"lurcher/internal/store"
)

const entry = "LLVMFuzzerTestOneInput"

// Harness is a program that has the entry of one, or that looks as if it should.
// Deriving it tells whether it can be fuzzed.
type Harness struct {
	// Name is its path within the folder, and Path one that runs it.
	Name, Path string
}

// Find lists the harnesses in a folder and below it. Hidden folders, campaign
// folders and links to folders are passed over, and note hears of those that cannot be read.
func Find(dir string, note func(string)) (found []Harness, err error) {
	if info, err := os.Stat(dir); err != nil {
		return nil, fmt.Errorf("--all: %w: name the folder that holds the harnesses", err)
	} else if !info.IsDir() || isExport(dir) {
		return nil, fmt.Errorf("--all: %s is no folder of harnesses: name the folder that holds it, or give it after \"--\" without --all", dir)
	}
	err = fs.WalkDir(os.DirFS(dir), ".", func(name string, file fs.DirEntry, err error) error {
		path := strings.TrimRight(dir, "/") + "/" + name
		switch {
		case name == ".":
			return err
		case err != nil:
			note(fmt.Sprintf("not searched for harnesses: %v", err))
		case !file.IsDir():
			if isHarness(path) {
				found = append(found, Harness{name, path})
			}
		case strings.HasPrefix(file.Name(), "."), strings.HasSuffix(name, "corpus"), store.IsCampaign(path):
			return fs.SkipDir
		case isExport(path):
			found = append(found, Harness{name, path})
			return fs.SkipDir
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("--all: cannot read %s: %w", dir, err)
	}
	return found, nil
}

// isExport tells a folder that `lurcher build` wrote.
func isExport(dir string) bool {
	build := program.Build{Dir: dir}
	return exists(filepath.Join(dir, program.ManifestName)) && exists(build.Sanitize())
}

func isHarness(path string) bool {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || strings.HasSuffix(path, ".so") || strings.Contains(filepath.Base(path), ".so.") {
		return false
	}
	executable := info.Mode()&0o111 != 0
	if executable && (exists(path+".options") || exists(path+".dict") || exists(path+"_seed_corpus.zip")) {
		return true
	}
	// libtool leaves a script in the program's place.
	if wrapped := filepath.Join(filepath.Dir(path), ".libs", filepath.Base(path)); executable && exists(wrapped) {
		path = wrapped
	}
	raw, err := os.Open(path)
	if err != nil {
		return executable
	}
	defer raw.Close()
	magic := make([]byte, len(elf.ELFMAG))
	if _, err := io.ReadFull(raw, magic); err != nil || string(magic) != elf.ELFMAG {
		return false
	}
	file, err := elf.NewFile(raw)
	if err != nil {
		return executable // cut short, so it may have been one
	}
	return file.Type != elf.ET_REL && file.Entry != 0 && namesEntry(file)
}

// namesEntry looks in the bitcode too, which strip leaves.
func namesEntry(file *elf.File) bool {
	static, _ := file.Symbols() // a table may be missing
	dynamic, _ := file.DynamicSymbols()
	if slices.ContainsFunc(append(static, dynamic...), func(symbol elf.Symbol) bool { return symbol.Name == entry }) {
		return true
	}
	frames, err := compile.ReadFrames(file)
	return err != nil || slices.ContainsFunc(frames, func(frame compile.Frame) bool { return bytes.Contains(frame.Data, []byte(entry)) })
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

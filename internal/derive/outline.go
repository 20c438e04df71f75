package derive

import (
	"bytes"
	"context"
	"debug/elf"
	"encoding/gob"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"lurcher/internal/compile"
	"lurcher/internal/llvm"
	"lurcher/internal/outline"
	"lurcher/internal/program"
)

// publicIn tells the functions that a part offers. A shared library says which. In other
// code the hidden ones are internal, unless the build hides them all.
func publicIn(module llvm.Module, part *image) func(llvm.Value) bool {
	exports := nameSet{}.add(part.exports)
	isOffered := func(function llvm.Value) bool {
		name := function.Name()
		return !isEntryPoint(name) && (!part.shared || exports[name])
	}
	isVisible := func(function llvm.Value) bool { return isOffered(function) && function.Visibility() != llvm.Hidden }
	if slices.ContainsFunc(module.Definitions(), func(function llvm.Value) bool { return function.Linkage() == llvm.External && isVisible(function) }) {
		return isVisible
	}
	return isOffered
}

// completeOutline notes which functions the program holds, and adds the members of the
// project's archives that the linker had no need of.
func (j *job) completeOutline(module llvm.Module) error {
	type identity struct {
		name string
		pos  program.Position
	}
	identify := func(name string, pos program.Position) identity {
		name, _, _ = strings.Cut(name, ".") // what merging added
		return identity{name, pos}
	}
	linked, positions := map[identity]bool{}, llvm.Positions{}
	for _, function := range module.Definitions() {
		linked[identify(function.Name(), positions.Of(function))] = true
	}
	for i := range j.manifest.Outline {
		symbol := &j.manifest.Outline[i]
		symbol.Linked = linked[identify(symbol.Name, symbol.Pos)]
	}
	sourceOf := func(unit *compile.Unit) string { return filepath.Join(unit.Dir, unit.Source) }
	seen := nameSet{}
	for i := range j.units {
		seen[sourceOf(&j.units[i])] = true
	}
	reader := j.outlineKey()
	for _, path := range j.archives() {
		// The program does without its build tree, and so must this.
		archive, err := readLibrary(path)
		if err != nil || archive == nil {
			continue
		}
		for _, frame := range archive.frames {
			if frame.Unit == nil || frame.Unit.Clang.Version > j.clang.Version || seen[sourceOf(frame.Unit)] {
				continue
			}
			seen[sourceOf(frame.Unit)] = true
			var member program.Outline
			encoded, err := j.pieces.get(pieceKey(reader, frame.Data), func() ([]byte, error) { return outlineUnit(frame.Data) })
			if err == nil {
				err = gob.NewDecoder(bytes.NewReader(encoded)).Decode(&member)
			}
			if err != nil {
				return fmt.Errorf("the bitcode of %s in %s: %w", frame.Unit.Source, path, err)
			}
			j.manifest.Outline = j.manifest.Outline.With(member)
		}
	}
	return nil
}

func outlineUnit(bitcode []byte) ([]byte, error) {
	var encoded bytes.Buffer
	err := withModule(bitcode, func(module llvm.Module) error {
		return gob.NewEncoder(&encoded).Encode(outline.Read(module, publicIn(module, &image{})))
	})
	return encoded.Bytes(), err
}

// archives lists those with bitcode that the program was linked with.
func (in *input) archives() (paths []string) {
	for _, frame := range in.parts[0].frames {
		if frame.Link != nil {
			paths = append(paths, frame.Link.Archives...)
		}
	}
	return paths
}

// Survey is what a library offers to fuzz.
type Survey struct {
	// Path is the file to link with.
	Path string
	// Functions are the public ones, those with the most checks behind them first.
	Functions []outline.Function
	// Starter is nil if none of them takes a buffer.
	Starter *outline.Starter
	// HasHarness is set if the library defines LLVMFuzzerTestOneInput itself, and CXX if some of it is C++.
	HasHarness, CXX bool
	// Shared tells a shared library from an archive or an object.
	Shared bool
	Word   *program.Word
}

// SurveyLibrary reads a static or shared library, or an object. It returns nil for any other file.
func SurveyLibrary(ctx context.Context, path string) (*Survey, error) {
	library, err := readLibrary(path)
	if err != nil || library == nil {
		return nil, err
	}
	if !slices.ContainsFunc(library.frames, func(f compile.Frame) bool { return f.Unit != nil }) {
		return nil, fmt.Errorf("%s is a library that was not built with lurcher cc: %s, and link it with a harness", path, rebuildAdvice)
	}
	j, err := newJob(&input{name: filepath.Base(path), parts: []*image{library}}, Options{})
	if err != nil {
		return nil, err
	}
	if err := j.openToolchain(ctx); err != nil {
		return nil, err
	}
	llvmContext := llvm.NewContext()
	defer llvmContext.Dispose()
	module, err := j.mergePart(llvmContext, library)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	functions, harness := outline.Unfuzzed(outline.Read(module, publicIn(module, library)), nil), module.Function("LLVMFuzzerTestOneInput")
	return &Survey{
		Path: library.path, Functions: functions, Starter: outline.NewStarter(module, functions), Shared: library.shared, Word: module.Word(),
		HasHarness: harness != 0 && !harness.IsDeclaration(), CXX: slices.ContainsFunc(j.units, func(u compile.Unit) bool { return u.CXX }),
	}, nil
}

// readLibrary returns nil for a file that is no library. Whoever takes it for a program says what is wrong with it.
func readLibrary(path string) (*image, error) {
	if stem, isLibtool := strings.CutSuffix(filepath.Base(path), ".la"); isLibtool {
		if path = filepath.Join(filepath.Dir(path), ".libs", stem+".a"); !exists(path) {
			path = strings.TrimSuffix(path, ".a") + ".so"
		}
	}
	if info, _ := os.Stat(path); info == nil || !info.Mode().IsRegular() {
		return nil, nil
	}
	content, unmap, err := compile.MapFile(path)
	if err != nil {
		return nil, err
	}
	defer unmap()
	members, isArchive := compile.ReadArchive(path, content)
	if !isArchive {
		// A static program that is position-independent has no interpreter either.
		file, _ := elf.NewFile(bytes.NewReader(content))
		if file == nil || file.Type == elf.ET_EXEC || file.Section(".interp") != nil || isPIE(file) {
			return nil, nil
		}
		return readImage(path, false)
	}
	archive := &image{path: path}
	for _, member := range members {
		if file, err := elf.NewFile(bytes.NewReader(member.Content)); err == nil {
			frames, err := compile.ReadFrames(file)
			if err != nil {
				return nil, fmt.Errorf("%s(%s): %w", path, member.Name, err)
			}
			archive.frames = append(archive.frames, frames...)
		}
	}
	return archive, nil
}

func isPIE(file *elf.File) bool {
	flags, err := file.DynValue(elf.DT_FLAGS_1)
	return err == nil && len(flags) > 0 && elf.DynFlag1(flags[0])&elf.DF_1_PIE != 0
}

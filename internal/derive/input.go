package derive

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"lurcher/internal/compile"
	"lurcher/internal/program"
)

// input is the user's program with the shared libraries that it loads.
type input struct {
	name string
	// parts hold bitcode: the program, then the project's libraries in loader order.
	parts []*image
	// natives are the libraries without bitcode, with those that they load in turn.
	natives []*image
	cxx     bool // some source is C++
}

// image is one ELF file.
type image struct {
	path    string
	word    *program.Word
	frames  []compile.Frame
	needed  []string
	rpath   []string // with $ORIGIN expanded
	exports []string
	imports []string
	shared  bool // a shared library
	// indirect marks a native library that only other native libraries need.
	indirect bool
}

const rebuildAdvice = "build it with CC=lurcher-cc CXX=lurcher-c++"

func readInput(given string) (*input, error) {
	path, err := findProgram(given)
	if err != nil {
		return nil, err
	}
	in := &input{name: filepath.Base(path)}
	wrapped, isWrapper := libtoolProgram(path)
	if isWrapper {
		path = wrapped
	}
	main, err := readImage(path, true)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", given, err)
	}
	in.parts = []*image{main}
	if err := in.loadLibraries(isWrapper); err != nil {
		return nil, err
	}
	units := 0
	for _, frame := range in.frames() {
		if frame.Unit != nil {
			units++
			in.cxx = in.cxx || frame.Unit.CXX
		}
	}
	if units == 0 {
		for _, frame := range in.frames() {
			if frame.Object != nil && frame.Object.Problem != "" {
				return nil, fmt.Errorf("no source of %s compiled with Lurcher's checks (%s): mend that, or build it again with %s=clang-%d",
					given, frame.Object.Problem, compile.ClangVariable, compile.PreferredVersion)
			}
		}
		return nil, fmt.Errorf("%s was not built with lurcher cc: %s", given, rebuildAdvice)
	}
	return in, nil
}

func findProgram(given string) (string, error) {
	path := given
	if !strings.Contains(given, "/") {
		if found, err := exec.LookPath(given); err == nil {
			path = found
		}
	}
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, os.ErrNotExist):
		return "", fmt.Errorf("there is no program %s: give its path after \"--\"", given)
	case err != nil:
		return "", err
	case !info.Mode().IsRegular():
		return "", fmt.Errorf("%s is neither a program nor a folder that 'lurcher build' wrote", given)
	}
	return compile.RealPath(path)
}

// libtoolProgram finds the real program behind the script that libtool leaves in a build tree.
func libtoolProgram(path string) (string, bool) {
	file, err := os.Open(path)
	if err != nil {
		return "", false
	}
	defer file.Close()
	head, err := io.ReadAll(io.LimitReader(file, 1024))
	hidden := filepath.Join(filepath.Dir(path), ".libs", filepath.Base(path))
	return hidden, err == nil && bytes.HasPrefix(head, []byte("#!")) && bytes.Contains(head, []byte("libtool")) && exists(hidden)
}

func readImage(path string, isProgram bool) (*image, error) {
	raw, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer raw.Close()
	file, err := elf.NewFile(raw)
	switch {
	case err != nil:
		return nil, errors.New("not a compiled program: name the executable itself, and " + rebuildAdvice)
	case wordOf(file) == nil:
		return nil, errors.New("only x86-64 and i386 programs are supported")
	case isProgram && (file.Type == elf.ET_REL || file.Entry == 0):
		return nil, errors.New("an object or library cannot be run: link it into a program")
	}
	im := &image{path: path, word: wordOf(file), shared: !isProgram && file.Type == elf.ET_DYN}
	if im.frames, err = compile.ReadFrames(file); err != nil {
		return nil, err
	}
	if im.needed, err = file.ImportedLibraries(); err != nil {
		return nil, err
	}
	for _, tag := range []elf.DynTag{elf.DT_RPATH, elf.DT_RUNPATH} {
		lists, err := file.DynString(tag)
		if err != nil {
			return nil, err
		}
		origin := strings.NewReplacer("${ORIGIN}", filepath.Dir(path), "$ORIGIN", filepath.Dir(path))
		for _, folder := range filepath.SplitList(strings.Join(lists, ":")) {
			if folder != "" {
				im.rpath = append(im.rpath, origin.Replace(folder))
			}
		}
	}
	symbols, err := file.DynamicSymbols()
	if err != nil && !errors.Is(err, elf.ErrNoSymbols) {
		return nil, err
	}
	im.exports, im.imports = publicNames(symbols)
	return im, nil
}

// wordOf is nil for a file of another processor.
func wordOf(file *elf.File) *program.Word {
	if word := program.WordOf(32 * int(file.Class)); word.Machine == file.Machine {
		return word
	}
	return nil
}

func (in *input) word() *program.Word { return in.parts[0].word }

func publicNames(symbols []elf.Symbol) (defined, undefined []string) {
	for _, symbol := range symbols {
		if symbol.Section == elf.SHN_UNDEF {
			undefined = append(undefined, symbol.Name)
		} else if elf.ST_BIND(symbol.Info) != elf.STB_LOCAL {
			defined = append(defined, symbol.Name)
		}
	}
	return defined, undefined
}

// loadLibraries walks the needed libraries breadth first, as the loader does.
// Where the loader would fall back on the system's, the folders of the link
// step come first: a program in its build tree means the libraries beside it.
func (in *input) loadLibraries(inBuildTree bool) error {
	loaded := map[string]bool{}
	load := func(user *image, indirect bool) error {
		folders := slices.Concat(filepath.SplitList(os.Getenv("LD_LIBRARY_PATH")), user.rpath, in.parts[0].rpath, user.linkFolders())
		if inBuildTree {
			folders = append(user.linkFolders(), folders...)
		}
		for _, name := range user.needed {
			if loaded[name] {
				continue
			}
			loaded[name] = true
			library, err := findLibrary(name, folders, user.word)
			switch {
			case err != nil:
				return fmt.Errorf("%s needs a library: %w", user.path, err)
			case !indirect && slices.ContainsFunc(library.frames, func(f compile.Frame) bool { return f.Unit != nil }):
				in.parts = append(in.parts, library)
			default:
				library.indirect, library.frames = indirect, nil
				in.natives = append(in.natives, library)
			}
		}
		return nil
	}
	for i := 0; i < len(in.parts); i++ {
		if err := load(in.parts[i], false); err != nil {
			return err
		}
	}
	for i := 0; i < len(in.natives); i++ {
		if err := load(in.natives[i], true); err != nil {
			return err
		}
	}
	return nil
}

func (im *image) linkFolders() []string {
	var folders []string
	for _, frame := range im.frames {
		if frame.Link != nil {
			folders = append(folders, frame.Link.Folders...)
		}
	}
	return folders
}

// frames lists those of every part.
func (in *input) frames() []compile.Frame {
	var frames []compile.Frame
	for _, part := range in.parts {
		frames = append(frames, part.frames...)
	}
	return frames
}

// newestClang can read the bitcode of all the others.
func (in *input) newestClang() compile.Clang {
	var newest compile.Clang
	for _, frame := range in.frames() {
		if frame.Unit != nil && frame.Unit.Clang.Version > newest.Version {
			newest = frame.Unit.Clang
		}
	}
	return newest
}

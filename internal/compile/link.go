package compile

import (
	"bytes"
	"debug/elf"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// largestKeptArchive bounds what one foreign archive adds to a program. A
// larger one is recorded by its path.
const largestKeptArchive = 64 << 20

// linkRecorder follows a link that has succeeded. It passes over what it cannot
// read: the linker did not need that, or deriving names the missing symbols.
type linkRecorder struct {
	dir     string
	link    Link
	objects []Frame
	seen    map[string]bool
	// staticOnly and wholeArchive are the linker's state at the current input.
	staticOnly, wholeArchive bool
}

// recordLink returns the link's frame, after those of its inputs without bitcode.
func (c *compiler) recordLink() []Frame {
	r := &linkRecorder{dir: c.dir, link: Link{CXX: c.CXX}, seen: map[string]bool{}, staticOnly: c.args.has("-static", "-static-pie")}
	var words []string
	for _, arg := range c.args {
		switch {
		case arg.input && arg.language == "", arg.is("-l*", "-L*", "-u", "-rpath"):
			words = append(words, arg.words...)
		case arg.is("-Wl,*"):
			words = append(words, expandResponseFiles(strings.Split(arg.name(), ",")[1:], 0)...)
		case arg.is("-Xlinker"):
			words = append(words, arg.value(""))
		case arg.is("-stdlib=*", "--stdlib*", "-rtlib=*", "--rtlib*", "-unwindlib=*", "--unwindlib=*", "-static-libstdc++",
			"-static-libgcc", "-nostdlib++", "-fopenmp", "-fopenmp=*", "--sysroot*", "--gcc-toolchain=*", "--gcc-install-dir=*",
			"-ffast-math", "-Ofast"):
			r.link.Flags = append(r.link.Flags, arg.words...)
		}
	}
	options := parseLinkerWords(words)
	for _, option := range options {
		if option.name == "L" || option.name == "library-path" || option.name == "rpath-link" {
			r.addFolders(option.value)
		}
	}
	r.addFolders(os.Getenv("LIBRARY_PATH"))
	for _, option := range options {
		r.follow(option)
	}
	return append(r.objects, Frame{Link: &r.link})
}

// linkerOption has no dashes in its name. An input has no name.
type linkerOption struct{ name, value string }

var linkerTakesValue = strings.Fields(`L l u z m e o h R T y Map soname rpath rpath-link library library-path wrap defsym
	undefined version-script dynamic-list script entry dynamic-linker plugin exclude-libs just-symbols dependency-file`)

func parseLinkerWords(words []string) []linkerOption {
	var options []linkerOption
	for i := 0; i < len(words); i++ {
		word := words[i]
		name, value, joined := strings.Cut(strings.TrimLeft(word, "-"), "=")
		switch {
		case !strings.HasPrefix(word, "-"):
			name, value = "", word
		case !joined && slices.Contains(linkerTakesValue, name) && i+1 < len(words):
			i++
			value = words[i]
		case strings.HasPrefix(word, "-l"), strings.HasPrefix(word, "-L"):
			name, value = word[1:2], word[2:]
		}
		options = append(options, linkerOption{name, value})
	}
	return options
}

func (r *linkRecorder) follow(option linkerOption) {
	switch option.name {
	case "":
		r.addFile(r.absolute(option.value))
	case "l", "library":
		r.addLibrary(option.value)
	case "Bstatic", "static", "dn", "Bdynamic", "dy":
		r.staticOnly = option.name != "Bdynamic" && option.name != "dy"
	case "whole-archive", "no-whole-archive":
		r.wholeArchive = option.name == "whole-archive"
	case "wrap":
		r.link.Wrapped = append(r.link.Wrapped, option.value)
	case "defsym":
		r.link.Flags = append(r.link.Flags, "-Wl,--defsym="+option.value)
	case "z":
		if option.value == "execstack" || strings.HasPrefix(option.value, "stack-size=") {
			r.link.Flags = append(r.link.Flags, "-Wl,-z,"+option.value)
		}
	}
}

func (r *linkRecorder) absolute(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return r.dir + "/" + path
}

func (r *linkRecorder) addFolders(list string) {
	for _, folder := range filepath.SplitList(list) {
		if folder, err := RealPath(folder); err == nil && !slices.Contains(r.link.Folders, folder) {
			r.link.Folders = append(r.link.Folders, folder)
		}
	}
}

// addLibrary looks for -lname as the linker does, and leaves the system's to it.
func (r *linkRecorder) addLibrary(name string) {
	files := []string{"lib" + name + ".so", "lib" + name + ".a"}
	if exact, ok := strings.CutPrefix(name, ":"); ok {
		files = []string{exact}
	} else if r.staticOnly {
		files = files[1:]
	}
	for _, folder := range r.link.Folders {
		for _, file := range files {
			if path := filepath.Join(folder, file); exists(path) {
				r.addFile(path)
				return
			}
		}
	}
	// Parts of the C library are static only if all of it is.
	if r.staticOnly && !slices.Contains([]string{"c", "m", "pthread", "dl", "rt", "resolv"}, name) {
		name = ":" + files[0]
	}
	r.link.Libraries = append(r.link.Libraries, "-l"+name)
}

func (r *linkRecorder) addFile(path string) {
	if r.seen[path] {
		return
	}
	r.seen[path] = true
	content, unmap, err := MapFile(path)
	if err != nil {
		return
	}
	defer unmap()
	if members, ok := ReadArchive(path, content); ok {
		r.addArchive(path, members)
	} else if file, err := elf.NewFile(bytes.NewReader(content)); err == nil && file.Type == elf.ET_DYN {
		r.addFolders(filepath.Dir(path))
	} else if err == nil {
		r.addObject(filepath.Base(path), content, false)
	} else if IsSystemPath(path) {
		r.link.Libraries = append(r.link.Libraries, path) // a script that stands for a library
	}
}

func (r *linkRecorder) addArchive(path string, members []Member) {
	size := 0
	for _, member := range members {
		if found, _ := framesIn(member.Content); !found {
			size += len(member.Content)
		} else if !slices.Contains(r.link.Archives, path) {
			r.link.Archives = append(r.link.Archives, path)
		}
	}
	if (IsSystemPath(path) || size > largestKeptArchive) && !r.wholeArchive {
		r.link.Libraries = append(r.link.Libraries, path)
		return
	}
	for _, member := range members {
		r.addObject(filepath.Base(path)+"("+member.Name+")", member.Content, !r.wholeArchive)
	}
}

// addObject keeps an object unless its frames are sure to cover it. One that
// `ld -r` made may also hold foreign code, so it is kept in reserve.
func (r *linkRecorder) addObject(name string, content []byte, onDemand bool) {
	if found, untouched := framesIn(content); !untouched && bytes.HasPrefix(content, []byte(elf.ELFMAG)) {
		r.objects = append(r.objects, Frame{Object: &Object{Name: name, OnDemand: onDemand || found}, Data: bytes.Clone(content)})
	}
}

// framesIn tells whether an object has frames, and whether they are still its
// last section, as Lurcher wrote it.
func framesIn(object []byte) (found, untouched bool) {
	file, err := elf.NewFile(bytes.NewReader(object))
	if err != nil || file.Section(SectionName) == nil {
		return false, false
	}
	return true, file.Sections[len(file.Sections)-1].Name == SectionName
}

// IsSystemPath tells whether a library belongs to the distribution, and so outlives any build.
func IsSystemPath(path string) bool {
	path = filepath.Clean(path)
	return strings.HasPrefix(path, "/usr/lib") || strings.HasPrefix(path, "/lib/") || strings.HasPrefix(path, "/lib64/") || strings.HasPrefix(path, "/lib32/")
}

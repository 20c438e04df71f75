package derive

import (
	"context"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"lurcher/internal/compile"
)

// linkPlan is what one derived program adds to the parts that all share:
// the fork server, the harness's main, the counts and the user's libraries.
type linkPlan struct {
	output  string
	objects []string
	flags   []string
	// cxxRuntime is a folder of the runtime for a program with any C++ in it. Its
	// definitions yield to all of the user's.
	cxxRuntime string
	// static asks for a program without shared libraries, where that is safe.
	// Such a program has few mappings, so it forks faster.
	static bool
}

// sharedLibcPrefixes start the names of the C library's functions that load
// modules or ask the loader, and so behave differently in a static program.
var sharedLibcPrefixes = strings.Fields(`dlopen dlmopen dlsym dlvsym dladdr dlinfo iconv getpw getgr getsp getaddrinfo getnameinfo
	gethostby getservby getservent getprotoby getnetby getrpcby initgroups ether_ntohost glob wordexp backtrace`)

func needsSharedLibc(name string) bool {
	return slices.ContainsFunc(sharedLibcPrefixes, func(prefix string) bool {
		return strings.HasPrefix(name, prefix) && !strings.HasPrefix(name, "global")
	})
}

// weakThreadFunctions are those that a libstdc++ built for a glibc before 2.34 only refers to
// weakly. A static link would leave them out, and std::thread would then throw or crash.
var weakThreadFunctions = strings.Fields(`once create join detach cancel equal self key_create key_delete getspecific setspecific
	mutex_init mutex_lock mutex_trylock mutex_timedlock mutex_unlock mutex_destroy mutexattr_init mutexattr_settype mutexattr_destroy
	cond_init cond_broadcast cond_signal cond_wait cond_timedwait cond_destroy`)

func staticFlags(cxx bool) []string {
	if !cxx {
		return []string{"-static"}
	}
	return []string{"-static", "-Wl,-u,pthread_" + strings.Join(weakThreadFunctions, ",-u,pthread_")}
}

func (j *job) link(ctx context.Context, plan linkPlan) error {
	select {
	case <-j.numbered:
	case <-ctx.Done():
		return ctx.Err()
	}
	folders := []string{"server"}
	if j.manifest.Harness {
		folders = append(folders, "harness")
	}
	runtime, err := j.runtimeObjects(ctx, folders...)
	if err != nil {
		return err
	}
	foreign, err := j.writeObjects(plan.output)
	if err != nil {
		return err
	}
	list := filepath.Join(j.scratch, plan.output+".objects")
	if err := writeResponseFile(list, plan.objects); err != nil {
		return err
	}
	output := filepath.Join(j.dir, plan.output)
	args := slices.Concat([]string{"-o", output, j.word().Flag, "-Qunused-arguments", "-no-pie", "-Wl,-z,now,-z,noexecstack"},
		[]string{"@" + list}, j.counts, runtime, plan.flags)
	if lld := j.clang.Linker(); lld != "" {
		args = append(args, "--ld-path="+lld)
	}
	// The first definition wins. An object kept in reserve repeats what the bitcode
	// defines, and the runtime stands in for functions that a program may define too.
	args = append(args, "-Wl,--allow-multiple-definition")
	if j.wrapMain {
		args = append(args, "-Wl,--wrap=main")
	}
	if j.loadsCode {
		args = append(args, "-rdynamic")
	}
	cxx := j.cxx || slices.ContainsFunc(j.natives, func(im *image) bool { return strings.Contains(im.stem(), "c++") })
	var libraries []string
	for _, frame := range j.frames() {
		if frame.Link != nil {
			args, cxx = append(args, frame.Link.Flags...), cxx || frame.Link.CXX
			// CMake gives libm.so by its path, which would rule out a static link.
			libraries = append(libraries, slices.DeleteFunc(slices.Clone(frame.Link.Libraries), func(path string) bool {
				return strings.HasSuffix(path, ".so") && (&image{path: path}).isStandard()
			})...)
		}
	}
	args = append(args, j.standardLibraryFlags()...)
	var cxxRuntime []string
	if cxx && plan.cxxRuntime != "" {
		if cxxRuntime, err = j.runtimeObjects(ctx, plan.cxxRuntime); err != nil {
			return err
		}
	}
	if !cxx {
		args = append(args, "-static-libgcc") // the unwinder; one more shared library would slow each fork
	}
	run := func(flags, natives []string) error {
		_, err := j.clang.Output(ctx, cxx, nil, slices.Concat(args, flags, []string{"-Wl,--start-group"}, foreign, cxxRuntime, natives,
			[]string{"-Wl,--as-needed"}, libraries, []string{"-lm", "-lpthread", "-ldl", "-Wl,--end-group"})...)
		return err
	}
	err = j.withoutDeadReferences(func(dead []string) error {
		// Whatever keeps a static link from working, the dynamic one is as good but slower.
		if archives, ok := j.staticLibraries(); ok && plan.static && run(slices.Concat(dead, staticFlags(cxx)), archives) == nil {
			return nil
		}
		flags, paths := j.sharedLibraries()
		return run(slices.Concat(dead, flags), paths)
	})
	if err != nil {
		return fmt.Errorf("linking the %s program: %w", plan.output, j.explainLink(err))
	}
	return restoreNames(output)
}

// writeResponseFile lists arguments for clang that may be too many for a command line.
func writeResponseFile(path string, args []string) error {
	var text []byte
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	for _, arg := range args {
		text = fmt.Appendf(text, "\"%s\"\n", escape.Replace(arg))
	}
	return os.WriteFile(path, text, 0o644)
}

func (j *job) explainLink(err error) error {
	switch text := err.Error(); {
	case strings.Contains(text, "libclang_rt."):
		return fmt.Errorf("clang's sanitizer runtime is missing: run 'apt-get install libclang-rt-%d-dev'", j.clang.Version)
	case strings.Contains(text, "undefined") && !j.knowsLibraries():
		return fmt.Errorf("%s was linked by another compiler, so its libraries are unknown: link it with lurcher-cc too\n%w", j.name, err)
	}
	return err
}

// standardLibraryFlags picks the C++ library that the program uses.
func (j *job) standardLibraryFlags() []string {
	const flag = "-stdlib=libc++"
	if slices.ContainsFunc(j.natives, func(im *image) bool { return im.stem() == "libc++" && !im.indirect }) ||
		slices.ContainsFunc(j.frames(), func(f compile.Frame) bool { return f.Link != nil && slices.Contains(f.Link.Flags, flag) }) {
		return []string{flag}
	}
	return nil
}

// staticLibraries gives the archive of each native library, if the distribution
// has them all and the program is sure to behave the same with them.
func (j *job) staticLibraries() (archives []string, ok bool) {
	for _, library := range j.natives {
		if library.isStandard() || library.isSanitizer() {
			continue
		}
		archive := filepath.Join(filepath.Dir(library.path), library.stem()+".a")
		if !compile.IsSystemPath(archive) || !exists(archive) || slices.ContainsFunc(library.imports, needsSharedLibc) {
			return nil, false
		}
		archives = append(archives, archive)
	}
	return archives, !j.needsLibc
}

// sharedLibraries gives the native libraries, and the flags that let the loader find them.
func (j *job) sharedLibraries() (flags, paths []string) {
	var folders []string
	for _, library := range j.natives {
		if library.isStandard() || library.isSanitizer() {
			continue
		}
		folder, name := filepath.Split(library.path)
		if !library.indirect {
			// Given by its path, a library without a soname would be needed by that path.
			paths = append(paths, "-L"+folder, "-l:"+name)
		}
		if !library.isInstalled() {
			folders = append(folders, "$ORIGIN/"+exportedLibraries, folder)
		}
	}
	for _, part := range j.parts {
		if j.loadsCode {
			folders = append(folders, part.rpath...)
		}
	}
	// The old kind of search path also serves the libraries' own needs.
	flags = []string{"-Wl,--disable-new-dtags,--allow-shlib-undefined"}
	for i, folder := range folders {
		if slices.Index(folders, folder) == i {
			flags = append(flags, "-Xlinker", "-rpath="+folder)
		}
	}
	return flags, paths
}

// writeObjects restores the objects without bitcode, those on demand as one archive.
func (j *job) writeObjects(prefix string) (paths []string, err error) {
	var files, members [][]byte
	for _, frame := range j.frames() {
		if frame.Object != nil && frame.Object.OnDemand {
			members = append(members, frame.Data)
		} else if frame.Object != nil {
			files = append(files, frame.Data)
		}
	}
	if len(members) > 0 {
		files = append(files, archiveOf(members))
	}
	for i, content := range files {
		paths = append(paths, filepath.Join(j.scratch, fmt.Sprintf("%s-foreign-%d.o", prefix, i)))
		if err := os.WriteFile(paths[i], content, 0o644); err != nil {
			return nil, err
		}
	}
	return paths, nil
}

// archiveOf writes a GNU archive with its index of symbols.
func archiveOf(members [][]byte) []byte {
	const magic, headerSize = "!<arch>\n", 60
	appendMember := func(archive []byte, name string, content []byte) []byte {
		archive = fmt.Appendf(archive, "%-16s%-12d%-6d%-6d%-8d%-10d`\n", name+"/", 0, 0, 0, 644, len(content))
		return append(append(archive, content...), "\n"[:len(content)%2]...)
	}
	var body, names []byte
	var offsets []int
	for i, member := range members {
		defined, _ := symbolsOf(member)
		for _, name := range defined {
			names, offsets = append(append(names, name...), 0), append(offsets, len(body))
		}
		body = appendMember(body, fmt.Sprint(i, ".o"), member)
	}
	names = append(names, make([]byte, len(names)%2)...)
	start := len(magic) + headerSize + 4*(1+len(offsets)) + len(names)
	index := binary.BigEndian.AppendUint32(nil, uint32(len(offsets)))
	for _, offset := range offsets {
		index = binary.BigEndian.AppendUint32(index, uint32(start+offset))
	}
	return append(appendMember([]byte(magic), "", append(index, names...)), body...)
}

package derive

import (
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"lurcher/internal/compile"
	"lurcher/internal/program"
)

// systemFolders are where the loader looks last.
var systemFolders = sync.OnceValue(func() []string {
	var folders []string
	lists, _ := filepath.Glob("/etc/ld.so.conf.d/*.conf") // the pattern is well formed
	for _, list := range append(lists, "/etc/ld.so.conf") {
		text, err := os.ReadFile(list)
		if err != nil {
			continue
		}
		for line := range strings.Lines(string(text)) {
			if strings.HasPrefix(line, "/") {
				folders = append(folders, strings.TrimSpace(line))
			}
		}
	}
	return slices.Concat(folders, program.Word64.Folders, program.Word32.Folders, []string{"/usr/lib", "/lib"})
})

// locateLibrary passes over libraries for other processors, as the loader does.
func locateLibrary(name string, folders []string, word *program.Word) (string, error) {
	if filepath.IsAbs(name) {
		folders = []string{"/"}
	}
	for _, folder := range slices.Concat(folders, systemFolders()) {
		// A library without a soname is needed by the path that the linker was given.
		for _, path := range []string{filepath.Join(folder, name), filepath.Join(folder, filepath.Base(name))} {
			file, err := elf.Open(path)
			if err != nil {
				continue
			}
			if err := file.Close(); err != nil {
				return "", err
			}
			if wordOf(file) == word {
				return filepath.Abs(path)
			}
		}
	}
	return "", fmt.Errorf("cannot find %s: add its folder to LD_LIBRARY_PATH", name)
}

func findLibrary(name string, folders []string, word *program.Word) (*image, error) {
	path, err := locateLibrary(name, folders, word)
	if err != nil {
		return nil, err
	}
	library, err := readImage(path, false)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return library, nil
}

// Library finds the libLLVM that a clang uses, or else the one installed beside it.
func Library(clang compile.Clang) (string, error) {
	beside := filepath.Join(clang.Path, "../../lib")
	names := []string{fmt.Sprintf("libLLVM-%d.so", clang.Version), fmt.Sprintf("libLLVM-%d.so.1", clang.Version), fmt.Sprintf("libLLVM.so.%d.1", clang.Version)}
	if im, err := readImage(clang.Path, false); err == nil {
		names = append(im.needed, names...)
	}
	for _, name := range names {
		if !strings.HasPrefix(name, "libLLVM") {
			continue
		}
		if path, err := locateLibrary(name, []string{beside}, program.Word64); err == nil {
			return compile.RealPath(path)
		}
	}
	return "", fmt.Errorf("%s has no shared libLLVM: run 'apt-get install libllvm%d'", clang.Path, clang.Version)
}

// stem is a library's file name without its suffixes: libz for libz.so.1.
func (im *image) stem() string {
	stem, _, _ := strings.Cut(filepath.Base(im.path), ".so")
	return stem
}

// isStandard tells the C and C++ libraries, which the driver links by itself.
func (im *image) isStandard() bool {
	return slices.Contains([]string{
		"libc", "libm", "libdl", "librt", "libpthread", "libresolv", "ld-linux-x86-64", "ld-linux", "libgcc_s",
		"libstdc++", "libc++", "libc++abi", "libunwind",
	}, im.stem())
}

// isInstalled tells a library that the loader finds by itself.
func (im *image) isInstalled() bool { return slices.Contains(systemFolders(), filepath.Dir(im.path)) }

// isSanitizer tells a sanitizer's runtime, which the user's own flags brought in.
func (im *image) isSanitizer() bool { return strings.HasPrefix(im.stem(), "libclang_rt.") }

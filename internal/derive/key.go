package derive

import (
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"fmt"
	"hash"
	"io/fs"
	"os"
	"strings"

	"lurcher/internal/compile"
	"lurcher/internal/instrument"
	"lurcher/internal/llvm"
	"lurcher/internal/outline"
	"lurcher/internal/reach"
	"lurcher/runtime"
)

// sources is this package's text. Keying the cache on the text of the passes
// and the runtime means that nobody has to remember to raise a version number.
//
//go:embed *.go split/*.go
var sources embed.FS

// key sums everything that a cache entry depends on.
type key struct{ hash.Hash }

func newKey(clang compile.Clang) key {
	k := key{sha256.New()}
	k.addIdentity(clang.Path)
	return k
}

func (k key) String() string { return hex.EncodeToString(k.Sum(nil)[:16]) }

// addIdentity stands in for the content of an installed file.
func (k key) addIdentity(path string) {
	fmt.Fprintln(k, path)
	if info, err := os.Stat(path); err == nil {
		fmt.Fprintln(k, info.Size(), info.ModTime().UnixNano())
	}
}

func (k key) addFiles(files embed.FS, wanted func(name string) bool) {
	// Embedded files cannot fail to be read.
	_ = fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, _ error) error {
		if content, err := files.ReadFile(name); err == nil && wanted(name) {
			fmt.Fprintln(k, name, len(content))
			k.Write(content)
		}
		if entry.Name() == "testdata" {
			return fs.SkipDir
		}
		return nil
	})
}

func isProductFile(name string) bool { return !strings.HasSuffix(name, "_test.go") }

func (k key) addPasses() {
	for _, files := range []embed.FS{sources, llvm.Sources, instrument.Sources, outline.Sources, reach.Sources, runtime.Sources} {
		k.addFiles(files, isProductFile)
	}
}

// key names the job's build in the cache.
func (j *job) key() string {
	k := newKey(j.clang)
	k.addPasses()
	fmt.Fprintln(k, *j.word())
	for _, part := range j.parts {
		fmt.Fprintln(k, part.exports, part.rpath)
		for _, frame := range part.frames {
			fmt.Fprintln(k, frame.Unit, frame.Object, len(frame.Data))
			k.Write(frame.Data)
			if frame.Link == nil {
				continue
			}
			fmt.Fprintln(k, frame.Link.CXX, frame.Link.Flags, frame.Link.Wrapped, frame.Link.Libraries)
			for _, library := range frame.Link.Libraries {
				k.addIdentity(archivePath(library))
			}
		}
	}
	for _, archive := range j.archives() {
		k.addIdentity(archive)
	}
	for _, library := range j.natives {
		k.addIdentity(library.path)
	}
	return k.String()
}

// generatorKey sums what, besides its text, a piece's machine code depends on.
func (j *job) generatorKey(effort llvm.Effort) string {
	k := newKey(j.clang)
	k.addIdentity(j.libLLVM)
	k.addFiles(llvm.Sources, isProductFile)
	fmt.Fprintln(k, effort)
	return k.String()
}

// outlineKey sums what, besides its bitcode, a unit's outline depends on.
func (j *job) outlineKey() string {
	k := newKey(j.clang)
	k.addPasses()
	return k.String()
}

func pieceKey(maker string, source []byte) string {
	k := key{sha256.New()}
	fmt.Fprintln(k, maker)
	k.Write(source)
	return k.String()
}

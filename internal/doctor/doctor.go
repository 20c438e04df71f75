// Package doctor checks that a machine has what Lurcher needs, and says how to
// mend it.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"lurcher/internal/compile"
	"lurcher/internal/confine"
	"lurcher/internal/derive"
	"lurcher/internal/execute"
	"lurcher/internal/llvm"
	"lurcher/internal/program"
	"lurcher/internal/solve/jit"
	"lurcher/internal/solve/smt"
)

// Status is the state of one item.
type Status string

// The statuses. Lurcher works despite a Warning, with a feature or some speed less.
const (
	OK      Status = "ok"
	Warning Status = "warning"
	Failed  Status = "failed"
)

// Item is one thing that was looked for.
type Item struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	// Detail says what was found, or what is wrong and how to mend it.
	Detail string `json:"detail"`
}

// Result is OK if no item has failed.
type Result struct {
	OK    bool   `json:"ok"`
	Items []Item `json:"items"`
}

// examination holds the clang that most items belong to.
type examination struct {
	ctx   context.Context
	clang compile.Clang
	Result
}

// Examine looks at everything that does not rest on something missing.
func Examine(ctx context.Context) Result {
	e := &examination{ctx: ctx, Result: Result{OK: true}}
	if e.try("clang", Failed, e.findClang) {
		e.try("libLLVM", Failed, e.loadLLVM)
		e.try("compiler-rt", Failed, e.findASan)
		e.try("llvm-symbolizer", Failed, e.findSymbolizer)
		e.try("lld", Warning, e.findLLD)
		e.try("C++ headers", Warning, e.findCXXHeaders)
		e.try("32-bit", Warning, e.find32Bits)
	}
	e.try("libz3", Warning, findZ3)
	e.try("JIT", Warning, findBackend)
	e.try("namespaces", Warning, tryIsolation)
	e.try("files", Warning, tryProtection)
	e.try("cache", Failed, tryCache)
	if e.OK {
		e.try("trial run", Failed, func() (string, error) { return trial(ctx) })
	}
	return e.Result
}

func (e *examination) try(name string, otherwise Status, find func() (string, error)) bool {
	detail, err := find()
	item := Item{name, OK, detail}
	if err != nil {
		item.Status, item.Detail = otherwise, err.Error()
	}
	e.Items, e.OK = append(e.Items, item), e.OK && item.Status != Failed
	return err == nil
}

func (e *examination) findClang() (_ string, err error) {
	if e.clang, err = compile.FindClang(); err != nil {
		return "", err
	}
	detail := fmt.Sprintf("%d, %s", e.clang.Version, e.clang.Path)
	var others []string
	for _, other := range compile.InstalledClangs() {
		if other.Version != e.clang.Version {
			others = append(others, fmt.Sprint("clang-", other.Version))
		}
	}
	if len(others) > 0 {
		detail += fmt.Sprintf(" (%s may choose %s)", compile.ClangVariable, strings.Join(slices.Compact(others), " or "))
	}
	return detail, nil
}

func (e *examination) loadLLVM() (string, error) {
	path, err := derive.Library(e.clang)
	if err != nil {
		return "", err
	}
	return path, llvm.Open(path)
}

func (e *examination) findASan() (string, error) { return e.findASanFor(program.Word64) }

func (e *examination) findASanFor(word *program.Word) (string, error) {
	processor, _, _ := strings.Cut(word.Triple, "-")
	// Distributions differ in the name, and clang echoes one that it cannot find.
	for _, name := range []string{"libclang_rt.asan-" + processor + ".a", "libclang_rt.asan.a"} {
		text, err := e.clang.Output(e.ctx, false, nil, word.Flag, "-print-file-name="+name)
		if err != nil {
			return "", err
		}
		if path := strings.TrimSpace(string(text)); filepath.IsAbs(path) {
			return filepath.Clean(path), nil
		}
	}
	return "", fmt.Errorf("no AddressSanitizer runtime, so no finding can be confirmed: run 'apt-get install libclang-rt-%d-dev'", e.clang.Version)
}

func (e *examination) findSymbolizer() (string, error) {
	if path := e.clang.Tool("llvm-symbolizer"); path != "" {
		return path, nil
	}
	return "", fmt.Errorf("not found, so crashes have no position: run 'apt-get install llvm-%d'", e.clang.Version)
}

func (e *examination) findLLD() (string, error) {
	if path := e.clang.Linker(); path != "" {
		return path, nil
	}
	return "", fmt.Errorf("not found, so the system's slower linker is used: run 'apt-get install lld-%d'", e.clang.Version)
}

func (e *examination) findCXXHeaders() (string, error) {
	var found []string
	for _, library := range []string{"libstdc++", "libc++"} {
		if _, err := e.clang.Output(e.ctx, true, []byte("#include <version>\n"), "-stdlib="+library, "-E", "-x", "c++", "-"); err == nil {
			found = append(found, library)
		}
	}
	if len(found) == 0 {
		return "", errors.New("not found, so only C can be built: run 'apt-get install g++'")
	}
	return strings.Join(found, ", "), nil
}

func (e *examination) find32Bits() (string, error) {
	if err := e.clang.Check32(e.ctx, true); err != nil {
		return "", err
	}
	if _, err := e.findASanFor(program.Word32); err != nil {
		return "", fmt.Errorf("with -m32 there is %w", err)
	}
	return "C and C++ build with -m32", nil
}

func findZ3() (string, error) {
	version, err := smt.Version()
	if err != nil {
		return "", fmt.Errorf("the hardest conditions stay unsolved: %w", err)
	}
	return version, nil
}

func findBackend() (string, error) {
	backend := slices.Max(jit.Available())
	if backend < jit.AVX2 {
		return "", fmt.Errorf("%v: the solver searches faster on a processor with AVX2", backend)
	}
	return backend.String(), nil
}

func tryIsolation() (string, error) {
	if err := execute.FindProtection("").NoNetworkNamespace; err != nil {
		return "", fmt.Errorf("targets can use the network, since %w: run Lurcher in a container without one", err)
	}
	return "targets run without a network", nil
}

func tryProtection() (string, error) {
	if gap := execute.FindProtection("").FilesNote(); gap != "" {
		return "", errors.New(gap)
	}
	return fmt.Sprintf("overlay: what targets write goes to a scratch layer of %d MiB, and is thrown away", confine.SizeLimit>>20), nil
}

func tryCache() (string, error) {
	dir, err := derive.CacheDir()
	if err != nil {
		return "", err
	}
	var probe string
	if err = os.MkdirAll(dir, 0o755); err == nil {
		probe, err = os.MkdirTemp(dir, "doctor-")
	}
	if err != nil {
		return "", fmt.Errorf("%w: set %s to a folder that you can write to", err, derive.CacheVariable)
	}
	return dir, os.Remove(probe)
}

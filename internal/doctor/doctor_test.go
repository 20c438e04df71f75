package doctor

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"lurcher/internal/compile"
	"lurcher/internal/derive"
)

func itemNamed(t *testing.T, result Result, name string) Item {
	t.Helper()
	i := slices.IndexFunc(result.Items, func(item Item) bool { return item.Name == name })
	if i < 0 {
		t.Fatalf("no item %q in %+v", name, result.Items)
	}
	return result.Items[i]
}

func expectFailure(t *testing.T, result Result, name, mend string) {
	t.Helper()
	if item := itemNamed(t, result, name); result.OK || item.Status != Failed || !strings.Contains(item.Detail, mend) {
		t.Errorf("ok %v with %+v, want a failure that mentions %q", result.OK, item, mend)
	}
}

func TestHealthyMachine(t *testing.T) {
	result := Examine(t.Context())
	for _, name := range []string{"clang", "libLLVM", "compiler-rt", "llvm-symbolizer", "C++ headers", "32-bit", "libz3", "cache", "trial run"} {
		if item := itemNamed(t, result, name); item.Status != OK || item.Detail == "" || !result.OK {
			t.Errorf("ok %v with %+v", result.OK, item)
		}
	}
}

func TestMissingClang(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	t.Setenv(compile.ClangVariable, "")
	result := Examine(t.Context())
	expectFailure(t, result, "clang", "apt-get install clang-19")
	if item := itemNamed(t, result, "cache"); item.Status != OK {
		t.Errorf("what needs no clang was not examined: %+v", item)
	}
}

func TestClangWithoutItsParts(t *testing.T) {
	dir := t.TempDir()
	script := "#!/bin/sh\ncase $* in -dumpversion) echo 57.1.0;; *-print-file-name=*) echo \"${2#*=}\";; *) exit 1;; esac\n"
	if err := os.WriteFile(filepath.Join(dir, "clang"), []byte(script), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir)
	t.Setenv(compile.ClangVariable, "")
	result := Examine(t.Context())
	expectFailure(t, result, "libLLVM", "libllvm57")
	expectFailure(t, result, "compiler-rt", "libclang-rt-57-dev")
	expectFailure(t, result, "llvm-symbolizer", "llvm-57")
	if item := itemNamed(t, result, "lld"); item.Status != Warning {
		t.Errorf("%+v, want a warning", item)
	}
	if item := itemNamed(t, result, "32-bit"); item.Status != Warning || !strings.Contains(item.Detail, "libc6-dev-i386") {
		t.Errorf("%+v, want a warning that names the package", item)
	}
}

func TestUnusableCache(t *testing.T) {
	t.Setenv(derive.CacheVariable, os.DevNull+"/cache")
	expectFailure(t, Examine(t.Context()), "cache", derive.CacheVariable)
}

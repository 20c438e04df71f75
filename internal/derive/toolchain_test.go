package derive

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"lurcher/internal/compile"
)

// compileText builds a program with `lurcher cc`.
func compileText(t *testing.T, source string, flags ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "program")
	var log bytes.Buffer
	status, err := compile.Run(t.Context(), compile.Invocation{
		Args: append(flags, "-x", "c", "-", "-o", path), Stdin: strings.NewReader(source), Stdout: &log, Stderr: &log,
	})
	if status != 0 || err != nil {
		t.Fatalf("status %d, error %v\n%s", status, err, &log)
	}
	return path
}

// clangWith makes a compiler that adds options of its own when it makes bitcode,
// and counts those calls in the lines of a file.
func clangWith(t *testing.T, real compile.Clang, options string) (path, calls string) {
	// A clang from outside the system has its libLLVM only beside it.
	prefix := t.TempDir()
	path = filepath.Join(prefix, "bin", "clang")
	if err := errors.Join(os.Mkdir(filepath.Dir(path), 0o755), os.Symlink(filepath.Join(real.Path, "../../lib"), filepath.Join(prefix, "lib"))); err != nil {
		t.Fatal(err)
	}
	script := fmt.Sprintf(`#!/bin/sh
case "$*" in *-emit-llvm*)
	echo >>"$0.calls"
	for word; do shift; [ "$word" != -c ] || set -- "$@" %s; set -- "$@" "$word"; done
esac
exec %s "$@"
`, options, real.Path)
	if err := os.WriteFile(path, []byte(script), 0o755); err != nil {
		t.Fatal(err)
	}
	return path, path + ".calls"
}

func TestACompilerThatLosesSomethingIsRefused(t *testing.T) {
	real := must(compile.FindClang())
	t.Setenv(CacheVariable, t.TempDir())
	for options, want := range map[string]string{
		"-fno-sanitize=signed-integer-overflow": "no signed-overflow check",
		"-fsanitize-trap=array-bounds":          "no array-bounds check",
		"-fno-sanitize=address":                 "no check of a memory access",
		"'-Dswitch(x)=switch(5)'":               "lost the edges",
		"-g0":                                   "position of a branch",
		"-fno-such-option":                      "no source of",
	} {
		path, _ := clangWith(t, real, options)
		t.Setenv(compile.ClangVariable, path)
		_, err := Derive(t.Context(), compileText(t, "int main(void) {}"), Options{Need: ManifestOnly})
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), compile.ClangVariable+"=clang-") {
			t.Errorf("%s: error %v, want %q", options, err, want)
		}
	}
}

func TestACompilerIsProbedOnce(t *testing.T) {
	path, calls := clangWith(t, must(compile.FindClang()), "")
	t.Setenv(CacheVariable, t.TempDir())
	t.Setenv(compile.ClangVariable, path)
	for _, source := range []string{"int main(void) { return 1; }", "int main(void) { return 2; }"} {
		must(Derive(t.Context(), compileText(t, source), Options{Need: ManifestOnly}))
	}
	if got := len(must(os.ReadFile(calls))); got != 3 {
		t.Errorf("%d compilations to bitcode, want those of two programs and one probe", got)
	}
}

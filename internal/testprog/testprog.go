// Package testprog builds small C and C++ programs for tests, with the real
// clang. Derived programs stay in Lurcher's cache, so a second run is quick.
package testprog

import (
	"bytes"
	"path/filepath"
	"strings"
	"testing"

	"lurcher/internal/compile"
	"lurcher/internal/derive"
	"lurcher/internal/program"
	"lurcher/internal/testprog/fixture"
)

// Build compiles a .c or .cc file with `lurcher cc` and derives all the programs.
func Build(t testing.TB, source string, flags ...string) *program.Build {
	t.Helper()
	return BuildOnly(t, derive.All, source, flags...)
}

// BuildOnly is Build for a test that runs only some of the programs.
func BuildOnly(t testing.TB, need derive.Programs, source string, flags ...string) *program.Build {
	t.Helper()
	build, err := derive.Derive(t.Context(), Plain(t, source, flags...), derive.Options{Need: need})
	if err != nil {
		t.Fatal(err)
	}
	return build
}

// Plain compiles a .c or .cc file with `lurcher cc`, and returns the path of the
// user's own, ordinary program.
func Plain(t testing.TB, source string, flags ...string) string {
	t.Helper()
	source, err := filepath.Abs(source)
	if err != nil {
		t.Fatal(err)
	}
	output := filepath.Join(t.TempDir(), strings.TrimSuffix(filepath.Base(source), filepath.Ext(source)))
	Compile(t, filepath.Ext(source) != ".c", append([]string{source, "-o", output}, flags...)...)
	return output
}

// Compile runs `lurcher cc` or `lurcher c++`, which must succeed.
func Compile(t testing.TB, cxx bool, args ...string) {
	t.Helper()
	var log bytes.Buffer
	status, err := compile.Run(t.Context(), compile.Invocation{CXX: cxx, Args: args, Stdout: &log, Stderr: &log})
	if status != 0 || err != nil {
		t.Fatalf("lurcher cc %q: status %d, error %v\n%s", args, status, err, &log)
	}
}

// Source writes a file into a temporary folder and returns its path. The folder
// differs from run to run, so its builds are never found in the cache.
func Source(t testing.TB, name, text string) string {
	t.Helper()
	return fixture.File(t, name, text)
}

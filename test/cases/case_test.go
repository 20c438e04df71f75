package cases

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"
	"testing"
)

var levels = []string{"-O0", "-O2"}

// testCase is one folder of testdata.
type testCase struct {
	// Input is "stdin", "file" or "harness".
	Input string `json:"input"`
	// Goal is the kind of fault to find, or "none".
	Goal  string   `json:"goal"`
	Flags []string `json:"flags"`
	// Level is the optimisation level of an ordinary test run: one of levels.
	Level string `json:"level"`

	dir, source string
}

func loadCase(t *testing.T, dir string) *testCase {
	t.Helper()
	spec, err := os.ReadFile(filepath.Join(dir, "case.json"))
	if err != nil {
		t.Fatal(err)
	}
	sources, err := filepath.Glob(filepath.Join(dir, "target.c*"))
	if err != nil || len(sources) != 1 {
		t.Fatalf("%s needs one target.c or target.cc: found %v, %v", dir, sources, err)
	}
	c := &testCase{dir: dir, source: sources[0]}
	if err := json.Unmarshal(spec, c); err != nil {
		t.Fatal(err)
	}
	if !slices.Contains(levels, c.Level) {
		t.Fatalf(`%s/case.json needs a "level", one of %q: found %q`, dir, levels, c.Level)
	}
	return c
}

func (c *testCase) isCXX() bool { return filepath.Ext(c.source) == ".cc" }

// compile builds the case with a compiler's command line and returns the program's path.
func (c *testCase) compile(t *testing.T, level string, compiler ...string) string {
	t.Helper()
	program := filepath.Join(t.TempDir(), "target")
	args := slices.Concat(compiler[1:], []string{"-g", level, c.source, "-o", program}, c.Flags)
	if c.Input == "harness" {
		args = append(args, "-fsanitize=fuzzer")
	}
	if out, err := exec.CommandContext(t.Context(), compiler[0], args...).CombinedOutput(); err != nil {
		t.Fatalf("%s %v: %v\n%s", compiler[0], args, err, out)
	}
	return program
}

// reference is a sanitizer build of a case that Lurcher had no part in.
type reference struct {
	program string
	onStdin bool
}

func (c *testCase) buildReference(t *testing.T, level string) reference {
	t.Helper()
	clang := "clang-19"
	if c.isCXX() {
		clang = "clang++-19"
	}
	program := c.compile(t, level, clang,
		"-fsanitize=address,signed-integer-overflow,unsigned-integer-overflow,shift,array-bounds,integer-divide-by-zero",
		"-fno-sanitize=unsigned-shift-base")
	return reference{program: program, onStdin: c.Input == "stdin"}
}

var reports = map[string]*regexp.Regexp{
	"signed-overflow":   regexp.MustCompile(`runtime error: (signed integer overflow|negation of|division of|left shift of)`),
	"unsigned-overflow": regexp.MustCompile(`runtime error: unsigned integer overflow`),
	"shift":             regexp.MustCompile(`runtime error: (shift exponent|left shift of)`),
	"array-bounds":      regexp.MustCompile(`runtime error: index .* out of bounds`),
	"divide-by-zero":    regexp.MustCompile(`runtime error: division by zero`),
	"memory":            regexp.MustCompile(`ERROR: AddressSanitizer`),
	"abort":             regexp.MustCompile(`ERROR: libFuzzer: deadly signal`),
}

// faults returns the kinds of fault that the input at path shows.
func (r reference) faults(ctx context.Context, path string) ([]string, error) {
	input, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer input.Close()
	cmd := exec.CommandContext(ctx, r.program, path)
	if r.onStdin {
		cmd = exec.CommandContext(ctx, r.program)
		cmd.Stdin = input
	}
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	cmd.Env = append(os.Environ(), "ASAN_OPTIONS=detect_leaks=0:symbolize=0")
	var kinds []string
	var exit *exec.ExitError
	if err := cmd.Run(); errors.As(err, &exit) {
		if status, ok := exit.Sys().(syscall.WaitStatus); ok && status.Signal() == syscall.SIGABRT {
			kinds = append(kinds, "abort")
		}
	} else if err != nil {
		return nil, err
	}
	for kind, report := range reports {
		if report.Match(stderr.Bytes()) {
			kinds = append(kinds, kind)
		}
	}
	return kinds, nil
}

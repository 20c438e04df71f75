package compile

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func run(t *testing.T, source string, args ...string) string {
	t.Helper()
	var out bytes.Buffer
	status, err := Run(t.Context(), Invocation{Args: args, Stdin: strings.NewReader(source), Stdout: &out, Stderr: &out})
	if status != 0 || err != nil {
		t.Fatalf("%q: status %d, error %v\n%s", args, status, err, &out)
	}
	return out.String()
}

func TestOnlyBuildsForAFuzzerGetTheFuzzingMacro(t *testing.T) {
	for flags, want := range map[string]string{
		"":                                  fuzzingMacro,
		"-fsanitize=address":                fuzzingMacro,
		"-fsanitize=fuzzer":                 "1",
		"-fsanitize=address,fuzzer-no-link": "1",
		"-fsanitize=fuzzer -fno-sanitize=shift,fuzzer":        fuzzingMacro,
		"-fsanitize=fuzzer-no-link -fno-sanitize=all":         fuzzingMacro,
		"-fno-sanitize=all -fsanitize=fuzzer":                 "1",
		"-fsanitize=fuzzer-no-link -fno-sanitize=fuzzer":      "1",
		"-U" + fuzzingMacro + " -fsanitize=fuzzer":            fuzzingMacro,
		"-Werror -fsanitize=fuzzer -D " + fuzzingMacro + "=2": "2",
	} {
		if got := strings.TrimSpace(run(t, fuzzingMacro, append(strings.Fields(flags), "-E", "-P", "-")...)); got != want {
			t.Errorf("%s: %q, want %q", flags, got, want)
		}
	}
}

// Clang's own front end is the judge of what its options mean.
func TestWrappingIsReadAsClangReadsIt(t *testing.T) {
	clang, err := FindClang()
	if err != nil {
		t.Fatal(err)
	}
	for _, flags := range []string{
		"", "-fwrapv", "-fno-strict-overflow", "-fwrapv -fno-wrapv", "-fno-wrapv -fwrapv", "-fwrapv -fstrict-overflow",
		"-fno-strict-overflow -fstrict-overflow", "-fno-wrapv -fno-strict-overflow", "-Xclang -fwrapv", "-ftrapv -fwrapv",
	} {
		code := run(t, "int f(int x) { return x + 1; }", append(strings.Fields(flags), "-S", "-emit-llvm", "-o", "-", "-x", "c", "-")...)
		if got := parse(flags).wraps(clang); got != strings.Contains(code, "= add i32") {
			t.Errorf("%s: wraps is %v for\n%s", flags, got, code)
		}
	}
}

func TestAQuestionToTheLinkerChangesNoProgram(t *testing.T) {
	path := filepath.Join(t.TempDir(), "program")
	run(t, "int main(void) {}", "-x", "c", "-", "-o", path)
	before, beforeErr := os.ReadFile(path)
	run(t, "", "-Wl,--version", "-o", path)
	if after, err := os.ReadFile(path); beforeErr != nil || err != nil || !bytes.Equal(before, after) {
		t.Errorf("%d bytes became %d, errors %v and %v", len(before), len(after), beforeErr, err)
	}
}

func TestAFLMacrosGiveNoWarningInAnUnnamedNamespace(t *testing.T) {
	run(t, `__AFL_FUZZ_INIT(); __AFL_COVERAGE()
		namespace { void f() { if (__AFL_FUZZ_TESTCASE_LEN < 2) __AFL_COVERAGE_SKIP(); __AFL_LSAN_OFF(); __AFL_LEAK_CHECK() } }
		int main() { f(); }`, "-Wall", "-Wextra", "-Werror", "-fsyntax-only", "-x", "c++", "-")
}

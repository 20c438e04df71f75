package instrument_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"lurcher/internal/derive"
	"lurcher/internal/execute"
	"lurcher/internal/program"
	"lurcher/internal/testprog"
)

func TestAFLMacrosSelectCoverage(t *testing.T) {
	for _, flag := range []string{"-DONCE", "-DLOOP"} {
		plain := testprog.Plain(t, "testdata/selective.c", "-O1", "-Wall", "-Werror", flag)
		for input, want := range map[string]string{"x": "early first hidden last", "s": "early first"} {
			alone := exec.Command(plain)
			alone.Stdin = strings.NewReader(input)
			if got := strings.Join(strings.Fields(string(must(alone.Output()))), " "); got != want {
				t.Errorf("%s, by itself on %q: ran %q, want %q", flag, input, got, want)
			}
		}

		build := must(derive.Derive(t.Context(), plain, derive.Options{Need: derive.Fuzz}))
		fuzzer := must(execute.StartFuzzer(execute.Target{Build: build, Timeout: time.Minute}))
		defer fuzzer.Close()
		// A skipped run must not hide the next, nor an empty input pass for the one before.
		for _, c := range [][2]string{{"x", "first last"}, {"d", "last"}, {"", "first last"}, {"s", ""}, {"x", "first last"}} {
			var covered []string
			run := must(fuzzer.Run([]byte(c[0])))
			for _, function := range build.Funcs {
				if function.Name != "main" && run.Counters[build.Blocks[function.Entry].Edge] != 0 {
					covered = append(covered, function.Name)
				}
			}
			if slices.Sort(covered); strings.Join(covered, " ") != c[1] || len(slices.Collect(run.Taken())) == 0 {
				t.Errorf("%s on %q: covered %q, want %q", flag, c[0], covered, c[1])
			}
		}
	}
}

// Each line of NAME has one operation. The inline function is in both objects.
const arithmetic = `inline int shared(int a) { return a * a; }
extern "C" int NAME(volatile int *v) { v[0] = v[1] + v[2];
  v[0] = -v[1];
  v[0] = v[1] << 3;
  v[0] = 1u << v[1];
  v[0] = v[1] / v[2];
  return shared(v[1]); }
`

func TestWhatFlagsDefineIsNoCheck(t *testing.T) {
	const (
		always = "5:shift 6:divide-by-zero 6:signed-overflow" // the least value over -1 traps
		sums   = "1:signed-overflow 2:signed-overflow 3:signed-overflow "
	)
	units := []struct{ name, flag, want string }{
		{"wrapping", "-fwrapv", always},
		{"strict", "-std=c++17", sums + "4:signed-overflow " + always},
		{"modern", "-std=c++20", sums[len("1:signed-overflow "):] + always}, // it shares strict's inline function
		{"lax", "-fno-strict-overflow", always},
	}
	dir, main := t.TempDir(), "volatile int v[3]; int main(void) {"
	var objects []string
	for _, unit := range units {
		objects = append(objects, filepath.Join(dir, unit.name+".o"))
		testprog.Compile(t, true, "-O1", "-c", unit.flag, "-DNAME="+unit.name, testprog.Source(t, unit.name+".cc", arithmetic), "-o", objects[len(objects)-1])
		main += fmt.Sprintf("int %[1]s(volatile int *); %[1]s(v);", unit.name)
	}
	build := testprog.BuildOnly(t, derive.ManifestOnly, testprog.Source(t, "main.c", main+"}"), objects...)
	for _, unit := range units {
		var got []string
		for _, check := range build.Checks {
			if check.Removed == program.Kept && filepath.Base(check.Pos.File) == unit.name+".cc" {
				got = append(got, fmt.Sprint(check.Pos.Line, ":", check.Kind))
			}
		}
		if slices.Sort(got); strings.Join(got, " ") != unit.want {
			t.Errorf("%s: checks %q, want %q", unit.flag, got, unit.want)
		}
	}
}

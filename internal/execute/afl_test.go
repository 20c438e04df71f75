package execute

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// afl runs one of AFL++'s tools on the target's fuzz program, in dir.
func afl(t *testing.T, dir string, target Target, tool string, args ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), tool, slices.Concat(args, []string{"-t", "5000", "--", target.Build.Fuzz()}, target.Args)...)
	command.Dir = dir
	command.Env = append(os.Environ(), "AFL_NO_UI=1", "AFL_SKIP_CPUFREQ=1", "AFL_NO_AFFINITY=1",
		"AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES=1", "AFL_IMPORT_FIRST=1", "AFL_DISABLE_TRIM=1")
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", tool, err, output)
	}
	return string(output)
}

func folderWith(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	return dir
}

func readText(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return string(text)
}

func TestAFLShowmapSeesOurEdges(t *testing.T) {
	eachWay(t, func(t *testing.T, target Target) {
		dir := folderWith(t, map[string]string{"in/a": "add 1", "in/b": "repeat 3"})
		afl(t, dir, target, "afl-showmap", "-r", "-i", "in", "-o", "maps")
		for _, name := range []string{"a", "b"} {
			r := run(t, start(t, target), readText(t, dir, "in", name))
			var want string
			for count := range r.Taken() {
				want += fmt.Sprintf("%06d:%d\n", count.Edge, r.Counters[count.Edge])
			}
			if got := strings.TrimPrefix(readText(t, dir, "maps", name), "000000:1\n"); got != want {
				t.Errorf("%s: got\n%swant\n%s", name, got, want)
			}
		}
	})
}

func TestAFLTminShrinksACrash(t *testing.T) {
	for _, way := range []string{"forked", "harness"} {
		dir := folderWith(t, map[string]string{"crash": "segv and a good deal more"})
		afl(t, dir, misbehaving(t, way), "afl-tmin", "-i", "crash", "-o", "small")
		if got := readText(t, dir, "small"); got != "segv" {
			t.Errorf("%s: %q", way, got)
		}
	}
}

package bugs

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"lurcher/bench/cache"
	"lurcher/bench/suite"
)

// rig runs the command in a cache of its own, with the system's AFL++, which needs no download.
type rig struct {
	builder *suite.Builder
	known   string
}

func newRig(t *testing.T) rig {
	t.Helper()
	afl, err := exec.LookPath("afl-fuzz")
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	return rig{&suite.Builder{Folder: cache.Folder(dir), AFLPath: filepath.Dir(afl)}, filepath.Join(dir, "known")}
}

func (r rig) run(ctx context.Context, args ...string) (string, error) {
	var out strings.Builder
	cmd := Command(r.builder)
	cmd.SetArgs(append(args, "--known", r.known))
	cmd.SetOut(&out)
	cmd.SilenceUsage, cmd.SilenceErrors = true, true
	err := cmd.ExecuteContext(ctx)
	return out.String(), err
}

func TestEverySideFindsABugAndIsNotRunTwice(t *testing.T) {
	r := newRig(t)
	// Two sides to a round: the time is long enough for a busy machine to start each.
	race := strings.Fields("-t selftest --time 6s -s lurcher -s afl -s libfuzzer")
	tables, err := r.run(t.Context(), append(race, "--trials", "1")...)
	if err != nil {
		t.Fatal(err)
	}
	_, row, _ := strings.Cut(tables, "| selftest | 1 | ")
	row, _, _ = strings.Cut(row, " |\n")
	if cells := strings.Split(row, " | "); len(cells) != 4 || strings.ContainsAny(row, "0-") {
		t.Errorf("a side found no bug:\n%s", tables)
	}
	if known, err := os.ReadFile(r.known); err != nil || !strings.Contains(string(known), "selftest harness.c:overflow\n") {
		t.Errorf("known bugs: %q, %v", known, err)
	}

	// A second trial is stopped before it can end, so the first is all there is to report.
	stopped, cancel := context.WithTimeout(t.Context(), 2*time.Second)
	defer cancel()
	if _, err := r.run(stopped, append(race, "--trials", "2")...); err == nil {
		t.Error("a race that was stopped gave no error")
	}
	for _, args := range [][]string{{"--report"}, append(race, "--trials", "1")} {
		if again, err := r.run(t.Context(), args...); err != nil || again != tables {
			t.Errorf("%v should give the saved figures, but gave %v:\n%s", args, err, again)
		}
	}
}

func TestBadRequestsAreRefused(t *testing.T) {
	r := newRig(t)
	for args, want := range map[string]string{
		"-t nothing":                "choose from tiffcrop",
		"-t cjson,cjson":            "named twice",
		"-s afl -s afl":             "named twice",
		"-s honggfuzz":              "give lurcher, lurcher@COMMIT, afl or libfuzzer",
		"-s afl@main":               "no fuzzer",
		"-s lurcher@no-such-commit": "names no commit",
		"-s libfuzzer -t catdoc":    "needs a harness",
		"--quick -t fig2dev":        "set aside",
		"--time 1s":                 "3s or more",
		"--report --trials 2":       "report trials",
		"--report --name never":     "holds no race",
	} {
		if _, err := r.run(t.Context(), strings.Fields(args)...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", args, err, want)
		}
	}
}

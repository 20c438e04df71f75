package cli

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"lurcher/internal/derive"
	"lurcher/internal/solve/smt"
)

func TestMain(m *testing.M) {
	smt.ServeIfChild()
	lurcher := func() { os.Exit(Main(os.Args)) }
	testscript.Main(m, map[string]func(){"lurcher": lurcher, "lurcher-cc": lurcher, "lurcher-c++": lurcher})
}

// TestScripts runs the sessions in testdata/script. In them, $REPO is the repository.
func TestScripts(t *testing.T) {
	cache, cacheErr := derive.CacheDir()
	repo, repoErr := filepath.Abs("../..")
	if err := errors.Join(cacheErr, repoErr); err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir:  "testdata/script",
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"status": wantStatus, "capture": capture},
		Setup: func(env *testscript.Env) error {
			for _, setting := range os.Environ() {
				if strings.HasPrefix(setting, "LURCHER_") {
					env.Vars = append(env.Vars, setting)
				}
			}
			env.Setenv(derive.CacheVariable, cache)
			env.Setenv("REPO", repo)
			return nil
		},
	})
}

// wantStatus is "status N COMMAND...": the command must exit with N.
func wantStatus(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 {
		ts.Fatalf("usage: status N COMMAND...")
	}
	status := 0
	var exit *exec.ExitError
	if err := ts.Exec(args[1], args[2:]...); errors.As(err, &exit) {
		status = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("the exit status is %d, want %s", status, args[0])
	}
}

// capture is "capture NAME PATTERN": it sets a variable to the pattern's group in
// the last standard output.
func capture(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) != 2 {
		ts.Fatalf("usage: capture NAME PATTERN")
	}
	match := regexp.MustCompile("(?m)" + args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
	if len(match) != 2 {
		ts.Fatalf("no match for %#q", args[1])
	}
	ts.Setenv(args[0], match[1])
}

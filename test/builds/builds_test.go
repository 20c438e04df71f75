package builds

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"lurcher/internal/cli"
	"lurcher/internal/compile"
	"lurcher/internal/derive"
)

func TestMain(m *testing.M) {
	run := func() { os.Exit(cli.Main(os.Args)) }
	testscript.Main(m, map[string]func(){"lurcher": run, "lurcher-cc": run, "lurcher-c++": run})
}

func TestScripts(t *testing.T) {
	clang, err := compile.FindClang()
	if err != nil {
		t.Fatal(err)
	}
	cache, err := derive.CacheDir()
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir:  "testdata",
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"quietly": quietly, "finds": finds, "buildid": buildID},
		Setup: func(env *testscript.Env) error {
			env.Setenv(compile.ClangVariable, clang.Path)
			env.Setenv(derive.CacheVariable, cache)
			env.Setenv("LLVM", filepath.Dir(clang.Path))
			env.Setenv("HOME", env.WorkDir)
			return os.CopyFS(env.WorkDir, os.DirFS("testdata/common"))
		},
	})
}

// quietly runs a command that must succeed and print nothing.
func quietly(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(ts.Exec(args[0], args[1:]...))
	if text := ts.ReadFile("stdout") + ts.ReadFile("stderr"); text != "" {
		ts.Fatalf("unexpected output: %s", text)
	}
}

// finds PROGRAM PATTERN... solves the checks on the harmless seed's path. That
// takes all three derived programs, and must give a finding for each pattern.
func finds(ts *testscript.TestScript, _ bool, args []string) {
	out, err := os.MkdirTemp(ts.Getenv("WORK"), "out")
	ts.Check(err)
	ts.Check(ts.Exec("lurcher", "verify", "--fail-on", "none", "-j", "1", "-i", ts.Getenv("WORK")+"/seed", "-o", out, "--", args[0]))
	files, err := filepath.Glob(filepath.Join(out, "findings", "*", "finding.json"))
	ts.Check(err)
	found := ""
	for _, file := range files {
		var finding struct {
			Kind, File string
			Line       int
		}
		ts.Check(json.Unmarshal([]byte(ts.ReadFile(file)), &finding))
		found += fmt.Sprintf("%s:%d %s\n", finding.File, finding.Line, finding.Kind)
	}
	for _, pattern := range args[1:] {
		if !regexp.MustCompile(pattern).MatchString(found) {
			ts.Fatalf("no finding matches %q among:\n%s", pattern, found)
		}
	}
}

// buildID PROGRAM FILE writes the program's build id.
func buildID(ts *testscript.TestScript, _ bool, args []string) {
	build, err := derive.Derive(context.Background(), ts.MkAbs(args[0]), derive.Options{Need: derive.ManifestOnly})
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs(args[1]), []byte(build.BuildID+"\n"), 0o644))
}

package engine

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"lurcher/internal/store"
	"lurcher/internal/testprog/fixture"
)

// patience ends a process that would never reach its goal. No test waits for it.
const patience = 4 * time.Minute

// lurcher is the binary, in a folder that every user may read.
var lurcher string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "lurcher-engine")
	if err != nil {
		panic(err)
	}
	lurcher = filepath.Join(dir, "lurcher")
	output, err := exec.Command("go", "build", "-o", lurcher, "../../cmd/lurcher").CombinedOutput()
	status := 1
	if err = errors.Join(err, os.Chmod(dir, 0o755), os.Symlink(lurcher, lurcher+"-cc"), os.Symlink(lurcher, lurcher+"-c++")); err == nil {
		status = m.Run()
	}
	if err = errors.Join(err, os.RemoveAll(dir)); err != nil {
		fmt.Printf("%v\n%s", err, output)
	}
	os.Exit(status)
}

var must = fixture.Must

func run(t *testing.T, command *exec.Cmd) {
	t.Helper()
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v: %v\n%s", command, err, output)
	}
}

// workspace returns a folder, open to every user, that holds the given files.
func workspace(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	must(t, errors.Join(os.Chmod(filepath.Dir(dir), 0o755), os.Chmod(dir, 0o777)))
	for name, text := range files {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	return dir
}

func command(t *testing.T, dir, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Dir = dir
	return cmd
}

// compile builds dir/target, and exports its derived programs to dir/build.
func compile(t *testing.T, dir, source string, flags ...string) {
	t.Helper()
	run(t, command(t, "", lurcher+"-cc", append(flags, "-O1", "-w", source, "-o", filepath.Join(dir, "target"))...))
	run(t, command(t, dir, lurcher, "build", "./target", "-o", "build"))
}

// fuzz is a campaign in dir, with its folder in dir/out.
func fuzz(t *testing.T, dir string, args ...string) *exec.Cmd {
	return command(t, dir, lurcher, append([]string{"fuzz", "-j", "1", "-o", "out"}, args...)...)
}

// process is a command that runs until the test stops it.
type process struct {
	*exec.Cmd
	log   bytes.Buffer
	ended chan struct{}
}

func start(t *testing.T, cmd *exec.Cmd) *process {
	t.Helper()
	p := &process{Cmd: cmd, ended: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = &p.log, &p.log
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGINT) }
	cmd.WaitDelay = time.Minute
	must(t, cmd.Start())
	go func() {
		_ = cmd.Wait() // ProcessState tells how it ended
		close(p.ended)
	}()
	t.Cleanup(func() { <-p.ended })
	return p
}

// stop returns the exit status and the output.
func (p *process) stop() (int, string) {
	_ = p.Process.Signal(syscall.SIGINT) // it may have ended
	<-p.ended
	return p.ProcessState.ExitCode(), p.log.String()
}

// await fails the test if the process ends before goal holds.
func (p *process) await(t *testing.T, what string, goal func() bool) {
	t.Helper()
	for deadline := time.After(patience); !goal(); {
		select {
		case <-time.After(20 * time.Millisecond):
			continue
		case <-deadline:
		case <-p.ended:
		}
		if status, log := p.stop(); !goal() {
			t.Fatalf("%s never came; status %d after\n%s", what, status, log[max(0, len(log)-3000):])
		}
	}
}

// contents reads the files that match a pattern, and skips any that vanish.
func contents(dir, pattern string) (all [][]byte) {
	paths, _ := filepath.Glob(filepath.Join(dir, pattern))
	for _, path := range paths {
		if data, err := os.ReadFile(path); err == nil {
			all = append(all, data)
		}
	}
	return all
}

// found tells whether the campaign has a finding in each of the functions.
func found(dir string, functions ...string) func() bool {
	return func() bool {
		missing := slices.Clone(functions)
		for _, data := range contents(dir, "out/findings/*/finding.json") {
			var finding store.Finding
			if json.Unmarshal(data, &finding) == nil {
				missing = slices.DeleteFunc(missing, func(name string) bool { return name == finding.Function })
			}
		}
		return len(missing) == 0
	}
}

// hasMutated tells whether the campaign has got past its seeds and done some runs.
func hasMutated(dir string) func() bool {
	return func() bool {
		var stats store.Stats
		data, err := os.ReadFile(filepath.Join(dir, "out", "stats.json"))
		return err == nil && json.Unmarshal(data, &stats) == nil && stats.Mutation.Seconds > 0 && stats.Execs > 300
	}
}

package cases

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// A campaign is stopped at its goal, or ends by itself; the limit only stops one that went wrong.
const campaignLimit = "3m"

func TestCases(t *testing.T) {
	lurcher := filepath.Join(t.TempDir(), "lurcher")
	build := exec.CommandContext(t.Context(), "go", "build", "-o", lurcher, "../../cmd/lurcher")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("go build: %v\n%s", err, out)
	}
	// One cache for all cases, so that the runtime is compiled once.
	if os.Getenv("LURCHER_CACHE") == "" {
		t.Setenv("LURCHER_CACHE", t.TempDir())
	}
	specs, err := filepath.Glob("testdata/*/case.json")
	if err != nil || len(specs) == 0 {
		t.Fatalf("no cases in testdata: %v", err)
	}
	for _, spec := range specs {
		c := loadCase(t, filepath.Dir(spec))
		for _, level := range levels {
			if level != c.Level && os.Getenv("LURCHER_ALL_CASES") == "" {
				continue
			}
			t.Run(filepath.Base(c.dir)+level, func(t *testing.T) {
				t.Parallel()
				c.solve(t, lurcher, level)
			})
		}
	}
}

// solve runs a campaign on the case, and judges its findings by the reference build.
func (c *testCase) solve(t *testing.T, lurcher, level string) {
	compiler := "cc"
	if c.isCXX() {
		compiler = "c++"
	}
	j := &judge{t: t, reference: c.buildReference(t, level), goal: c.Goal, dir: filepath.Join(t.TempDir(), "out")}
	if kinds := j.faults(filepath.Join(c.dir, "seed")); slices.Contains(kinds, c.Goal) {
		t.Fatalf("the seed already shows %s", c.Goal)
	}
	if c.Goal != "none" && !slices.Contains(j.faults(filepath.Join(c.dir, "witness")), c.Goal) {
		t.Fatalf("the witness does not show %s", c.Goal)
	}

	args := []string{
		"fuzz", "--no-mutate", "--fail-on", "low", "-j", "1", "--time", campaignLimit,
		"--random-seed", "1", "--smt-timeout", "500ms",
		"--checks=-uninitialised,-leak,-huge-allocation", // the reference build cannot judge those
		"-i", filepath.Join(c.dir, "seed"), "-o", j.dir, "--", c.compile(t, level, lurcher, compiler),
	}
	if c.Input == "file" {
		args = append(args, "@@")
	}
	status, log := runUntil(t, j.goalReached, lurcher, args...)

	if !j.goalReached() && c.Goal != "none" {
		t.Errorf("no finding shows %s", c.Goal)
	}
	if c.Goal == "none" && len(j.judged) > 0 {
		t.Errorf("%d findings in a safe program", len(j.judged))
	}
	if want := min(len(j.judged), 1); status != want {
		t.Errorf("exit status %d with %d findings, want %d", status, len(j.judged), want)
	}
	if t.Failed() {
		t.Log(log)
	}
}

// runUntil runs a command, interrupts it once done holds, and returns its exit status and output.
func runUntil(t *testing.T, done func() bool, name string, args ...string) (int, string) {
	t.Helper()
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	var log bytes.Buffer
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Stdout, cmd.Stderr = &log, &log
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = time.Minute
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	for poll := time.Tick(20 * time.Millisecond); ; {
		select {
		case <-poll:
			if done() {
				interrupt()
			}
		case err := <-ended:
			var exit *exec.ExitError
			if err != nil && !errors.As(err, &exit) && !errors.Is(err, context.Canceled) {
				t.Fatal(err)
			}
			return cmd.ProcessState.ExitCode(), log.String()
		}
	}
}

// judge replays a campaign's findings on the reference build as they appear.
type judge struct {
	t         *testing.T
	reference reference
	goal, dir string
	judged    []string
	reached   bool
}

func (j *judge) faults(path string) []string {
	kinds, err := j.reference.faults(j.t.Context(), path)
	if err != nil {
		j.t.Fatal(err)
	}
	return kinds
}

func (j *judge) goalReached() bool {
	inputs, err := filepath.Glob(filepath.Join(j.dir, "findings", "*", "input"))
	if err != nil {
		j.t.Fatal(err)
	}
	for _, input := range inputs {
		id := filepath.Base(filepath.Dir(input))
		if strings.HasPrefix(id, ".") || slices.Contains(j.judged, id) {
			continue
		}
		j.judged = append(j.judged, id)
		kinds := j.faults(input)
		if len(kinds) == 0 {
			j.t.Errorf("finding %s runs clean on the reference build", id)
		}
		j.reached = j.reached || slices.Contains(kinds, j.goal)
	}
	return j.reached
}

package execute

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"lurcher/internal/confine"
	"lurcher/internal/program"
)

// eachIsolation also runs the test as on a kernel that gives no namespaces.
func eachIsolation(t *testing.T, test func(t *testing.T)) {
	t.Run("namespaces", test)
	found := findIsolation
	defer func() { findIsolation = found }()
	findIsolation = func() isolation { return isolation{} }
	t.Run("none", test)
}

func TestLimits(t *testing.T) {
	eachWay(t, func(t *testing.T, target Target) {
		target.MemoryLimit = 32 << 20
		f := start(t, target)
		if r := run(t, f, "eat"); r.Status != OutOfMemory {
			t.Errorf("eat %v", r.Outcome)
		}
		f.SetTimeout(40 * time.Millisecond)
		visited := runBatch(t, f, "spin", "sleep", "stop", "deaf", "exit 5")
		for i, want := range []Status{TimedOut, TimedOut, TimedOut, TimedOut, Exited} {
			if r, ok := visited[i]; !ok || r.Status != want {
				t.Errorf("input %d %v", i, r.Outcome)
			}
		}
	})
}

func TestLeakingChildIsReplaced(t *testing.T) {
	target := misbehaving(t, "harness")
	target.MemoryLimit = 64 << 20
	f := start(t, target)
	for range 16 { // 1 GiB in all
		for _, r := range runBatch(t, f, slices.Repeat([]string{"leak"}, maxBatch)...) {
			if r.Status != Exited {
				t.Fatalf("an input was blamed: %v", r.Outcome)
			}
		}
	}
	if r := run(t, f, "young 8000"); r.ExitCode != 1 {
		t.Error("one child did most of the runs")
	}
}

func TestRunsGoOnAfterMischief(t *testing.T) {
	eachIsolation(t, func(t *testing.T) {
		eachWay(t, func(t *testing.T, target Target) {
			f := start(t, target)
			for _, mischief := range []string{"close", "chdir", "delete", "rewrite", "flood", "fork", "daemon", "thread", "parent"} {
				for i, r := range runBatch(t, f, mischief, "repeat 1", mischief, mischief) {
					if r.Status != Exited {
						t.Errorf("%s, input %d: %v", mischief, i, r.Outcome)
					}
				}
				wantExit(t, f, "size 7", 6)
			}
		})
	})
}

func TestOverwrittenControlBlock(t *testing.T) {
	f := start(t, misbehaving(t, "rewound"))
	c := &f.server.memory.control
	c.hitCount, c.compareCount, c.dirty = 1<<32-1, 1<<32-1, 1
	for i := range f.server.memory.hits {
		f.server.memory.hits[i].check = 1<<64 - 1
	}
	if hits := f.server.hits(nil, nil); len(hits) != 0 {
		t.Errorf("%d hits of checks that do not exist", len(hits))
	}
	wantExit(t, f, "exit 3", 3)
}

func TestNoNetworkByDefault(t *testing.T) {
	var space unix.Stat_t
	must(t, unix.Stat("/proc/self/ns/net", &space))
	inOurs := fmt.Sprint("network ", space.Ino%1000000)
	target := misbehaving(t, "stdin")
	want := 0
	if findIsolation().err != nil {
		want = 1
	}
	wantExit(t, start(t, target), inOurs, want)
	target.AllowNetwork = true
	wantExit(t, start(t, target), inOurs, 1)
}

func TestFailureToStartIsExplained(t *testing.T) {
	_, err := StartFuzzer(Target{Build: build(t, "early.c")})
	wantError(t, err, "early ended (exit status 3) before it took any input; it said: no configuration file")
}

func TestProgramRemovedWhileRunning(t *testing.T) {
	target := misbehaving(t, "stdin")
	code, err := os.ReadFile(target.Build.Fuzz())
	must(t, err)
	target.Build = &program.Build{Dir: t.TempDir(), Manifest: target.Build.Manifest}
	must(t, os.WriteFile(target.Build.Fuzz(), code, 0o755))
	f := start(t, target)
	must(t, os.Remove(target.Build.Fuzz()))
	wantExit(t, f, "exit 3", 3)
	f.server.process.stop()
	_, err = f.Run(nil)
	wantError(t, err, "the derived program is gone")
}

func TestInterrupt(t *testing.T) {
	f := start(t, misbehaving(t, "stdin"))
	time.AfterFunc(20*time.Millisecond, f.Interrupt)
	if _, err := f.Run([]byte("sleep")); !errors.Is(err, ErrInterrupted) {
		t.Fatal(err)
	}
}

// marked counts the live processes that have mark among their arguments.
func marked(t *testing.T, mark string) (count int) {
	t.Helper()
	paths, err := filepath.Glob("/proc/[0-9]*/cmdline")
	must(t, err)
	for _, path := range paths {
		if line, err := os.ReadFile(path); err == nil && bytes.Contains(line, []byte(mark)) {
			count++
		}
	}
	return count
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never happened: " + what)
		}
	}
}

func TestDaemonsEndWithTheirRun(t *testing.T) {
	eachIsolation(t, func(t *testing.T) {
		target, mark := misbehaving(t, "forked"), t.TempDir()
		target.Args = append(target.Args, mark)
		wantExit(t, start(t, target), "daemon", 0)
		if n := marked(t, mark); n != 1 {
			t.Errorf("%d processes, and only the server should be left", n)
		}
	})
}

// TestMain doubles as a campaign that waits to be killed.
func TestMain(m *testing.M) {
	dir := os.Getenv("DOOMED_BUILD")
	if dir == "" {
		os.Exit(m.Run())
	}
	if os.Getenv("DOOMED_ISOLATION") == "0" {
		findIsolation = func() isolation { return isolation{} }
	}
	build, err := program.Open(dir)
	if err != nil {
		panic(err)
	}
	f, err := StartFuzzer(Target{Build: build, Args: []string{InputMarker, os.Getenv("DOOMED_MARK")}, Timeout: time.Hour})
	if err != nil {
		panic(err)
	}
	fmt.Println(filepath.Dir(f.server.scratch.InputPath()))
	_, err = f.Run([]byte("family"))
	panic(err)
}

func TestNothingOutlivesAKilledCampaign(t *testing.T) {
	eachIsolation(t, func(t *testing.T) {
		mark := t.TempDir()
		campaign := exec.CommandContext(t.Context(), os.Args[0])
		campaign.Env = append(os.Environ(), "DOOMED_BUILD="+misbehaving(t, "rewound").Build.Dir, "DOOMED_MARK="+mark,
			fmt.Sprint("DOOMED_ISOLATION=", findIsolation().flags))
		output, err := campaign.StdoutPipe()
		must(t, err)
		must(t, campaign.Start())
		var folder string
		_, err = fmt.Fscanln(output, &folder)
		must(t, err)
		eventually(t, "a server, its child and two daemons", func() bool { return marked(t, mark) == 4 })
		must(t, campaign.Process.Signal(syscall.SIGKILL))
		wantError(t, campaign.Wait(), "killed")
		eventually(t, "the end of all processes", func() bool { return marked(t, mark) == 0 })
		eventually(t, "the removal of "+folder, func() bool { _, err := os.Stat(folder); return err != nil })
	})
}

// To a server, a campaign that died while starting it is one that never answers.
func TestAServerThatIsNotWelcomedLeaves(t *testing.T) {
	f := start(t, misbehaving(t, "stdin"))
	must(t, errors.Join(f.server.stop(), f.server.launch()))
	eventually(t, "the end of the server", f.server.dead.Load)
	wantExit(t, f, "exit 3", 3)
}

func TestSweepTakesOnlyStaleFolders(t *testing.T) {
	root := t.TempDir()
	for _, name := range []string{confine.ScratchPrefix + "stale/litter", confine.ScratchPrefix + "live", "other"} {
		must(t, os.MkdirAll(filepath.Join(root, name), 0o700))
	}
	live, err := lockFolder(filepath.Join(root, confine.ScratchPrefix+"live"))
	must(t, err)
	sweep(root)
	if left, _ := filepath.Glob(root + "/*"); !slices.Equal(left, []string{live.Name(), root + "/other"}) {
		t.Errorf("left %q", left)
	}
	must(t, removeFolder(live))
}

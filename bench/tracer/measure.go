package tracer

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"lurcher/bench/cache"
	"lurcher/bench/process"
	"lurcher/bench/suite"
	"lurcher/internal/execute"
	"lurcher/internal/program"
	"lurcher/internal/trace"
	"lurcher/runtime"
)

//go:embed testdata/serve.c
var serveSource string

// tracerCost is the mean cost of one run.
type tracerCost struct{ ms, mib float64 }

// tracerFigures sums nodes and branches over a row's inputs.
type tracerFigures struct {
	target                     string
	row                        tracerRow
	native, traced             tracerCost
	thoroughMS                 float64
	nodes, branches, unbounded int
}

func (m *tracerFigures) kept() string {
	if m.unbounded == 0 {
		return ""
	}
	return fmt.Sprintf("%.1f%%", 100*float64(m.branches)/float64(m.unbounded))
}

// tracerRig is what all measurements share: a scratch folder, two helper programs,
// and the time for each side of a row.
type tracerRig struct {
	dir, watch, server string
	limit              time.Duration
}

func measureTracer(ctx context.Context, b *suite.Builder, rig tracerRig, target suite.Target, row tracerRow) (m tracerFigures, err error) {
	m.target, m.row = target.Name, row
	derived, err := b.Derived(ctx, target)
	if err != nil {
		return m, err
	}
	build, buildErr := program.Open(derived)
	plain, plainErr := b.Program(ctx, target, suite.Plain)
	if err := errors.Join(buildErr, plainErr); err != nil {
		return m, err
	}
	traced := execute.Target{Build: build, Args: row.args, Timeout: time.Minute, MemoryLimit: 4 << 30}
	native := traced
	native.Env = []string{"LD_PRELOAD=" + rig.server}
	if target.Harness() {
		native.Args = []string{execute.InputMarker}
	}
	if native.Build, err = standIn(rig.dir, plain, &program.Manifest{Name: build.Name}); err != nil {
		return m, err
	}

	for i, input := range row.inputs {
		want, nativeErr := watchRun(native, rig.watch, rig.dir, input)
		got, tracedErr := watchRun(traced, rig.watch, rig.dir, input)
		if err := errors.Join(nativeErr, tracedErr); err != nil {
			return m, err
		}
		if got.outcome != want.outcome || !bytes.Equal(got.output, want.output) {
			return m, fmt.Errorf("on input %d the trace program (%s, %d bytes of output) differs from the plain one (%s, %d bytes)",
				i, got.outcome, len(got.output), want.outcome, len(want.output))
		}
		m.native.mib += want.mib / float64(len(row.inputs))
		m.traced.mib += got.mib / float64(len(row.inputs))
		if err := m.countBranches(traced, input); err != nil {
			return m, fmt.Errorf("input %d: %w", i, err)
		}
	}
	var errs [3]error
	m.native.ms, errs[0] = timeRuns(native, trace.Options{}, row.inputs, rig.limit)
	m.traced.ms, errs[1] = timeRuns(traced, trace.Options{}, row.inputs, rig.limit)
	m.thoroughMS, errs[2] = timeRuns(traced, trace.Thorough(), row.inputs, rig.limit)
	return m, errors.Join(errs[:]...)
}

// preloadedServer builds the fork server as a library for plain programs.
func preloadedServer(ctx context.Context, b *suite.Builder, dir string) (string, error) {
	sources, library := filepath.Join(dir, "runtime"), filepath.Join(dir, "serve.so")
	hook := filepath.Join(dir, "serve.c")
	hookErr := cache.Write(hook, []byte(serveSource))
	copyErr := os.CopyFS(sources, runtime.Sources)
	files, err := filepath.Glob(filepath.Join(sources, "server", "*.c"))
	if err := errors.Join(hookErr, copyErr, err); err != nil {
		return "", err
	}
	_, err = process.Output(exec.CommandContext(ctx, suite.Clang, append(files, hook, "-O2", "-fPIC", "-shared", "-I", sources, "-o", library)...))
	return library, err
}

// standIn makes a build whose trace program is some other program.
func standIn(dir, path string, manifest *program.Manifest) (*program.Build, error) {
	own, err := os.MkdirTemp(dir, "build")
	if err != nil {
		return nil, err
	}
	build := &program.Build{Dir: own, Manifest: manifest}
	return build, os.Symlink(path, build.Trace())
}

func withTracer(target execute.Target, options trace.Options, use func(*trace.Tracer) error) error {
	tracer, err := trace.Start(target, options)
	if err != nil {
		return err
	}
	return errors.Join(use(tracer), tracer.Close())
}

type watched struct {
	outcome execute.Outcome
	output  []byte
	mib     float64
}

// watchRun runs one input under testdata/watch.c.
func watchRun(target execute.Target, watch, dir string, input []byte) (w watched, err error) {
	report, printed := filepath.Join(dir, "report"), filepath.Join(dir, "output")
	target.Env = append(slices.Clip(target.Env), "WATCH_PROGRAM="+target.Build.Trace(), "WATCH_REPORT="+report, "WATCH_OUTPUT="+printed)
	target.AllowWrites = []string{dir}
	if target.Build, err = standIn(dir, watch, target.Build.Manifest); err != nil {
		return w, err
	}
	err = withTracer(target, trace.Options{}, func(tracer *trace.Tracer) error {
		tr, runErr := tracer.Run(input, 0)
		text, reportErr := os.ReadFile(report)
		data, outputErr := os.ReadFile(printed)
		if err := errors.Join(runErr, reportErr, outputErr); err != nil {
			return err
		}
		lines := strings.Split(strings.TrimSpace(string(text)), "\n")
		peak, err := strconv.ParseFloat(lines[len(lines)-1], 64)
		w = watched{tr.Outcome, bytes.ReplaceAll(data, []byte(lines[0]), nil), peak / 1024}
		w.outcome.Duration = 0
		return err
	})
	return w, err
}

// countBranches traces an input with and without bounds, and checks both traces.
func (m *tracerFigures) countBranches(target execute.Target, input []byte) error {
	// An unbounded trace of more nodes would take most of the time, and only serves for counting.
	const mostVerified = 1 << 20
	var seen [2]map[uint32]bool
	for i, options := range []trace.Options{{}, {Unbounded: true}} {
		seen[i] = map[uint32]bool{}
		err := withTracer(target, options, func(tracer *trace.Tracer) error {
			tr, err := tracer.Run(input, 0)
			if err != nil {
				return err
			}
			for _, e := range tr.Events {
				if e.Kind == trace.Branch {
					seen[i][e.ID] = true
				}
			}
			if !options.Unbounded {
				m.nodes += tr.Nodes
			} else if tr.Truncated != "" {
				process.Progress("the unbounded trace ends early: %s", tr.Truncated)
			}
			if options.Unbounded && tr.Nodes > mostVerified {
				return nil
			}
			return tr.Verify()
		})
		if err != nil {
			return err
		}
	}
	for branch := range seen[1] {
		m.unbounded++
		if seen[0][branch] {
			m.branches++
		}
	}
	return nil
}

// timeRuns returns the mean CPU milliseconds of a run. A server's time is known
// only once it has ended, so that of a server which ran each input once is taken off.
func timeRuns(target execute.Target, options trace.Options, inputs [][]byte, limit time.Duration) (float64, error) {
	var spent [2]time.Duration
	var runs [2]int
	for i, limit := range []time.Duration{0, limit} {
		before, err := cpuTimeWithChildren()
		if err != nil {
			return 0, err
		}
		err = withTracer(target, options, func(tracer *trace.Tracer) error {
			for started := time.Now(); runs[i] < (1+2*i)*len(inputs) || time.Since(started) < limit; {
				for _, input := range inputs {
					if _, err := tracer.Run(input, 0); err != nil {
						return err
					}
					runs[i]++
				}
			}
			return nil
		})
		after, timeErr := cpuTimeWithChildren()
		if err := errors.Join(err, timeErr); err != nil {
			return 0, err
		}
		spent[i] = after - before
	}
	return 1000 * (spent[1] - spent[0]).Seconds() / float64(runs[1]-runs[0]), nil
}

func cpuTimeWithChildren() (total time.Duration, err error) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		err = errors.Join(err, syscall.Getrusage(who, &usage))
		total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return total, err
}

package fuzzer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"lurcher/bench/cache"
	"lurcher/bench/judge"
	"lurcher/bench/process"
	"lurcher/bench/suite"
)

// Runner is a side with everything built for one target.
type Runner struct {
	side   *Side
	launch launch
	seeds  string
}

// Outcome is what one run did, by the fuzzer's own account.
type Outcome struct {
	Command       []string  `json:"command"`
	Started       time.Time `json:"started"`
	RunsPerSecond float64   `json:"runs_per_second"`
	// Megabytes samples the resident size of the process tree at even steps.
	Megabytes []float64 `json:"megabytes"`
}

const memorySamples = 20

// Prepare builds a target for this side.
func (s *Side) Prepare(ctx context.Context, target suite.Target) (*Runner, error) {
	seeds, err := s.builder.Seeds(ctx, target)
	if err != nil {
		return nil, err
	}
	launch, err := s.engine.prepare(ctx, s.builder, target, s.flags)
	return &Runner{s, launch, seeds}, err
}

// Out is the fuzzer's own folder within that of a run.
func Out(dir string) string { return filepath.Join(dir, "out") }

// Run fuzzes on the given cores, with its output in dir. Every side is stopped at
// the same time after its start, so its start-up counts against it, and what it
// finds while it stops does not count.
func (r *Runner) Run(ctx context.Context, dir string, cores []int, limit time.Duration) (outcome Outcome, kept []judge.Input, err error) {
	err = cache.WithScratch(func(scratch string) error {
		run := folders{Out(dir), filepath.Join(dir, "log"), scratch}
		if err := cmp.Or(cache.EmptyFolder(dir), os.Mkdir(run.out, 0o755)); err != nil {
			return err
		}
		if outcome, err = r.fuzz(ctx, run, cores, limit); err != nil {
			return err
		}
		kept, outcome.RunsPerSecond, err = r.side.engine.collect(run, outcome.Started, limit.Seconds())
		return err
	})
	if err != nil {
		return outcome, nil, err
	}
	kept = slices.DeleteFunc(kept, func(in judge.Input) bool { return in.Seconds > limit.Seconds() })
	// Some fuzzers copy the seeds into their corpus, and some do not.
	seeds, err := filepath.Glob(filepath.Join(r.seeds, "*"))
	for _, seed := range seeds {
		kept = append(kept, judge.Input{Path: seed})
	}
	return outcome, kept, err
}

func (r *Runner) fuzz(ctx context.Context, run folders, cores []int, limit time.Duration) (Outcome, error) {
	command, env := r.launch(run, r.seeds)
	outcome := Outcome{Command: command, Started: time.Now()}
	timed, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	cmd := process.Pinned(timed, cores, command)
	process.Isolate(cmd, run.scratch, slices.Concat(env, r.side.env)...)
	cmd.Cancel = func() error { return r.side.engine.stop(cmd) }
	err := process.Logged(cmd, run.log, func() error {
		if err := cmd.Start(); err != nil {
			return err
		}
		samples := make(chan []float64)
		go func() { samples <- process.SampleMemory(timed, cmd.Process.Pid, limit/memorySamples) }()
		err := cmd.Wait()
		early := timed.Err() == nil
		cancel()
		outcome.Megabytes = <-samples
		if early {
			return errors.Join(fmt.Errorf("the fuzzer ended after %.1f s", time.Since(outcome.Started).Seconds()), err)
		}
		if cmd.ProcessState.ExitCode() > 0 {
			return err
		}
		return nil
	})
	return outcome, cmp.Or(ctx.Err(), err)
}

// writtenFiles returns the files that match a pattern, each with the time of its last change.
func writtenFiles(pattern string, started time.Time, reported bool) ([]judge.Input, error) {
	files, err := filepath.Glob(pattern)
	if err != nil {
		return nil, err
	}
	var inputs []judge.Input
	for _, file := range files {
		info, err := os.Stat(file)
		if err != nil {
			return nil, err
		}
		inputs = append(inputs, judge.Input{Path: file, Seconds: max(0, info.ModTime().Sub(started).Seconds()), Reported: reported})
	}
	return inputs, nil
}

// peerSanitizer spares the peers the work that finds no memory error. A leak would
// end libFuzzer's process on most inputs of a leaky target.
const peerSanitizer = "ASAN_OPTIONS=symbolize=0:detect_leaks=0:malloc_context_size=0:detect_odr_violation=0:" +
	"allocator_may_return_null=1:max_allocation_size_mb=1024"

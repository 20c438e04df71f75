package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// heat is one side's run in one trial on one target. Its folder holds the
// fuzzer's output, heat.json once it has run and score.json once it is scored.
type heat struct {
	race   string // the race's folder
	target Target
	side   side
	trial  int
}

func (h heat) dir() string {
	return filepath.Join(h.race, h.target.Name, h.side.folder(), strconv.Itoa(h.trial))
}
func (h heat) out() string        { return filepath.Join(h.dir(), "out") }
func (h heat) resultFile() string { return filepath.Join(h.dir(), "heat.json") }
func (h heat) scoreFile() string  { return filepath.Join(h.dir(), "score.json") }
func (h heat) String() string     { return fmt.Sprintf("%s, trial %d, %s", h.target.Name, h.trial, h.side) }

// of returns another side's heat in the same trial.
func (h heat) of(other side) heat {
	h.side = other
	return h
}

type heatResult struct {
	Target  string    `json:"target"`
	Side    side      `json:"side"`
	Trial   int       `json:"trial"`
	Command []string  `json:"command"`
	Cores   []int     `json:"cores"`
	Started time.Time `json:"started"`
	Limit   float64   `json:"limit_seconds"`
	Seconds float64   `json:"seconds"`
	Runs    float64   `json:"runs"`
	// Megabytes samples the resident size of the process tree at even steps.
	Megabytes []float64 `json:"megabytes"`
}

// run starts the fuzzer on the given cores. Every side is interrupted at the
// same time after its start, so its start-up counts against it.
func (h heat) run(ctx context.Context, command []string, cores []int, limit time.Duration) (err error) {
	if err := emptyFolder(h.dir()); err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("/dev/shm", "lurcher-bench")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()

	result := heatResult{
		Target: h.target.Name, Side: h.side, Trial: h.trial, Command: command, Cores: cores,
		Started: time.Now(), Limit: limit.Seconds(),
	}
	timed, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	cmd := pinned(timed, cores, command)
	if h.side.fuzzer() == peerSide {
		cmd.Env = append(os.Environ(), peerEnvironment(scratch)...)
	}
	err = runLogged(cmd, filepath.Join(h.dir(), "log"), func() error {
		if err := cmd.Start(); err != nil {
			return err
		}
		samples := make(chan []float64)
		go func() { samples <- sampleMemory(timed, cmd.Process.Pid, limit/memorySamples) }()
		err := cmd.Wait()
		result.Seconds = time.Since(result.Started).Seconds()
		cancel()
		result.Megabytes = <-samples
		if errors.Is(err, context.DeadlineExceeded) {
			return nil // It ended cleanly on our signal.
		}
		return err
	})
	if err = errors.Join(err, ctx.Err()); err != nil {
		return fmt.Errorf("%s: %w", h, err)
	}
	if result.Runs, err = runsDone(h.side.fuzzer(), h.out()); err != nil {
		return err
	}
	return saveJSON(h.resultFile(), result)
}

// pinned confines a command, and so all its descendants, to some cores. It gets
// SIGINT when ctx ends.
func pinned(ctx context.Context, cores []int, command []string) *exec.Cmd {
	list := strings.Trim(strings.ReplaceAll(fmt.Sprint(cores), " ", ","), "[]")
	cmd := exec.CommandContext(ctx, "taskset", append([]string{"-c", list}, command...)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = 20 * time.Second
	return cmd
}

// usableCores lists the cores that this process may run on.
func usableCores() ([]int, error) {
	var set unix.CPUSet
	if err := unix.SchedGetaffinity(0, &set); err != nil {
		return nil, err
	}
	var cores []int
	for core := 0; len(cores) < set.Count(); core++ {
		if set.IsSet(core) {
			cores = append(cores, core)
		}
	}
	return cores, nil
}

const memorySamples = 60

func sampleMemory(ctx context.Context, pid int, step time.Duration) []float64 {
	var samples []float64
	for tick := time.Tick(step); ; {
		select {
		case <-ctx.Done():
			return samples
		case <-tick:
			samples = append(samples, float64(residentPages(strconv.Itoa(pid))*os.Getpagesize()>>20))
		}
	}
}

// residentPages sums over a process and its descendants. One that ends while
// it is being read counts as nothing.
func residentPages(pid string) int {
	var size, pages int
	statm, err := os.ReadFile("/proc/" + pid + "/statm")
	if err != nil {
		return 0
	}
	if _, err := fmt.Sscan(string(statm), &size, &pages); err != nil {
		return 0
	}
	threads, err := os.ReadDir("/proc/" + pid + "/task")
	if err != nil {
		return pages
	}
	for _, thread := range threads {
		if children, err := os.ReadFile("/proc/" + pid + "/task/" + thread.Name() + "/children"); err == nil {
			for child := range strings.FieldsSeq(string(children)) {
				pages += residentPages(child)
			}
		}
	}
	return pages
}

package doctor

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"lurcher/internal/compile"
	"lurcher/internal/derive"
	"lurcher/internal/execute"
	"lurcher/internal/trace"
)

// trialSource overflows an int on trialInput, and then tests a variable that it has not set.
const (
	trialSource = `#include <stdio.h>
int main(void) {
  int c = getchar(), unset;
  if (c == 'x')
    printf("%d\n", c * 100000000);
  else
    unset = c;
  if (unset == 'y')
    puts("yes");
}
`
	trialInput = "x"
)

// trial builds a program and runs all that are derived from it. That shows
// what no list of files can, such as a limit on address space or a cache on a
// file system that runs nothing.
func trial(ctx context.Context) (_ string, err error) {
	dir, err := os.MkdirTemp("", "lurcher-doctor-")
	if err != nil {
		return "", fmt.Errorf("%w: set TMPDIR to a folder that you can write to", err)
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	path := filepath.Join(dir, "trial")
	var log bytes.Buffer
	status, err := compile.Run(ctx, compile.Invocation{
		Args: []string{"-O2", "-x", "c", "-", "-o", path}, Stdin: strings.NewReader(trialSource), Stdout: &log, Stderr: &log,
	})
	if err != nil {
		return "", err
	}
	if status != 0 {
		return "", fmt.Errorf("clang cannot build a C program: run 'apt-get install build-essential'\n%s", bytes.TrimSpace(log.Bytes()))
	}
	build, err := derive.Derive(ctx, path, derive.Options{})
	if err != nil {
		return "", err
	}
	for _, run := range []func(execute.Target) error{tryFuzz, tryTrace, trySanitize, tryUninit} {
		if err := run(execute.Target{Build: build}); err != nil {
			return "", fmt.Errorf("%w\ncheck that 'ulimit -v' is unlimited, and that programs in the cache may run", err)
		}
	}
	return "a small program was built, fuzzed, traced and sanitized", nil
}

func tryFuzz(target execute.Target) error {
	fuzzer, err := execute.StartFuzzer(target)
	if err != nil {
		return err
	}
	run, err := fuzzer.Run([]byte(trialInput))
	if err == nil && len(run.Failed) == 0 {
		err = fmt.Errorf("the fuzz program %v and missed an overflow", run.Outcome)
	}
	return errors.Join(err, fuzzer.Close())
}

func tryTrace(target execute.Target) error {
	tracer, err := trace.Start(target, trace.Options{})
	if err != nil {
		return err
	}
	run, err := tracer.Run([]byte(trialInput), execute.DefaultTimeout)
	if err == nil && run.InputBytes == 0 {
		err = fmt.Errorf("the trace program %v and saw no input", run.Outcome)
	}
	return errors.Join(err, tracer.Close())
}

func trySanitize(target execute.Target) error {
	sanitizer, err := execute.StartSanitizer(target)
	if err != nil {
		return err
	}
	run, err := sanitizer.Run([]byte(trialInput), execute.DefaultTimeout)
	if err == nil && len(run.Failed) == 0 {
		err = fmt.Errorf("the sanitize program %v and missed an overflow", run.Outcome)
	}
	return errors.Join(err, sanitizer.Close())
}

func tryUninit(target execute.Target) error {
	tracker := execute.NewTracker(target)
	run, uses, err := tracker.Suspect([][]byte{[]byte(trialInput)}, execute.DefaultTimeout)
	if err == nil && len(uses) == 0 {
		err = fmt.Errorf("the uninit program %v and missed an unset variable", run.Outcome)
	}
	return errors.Join(err, tracker.Close())
}

// Package process runs the benchmarks' tools and contestants.
package process

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
)

// Output runs a command and returns its standard output. An error carries the
// end of its standard error.
func Output(cmd *exec.Cmd) ([]byte, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return stdout, fmt.Errorf("%s: %w\n%s", strings.Join(cmd.Args, " "), err, LastLines(stderr.Bytes()))
	}
	return stdout, nil
}

// Script runs a shell script in dir, with its output in the file log.
func Script(ctx context.Context, script, dir, log string, env []string) error {
	cmd := exec.CommandContext(ctx, "sh", "-ec", script)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	return Logged(cmd, log, cmd.Run)
}

// Logged calls run with the command's output going to the file log.
func Logged(cmd *exec.Cmd, log string, run func() error) error {
	file, err := os.Create(log)
	if err != nil {
		return err
	}
	cmd.Stdout, cmd.Stderr = file, file
	if err := errors.Join(run(), file.Close()); err != nil {
		text, readErr := os.ReadFile(log)
		return errors.Join(fmt.Errorf("%w; %s ends:\n%s", err, log, LastLines(text)), readErr)
	}
	return nil
}

// LastLines returns enough of a log's end to explain a failure.
func LastLines(text []byte) string {
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")
	return strings.Join(lines[max(0, len(lines)-12):], "\n")
}

// Progress tells the user what is going on; results go to standard output.
func Progress(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }

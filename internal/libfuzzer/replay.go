package libfuzzer

import (
	"cmp"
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
)

// replayed is the end of one process of the user's own build.
type replayed struct {
	// kind is that of the artifact for the input at index. It is empty if no run failed,
	// although the status may not be 0, as after a leak check at exit.
	kind   string
	index  int
	status int
	output []byte
}

// command starts the harness again as the user did, with one more variable.
func (s *session) command(ctx context.Context, variable string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, s.Program)
	cmd.Args, cmd.Dir, cmd.Env = s.Args, s.Folder, append(os.Environ(), variable)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd
}

// statusOf runs a command, and gives its exit status as a shell would.
func statusOf(cmd *exec.Cmd) (int, error) {
	if err := cmd.Run(); cmd.ProcessState == nil {
		return 0, err
	}
	if end, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && end.Signaled() {
		return 128 + int(end.Signal()), nil
	}
	return cmd.ProcessState.ExitCode(), nil
}

// replay runs inputs in order in one process of the user's own build.
func (s *session) replay(ctx context.Context, inputs ...[]byte) (seen replayed, err error) {
	folder, err := os.MkdirTemp(s.scratch, "inputs")
	if err != nil {
		return seen, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(folder)) }()
	paths := make([]string, len(inputs))
	for i, input := range inputs {
		paths[i] = filepath.Join(folder, strconv.Itoa(i))
		if err := os.WriteFile(paths[i], input, 0o600); err != nil {
			return seen, err
		}
	}
	const patience = 10 * time.Second
	notice := time.AfterFunc(patience, func() {
		s.inform(fmt.Sprintf("an input has run for %v; -timeout=%d says when that is a failure", patience, s.Timeout))
	})
	defer notice.Stop()
	return s.replayFiles(ctx, paths)
}

// replayEach runs files, and starts anew after each that fails, unless onFailure gives an error.
func (s *session) replayEach(ctx context.Context, paths []string, onFailure func(path string, failed *failure) error) error {
	for len(paths) > 0 {
		seen, err := s.replayFiles(ctx, paths)
		if err != nil || seen.kind == "" {
			return err
		}
		input, err := os.ReadFile(paths[seen.index])
		if err != nil {
			return err
		}
		if err := onFailure(paths[seen.index], &failure{seen.kind, seen.status, [][]byte{s.cut(input)}, seen.output}); err != nil {
			return err
		}
		paths = paths[seen.index+1:]
	}
	return nil
}

// replayFiles is replay for absolute paths. The other half is replay_list in runtime/standalone/main.c.
func (s *session) replayFiles(ctx context.Context, paths []string) (seen replayed, err error) {
	list, err := os.CreateTemp(s.scratch, "list")
	if err != nil {
		return seen, err
	}
	defer func() { err = errors.Join(err, os.Remove(list.Name())) }()
	listed := strings.Join(paths, "\x00") + "\x00"
	if _, err := list.WriteString(listed); errors.Join(err, list.Close()) != nil {
		return seen, fmt.Errorf("cannot write %s: set TMPDIR to a folder with room", list.Name())
	}
	var output lastBytes
	cmd := s.command(ctx, "LURCHER_REPLAY="+list.Name())
	// In a group of its own it hears no Ctrl-C, and its children can be ended with it.
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay, cmd.SysProcAttr.Setpgid = &output, &output, time.Second, true
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	if seen.status, err = statusOf(cmd); err != nil || ctx.Err() != nil {
		return seen, cmp.Or(ctx.Err(), err)
	}
	seen.output = output
	text, err := os.ReadFile(list.Name())
	if verdict := strings.TrimPrefix(string(text), listed); err == nil && verdict != "" {
		if _, err := fmt.Sscan(verdict, &seen.kind, &seen.index); err != nil || seen.index < 0 || seen.index >= len(paths) {
			return seen, fmt.Errorf("%s gave the verdict %.40q: link it again with this lurcher", s.Args[0], verdict)
		}
	}
	return seen, err
}

// lastBytes keeps the end of what is written to it.
type lastBytes []byte

func (b *lastBytes) Write(data []byte) (int, error) {
	const kept = 256 << 10
	if *b = append(*b, data...); len(*b) > 2*kept {
		*b = append((*b)[:0], (*b)[len(*b)-kept:]...)
	}
	return len(data), nil
}

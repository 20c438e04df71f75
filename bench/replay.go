package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
)

// replayer runs many inputs on a program that knows nothing of any fuzzer, at
// the cost of one fork each. Its other half is testdata/replay.c.
type replayer struct {
	cmd      *exec.Cmd
	requests *os.File
	replies  *os.File
	reader   *bufio.Reader
}

func (c *Cache) startReplayer(ctx context.Context, program string, args []string, env ...string) (*replayer, error) {
	library, err := c.compileSupport(ctx, "replay.c", "replay.so", "-shared")
	if err != nil {
		return nil, err
	}
	if len(args) == 0 {
		args = []string{"@@"}
	}
	theirRequests, requests, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirRequests.Close()
	replies, theirReplies, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, requests.Close())
	}
	defer theirReplies.Close()

	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = append([]string{"LD_PRELOAD=" + library}, env...)
	cmd.ExtraFiles = []*os.File{theirRequests, theirReplies}
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, requests.Close(), replies.Close())
	}
	return &replayer{cmd, requests, replies, bufio.NewReader(replies)}, nil
}

// run replays one file and returns the lines that were written to the replies.
func (r *replayer) run(file string) ([]string, error) {
	if _, err := fmt.Fprintln(r.requests, file); err != nil {
		return nil, fmt.Errorf("replaying %s on %s: %w", file, r.cmd.Path, err)
	}
	var lines []string
	for {
		line, err := r.reader.ReadString('\n')
		if err != nil {
			return nil, fmt.Errorf("replaying %s on %s: %w", file, r.cmd.Path, err)
		}
		if strings.HasPrefix(line, "replayed ") {
			return lines, nil
		}
		lines = append(lines, strings.TrimSpace(line))
	}
}

// Close ends the program.
func (r *replayer) Close() error {
	return errors.Join(r.requests.Close(), r.cmd.Wait(), r.replies.Close())
}

package judge

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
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
)

// replayed is what one input did.
type replayed struct {
	// report holds the lines that the sanitizers wrote. The program's own output cannot get in.
	report []string
	status syscall.WaitStatus
}

func (r replayed) cutShort() bool {
	return r.status.Signal() == syscall.SIGPROF || r.status.Signal() == syscall.SIGALRM
}

// limits are the CPU time that one replay may take. Slow inputs would otherwise
// be most of the cost of judging.
type limits struct{ corpus, reported time.Duration }

var (
	// A crash gets the second that the peers give a run under ASan.
	bugLimits    = limits{100 * time.Millisecond, time.Second}
	lesserLimits = limits{100 * time.Millisecond, 100 * time.Millisecond}
	// This build is about as fast as a plain one, and what a run covers before it is cut short counts.
	coverageLimits = limits{40 * time.Millisecond, 40 * time.Millisecond}
)

// replay runs inputs on a program that knows nothing of any fuzzer, at the cost
// of one fork each. Its other half is testdata/replay.c.
func (j *Judge) replay(ctx context.Context, program string, env []string, limits limits, inputs []Input, each func(Input, replayed)) error {
	return cache.WithScratch(func(scratch string) error {
		// The program gets a copy, which it may damage.
		file := filepath.Join(scratch, "input")
		args := []string{file}
		if !j.target.Harness() {
			args = slices.Clone(j.target.Args)
			args[slices.Index(args, "@@")] = file
		}
		cmd := exec.CommandContext(ctx, program, args...)
		process.Isolate(cmd, scratch, append(env, "LD_PRELOAD="+j.server)...)
		cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
		requests, replies, err := startWithPipes(cmd)
		if err != nil {
			return err
		}
		defer replies.Close()
		reader := bufio.NewReader(replies)
		for _, in := range inputs {
			var result replayed
			if result, err = replayOne(in, limits, file, requests, reader); err != nil {
				err = fmt.Errorf("replaying %s on %s: %w", in.Path, program, err)
				break
			}
			each(in, result)
		}
		return errors.Join(err, requests.Close(), cmd.Wait())
	})
}

func removeEntries(dir string) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		err = errors.Join(err, os.RemoveAll(filepath.Join(dir, entry.Name())))
	}
	return err
}

func startWithPipes(cmd *exec.Cmd) (requests, replies *os.File, err error) {
	theirRequests, requests, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	defer theirRequests.Close()
	replies, theirReplies, err := os.Pipe()
	if err != nil {
		return nil, nil, errors.Join(err, requests.Close())
	}
	defer theirReplies.Close()
	cmd.ExtraFiles = []*os.File{theirRequests, theirReplies}
	if err := cmd.Start(); err != nil {
		return nil, nil, errors.Join(err, requests.Close(), replies.Close())
	}
	return requests, replies, nil
}

func replayOne(in Input, limits limits, file string, requests io.Writer, replies *bufio.Reader) (result replayed, err error) {
	data, err := os.ReadFile(in.Path)
	if err != nil {
		return result, err
	}
	if len(in.Args) > 0 { // an option may name, or append to, what an earlier run wrote
		if err := removeEntries(filepath.Dir(file)); err != nil {
			return result, err
		}
	}
	if err := os.WriteFile(file, data, 0o644); err != nil {
		return result, err
	}
	limit := limits.corpus
	if in.Reported {
		limit = limits.reported
	}
	request := append([]string{fmt.Sprint(limit.Milliseconds())}, in.Args...)
	if at := slices.Index(request, "@@"); at >= 0 {
		request[at] = file
	}
	if _, err := fmt.Fprintln(requests, strings.Join(request, "\t")); err != nil {
		return result, err
	}
	for {
		line, err := replies.ReadString('\n')
		if err != nil {
			return result, err
		}
		line = strings.TrimSpace(line)
		if text, ended := strings.CutPrefix(line, "replayed "); ended {
			status, err := strconv.Atoi(text)
			result.status = syscall.WaitStatus(status)
			return result, err
		}
		result.report = append(result.report, line)
	}
}

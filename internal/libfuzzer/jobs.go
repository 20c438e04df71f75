package libfuzzer

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync/atomic"
	"syscall"

	"golang.org/x/sync/errgroup"

	"lurcher/internal/report"
)

// runJobs runs the command once for each job, and fails if any of them does.
func (s *session) runJobs(ctx context.Context) (int, error) {
	workers := int(s.Workers)
	if workers <= 0 {
		workers = int(max(1, min(int64(runtime.GOMAXPROCS(0)/2), s.Jobs)))
	}
	s.inform(fmt.Sprintf("Running %d workers", workers))
	var failed atomic.Bool
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(workers)
	for job := int64(0); job < s.Jobs && running.Err() == nil; job++ {
		group.Go(func() error {
			if running.Err() != nil {
				return nil
			}
			status, err := s.runJob(running, job)
			if status != 0 && ctx.Err() == nil {
				failed.Store(true)
			}
			return err
		})
	}
	if err := group.Wait(); !failed.Load() {
		return 0, err
	}
	return 1, nil
}

func (s *session) runJob(ctx context.Context, job int64) (int, error) {
	log, err := os.Create(fmt.Sprintf("fuzz-%d.log", job))
	if err != nil {
		return 0, fmt.Errorf("cannot write a job's log (%w): run the command in a folder that you can write in", err)
	}
	if s.Verbosity != 0 {
		s.say("%s >%s 2>&1", report.ShellCommand(s.Args...), log.Name())
	}
	cmd := s.command(ctx, "LURCHER_JOB=1")
	cmd.Stdout, cmd.Stderr = log, log
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	status, err := statusOf(cmd)
	if err := errors.Join(err, log.Close()); err != nil {
		return 0, err
	}
	text, err := os.ReadFile(log.Name())
	s.show(append(fmt.Appendf(nil, "================== Job %d exited with exit code %d ============\n", job, status), text...))
	return status, err
}

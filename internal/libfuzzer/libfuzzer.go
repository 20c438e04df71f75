// Package libfuzzer does for a linked harness what libFuzzer would: fuzzing, merging,
// minimising and jobs. runtime/standalone reads the command line and hands it over.
//
// The derived programs do the search. The user's own build then runs each failing input,
// so that its sanitizers and their options decide the report and the exit status.
package libfuzzer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"lurcher/internal/confine"
	"lurcher/internal/derive"
	"lurcher/internal/execute"
	"lurcher/internal/report"
)

// The exit statuses that no flag changes.
const (
	troubleStatus   = 1
	sanitizerStatus = 1
	memoryStatus    = 71
	interruptStatus = 72
)

const (
	// longestRun bounds the derived programs' runs. The user's own build is held to -timeout.
	longestRun = 25 * time.Second
	// noMemoryLimit is more than any machine has.
	noMemoryLimit = 1 << 50
)

// Options are a linked harness's command line. The flags have libFuzzer's meanings.
type Options struct {
	// Mode is fuzz, merge, minimize, jobs, check-files or check-corpus.
	Mode string
	// Program is the harness's file, and Args and Folder are what it was started with.
	Program, Folder string
	Args            []string
	// Sanitizer is that of the user's own build: address, other or none.
	Sanitizer string
	// Crashed tells a check that the user's own build has died of one of the inputs.
	Crashed bool
	Paths   []string

	Runs, MaxTotalTime, MaxLen, Seed, Timeout, RSSLimit, MallocLimit, DetectLeaks int64
	Jobs, Workers, Reload, Fork, IgnoreCrashes, IgnoreTimeouts, IgnoreOOMs        int64
	ErrorStatus, TimeoutStatus, PrintFinalStats, Verbosity, AllowNetwork          int64
	Dict, ArtifactPrefix, ExactArtifactPath, AllowWrites                          string
}

// session is one command.
type session struct {
	Options
	// scratch is removed at the end.
	scratch string
	target  execute.Target

	printing sync.Mutex
	log      io.Writer
}

// Run does the command, with its messages in log, and returns libFuzzer's exit status for it.
func Run(ctx context.Context, options Options, log io.Writer) int {
	s := &session{Options: options, log: log}
	status, err := s.run(ctx)
	switch {
	case ctx.Err() != nil && status == 0:
		s.say("==%d== libFuzzer: run interrupted; exiting", os.Getpid())
		return interruptStatus
	case err == nil:
		return status
	case strings.HasPrefix(s.Mode, "check") && status == 0:
		// The files have run, and must do so where nothing can be derived.
		s.say("WARNING: memory was not checked, since this build has no AddressSanitizer and Lurcher failed: %v", err)
		return 0
	}
	s.say("ERROR: %v", err)
	return cmp.Or(status, troubleStatus)
}

func (s *session) run(ctx context.Context) (status int, err error) {
	do := map[string]func(context.Context) (int, error){
		"fuzz": s.fuzz, "merge": s.merge, "minimize": s.minimize, "jobs": s.runJobs, "check-files": s.check, "check-corpus": s.check,
	}[s.Mode]
	if do == nil || len(s.Args) == 0 {
		return 0, errors.New("this command is for a harness to call: link one with 'lurcher cc -fsanitize=fuzzer', and run that")
	}
	temporary, err := confine.Resolve(os.TempDir())
	if err == nil {
		s.scratch, err = os.MkdirTemp(temporary, "lurcher-libfuzzer-")
	}
	if err != nil {
		return 0, fmt.Errorf("cannot make a scratch folder (%w): set TMPDIR to a folder that you can write to", err)
	}
	defer func() { err = errors.Join(err, os.RemoveAll(s.scratch)) }()
	return do(ctx)
}

// derive makes the programs that are needed, and sets the target.
func (s *session) derive(ctx context.Context, need derive.Programs) error {
	build, err := derive.Derive(ctx, s.Program, derive.Options{Need: need, Progress: s.inform})
	if err != nil {
		return err
	}
	// A harness may look for its data beside argv[0].
	build.Name = s.Args[0]
	inBytes := func(mebibytes int64) int64 {
		if mebibytes <= 0 {
			return noMemoryLimit
		}
		return min(mebibytes, noMemoryLimit>>20) << 20
	}
	s.target = execute.Target{
		Build: build, Args: s.Args[1:], Dir: s.Folder, AllowNetwork: s.AllowNetwork != 0,
		Timeout: longestRun, MemoryLimit: inBytes(s.RSSLimit), AllocationLimit: inBytes(s.MallocLimit),
	}
	if s.Timeout > 0 {
		s.target.Timeout = min(seconds(s.Timeout), longestRun)
	}
	if s.AllowWrites != "" {
		folder, err := confine.Resolve(s.AllowWrites)
		if err != nil {
			return fmt.Errorf("-allow_writes=%s: %w: name a folder that exists", s.AllowWrites, err)
		}
		s.target.AllowWrites = []string{folder}
	}
	return nil
}

// seconds stops short of a Duration's overflow.
func seconds(count int64) time.Duration { return time.Duration(min(count, 1<<32)) * time.Second }

// say prints a line.
func (s *session) say(format string, args ...any) {
	s.show(fmt.Appendf(nil, format+"\n", args...))
}

// show prints text as it is.
func (s *session) show(text []byte) {
	s.printing.Lock()
	defer s.printing.Unlock()
	_, _ = s.log.Write(text) // the exit status and the artifacts are the results
}

// inform prints a line of progress.
func (s *session) inform(text string) {
	if s.Verbosity != 0 {
		s.say("INFO: %s", report.Text(text))
	}
}

package fuzzer

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"syscall"
	"time"

	"lurcher/bench/cache"
	"lurcher/bench/judge"
	"lurcher/bench/suite"
)

// libFuzzer runs with ASan and value profiles, in the mode that goes on after a crash.
type libFuzzer struct{}

// A hang would otherwise take 20 minutes to notice.
var libFuzzerFlags = []string{"-fork=1", "-ignore_crashes=1", "-use_value_profile=1", "-timeout=1", "-detect_leaks=0"}

func (libFuzzer) identity(context.Context, *suite.Builder) (string, error) {
	return fmt.Sprint("libfuzzer", libFuzzerFlags, peerSanitizer), nil
}

func (libFuzzer) flavours() []suite.Flavour { return []suite.Flavour{suite.LibFuzzer} }

func (libFuzzer) prepare(ctx context.Context, b *suite.Builder, target suite.Target, flags []string) (launch, error) {
	program, err := b.Program(ctx, target, suite.LibFuzzer)
	return func(run folders, seeds string) (command, env []string) {
		// The corpus and the crashes share a folder that is read only at the start.
		return slices.Concat([]string{program, "-artifact_prefix=" + run.out + "/"}, libFuzzerFlags, flags, []string{run.out, seeds}),
			[]string{peerSanitizer}
	}, err
}

// stop gives libFuzzer no chance to delete what its unfinished job has found.
func (libFuzzer) stop(cmd *exec.Cmd) error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }

var libFuzzerStatus = regexp.MustCompile(`(?m)^#(\d+): cov: .* time: (\d+)s`)

func (libFuzzer) collect(run folders, started time.Time, _ float64) ([]judge.Input, float64, error) {
	corpus, corpusErr := writtenFiles(filepath.Join(run.out, "[0-9a-f][0-9a-f]*"), started, false)
	crashes, crashesErr := writtenFiles(filepath.Join(run.out, "crash-*"), started, true)
	unmerged, unmergedErr := writtenFiles(filepath.Join(run.scratch, "libFuzzerTemp.*", "C[0-9]*", "*"), started, false)
	log, logErr := os.ReadFile(run.log)
	if err := errors.Join(corpusErr, crashesErr, unmergedErr, logErr); err != nil {
		return nil, 0, err
	}
	for i, in := range unmerged {
		data, err := os.ReadFile(in.Path)
		unmerged[i].Path = filepath.Join(run.out, "unmerged", filepath.Base(in.Path))
		if err := errors.Join(err, cache.Write(unmerged[i].Path, data)); err != nil {
			return nil, 0, err
		}
	}
	// Runs are counted when a job ends, so the rate is that up to the last such time.
	lines := libFuzzerStatus.FindAllSubmatch(log, -1)
	if len(lines) == 0 {
		return nil, 0, fmt.Errorf("libFuzzer finished no job: give it more time, or see %s", run.log)
	}
	runs, runsErr := strconv.ParseFloat(string(lines[len(lines)-1][1]), 64)
	seconds, secondsErr := strconv.ParseFloat(string(lines[len(lines)-1][2]), 64)
	return slices.Concat(corpus, unmerged, crashes), runs / max(1, seconds), errors.Join(runsErr, secondsErr)
}

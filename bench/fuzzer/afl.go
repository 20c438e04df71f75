package fuzzer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"time"

	"lurcher/bench/judge"
	"lurcher/bench/suite"
)

// afl is AFL++ with ASan, CmpLog and the dictionary that its compiler collects.
type afl struct{}

// AFLEnvironment is AFL++'s advice for short runs, and what lets it start with
// no kernel setting changed. Its input file belongs in memory. The options of ASan
// are AFL++'s defaults: a signal ends the process at once, which is faster than a
// report of it, and no run pays for mapping a second stack.
func AFLEnvironment(scratch string) []string {
	return []string{
		"AFL_NO_UI=1", "AFL_NO_AFFINITY=1", "AFL_SKIP_CPUFREQ=1", "AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES=1",
		"AFL_FAST_CAL=1", "AFL_TMPDIR=" + scratch,
		peerSanitizer + ":abort_on_error=1:handle_segv=0:handle_sigbus=0:handle_sigfpe=0:detect_stack_use_after_return=0",
	}
}

func (afl) identity(_ context.Context, b *suite.Builder) (string, error) {
	return fmt.Sprint("afl", b.AFLPath, AFLEnvironment("")), nil
}

func (afl) flavours() []suite.Flavour { return []suite.Flavour{suite.AFL, suite.CmpLog} }

func (afl) prepare(ctx context.Context, b *suite.Builder, target suite.Target, flags []string) (launch, error) {
	tools, toolsErr := b.AFLTools(ctx)
	program, programErr := b.Program(ctx, target, suite.AFL)
	logger, loggerErr := b.Program(ctx, target, suite.CmpLog)
	if err := cmp.Or(toolsErr, programErr, loggerErr); err != nil {
		return nil, err
	}
	dictionary, err := suite.AFLDictionary(program)
	return func(run folders, seeds string) (command, env []string) {
		return slices.Concat([]string{filepath.Join(tools, "afl-fuzz"), "-i", seeds, "-o", run.out, "-c", logger, "-x", dictionary},
			flags, []string{"--", program}, target.Args), AFLEnvironment(run.scratch)
	}, err
}

func (afl) stop(cmd *exec.Cmd) error { return cmd.Process.Signal(os.Interrupt) }

var (
	aflTime = regexp.MustCompile(`,time:(\d+),`)
	aflRuns = regexp.MustCompile(`execs_done +: (\d+)`)
)

// AFLQueue matches the corpus in AFL++'s folder.
func AFLQueue(out string) string { return filepath.Join(out, "default", "queue", "id:*") }

func (afl) collect(run folders, started time.Time, seconds float64) ([]judge.Input, float64, error) {
	queue, queueErr := writtenFiles(AFLQueue(run.out), started, false)
	crashes, crashesErr := writtenFiles(filepath.Join(run.out, "default", "crashes", "id:*"), started, true)
	stats, statsErr := os.ReadFile(filepath.Join(run.out, "default", "fuzzer_stats"))
	match := aflRuns.FindSubmatch(stats)
	if err := errors.Join(queueErr, crashesErr, statsErr); err != nil || match == nil {
		return nil, 0, errors.Join(err, fmt.Errorf("AFL++ counted no runs: see %s", run.log))
	}
	// Trimming rewrites an entry, but its name tells when it was found.
	for i, entry := range queue {
		if found := aflTime.FindStringSubmatch(filepath.Base(entry.Path)); found != nil {
			milliseconds, err := strconv.ParseFloat(found[1], 64)
			if err != nil {
				return nil, 0, err
			}
			queue[i].Seconds = milliseconds / 1000
		}
	}
	runs, err := strconv.ParseFloat(string(match[1]), 64)
	return append(queue, crashes...), runs / seconds, err
}

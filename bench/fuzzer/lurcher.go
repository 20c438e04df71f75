package fuzzer

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"lurcher/bench/cache"
	"lurcher/bench/judge"
	"lurcher/bench/suite"
)

// lurcher runs with its defaults. Any commit may be the one that runs, so its
// folder is read by the documented format, and not through our packages.
type lurcher struct{}

func (lurcher) identity(ctx context.Context, b *suite.Builder) (string, error) {
	return b.LurcherDigest(ctx)
}

func (lurcher) flavours() []suite.Flavour { return []suite.Flavour{suite.WithLurcher} }

func (lurcher) prepare(ctx context.Context, b *suite.Builder, target suite.Target, flags []string) (launch, error) {
	program, err := b.Lurcher(ctx)
	if err != nil {
		return nil, err
	}
	build, err := b.Derived(ctx, target)
	if at := slices.Index(flags, optionsMarker); at >= 0 {
		flags, target.Args = slices.Delete(slices.Clone(flags), at, at+1), target.OptionArgs
	}
	return func(run folders, seeds string) (command, env []string) {
		return slices.Concat([]string{program, "fuzz", "-i", seeds, "-o", run.out, "--fail-on", "none", "-j", "1"},
			flags, []string{"--", build}, target.Args), nil
	}, err
}

func (lurcher) stop(cmd *exec.Cmd) error { return cmd.Process.Signal(os.Interrupt) }

func (lurcher) collect(run folders, started time.Time, seconds float64) ([]judge.Input, float64, error) {
	var campaign struct {
		Started time.Time
		Command []string
	}
	var stats struct{ Execs float64 }
	inputs, err := writtenFiles(filepath.Join(run.out, "corpus", "*"), started, false)
	err = errors.Join(err, cache.LoadJSON(filepath.Join(run.out, "campaign.json"), &campaign),
		cache.LoadJSON(filepath.Join(run.out, "stats.json"), &stats))
	// A flaky failure is one that Lurcher could not confirm; the peers confirm nothing.
	for _, folder := range []string{"findings", "flaky"} {
		records, globErr := filepath.Glob(filepath.Join(run.out, folder, "[^.]*", "finding.json"))
		err = errors.Join(err, globErr)
		for _, record := range records {
			found, findingErr := findingInputs(record, started, max(0, campaign.Started.Sub(started).Seconds()))
			inputs, err = append(inputs, found...), errors.Join(err, findingErr)
		}
	}
	if err == nil && slices.Contains(campaign.Command, optionsMarker) {
		inputs, err = withOptions(inputs, run.out, campaign.Command[1:], started)
	}
	return inputs, stats.Execs / seconds, err
}

// findingInputs dates a finding's first input by its record, whose clock began lag seconds
// late. An input that replaced it may show another bug, so it counts from when it was written.
func findingInputs(record string, started time.Time, lag float64) ([]judge.Input, error) {
	var finding struct {
		Kind    string
		Seconds float64
	}
	if err := cache.LoadJSON(record, &finding); err != nil || finding.Kind == "hang" {
		return nil, err
	}
	input, original := filepath.Join(filepath.Dir(record), "input"), filepath.Join(filepath.Dir(record), "original")
	first := judge.Input{Path: input, Seconds: lag + finding.Seconds, Reported: true}
	if !cache.Exists(original) {
		return []judge.Input{first}, nil
	}
	first.Path = original
	later, err := writtenFiles(input, started, true)
	return append(later, first), err
}

package libfuzzer

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"lurcher/internal/campaign"
	"lurcher/internal/derive"
	"lurcher/internal/execute"
	"lurcher/internal/finding"
	"lurcher/internal/mutate"
	"lurcher/internal/program"
	"lurcher/internal/report"
	"lurcher/internal/stage"
	"lurcher/internal/store"
)

// fuzzing is a campaign that ends as libFuzzer's loop would.
type fuzzing struct {
	*session
	corpus *outputCorpus
	folder *store.Folder
	began  time.Time
	// interrupt ends with the user's signal, and stop ends the campaign.
	interrupt context.Context
	stop      context.CancelFunc
	// seeded is set once the corpus has run. The limits hold only from then on.
	seeded atomic.Bool
	// runs counts the inputs tried, and slowest is the longest time of any that was seen.
	runs, slowest atomic.Int64
	slow          slowInputs
	progress      progress

	// ignored holds the kinds of artifact that the run has gone on after.
	ignored sync.Map
	// passed holds the ids of the high findings that have been let pass for want of a fault, and
	// doubtsCrashes is set once one with a fault has. A later input of such a bug may do worse.
	passed        sync.Map
	doubtsCrashes atomic.Bool
	// ended is set with end or trouble.
	ended atomic.Bool

	deciding sync.Mutex
	end      *failure
	trouble  error
	// atExit is a leak that, without -detect_leaks, LeakSanitizer reports only at the end.
	atExit *replayed
}

func (s *session) fuzz(ctx context.Context) (status int, err error) {
	// libFuzzer takes these two as a request to end without failing.
	running, stop := signal.NotifyContext(ctx, syscall.SIGUSR1, syscall.SIGUSR2)
	defer stop()
	config := campaign.Config{}
	config.Dictionary, config.Workers = new(mutate.Dictionary), int(max(s.Fork, 1))
	if s.Dict != "" {
		if err := config.Dictionary.Load(s.Dict, func(text string) { s.say("WARNING: %s", report.Text(text)) }); err != nil {
			return 0, err
		}
		s.say("Dictionary: %d entries", config.Dictionary.Len())
	}
	config.RandomSeed = cmp.Or(uint64(s.Seed), uint64(rand.Uint32()))
	s.inform(fmt.Sprintf("Seed: %d", config.RandomSeed))
	if config.Filter, err = s.filter(); err != nil {
		return 0, err
	}
	if err := s.derive(ctx, derive.All); err != nil {
		return 0, err
	}
	s.noteGaps()
	f := &fuzzing{session: s, interrupt: ctx, began: time.Now()}
	if f.corpus, config.Seeds, config.MaxLen, err = s.loadCorpus(); err != nil {
		return 0, err
	}
	if f.folder, err = s.newFolder(); err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, f.folder.Close()) }()
	config.Folder, config.Target, config.Display, config.Partners = f.folder, s.target, f, []stage.Partner{f}
	err = f.search(running, config)
	return f.conclude(err)
}

func (s *session) noteGaps() {
	if parts := s.target.Build.Uninstrumented; len(parts) > 0 {
		s.inform("not instrumented, so neither covered nor traced: " + strings.Join(parts, ", "))
	}
	if note := execute.FindProtection(s.Folder).FilesNote(); note != "" {
		s.inform(strings.ReplaceAll(note, "--allow-writes", "-allow_writes"))
	}
}

// search runs the campaign until a failure, a limit or a signal ends it.
func (f *fuzzing) search(ctx context.Context, config campaign.Config) error {
	ctx, f.stop = context.WithCancel(ctx)
	defer f.stop()
	f.tryEmptyInput()
	if f.tryFiles(f.corpus.seedFiles); f.ended.Load() || ctx.Err() != nil {
		return nil
	}
	// A campaign's heap is mostly arrays without pointers, which cost the collector little.
	debug.SetGCPercent(25)
	_, err := campaign.RunOn(ctx, config, f.startFuzzer)
	if errors.Is(err, campaign.ErrSeedsLeft) {
		return nil
	}
	return err
}

// tryEmptyInput does libFuzzer's first run. As a seed it would be a poor start for the campaign.
func (f *fuzzing) tryEmptyInput() {
	f.runs.Add(1)
	seen, err := f.replay(f.interrupt, nil)
	failed := seen.failure(nil)
	if failed == nil && err == nil && f.Sanitizer != "address" {
		failed, _, err = f.firstFailure(f.interrupt, func(visit visitor) error { return visit("", nil) })
	}
	f.decide(failed, err)
}

// tryFiles gives files to the user's own sanitizers, which may see more than Lurcher's checks do.
func (f *fuzzing) tryFiles(paths []string) {
	if f.Sanitizer == "none" || f.ended.Load() {
		return
	}
	f.decide(nil, f.replayEach(f.interrupt, paths, func(_ string, failed *failure) error {
		if f.decide(failed, nil); f.ended.Load() {
			return context.Canceled
		}
		return nil
	}))
}

// Export writes a new input to the first folder.
func (f *fuzzing) Export(input []byte) error { return f.corpus.Export(input) }

// Import is first called when the seeds have run.
func (f *fuzzing) Import(visit visitor) error {
	f.endSeeding()
	return f.corpus.Import(visit)
}

// endSeeding starts the clock's limit. The campaign's own would wait for each slow input at the end.
func (f *fuzzing) endSeeding() {
	if !f.seeded.Swap(true) && f.MaxTotalTime > 0 {
		time.AfterFunc(seconds(f.MaxTotalTime)-time.Since(f.began), f.stop)
	}
}

// Finding has the user's own build judge a finding, while its worker waits.
func (f *fuzzing) Finding(found *store.Finding) {
	if !f.ended.Load() {
		f.decide(f.judge(found))
	}
}

func (f *fuzzing) judge(found *store.Finding) (*failure, error) {
	inputs, earlierErr := f.folder.EarlierInputs(found)
	input, inputErr := f.folder.FindingInput(found.ID)
	if err := errors.Join(earlierErr, inputErr); err != nil || len(f.cut(input)) < len(input) {
		return nil, err
	}
	inputs = append(inputs, input)
	seen, err := f.replay(f.interrupt, inputs...)
	if failed := seen.failure(inputs...); failed != nil || err != nil {
		if failed != nil && f.Sanitizer == "none" { // such a build prints no stack
			failed.report = append(failed.report, reportOf(f.folder, found)...)
		}
		return failed, err
	}
	if kind, status := f.supplied(found); kind != "" {
		text := reportOf(f.folder, found)
		if f.Sanitizer == "address" {
			text = fmt.Appendf(text, "INFO: your own build runs past this; 'lurcher verify -i FILE -- %s' shows it again\n", report.ShellCommand(f.Args[0]))
		}
		return &failure{kind, status, inputs, text}, nil
	}
	if kind := finding.KindOf(found.Kind); found.Symptom == "" && found.Severity == program.High {
		f.passed.Store(found.ID, true)
	} else if found.Symptom != "" && !kind.Survived && !kind.Exhausts && found.Kind != program.Uninitialised {
		f.doubtsCrashes.Store(true)
	}
	for line := range bytes.Lines(seen.output) {
		if bytes.Contains(line, []byte(": runtime error: ")) {
			f.show(line)
		}
	}
	switch {
	case found.Kind == program.Leak && seen.status != 0:
		f.deciding.Lock()
		defer f.deciding.Unlock()
		f.atExit = &seen
	case found.Kind == program.Abort:
		return nil, f.keepUnconfirmed(found, input)
	case !report.Harmless(found) && !finding.KindOf(found.Kind).Exhausts:
		f.inform("going on, as your build does, after " + describe(found))
	}
	return nil, nil
}

// judgeAgain looks for passed findings that have gained a fault. No one is told of that,
// since their severity cannot rise.
func (f *fuzzing) judgeAgain() {
	var findings []*store.Finding
	for id := range f.passed.Range {
		if findings == nil {
			var err error
			if findings, err = f.folder.SoundFindings(); err != nil {
				f.decide(nil, err)
				return
			}
		}
		for _, found := range findings {
			if found.ID == id && found.Symptom != "" {
				f.passed.Delete(id)
				f.Finding(found)
			}
		}
	}
}

// keepUnconfirmed saves the input of a crash that the user's own build does not repeat.
func (f *fuzzing) keepUnconfirmed(found *store.Finding, input []byte) error {
	path := cmp.Or(f.ArtifactPrefix, "./") + "unconfirmed-" + nameOf(input)
	f.say("WARNING: a run failed (%s), and your own build does not repeat that; its input is %s", report.Text(found.Message), path)
	return os.WriteFile(path, input, 0o666)
}

// decide records a failure, and ends the campaign unless the flags ignore it.
func (f *fuzzing) decide(failed *failure, err error) {
	f.deciding.Lock()
	defer f.deciding.Unlock()
	if f.ended.Load() || failed == nil && err == nil {
		return
	}
	if failed != nil {
		ignore := map[string]int64{crash: f.IgnoreCrashes, leak: f.IgnoreCrashes, timeout: f.IgnoreTimeouts, oom: f.IgnoreOOMs}
		ignored := f.Fork > 0 && ignore[failed.kind] != 0
		if err = errors.Join(err, f.record(failed), f.corpus.withhold(failed.inputs[len(failed.inputs)-1], !ignored)); ignored && err == nil {
			f.ignored.Store(failed.kind, true)
			return
		}
	}
	f.end, f.trouble = failed, err
	f.ended.Store(true)
	f.stop()
}

// settle gives the user's own build the failures that the campaign has left undecided.
func (f *fuzzing) settle() error {
	apart, err := f.folder.Flaky()
	for _, found := range apart {
		if f.ended.Load() || finding.KindOf(found.Kind).Exhausts {
			continue
		}
		input, err := os.ReadFile(f.folder.FlakyPath(found.ID))
		if err != nil {
			return err
		}
		seen, err := f.replay(f.interrupt, input)
		if err == nil && seen.kind == "" && (found.Kind == program.Crash || found.Kind == program.Abort) {
			err = f.keepUnconfirmed(found, input)
		}
		f.decide(seen.failure(input), err)
	}
	f.settleSlow()
	f.tryFiles(f.corpus.addedFiles())
	return err
}

func (f *fuzzing) conclude(err error) (int, error) {
	if err == nil && f.interrupt.Err() == nil {
		err = f.settle()
	}
	defer f.printFinalStats()
	switch {
	case f.end != nil:
		return f.end.status, f.trouble
	case err != nil || f.trouble != nil || f.interrupt.Err() != nil:
		return 0, cmp.Or(f.trouble, err)
	}
	if f.printProgress("DONE  "); f.Verbosity != 0 {
		f.say("Done %d runs in %d second(s)", f.runs.Load(), f.age())
	}
	if f.atExit != nil {
		f.show(f.atExit.output)
		return f.atExit.status, nil
	}
	return 0, nil
}

package campaign

import (
	"context"
	"errors"
	"testing"
	"time"

	"lurcher/internal/program"
)

func TestEverySeedIsSanitizedHoweverShortTheTime(t *testing.T) {
	r := newRig(t, "late.c")
	seeds := [][]byte{{'s', 0, 9}}
	for i := range byte(30) {
		seeds = append(seeds, []byte{'s', i, 0})
	}
	r.plant(seeds...)
	config := mutating()
	config.Duration = time.Nanosecond
	got := r.run(config, nil)
	if wantFunctions(t, got, "overread"); got.findings["overread"].FoundBy != "seed" || got.stats.Corpus != len(seeds) {
		t.Errorf("found by %s, with %d of %d seeds run", got.findings["overread"].FoundBy, got.stats.Corpus, len(seeds))
	}
	if len(got.progress.Sanitized) != len(seeds)-1 {
		t.Errorf("%d inputs are recorded as passing the sanitize program, want all but one of %d", len(got.progress.Sanitized), len(seeds))
	}
}

func TestASessionInterruptedAmongItsSeedsDoesNotPass(t *testing.T) {
	r, config := newRig(t, "late.c"), mutating()
	config.Folder, config.Target, config.Seeds, config.Workers = r.lock(), r.target, []string{r.seeds}, 1
	config.Display = newWatcher(nil, nil)
	defer config.Folder.Close()
	ctx, interrupt := context.WithCancel(t.Context())
	interrupt()
	if _, err := Run(ctx, config); !errors.Is(err, ErrSeedsLeft) {
		t.Errorf("error = %v", err)
	}
}

func TestAHangThatWasMetIsConfirmedAfterTheTimeIsUp(t *testing.T) {
	r := newRig(t, "late.c")
	r.target.Timeout = 300 * time.Millisecond
	r.plant([]byte{'l', 1, 0})
	config := mutating()
	config.HangsFail = true
	// The session is given more time until it has met the loop, whatever the machine's load.
	for config.Duration = 500 * time.Millisecond; ; config.Duration *= 2 {
		got := r.run(config, nil)
		if hang := got.findings["spin"]; hang != nil && hang.Kind == program.Hang {
			return
		}
		if got.stats.Execs > 2000 {
			t.Fatalf("no hang is reported after %d time-outs", got.stats.Timeouts)
		}
	}
}

func TestACrashOnAnInputsSecondRunCounts(t *testing.T) {
	r, config := newRig(t, "late.c"), mutating()
	r.plant([]byte{'o', 0, 0})
	config.Duration = time.Nanosecond
	if found := r.run(config, nil).findings["LLVMFuzzerTestOneInput"]; found == nil || found.Earlier != 1 {
		t.Errorf("finding = %+v, want an abort after one earlier input", found)
	}
}

func TestAPassIsForgottenWhenTheCommandChanges(t *testing.T) {
	for _, args := range [][]string{nil, {"-other"}} {
		r, config := newRig(t, "late.c"), mutating()
		config.Duration = time.Nanosecond
		progress := r.run(config, nil).progress
		folder := r.lock()
		hash, _, err := folder.AddInput([]byte{0, 0, 9})
		progress.Sanitized = append(progress.Sanitized, hash)
		must(t, errors.Join(err, folder.SaveProgress(progress), folder.Close()))
		r.target.Args = args
		found := r.run(config, nil).findings["overread"]
		if ranAsSeed := found != nil && found.FoundBy == "seed"; ranAsSeed != (args != nil) {
			t.Errorf("with arguments %q, an input on record as passing gave %+v", args, found)
		}
	}
}

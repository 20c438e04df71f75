// Package triage takes a failing run to a confirmed, explained and minimised finding.
//
// A campaign has one Registry, and one Examiner for each worker. Examine is on
// the fuzzing path and does the least that proves a finding; the rest is left
// to Polish, which works in slices.
package triage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"time"

	"lurcher/internal/execute"
	"lurcher/internal/finding"
	"lurcher/internal/program"
	"lurcher/internal/solve"
	"lurcher/internal/store"
	"lurcher/internal/trace"
)

// Options tell a Registry what to report, and to whom. The listeners are called
// from any goroutine, with no lock held.
type Options struct {
	Filter *finding.Filter
	// IDs is shared by the harnesses of a project.
	IDs *finding.IDs
	// OnFinding hears of each new finding, and of a fixed one that is back.
	// OnRaised hears of a finding whose severity has gone up.
	OnFinding, OnRaised func(*store.Finding)
	// OnNote hears what else the user should know.
	OnNote func(string)
	// Patience is how long a run must last to be a hang. The default is two
	// seconds or two time-outs, whichever is longer.
	Patience time.Duration
	// ManualRecheck leaves the findings that are there to Examiner.Recheck.
	ManualRecheck bool
}

// Registry is a campaign's findings, with what its Examiners share. It is safe for concurrent use.
type Registry struct {
	*finding.Registry
	folder     *store.Folder
	build      *program.Build
	options    Options
	symbolizer symbolizer
	traceable  bool // the build has a trace program, which explaining needs
	resume     sync.Once
	examiners  atomic.Int32
	// fruitlessHistories counts the replays of earlier inputs for a suspicion that showed nothing new.
	fruitlessHistories atomic.Int32
	// apart counts the failures that were set apart, and unrepeated this session's attempts.
	apart, unrepeated atomic.Int32
	told              sync.Map // the kinds and ids that were set apart
	causes            sync.Map // link -> bool
	polishing         sync.Map // id -> *progress
	knownUses         sync.Map // the execute.Use.Key of each use that has a finding
	untrackable       atomic.Bool
}

// NewRegistry loads the folder's findings.
func NewRegistry(folder *store.Folder, build *program.Build, options Options) (*Registry, error) {
	if _, err := exec.LookPath(build.Symbolizer); err != nil {
		return nil, fmt.Errorf("llvm-symbolizer is missing (%w): install the llvm package of your clang's version", err)
	}
	_, err := os.Stat(build.Trace())
	r := &Registry{folder: folder, build: build, options: options, symbolizer: symbolizer{path: build.Symbolizer}, traceable: err == nil}
	if folder.Locked() && folder.Campaign.BuildID == build.BuildID {
		if err := folder.SaveManifest(build); err != nil {
			return nil, err
		}
	}
	if r.Registry, err = finding.NewRegistry(folder, build.Manifest, options.Filter); err != nil {
		return nil, err
	}
	r.IDs = options.IDs
	apart, err := folder.Flaky()
	r.apart.Store(int32(len(apart)))
	return r, err
}

// Examiner runs inputs for one worker. It is not safe for concurrent use.
type Examiner struct {
	registry *Registry
	target   execute.Target
	// All but the first start when they are needed.
	sanitizer  *execute.Sanitizer
	recovering *execute.Sanitizer
	fuzzer     *execute.Fuzzer
	tracer     *trace.Tracer
	solver     *solve.Solver
	tracker    *execute.Tracker
	// usualTime follows the time of most runs that end on the sanitize program.
	usualTime time.Duration
	// leakCheckTime is that of the latest leak check.
	leakCheckTime time.Duration
	// halted ends with Interrupt, and takes the programs with it.
	halted context.Context
	halt   context.CancelFunc
}

// Start makes an Examiner. The first one replays the findings that are not known to
// fail on this build, so that each follows its code or is marked as fixed.
func (r *Registry) Start(ctx context.Context, target execute.Target) (*Examiner, error) {
	target.Timeout = cmp.Or(target.Timeout, execute.DefaultTimeout)
	target.MemoryLimit = cmp.Or(target.MemoryLimit, execute.DefaultMemoryLimit)
	target.AlwaysFork = true // no run may fail through what an earlier one left behind
	sanitizer, err := execute.StartSanitizer(target)
	if err != nil {
		return nil, err
	}
	ex := &Examiner{registry: r, target: target, sanitizer: sanitizer, tracker: execute.NewTracker(target)}
	ex.halted, ex.halt = context.WithCancel(context.WithoutCancel(ctx))
	context.AfterFunc(ex.halted, sanitizer.Interrupt)
	context.AfterFunc(ex.halted, ex.tracker.Interrupt)
	r.examiners.Add(1)
	if !r.options.ManualRecheck {
		r.resume.Do(func() { err = ex.resume(ctx) })
	}
	if err != nil {
		return nil, errors.Join(err, ex.Close())
	}
	return ex, nil
}

func (ex *Examiner) startFuzzer() (err error) {
	if ex.fuzzer == nil {
		if ex.fuzzer, err = execute.StartFuzzer(ex.target); err == nil {
			context.AfterFunc(ex.halted, ex.fuzzer.Interrupt)
		}
	}
	return err
}

// Interrupt makes the present run and all later ones return execute.ErrInterrupted.
// It may be called from any goroutine.
func (ex *Examiner) Interrupt() { ex.halt() }

// Close ends the Examiner's processes, and with the last Examiner the Registry's.
func (ex *Examiner) Close() error {
	defer ex.halt()
	err := errors.Join(ex.sanitizer.Close(), ex.tracker.Close())
	if ex.recovering != nil {
		err = errors.Join(err, ex.recovering.Close())
	}
	if ex.fuzzer != nil {
		err = errors.Join(err, ex.fuzzer.Close())
	}
	if ex.tracer != nil {
		err = errors.Join(err, ex.tracer.Close())
	}
	ex.closeSolver()
	if ex.registry.examiners.Add(-1) == 0 {
		ex.registry.symbolizer.stop()
	}
	return err
}

func (ex *Examiner) closeSolver() {
	if ex.solver != nil {
		ex.solver.Close()
		ex.solver = nil
	}
}

func tell[T any](listener func(T), news T) {
	if listener != nil {
		listener(news)
	}
}

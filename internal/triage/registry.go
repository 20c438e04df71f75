// Package triage turns failing inputs into findings: it confirms each on the
// sanitize program, keeps one for each position and kind, explains it and
// minimises it.
//
// A campaign has one Registry, and one Examiner for each worker. Examine is on
// the fuzzing path and does the least that proves a finding; the rest is left
// to Polish, which works in slices.
package triage

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	fin "lurcher/internal/finding"
	"lurcher/internal/program"
	"lurcher/internal/store"
)

// Options tell a Registry what to report, and to whom.
type Options struct {
	Filter *fin.Filter
	// OnFinding hears of each new finding, and of a fixed one that is back.
	// OnRaised hears of a finding whose severity has gone up. Both are called
	// from any goroutine, after the finding is on disk, with no lock held.
	OnFinding, OnRaised func(*store.Finding)
	// OnNote hears what else the user should know.
	OnNote func(string)
	// OnSlow hears of an input on which the sanitize program ran out of time or
	// memory, so that it can be queued for ExamineSlow. It must copy what it keeps.
	OnSlow func(Suspect)
	// OnUnrepeated hears that a failure did not happen again, even after its history.
	OnUnrepeated func()
	// Patience is how long a run must last to be a hang. The default is two
	// seconds or two time-outs, whichever is longer.
	Patience time.Duration
	// ManualRecheck leaves the findings of other builds to Examiner.Recheck.
	ManualRecheck bool
}

// Registry holds a campaign's findings. It is safe for concurrent use. If its
// folder is not locked, it changes nothing on disk.
type Registry struct {
	folder     *store.Folder
	build      *program.Build
	options    Options
	sources    fin.Sources
	symbolizer symbolizer
	traceable  bool // the build has a trace program, which explaining needs
	wanted     []bool
	triggered  []atomic.Bool
	checksAt   map[key][]program.CheckID
	isCurrent  func(*store.Finding) bool
	crashes    crashSieve
	slow       slowLane
	resume     sync.Once

	mu        sync.Mutex
	entries   []*entry
	byID      map[string]*entry
	byKey     map[key]*entry // the entries that fail on this build
	silenced  map[key]bool
	flaky     int
	examiners int
}

// entry is a finding with the state of the work on it. Registry.mu guards it.
type entry struct {
	finding *store.Finding
	// input is held only where the folder cannot be written.
	input []byte
	// version counts the changes of input, so that work on an older one is dropped.
	version  int
	busy     bool // an Examiner is polishing it
	shrinker *shrinker
	// witness is another input, on which the overflow may do more harm.
	witness   []byte
	witnesses int
}

// NewRegistry loads the folder's findings.
func NewRegistry(folder *store.Folder, build *program.Build, options Options) (*Registry, error) {
	if _, err := exec.LookPath(build.Symbolizer); err != nil {
		return nil, fmt.Errorf("llvm-symbolizer is missing (%w): install the llvm package of your clang's version", err)
	}
	r := &Registry{
		folder: folder, build: build, options: options, symbolizer: symbolizer{path: build.Symbolizer},
		wanted: make([]bool, len(build.Checks)), triggered: make([]atomic.Bool, len(build.Checks)),
		checksAt: map[key][]program.CheckID{}, isCurrent: CurrentIn(build.Manifest),
		byID: map[string]*entry{}, byKey: map[key]*entry{}, silenced: map[key]bool{},
	}
	_, err := os.Stat(build.Trace())
	r.traceable = err == nil
	for id := range build.Checks {
		check := &build.Checks[id]
		r.wanted[id] = !options.Filter.SilencesCheck(check, build.Name)
		at := keyOf(check.Kind, check.Pos, check.Function)
		r.checksAt[at] = append(r.checksAt[at], program.CheckID(id))
	}
	if folder.Locked() && folder.Campaign.BuildID == build.BuildID {
		if err := folder.SaveManifest(build); err != nil {
			return nil, err
		}
	}
	findings, err := folder.Findings()
	if err != nil {
		return nil, err
	}
	for _, finding := range findings {
		e := &entry{finding: finding}
		r.entries, r.byID[finding.ID] = append(r.entries, e), e
		if r.isCurrent(finding) && !finding.Fixed {
			r.bind(e)
		}
	}
	flaky, err := folder.Flaky()
	r.flaky = len(flaky)
	return r, err
}

// Wanted reports whether a check is not silenced.
func (r *Registry) Wanted(check program.CheckID) bool { return r.wanted[check] }

// Triggered reports whether a finding stands at the check's position and kind.
func (r *Registry) Triggered(check program.CheckID) bool { return r.triggered[check].Load() }

// Findings returns the findings that are neither fixed nor silenced, the most severe first.
func (r *Registry) Findings() []*store.Finding {
	r.mu.Lock()
	defer r.mu.Unlock()
	findings := make([]*store.Finding, 0, len(r.entries))
	for _, e := range r.entries {
		if !e.finding.Fixed && !r.options.Filter.Silences(e.finding, r.build.Name) {
			findings = append(findings, e.finding)
		}
	}
	store.SortFindings(findings)
	return findings
}

// Finding returns the present state of one finding, or nil.
func (r *Registry) Finding(id string) *store.Finding {
	r.mu.Lock()
	defer r.mu.Unlock()
	if e := r.byID[id]; e != nil {
		return e.finding
	}
	return nil
}

func findingKey(finding *store.Finding) key {
	return keyOf(finding.Kind, finding.Position, finding.Function)
}

// bind records that an entry fails on this build.
func (r *Registry) bind(e *entry) {
	at := findingKey(e.finding)
	r.byKey[at] = e
	r.settle(at)
}

func (r *Registry) settle(at key) {
	for _, check := range r.checksAt[at] {
		r.triggered[check].Store(true)
	}
}

func (r *Registry) bound(e *entry) bool { return r.byKey[findingKey(e.finding)] == e }

// isNews reports whether a failure has no finding yet, or ends worse than its finding does.
func (r *Registry) isNews(f *failure) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	e := r.byKey[f.key()]
	return !r.silenced[f.key()] && (e == nil || f.fault != "" && e.finding.Fault == "")
}

// admit records a confirmed failure. It returns the finding if that is new.
func (r *Registry) admit(f *failure, suspect *Suspect, output []byte) (*store.Finding, error) {
	finding, err := r.describe(f)
	if err != nil {
		return nil, err
	}
	finding.FoundBy, finding.Seconds = suspect.FoundBy, suspect.Seconds
	finding.Size, finding.OriginalSize = len(suspect.Input), len(suspect.Input)
	if f.fault == "" {
		output = nil
	}
	if output, err = r.readable(output); err != nil {
		return nil, err
	}
	r.mu.Lock()
	fresh, raised, err := r.record(finding, append([]byte{}, suspect.Input...), output)
	r.mu.Unlock()
	switch {
	case err != nil:
		return nil, err
	case fresh:
		tell(r.options.OnFinding, finding)
		return finding, nil
	case raised:
		tell(r.options.OnRaised, finding)
	}
	return nil, nil
}

func (r *Registry) record(finding *store.Finding, input, output []byte) (fresh, raised bool, err error) {
	at := findingKey(finding)
	e := r.byKey[at]
	switch {
	case e == nil:
		e, fresh = r.ancestor(finding), true
	case finding.Fault == "" || e.finding.Fault != "":
		return false, false, nil // another worker was first
	}
	if e != nil {
		inherit(finding, e.finding)
	} else {
		for salt := 0; finding.ID == "" || r.byID[finding.ID] != nil; salt++ {
			finding.ID = fin.Identify(finding, salt)
		}
	}
	if fresh && r.options.Filter.Silences(finding, r.build.Name) {
		r.silenced[at] = true
		r.settle(at)
		return false, false, nil
	}
	if e != nil {
		raised = finding.Severity > e.finding.Severity
		err = r.update(e, finding, input, output)
	} else {
		e, err = r.add(finding, input, output)
	}
	if err == nil {
		r.bind(e)
	}
	return fresh, raised, err
}

// ancestor returns the finding, fixed or from another build, that a failure is the return of.
func (r *Registry) ancestor(finding *store.Finding) *entry {
	var best *entry
	bestLikeness := fin.Unrelated
	for _, e := range r.entries {
		if e.finding.Kind != finding.Kind || r.bound(e) {
			continue
		}
		if likeness := r.sources.Compare(e.finding, finding); likeness > bestLikeness {
			best, bestLikeness = e, likeness
		}
	}
	return best
}

// inherit gives a new record of a finding the history of the old one.
func inherit(finding, old *store.Finding) {
	finding.ID, finding.FoundBy, finding.Seconds, finding.OriginalSize = old.ID, old.FoundBy, old.Seconds, old.OriginalSize
}

func (r *Registry) add(finding *store.Finding, input, output []byte) (*entry, error) {
	e := &entry{finding: finding}
	if !r.folder.Locked() {
		e.input = input
	} else if err := r.folder.AddFinding(finding, input, output); err != nil {
		return nil, err
	}
	r.entries, r.byID[finding.ID] = append(r.entries, e), e
	return e, nil
}

// update replaces an entry's record and, unless they are nil, its input and output.
func (r *Registry) update(e *entry, finding *store.Finding, input, output []byte) error {
	if r.folder.Locked() {
		if err := r.folder.UpdateFinding(finding, input); err != nil {
			return err
		}
		if len(output) > 0 {
			if err := r.folder.SaveOutput(finding.ID, output); err != nil {
				return err
			}
		}
	} else if input != nil {
		e.input = input
	}
	e.finding = finding
	if input != nil {
		e.version++
		e.shrinker = nil
	}
	return nil
}

func (r *Registry) inputOf(e *entry) ([]byte, error) {
	if e.input != nil {
		return slices.Clone(e.input), nil
	}
	return r.folder.FindingInput(e.finding.ID)
}

// mostFlaky bounds the failures set apart: an unsteady target makes them without end.
const mostFlaky = 64

// setApart keeps an input whose failure could not be confirmed.
func (r *Registry) setApart(f *failure, suspect *Suspect, why string) error {
	finding, err := r.describe(f)
	if err != nil {
		return err
	}
	finding.FoundBy, finding.Seconds, finding.Size = suspect.FoundBy, suspect.Seconds, len(suspect.Input)
	finding.Message += ", but " + why
	if finding.ID = fin.Identify(finding, 0); finding.File == "" {
		finding.ID = store.Hash(suspect.Input)[:fin.IDLength]
	}
	r.mu.Lock()
	added := false
	if r.flaky < mostFlaky && r.folder.Locked() && !r.options.Filter.Silences(finding, r.build.Name) {
		if added, err = r.folder.AddFlaky(finding, suspect.Input); added {
			r.flaky++
		}
	}
	first := added && r.flaky == 1
	r.mu.Unlock()
	if first {
		tell(r.options.OnNote, fmt.Sprintf("%s: not a finding; its input is set apart as %s", finding.Message, r.folder.FlakyPath(finding.ID)))
	}
	return err
}

func tell[T any](listener func(T), news T) {
	if listener != nil {
		listener(news)
	}
}

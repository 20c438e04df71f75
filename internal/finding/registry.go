package finding

import (
	"iter"
	"slices"
	"sync"
	"sync/atomic"

	"lurcher/internal/program"
	"lurcher/internal/store"
)

// Proof is what must be run to see a finding.
type Proof struct {
	Input []byte
	// Earlier run first, in the same process.
	Earlier [][]byte
	// Unsanitized chooses the fuzz program, which has no AddressSanitizer.
	Unsanitized bool
	// Leaks ends the run with a leak check.
	Leaks bool
	// UntilHuge ends it at its first huge allocation.
	UntilHuge bool
	// Behind makes the sanitize program go on after memory errors.
	Behind bool
	// Uninitialised chooses the uninit program.
	Uninitialised bool
}

// Record is one state of a finding in a Registry. It never changes.
type Record struct {
	*store.Finding
	// Live is set if the finding is known to fail on this build.
	Live     bool
	Silenced bool
	entry    *entry
}

type entry struct {
	record atomic.Pointer[Record]
	// files orders the reading and writing of this one finding's folder.
	files  sync.Mutex
	stored bool
	// held is the proof if the folder does not have it.
	held *Proof
}

// Registry holds a campaign's findings. It is safe for concurrent use, and no reader
// waits. If its folder is not locked, it changes nothing on disk.
type Registry struct {
	Sources
	// IDs, which may be nil, is shared with the other harnesses of a project. It is set before any finding is made.
	IDs *IDs

	folder    *store.Folder
	manifest  *program.Manifest
	filter    *Filter
	files     []string
	wanted    []bool
	triggered []atomic.Bool
	checksAt  map[Place][]program.CheckID
	// entries is replaced as a whole by each addition.
	entries atomic.Pointer[[]*entry]
}

// NewRegistry loads a folder's findings. Those of this build are taken to fail still.
func NewRegistry(folder *store.Folder, manifest *program.Manifest, filter *Filter) (*Registry, error) {
	r := &Registry{
		folder: folder, manifest: manifest, filter: filter, files: SourceFiles(manifest), checksAt: map[Place][]program.CheckID{},
		wanted: make([]bool, len(manifest.Checks)), triggered: make([]atomic.Bool, len(manifest.Checks)),
	}
	for id := range manifest.Checks {
		f := OfCheck(&manifest.Checks[id])
		r.wanted[id] = !r.Silences(f)
		r.checksAt[PlaceOf(f)] = append(r.checksAt[PlaceOf(f)], program.CheckID(id))
	}
	findings, err := folder.SoundFindings()
	entries := make([]*entry, len(findings))
	for i, f := range findings {
		entries[i] = &entry{stored: true}
		r.publish(&Record{f, !f.Fixed && r.isCurrent(f), r.Silences(f), entries[i]})
	}
	r.entries.Store(&entries)
	return r, err
}

// Wanted reports whether a check is not silenced.
func (r *Registry) Wanted(check program.CheckID) bool { return r.wanted[check] }

// Triggered reports whether a finding accounts for the check's failure.
func (r *Registry) Triggered(check program.CheckID) bool { return r.triggered[check].Load() }

// Silences reports whether a finding is of no interest.
func (r *Registry) Silences(f *store.Finding) bool { return r.filter.Silences(f, r.manifest.Name) }

// Skips reports whether a whole kind is of no interest.
func (r *Registry) Skips(kind program.Kind) bool {
	return r.filter != nil && r.filter.skipped[string(kind)]
}

// Account counts a check as triggered whose failure is part of another's finding.
func (r *Registry) Account(f *store.Finding) { r.trigger(f) }

// ChecksAt lists the checks of a finding's kind at its position.
func (r *Registry) ChecksAt(f *store.Finding) []program.CheckID { return r.checksAt[PlaceOf(f)] }

func (r *Registry) trigger(f *store.Finding) {
	for _, check := range r.ChecksAt(f) {
		r.triggered[check].Store(true)
	}
}

func (r *Registry) publish(record *Record) {
	record.entry.record.Store(record)
	if record.Live {
		r.trigger(record.Finding)
		r.IDs.follow(record.Finding)
	}
}

// Records yields the present state of every finding.
func (r *Registry) Records() iter.Seq[*Record] {
	return func(yield func(*Record) bool) {
		for _, e := range *r.entries.Load() {
			if !yield(e.record.Load()) {
				return
			}
		}
	}
}

// Find returns the first record that match accepts, or nil.
func (r *Registry) Find(match func(*Record) bool) *Record {
	for record := range r.Records() {
		if match(record) {
			return record
		}
	}
	return nil
}

// Record returns the present state of one finding, or nil.
func (r *Registry) Record(id string) *Record {
	return r.Find(func(record *Record) bool { return record.ID == id })
}

// Findings returns the findings that are neither fixed nor silenced, the most severe first.
func (r *Registry) Findings() []*store.Finding {
	findings := []*store.Finding{}
	for record := range r.Records() {
		if !record.Fixed && !record.Silenced {
			findings = append(findings, record.Finding)
		}
	}
	store.SortFindings(findings)
	return findings
}

// Covers reports whether a failure has a finding that ends as badly and shows as soon, and if so
// counts its check as triggered.
func (r *Registry) Covers(f *store.Finding) bool {
	covered := r.Find(func(known *Record) bool {
		return known.Live && Same(known.Finding, f) && (f.Fault == "" || known.Fault != "") && (f.Behind || !known.Behind || f.Fault == "") && !sparesOptions(f, known.Finding)
	}) != nil
	if covered {
		r.trigger(f)
	}
	return covered
}

// sparesOptions reports whether a failure is as bad as a finding, and shows that it needs no options.
func sparesOptions(f, known *store.Finding) bool {
	return len(known.Options) > 0 && len(f.Options) == 0 && (f.Fault == "") == (known.Fault == "") && f.Behind == known.Behind
}

// Admit records a confirmed failure, and gives it its id. It returns the records before
// and after: the first is nil for a new bug, and both if the failure is covered.
func (r *Registry) Admit(f *store.Finding, proof Proof, output []byte) (before, after *Record, err error) {
	// Each round starts from the findings as they are, and is void if another worker changes them.
	for after == nil && err == nil {
		entries := r.entries.Load()
		if r.Covers(f) {
			return nil, nil, nil
		}
		if before = r.predecessor(f); before != nil {
			after, err = r.Update(before, Inherit(f, before.Finding), true, &proof, output)
			continue
		}
		r.IDs.assign(f, func(id string) bool { return r.Record(id) != nil })
		e := &entry{}
		record := &Record{f, true, r.Silences(f), e}
		e.record.Store(record)
		e.files.Lock()
		if grown := append(slices.Clip(*entries), e); r.entries.CompareAndSwap(entries, &grown) {
			after, err = record, r.save(record, &proof, output)
		}
		e.files.Unlock()
	}
	return before, after, err
}

// predecessor is the finding that a failure is a worse case of, or else the return of.
func (r *Registry) predecessor(f *store.Finding) (best *Record) {
	floor := Replaced
	for record := range r.Records() {
		if record.Live && Same(record.Finding, f) {
			return record
		}
		if record.Live {
			continue
		}
		if likeness := r.Compare(record.Finding, f); likeness > floor {
			best, floor = record, likeness
		}
	}
	return best
}

// Inherit copies a new description of a finding, with the history of the old one.
func Inherit(f, old *store.Finding) *store.Finding {
	next := *f
	next.ID, next.FoundBy, next.Seconds, next.OriginalSize = old.ID, old.FoundBy, old.Seconds, old.OriginalSize
	return &next
}

// Update replaces a record and, unless they are nil, its proof and output. It returns
// nil if the record has been replaced meanwhile.
func (r *Registry) Update(old *Record, f *store.Finding, live bool, proof *Proof, output []byte) (*Record, error) {
	e := old.entry
	e.files.Lock()
	defer e.files.Unlock()
	if e.record.Load() != old {
		return nil, nil
	}
	record := &Record{f, live, r.Silences(f), e}
	return record, r.save(record, proof, output)
}

func (r *Registry) save(record *Record, proof *Proof, output []byte) (err error) {
	e, f := record.entry, record.Finding
	if proof != nil {
		e.held = proof
	}
	switch {
	case !r.folder.Locked() || record.Silenced && !e.stored:
		r.publish(record)
		return nil
	case !e.stored:
		err = r.folder.AddFinding(f, e.held.Input, output, e.held.Earlier...)
	case e.held != nil:
		err = r.folder.UpdateFinding(f, append([]byte{}, e.held.Input...), e.held.Earlier...)
	default:
		err = r.folder.UpdateFinding(f, nil)
	}
	if err == nil && e.stored && len(output) > 0 {
		err = r.folder.SaveOutput(f.ID, output)
	}
	if err == nil {
		e.stored, e.held = true, nil
		r.publish(record)
	}
	return err
}

// Proof reads a finding's inputs.
func (r *Registry) Proof(record *Record) (proof Proof, err error) {
	e := record.entry
	e.files.Lock()
	defer e.files.Unlock()
	if e.held != nil {
		proof = *e.held
	} else if proof.Input, err = r.folder.FindingInput(record.ID); err == nil {
		proof.Earlier, err = r.folder.EarlierInputs(record.Finding)
	}
	proof.Unsanitized, proof.Leaks, proof.Behind = record.Unsanitized, record.Kind == program.Leak, record.Behind
	proof.Uninitialised = record.Kind == program.Uninitialised
	return proof, err
}

// Package campaign closes the loop: it runs workers that mutate, trace, solve
// and triage as the scheduler directs, and keeps the campaign folder up to date.
package campaign

import (
	"time"

	"lurcher/internal/execute"
	"lurcher/internal/finding"
	"lurcher/internal/mutate"
	"lurcher/internal/program"
	"lurcher/internal/schedule"
	"lurcher/internal/solve"
	"lurcher/internal/store"
)

// DefaultMaxLen is the size that inputs may grow to, unless a seed is larger.
const DefaultMaxLen = 1 << 20

// Config describes one session of a campaign. Only Folder and Target are required.
type Config struct {
	// Folder must be locked. The corpus in it is taken up again.
	Folder *store.Folder
	Target execute.Target
	// Seeds are files, folders and zips.
	Seeds []string
	// Duration ends the session; zero lets it run until it is cancelled or has
	// nothing left to do.
	Duration time.Duration
	// Workers is the number of cores to use; zero means all.
	Workers    int
	RandomSeed uint64
	MaxLen     int
	Dictionary *mutate.Dictionary
	Policy     schedule.Policy
	Solver     solve.Options
	Filter     *finding.Filter

	// NoMutate and NoSolve each switch off one half of the fuzzer. NoFlip solves
	// no branches, and NoVerify no checks.
	NoMutate, NoSolve, NoFlip, NoVerify bool
	// SeedsOnly traces the seeds and the folder's corpus, but no answer.
	SeedsOnly bool
	// OnlyChecks, if not nil, are the only checks to solve for. The session ends
	// once all are triggered.
	OnlyChecks []program.CheckID

	Display Display
	// Partners exchange inputs with the campaign.
	Partners []Partner
	// Cluster, if set, joins the campaign to others of the same build.
	Cluster Cluster
}

// Display shows a session to its user. Its methods are called from any goroutine.
type Display interface {
	Update(store.Stats)
	// Finding hears of a new finding, or one whose severity was raised.
	Finding(*store.Finding)
	Note(string)
}

type noDisplay struct{}

func (noDisplay) Update(store.Stats)     {}
func (noDisplay) Finding(*store.Finding) {}
func (noDisplay) Note(string)            {}

// Partner is another fuzzer, or many. Its methods are called from any goroutine.
// What it gives is run before it is believed.
type Partner interface {
	// Export offers an input of the corpus. Each is offered once a session, those
	// of a resumed corpus and those from Import too.
	Export(input []byte) error
	// Import visits the inputs that have arrived since the last call. visit may
	// keep data, and may block while the workers are behind.
	Import(visit func(name string, data []byte) error) error
}

package stage

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"lurcher/internal/concolic"
	"lurcher/internal/corpus"
	"lurcher/internal/execute"
	"lurcher/internal/feedback"
	"lurcher/internal/mutate"
	"lurcher/internal/program"
	"lurcher/internal/schedule"
	"lurcher/internal/solve"
	"lurcher/internal/store"
	"lurcher/internal/triage"
)

const (
	// corpusBudget is the memory for inputs; the rest are read from the folder when needed.
	corpusBudget = 32 << 20
	// confirmTries is how often a check may fail in the fuzz program alone before it stops being news.
	confirmTries = 3
)

// Options are the user's choices for a session.
type Options struct {
	concolic.Options
	// Folder must be locked. The corpus in it is taken up again.
	Folder *store.Folder
	Target execute.Target
	// Seeds are files, folders and zips.
	Seeds []string
	// Workers is the number of cores to use.
	Workers    int
	NoSolve    bool
	Dictionary *mutate.Dictionary
	Solver     solve.Options
	// HangsFail tells that a hang would fail the session, so that none may be left unconfirmed.
	HangsFail bool
	// Partners exchange inputs with the campaign.
	Partners []Partner
	// Cluster, if set, joins the campaign to others of the same build.
	Cluster Cluster
}

// Session holds the parts that stages are made from. Each part guards its own state.
type Session struct {
	Options
	Registry *triage.Registry
	Engine   *concolic.Engine
	Corpus   *corpus.Corpus
	// Share is that of the stages that are running.
	Share *schedule.Share
	// Note tells the user something, and Age is the campaign's running time.
	Note func(string)
	Age  func() time.Duration
	// OutOfTime is set, before the stages finish, if the session has had its time.
	OutOfTime bool

	features *feedback.Set
	disk     corpusDisk
	// options is nil unless the session chooses the program's options.
	options *options
	events
	// unconfirmed counts, by check, the failures that the sanitize program did not repeat.
	unconfirmed []atomic.Uint32
	suspicions  suspicions
	plateau     plateau
	// usualLimit is the time-out of ordinary runs, which seeding sets.
	usualLimit time.Duration
	// lastFind is the age at which mutation last added to the corpus.
	lastFind atomic.Int64
	// sanitized holds the hashes of the entries that have passed this build's sanitize program.
	sanitized, noted sync.Map
	// unscreened holds those of the entries that wait for the uninit program.
	unscreened sync.Map
	// leads is set if the session is directed. lateSeeds then holds the hashes of the seeds whose dearer
	// runs are being put off, and seedsLeft counts those of them that reach changed code.
	leads     *leads
	lateSeeds sync.Map
	seedsLeft atomic.Int64
	// counting guards totals.
	counting sync.Mutex
	totals   store.Stats
}

// events lists what stages listen for. They subscribe when they are made.
type events struct {
	// onEntry hears of each new entry, and onPick of each that gets a round of mutation.
	onEntry []func(entry *corpus.Entry, input []byte, from Origin) error
	onPick  []func(*corpus.Entry)
	// onRound hears that a round of mutation has ended, with its last inputs in the worker's batch.
	onRound []func(*Worker)
	// onFailure hears of each run of the fuzz program that does not exit.
	onFailure []func(w *Worker, run *execute.Run, failed suspect) error
	// sanitizeLater, screenLater and confirmHangLater each queue an input that they may keep.
	sanitizeLater    func(input []byte, from Origin) (queued bool)
	screenLater      func(input []byte, from Origin)
	confirmHangLater func(suspect)
}

// Open makes the parts of a session whose Options, Note and Age are set.
func (s *Session) Open(options triage.Options, progress store.Progress, stats store.Stats) (err error) {
	s.totals = stats
	if s.Registry, err = triage.NewRegistry(s.Folder, s.Target.Build, options); err != nil {
		return err
	}
	manifest := s.Target.Build.Manifest
	s.Engine = concolic.NewEngine(manifest, s.Registry, s.Options.Options)
	s.Engine.Restore(progress, stats.Solver)
	s.unconfirmed = make([]atomic.Uint32, len(manifest.Checks))
	s.features = feedback.NewSet(manifest, s.isSettled, s.suspicions.isSettled)
	s.disk.folder = s.Folder
	s.Corpus = corpus.New(&s.disk, corpusBudget, s.features.Sites(), s.Engine.Frontier.Worth)
	s.usualLimit = s.Target.Timeout
	s.lastFind.Store(int64(s.Age()))
	// A pass holds only for the same command. The values of --env are not kept, so any may have changed.
	if last := s.Folder.Previous; last != nil && slices.Equal(last.Command, s.Folder.Campaign.Command) && len(last.Env)+len(s.Target.Env) == 0 {
		for _, hash := range progress.Sanitized {
			s.sanitized.Store(hash, true)
		}
	}
	return nil
}

// Count changes the campaign's totals, and returns them.
func (s *Session) Count(change func(*store.Stats)) store.Stats {
	s.counting.Lock()
	defer s.counting.Unlock()
	change(&s.totals)
	return s.totals
}

// Sanitized lists the entries that have passed this build's sanitize program, and have been on its uninit program.
func (s *Session) Sanitized() (hashes []string) {
	for hash := range s.sanitized.Range {
		if _, waits := s.unscreened.Load(hash); !waits {
			hashes = append(hashes, hash.(string))
		}
	}
	return hashes
}

// isSettled reports whether a failure of the check is no reason for a replay.
func (s *Session) isSettled(check program.CheckID) bool {
	return !s.Engine.IsOpen(check) || s.unconfirmed[check].Load() >= confirmTries
}

func (s *Session) sinceLastFind() time.Duration { return s.Age() - time.Duration(s.lastFind.Load()) }

// NoteOnce tells the user of a state of affairs, and of its cause when first met.
func (s *Session) NoteOnce(state, cause string) {
	if _, told := s.noted.LoadOrStore(state, true); !told {
		s.Note(state + ": " + cause)
	}
}

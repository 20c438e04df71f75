// Package store keeps a campaign's folder: its corpus, findings and progress.
//
// Every file is written under a temporary name and then renamed, so a reader,
// or a campaign resumed after kill -9, sees either all of it or none. One
// writer holds the folder's lock; readers need none.
package store

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"
)

// Format is the version of the folder's layout that this package writes. It
// reads every earlier one.
const Format = 1

const (
	campaignName = "campaign.json"
	statsName    = "stats.json"
	progressName = "progress.json"
	samplesName  = "samples.jsonl"
	lockName     = "lock"
	corpusDir    = "corpus"
	findingsDir  = "findings"
	flakyDir     = "flaky"
	damagedDir   = "damaged"
	scratchDir   = ".tmp"
)

// Campaign is what campaign.json holds: all that is needed to run the target again.
type Campaign struct {
	Format int `json:"format"`
	// Command is the user's program and its arguments, which may hold @@.
	Command []string `json:"command"`
	// Harnesses is set for a project, and names those that its last session found.
	Harnesses []string `json:"harnesses,omitempty"`
	// WorkDir is the folder that relative paths in Command start from.
	WorkDir string `json:"work_dir"`
	// Folder is the campaign's own, from WorkDir. It shows whether it has been moved since.
	Folder  string    `json:"folder,omitempty"`
	BuildID string    `json:"build_id"`
	Started time.Time `json:"started"`

	Timeout      time.Duration `json:"timeout_ns,omitempty"`
	MemoryLimit  int64         `json:"memory_limit,omitempty"`
	AllowNetwork bool          `json:"allow_network,omitempty"`
	AllowWrites  []string      `json:"allow_writes,omitempty"`
	// Env names the variables that were given through --env. Create takes them as
	// NAME=VALUE, and withholds the values.
	Env []string `json:"env,omitempty"`

	savedEnv []string
}

// Folder is an open campaign folder. It is safe for concurrent use.
type Folder struct {
	// Dir is the folder's path as it was given.
	Dir      string
	Campaign Campaign
	// Previous is the campaign that Create found in the folder, if any.
	Previous *Campaign
	// Harnesses are the campaigns of a project, and Name is that of one of them.
	Harnesses []*Folder
	Name      string

	lock     *os.File // nil for a reader
	resumed  bool     // by Create
	scratch  atomic.Uint64
	withheld []variable
	// inputPaths maps a hash to its file, for the inputs that have another name.
	inputPaths sync.Map
	// variants maps the hash of an input with options to its variant.
	variants      sync.Map
	addingOptions sync.Mutex
	// holders maps the shelf and id of a project's record to its harness.
	holders sync.Map

	mu    sync.Mutex
	notes []string
}

// Create makes a campaign folder, or resumes the one that is there, and locks it.
func Create(dir string, campaign Campaign) (*Folder, error) {
	if dir == "" {
		return nil, errors.New("the campaign folder has no name: give one with -o")
	}
	f := &Folder{Dir: dir, Campaign: campaign, resumed: true}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, f.writeError(err)
	}
	// A newer version's folder must stay untouched, even by a lock file.
	var newer *formatError
	if previous, err := f.readCampaign(); errors.As(err, &newer) {
		return nil, err
	} else if err == nil && f.checkKind(previous) != nil {
		return nil, f.checkKind(previous)
	}
	if name := f.foreignEntry(); name != "" {
		return nil, fmt.Errorf("%s is not a campaign folder, and a campaign would replace its %s: give -o a new folder", dir, name)
	}
	if err := f.acquire(); err != nil {
		return nil, err
	}
	if err := f.resume(campaign); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// Open reads an existing campaign folder without locking it, so a campaign may
// be running there. The Folder refuses to write until Lock is called.
func Open(dir string) (*Folder, error) {
	f := &Folder{Dir: cmp.Or(dir, ".")}
	campaign, err := f.readCampaign()
	var damage *damageError
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%s is not a campaign folder (it has no %s): name the folder given to lurcher fuzz -o", dir, campaignName)
	case errors.As(err, &damage):
		return nil, fmt.Errorf("%w: run the campaign's command again, which rewrites it and keeps the rest", err)
	case err != nil:
		return nil, err
	}
	f.Campaign = campaign
	f.withhold(campaign.savedEnv)
	if campaign.IsProject() {
		if err := f.OpenHarnesses(); err != nil {
			return nil, err
		}
	}
	return f, nil
}

// Nowhere returns an empty folder that is not on any disk, and cannot be locked.
func Nowhere(campaign Campaign) *Folder { return &Folder{Campaign: campaign} }

// IsCampaign reports whether dir looks like a campaign folder.
func IsCampaign(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, campaignName))
	return err == nil
}

// Lock makes a Folder from Open writable.
func (f *Folder) Lock() error { return f.acquire() }

// LastStart is when the campaign was last started or resumed, or zero.
func (f *Folder) LastStart() time.Time {
	if info, err := os.Stat(f.path(campaignName)); err == nil {
		return info.ModTime()
	}
	return time.Time{}
}

// Locked reports whether the Folder may be written.
func (f *Folder) Locked() bool { return f.lock != nil }

// Close releases the lock.
func (f *Folder) Close() error {
	if f.lock == nil {
		return nil
	}
	var err error
	if written := f.scratch.Load() > 0; written && f.Campaign.savedEnv != nil {
		f.Campaign.savedEnv = nil
		if err = f.purge(); err == nil {
			err = f.writeJSON(f.path(campaignName), f.Campaign)
		}
	}
	err = errors.Join(err, os.RemoveAll(f.path(scratchDir)), f.lock.Close())
	f.lock = nil
	return err
}

// Notes returns what the user should hear of since the last call: damaged files
// and what was done about them.
func (f *Folder) Notes() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	notes := f.notes
	f.notes = nil
	for _, harness := range f.Harnesses {
		notes = append(notes, harness.Notes()...)
	}
	return notes
}

func (f *Folder) note(format string, args ...any) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.notes = append(f.notes, fmt.Sprintf(format, args...))
}

func (f *Folder) path(names ...string) string {
	return filepath.Join(f.Dir, filepath.Join(names...))
}

func (f *Folder) resume(campaign Campaign) error {
	if campaign.Format = Format; campaign.IsProject() {
		campaign.Format = projectFormat
	}
	if campaign.Folder = f.Dir; filepath.IsAbs(f.Dir) {
		campaign.Folder, _ = filepath.Rel(campaign.WorkDir, f.Dir) // without a WorkDir it stays unknown
	}
	campaign.Started = time.Now().UTC().Truncate(time.Second)
	previous, err := f.readCampaign()
	if err == nil {
		f.Previous = &previous
		campaign.Started = previous.Started
	} else if err := f.tolerate(err); err != nil {
		return err
	}
	f.Campaign = campaign
	f.withhold(previous.savedEnv)
	f.UseEnv(campaign.Env)
	if err := f.salvage(); err != nil {
		return err
	}
	if f.Previous == nil || previous.savedEnv != nil {
		if err := f.purge(); err != nil {
			return err
		}
	}
	return f.writeJSON(f.path(campaignName), f.Campaign)
}

func (f *Folder) readCampaign() (Campaign, error) {
	path := f.path(campaignName)
	// The version is read alone first: a later format may change the other fields' types.
	var version struct {
		Format    int
		Harnesses any
	}
	if err := readJSON(path, &version); err != nil {
		return Campaign{}, err
	}
	if version.Format > Format && (version.Format > projectFormat || version.Harnesses == nil) {
		return Campaign{}, &formatError{dir: f.Dir, format: version.Format}
	}
	var campaign Campaign
	if err := readJSON(path, &campaign); err != nil {
		return Campaign{}, err
	}
	if campaign.Format < 1 || len(campaign.Command) == 0 {
		return Campaign{}, &damageError{path, errors.New("it names no format or no command")}
	}
	campaign.savedEnv = campaign.splitEnv()
	return campaign, nil
}

type formatError struct {
	dir    string
	format int
}

func (e *formatError) Error() string {
	return fmt.Sprintf("%s has format %d, and this lurcher reads up to format %d: install a newer lurcher, or use another folder",
		e.dir, e.format, Format)
}

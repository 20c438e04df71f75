package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"lurcher/internal/program"
)

// Progress is what a campaign has learnt about one build. Its ids mean nothing
// for any other.
type Progress struct {
	BuildID string           `json:"build_id"`
	Covered []program.EdgeID `json:"covered"`
	// Checks leaves out the checks that are unreached.
	Checks map[program.CheckID]CheckProgress `json:"checks"`
	// Sides is keyed by the edge of a branch's side that the solver was to reach.
	Sides map[program.EdgeID]SideProgress `json:"sides"`
	// Traced holds the hashes of the inputs whose tasks are done.
	Traced []string `json:"traced"`
	// Sanitized holds the hashes of the inputs that have passed the sanitize program.
	Sanitized []string `json:"sanitized,omitempty"`
}

// CheckProgress is what is known of one check.
type CheckProgress struct {
	Verdict program.Verdict `json:"verdict"`
	// InfeasiblePaths counts the paths on which the check was proven unable to fail.
	InfeasiblePaths int `json:"infeasible_paths,omitempty"`
	Attempts        int `json:"attempts,omitempty"`
}

// SideProgress is the history of the attempts to take one side of a branch.
type SideProgress struct {
	Attempts int    `json:"attempts,omitempty"`
	Reason   Reason `json:"reason,omitempty"`
}

// Reason tells why the last attempt did not take a side. It is empty before the first.
type Reason string

// The reasons. Their spelling is part of the campaign folder's format.
const (
	// NeverSymbolic means that the branch was traced but did not depend on the input.
	NeverSymbolic Reason = "never-symbolic"
	// Unsat means that no input takes the side on the paths tried.
	Unsat Reason = "unsat"
	// Unknown means that the solver gave up.
	Unknown Reason = "unknown"
	// Diverged means that the solver's answer went another way when replayed.
	Diverged Reason = "diverged"
)

// SaveProgress replaces progress.json.
func (f *Folder) SaveProgress(progress Progress) error {
	data, err := json.Marshal(progress)
	if err != nil {
		return err
	}
	return f.write(f.path(progressName), data)
}

// LoadProgress reads what is known about the campaign's current build, which is
// nothing if the program has changed. The maps are never nil.
func (f *Folder) LoadProgress() (Progress, error) {
	progress, err := load[Progress](f, progressName)
	if progress.BuildID != f.Campaign.BuildID {
		progress = Progress{BuildID: f.Campaign.BuildID}
	}
	if progress.Checks == nil {
		progress.Checks = map[program.CheckID]CheckProgress{}
	}
	if progress.Sides == nil {
		progress.Sides = map[program.EdgeID]SideProgress{}
	}
	return progress, err
}

// SaveManifest copies the build's manifest into the folder, so that reports can
// be made once the program is gone.
func (f *Folder) SaveManifest(build *program.Build) error {
	data, err := os.ReadFile(filepath.Join(build.Dir, program.ManifestName))
	if err != nil {
		return err
	}
	return f.write(f.path(program.ManifestName), data)
}

// Manifest reads what SaveManifest kept.
func (f *Folder) Manifest() (*program.Manifest, error) {
	const mend = "run the campaign's command again, which rewrites it"
	path := f.path(program.ManifestName)
	build, err := program.Open(f.Dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%s is missing: %s", path, mend)
	case errors.Is(err, fs.ErrPermission):
		return nil, err
	case err != nil || !consistent(build.Manifest):
		return nil, fmt.Errorf("%s is damaged: %s", path, mend)
	case build.BuildID != f.Campaign.BuildID:
		return nil, fmt.Errorf("%s belongs to another build: %s", path, mend)
	}
	return build.Manifest, nil
}

// consistent reports whether the ids that reports follow stay within their slices.
func consistent(m *program.Manifest) bool {
	edge := func(id program.EdgeID) bool { return id == program.NoEdge || int(id) < len(m.Edges) }
	for _, block := range m.Blocks {
		if int(block.Func) >= len(m.Funcs) || !edge(block.Edge) || !below(block.Checks, len(m.Checks)) ||
			!below(block.Succs, len(m.Blocks)) || !below(block.Callees, len(m.Funcs)) {
			return false
		}
	}
	for _, branch := range m.Branches {
		for _, side := range branch.Sides {
			if !edge(side) || side != program.NoEdge && int(branch.Block) >= len(m.Blocks) {
				return false
			}
		}
	}
	for id, e := range m.Edges {
		if id != int(program.NoEdge) && int(e.Block) >= len(m.Blocks) {
			return false
		}
	}
	return true
}

func below[ID ~uint32](ids []ID, limit int) bool {
	for _, id := range ids {
		if int(id) >= limit {
			return false
		}
	}
	return true
}

package store

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"slices"
)

// A project's folder holds an ordinary campaign folder for each harness. A bug has one
// id in all of them, and the project's Folder reads them as one list of findings.

const (
	harnessesDir = "harnesses"
	// projectFormat keeps a version that knows no projects from taking one for a campaign without findings.
	projectFormat = 2
)

// IsProject reports whether the campaign is that of all the harnesses in the folder Command[0].
func (c *Campaign) IsProject() bool { return len(c.Harnesses) > 0 }

// HarnessDir is the path of a harness's campaign folder within a project's.
func (f *Folder) HarnessDir(name string) string { return f.path(harnessesDir, url.PathEscape(name)) }

// OpenHarnesses fills a project's Harnesses with readers. Open does it by itself.
func (f *Folder) OpenHarnesses() error {
	entries, err := os.ReadDir(f.path(harnessesDir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot read the harnesses' campaigns: %w", err)
	}
	f.Harnesses = nil
	for _, entry := range entries {
		name, err := url.PathUnescape(entry.Name())
		if err != nil {
			name = entry.Name()
		}
		dir := f.path(harnessesDir, entry.Name())
		if findings, _ := os.ReadDir(f.path(harnessesDir, entry.Name(), findingsDir)); len(findings) == 0 && !IsCampaign(dir) {
			continue
		}
		harness, err := Open(dir)
		if err != nil {
			return err
		}
		harness.Name = name
		f.Harnesses = append(f.Harnesses, harness)
	}
	return nil
}

// Campaigns lists the folders that each have one program: a project's harnesses, or else this one.
func (f *Folder) Campaigns() []*Folder {
	if f.Campaign.IsProject() {
		return f.Harnesses
	}
	return []*Folder{f}
}

// Of gives the campaign that holds a finding which has been read: in a project, that of
// the harness that stands for the bug, and else this one.
func (f *Folder) Of(id string) *Folder { return f.holder(findingsDir, id) }

func (f *Folder) holder(shelf, id string) *Folder {
	if harness, ok := f.holders.Load([2]string{shelf, id}); ok {
		return harness.(*Folder)
	}
	return f
}

// gather merges what read gives of each harness, and remembers where each record is from.
func (f *Folder) gather(shelf string, read func(*Folder) ([]*Finding, error)) ([]*Finding, error) {
	byHarness, folders := map[string][]*Finding{}, map[string]*Folder{}
	for _, harness := range f.Harnesses {
		findings, err := read(harness)
		if err != nil {
			return nil, err
		}
		byHarness[harness.Name], folders[harness.Name] = findings, harness
	}
	merged := Merge(byHarness)
	for _, finding := range merged {
		f.holders.Store([2]string{shelf, finding.ID}, folders[finding.Harnesses[0]])
	}
	return merged, nil
}

func (f *Folder) surveyHarnesses() (sound []*Finding, damage, err error) {
	sound, err = f.gather(findingsDir, func(harness *Folder) ([]*Finding, error) {
		sound, more, err := harness.survey()
		damage = errors.Join(damage, more)
		return sound, err
	})
	return sound, damage, err
}

// Merge makes one finding of those that share an id, the most severe first. It is a copy
// of the worst that is still open, and is fixed only if all are.
func Merge(byHarness map[string][]*Finding) []*Finding {
	copies := map[string][]*Finding{}
	for _, name := range slices.Sorted(maps.Keys(byHarness)) {
		for _, finding := range byHarness[name] {
			own := *finding
			own.Harnesses = []string{name}
			copies[own.ID] = append(copies[own.ID], &own)
		}
	}
	merged := []*Finding{}
	for _, all := range copies {
		slices.SortStableFunc(all, func(a, b *Finding) int {
			return cmp.Or(prefer(!a.Fixed, !b.Fixed), cmp.Compare(b.Severity, a.Severity), prefer(!a.Behind, !b.Behind),
				prefer(a.Explanation != nil, b.Explanation != nil), prefer(a.Minimized, b.Minimized), cmp.Compare(a.Size, b.Size))
		})
		for _, other := range all[1:] {
			if other.Fixed == all[0].Fixed {
				all[0].Harnesses = append(all[0].Harnesses, other.Harnesses...)
			}
		}
		slices.Sort(all[0].Harnesses[1:])
		merged = append(merged, all[0])
	}
	SortFindings(merged)
	return merged
}

// prefer sorts true before false.
func prefer(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// checkKind keeps a project and a single campaign from taking over each other's folder.
func (f *Folder) checkKind(previous Campaign) error {
	switch {
	case previous.IsProject() && !f.Campaign.IsProject():
		return fmt.Errorf("%s holds the campaigns of all the harnesses in %s: resume them with --all, or give -o another folder", f.Dir, previous.Command[0])
	case !previous.IsProject() && f.Campaign.IsProject():
		return fmt.Errorf("%s holds the campaign of one program, %s: give -o a new folder, and -i this one to keep its corpus", f.Dir, previous.Command[0])
	}
	return nil
}

// HarnessStats is one harness's part of a project's totals.
type HarnessStats struct {
	Name string `json:"name"`
	// State tells what the last session did with it.
	State HarnessState `json:"state"`
	// Seconds is how long it has had a core.
	Seconds    float64 `json:"seconds"`
	Execs      uint64  `json:"execs"`
	Edges      int     `json:"edges"`
	EdgesTotal int     `json:"edges_total"`
	Corpus     int     `json:"corpus"`
	Findings   int     `json:"findings"`
	// Wraps counts those of the Findings that are harmless wraps.
	Wraps int `json:"wraps"`
}

// HarnessState is part of the folder's format.
type HarnessState string

// The states.
const (
	Fuzzed HarnessState = "fuzzed"
	// Skipped means that it cannot reach the changes that the session aimed at.
	Skipped HarnessState = "skipped"
	// Broken means that it could not be derived or run.
	Broken HarnessState = "broken"
	// Removed means that only its campaign is left.
	Removed HarnessState = "removed"
)

// AddHarness adds a harness's totals to a project's, but for the time and the findings, which harnesses share.
func (s *Stats) AddHarness(name string, state HarnessState, h Stats, wraps int) {
	s.Harnesses = append(s.Harnesses, HarnessStats{name, state, h.Seconds, h.Execs, h.Edges, h.EdgesTotal, h.Corpus, h.Findings, wraps})
	s.Execs += h.Execs
	s.Edges += h.Edges
	s.EdgesTotal += h.EdgesTotal
	s.SeedEdges += h.SeedEdges
	s.Corpus += h.Corpus
	s.Crashes += h.Crashes
	s.Timeouts += h.Timeouts
	s.ChecksTotal += h.ChecksTotal
	s.ChecksReached += h.ChecksReached
	s.ChecksInfeasible += h.ChecksInfeasible
	s.ChecksTriggered += h.ChecksTriggered
	s.Mutation.add(h.Mutation)
	s.Solving.add(h.Solving)
	s.Solver.Add(h.Solver)
}

func (y *Yield) add(more Yield) {
	y.Inputs += more.Inputs
	y.Edges += more.Edges
	y.Seconds += more.Seconds
}

package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
)

// Stats is what stats.json holds: a campaign's totals over all its sessions.
type Stats struct {
	Seconds    float64 `json:"seconds"`
	Execs      uint64  `json:"execs"`
	Edges      int     `json:"edges"`
	EdgesTotal int     `json:"edges_total"`
	// StartupSeconds is how long the last session took to run its corpus and
	// seeds. It is zero until it has.
	StartupSeconds float64 `json:"startup_seconds"`
	// SeedEdges is how many edges the seeds cover by themselves.
	SeedEdges int    `json:"seed_edges"`
	Corpus    int    `json:"corpus"`
	Findings  int    `json:"findings"`
	Crashes   uint64 `json:"crashes"`
	Timeouts  uint64 `json:"timeouts"`
	Workers   int    `json:"workers"`

	ChecksTotal      int `json:"checks_total"`
	ChecksReached    int `json:"checks_reached"`
	ChecksInfeasible int `json:"checks_infeasible"`
	ChecksTriggered  int `json:"checks_triggered"`

	Mutation Yield       `json:"mutation"`
	Solving  Yield       `json:"solving"`
	Solver   SolverStats `json:"solver"`
	// Nodes lists the machines of a campaign that has more than one.
	Nodes []Node `json:"nodes,omitempty"`
	// Harnesses lists those of a project, whose totals are the sums of theirs.
	Harnesses []HarnessStats `json:"harnesses,omitempty"`
}

// Yield is what one way of making inputs has found, and the time it took.
type Yield struct {
	Inputs   int     `json:"inputs"`
	Edges    int     `json:"edges"`
	Findings int     `json:"findings"`
	Seconds  float64 `json:"seconds"`
}

// SolverStats totals the traces and the tasks that came of them.
type SolverStats struct {
	Traces  uint64 `json:"traces"`
	Tasks   uint64 `json:"tasks"`
	Sat     uint64 `json:"sat"`
	Unsat   uint64 `json:"unsat"`
	Unknown uint64 `json:"unknown"`
	// Flipped counts the answers that did what they were meant to when replayed.
	Flipped uint64 `json:"flipped"`
	// Concretized counts the losses of symbolic data by reason.
	Concretized map[string]uint64 `json:"concretized,omitempty"`
}

// Add adds more to the totals.
func (s *SolverStats) Add(more SolverStats) {
	s.Traces += more.Traces
	s.Tasks += more.Tasks
	s.Sat += more.Sat
	s.Unsat += more.Unsat
	s.Unknown += more.Unknown
	s.Flipped += more.Flipped
	for reason, count := range more.Concretized {
		if s.Concretized == nil {
			s.Concretized = map[string]uint64{}
		}
		s.Concretized[reason] += count
	}
}

// Node is one machine's share of a campaign.
type Node struct {
	// ID stays the same when the node resumes.
	ID      string `json:"id"`
	Name    string `json:"name"`
	Workers int    `json:"workers"`
	Execs   uint64 `json:"execs"`
	// Rate is the node's runs a second of late, and zero unless it is connected.
	Rate     float64 `json:"rate"`
	Edges    int     `json:"edges"`
	Corpus   int     `json:"corpus"`
	Findings int     `json:"findings"`
	// Jobs counts the solving jobs of the node's session, and JobsTwice those of
	// them that another node had finished first.
	Jobs      uint64 `json:"jobs"`
	JobsTwice uint64 `json:"jobs_twice"`
	Connected bool   `json:"connected"`
	// Self marks the node that wrote the folder.
	Self bool `json:"self,omitempty"`
}

// Sample is one point of the plots over time.
type Sample struct {
	Seconds         float64 `json:"seconds"`
	Execs           uint64  `json:"execs"`
	Edges           int     `json:"edges"`
	Corpus          int     `json:"corpus"`
	Findings        int     `json:"findings"`
	ChecksReached   int     `json:"checks_reached"`
	ChecksTriggered int     `json:"checks_triggered"`
}

// Sample returns the totals that are plotted.
func (s Stats) Sample() Sample {
	return Sample{
		Seconds: s.Seconds, Execs: s.Execs, Edges: s.Edges, Corpus: s.Corpus, Findings: s.Findings,
		ChecksReached: s.ChecksReached, ChecksTriggered: s.ChecksTriggered,
	}
}

// SaveStats replaces stats.json.
func (f *Folder) SaveStats(stats Stats) error { return f.writeJSON(f.path(statsName), stats) }

// LoadStats reads stats.json; a folder without one gives zeros.
func (f *Folder) LoadStats() (Stats, error) { return load[Stats](f, statsName) }

// AppendSample adds a point to the plots.
func (f *Folder) AppendSample(sample Sample) error {
	if f.lock == nil {
		return errNotLocked
	}
	line, err := json.Marshal(sample)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(f.path(samplesName), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	if err != nil {
		return f.writeError(err)
	}
	_, err = file.Write(append(line, '\n'))
	if err = errors.Join(err, file.Close()); err != nil {
		return f.writeError(err)
	}
	return nil
}

// Samples reads the plots' points. A full disk can cut a line short, which
// costs that point and the next.
func (f *Folder) Samples() ([]Sample, error) {
	data, err := readRegular(f.path(samplesName))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var samples []Sample
	damaged := 0
	for line := range bytes.Lines(data) {
		var sample Sample
		if json.Unmarshal(line, &sample) != nil {
			damaged++
			continue
		}
		samples = append(samples, sample)
	}
	if damaged > 0 {
		f.note("%s has %d damaged lines: left out of the plots", f.path(samplesName), damaged)
	}
	return samples, nil
}

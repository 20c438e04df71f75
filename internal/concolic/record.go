package concolic

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"lurcher/internal/program"
	"lurcher/internal/schedule"
	"lurcher/internal/store"
)

// record is the part of the engine that outlives a session.
type record struct {
	mu sync.Mutex
	// checks holds the attempts on each check; verdicts are worked out when saved.
	checks  map[program.CheckID]store.CheckProgress
	reasons map[program.EdgeID]store.Reason
	traced  map[string]bool
	stats   store.SolverStats
	// earlier marks the edges of past sessions. The corpus does not bring back
	// those that only a crashing input took.
	earlier []bool
}

func newRecord(edges int) record {
	return record{
		checks: make(map[program.CheckID]store.CheckProgress), reasons: make(map[program.EdgeID]store.Reason),
		traced: make(map[string]bool), stats: store.SolverStats{Concretized: make(map[string]uint64)}, earlier: make([]bool, edges),
	}
}

// Restore takes up what earlier sessions recorded, before any job. The folder is
// untrusted, so ids out of range are dropped.
func (e *Engine) Restore(progress store.Progress, stats store.SolverStats) {
	r := &e.record
	r.stats.Add(stats)
	for _, edge := range progress.Covered {
		if int(edge) < len(r.earlier) {
			r.earlier[edge] = true
		}
	}
	for edge, side := range progress.Sides {
		if int(edge) < len(e.manifest.Edges) {
			e.Frontier.RaiseAttempts(edge, uint32(max(side.Attempts, 0)))
			r.reasons[edge] = side.Reason
		}
	}
	for id, check := range progress.Checks {
		if int(id) < len(e.manifest.Checks) {
			e.planner.RestoreTries(id, uint32(max(check.Attempts, 0)))
			r.checks[id] = check
		}
	}
	for _, hash := range progress.Traced {
		r.traced[hash] = true
	}
}

// Traced reports whether an input has been through the first pass.
func (e *Engine) Traced(hash string) bool {
	e.record.mu.Lock()
	defer e.record.mu.Unlock()
	return e.record.traced[hash]
}

// MarkTraced records that an input has been through the first pass, unless this
// session leaves out one half of the goals.
func (e *Engine) MarkTraced(hash string) {
	if !e.options.NoFlip && !e.options.NoVerify {
		e.record.mu.Lock()
		defer e.record.mu.Unlock()
		e.record.traced[hash] = true
	}
}

// Book records a job's turn, queues its next if it needs one, and returns the counters that it
// raised. path is the sites of an entry's run.
func (e *Engine) Book(j *Job, path []uint32) (counters []uint32) {
	var sides []program.EdgeID
	owes := false
	for _, goal := range j.left {
		// A path is infeasible only once all of its visits to the check have been refuted.
		if id := program.CheckID(goal.ID); goal.Aim == schedule.FailCheck && j.refuted[id] == j.visits[id] {
			delete(j.visits, id)
		}
		owes = owes || goal.Owed
	}
	if j.Turn > 0 && len(j.left) > 0 {
		e.Queue.Resume(j.Job, j.left, j.Trace.Digest())
	}
	if j.Entry != nil && j.Only == nil && !owes { // else a later session must do the first pass again
		e.MarkTraced(j.Entry.Hash)
	}
	if j.Entry != nil && j.Left == nil && j.Only == nil && !e.options.NoFlip {
		sides = e.planner.Traced(path)
	}
	for _, side := range sides {
		counters = appendSideCounters(counters, side, j.reasons[side])
	}
	r := &e.record
	r.mu.Lock()
	defer r.mu.Unlock()
	for id, visits := range j.visits {
		check, kind := r.checks[id], uint32(checkUnrefuted)
		if check.Attempts++; j.refuted[id] == visits {
			check.InfeasiblePaths, kind = check.InfeasiblePaths+1, checkRefuted
		}
		r.checks[id], counters = check, append(counters, counter(id, kind))
	}
	maps.Copy(r.reasons, j.reasons)
	j.totals.Traces = 1
	r.stats.Add(j.totals)
	for _, loss := range j.Trace.Losses {
		r.stats.Concretized[loss.Reason.String()] += uint64(loss.Count)
	}
	return counters
}

// Covered lists the edges that any session has covered.
func (e *Engine) Covered() (edges []program.EdgeID) {
	for edge := range program.EdgeID(len(e.manifest.Edges)) {
		if e.record.earlier[edge] || e.Frontier.Covered(edge) {
			edges = append(edges, edge)
		}
	}
	return edges
}

// verdicts gives each check that has been reached, with its attempts.
func (e *Engine) verdicts(covered []program.EdgeID) map[program.CheckID]store.CheckProgress {
	e.record.mu.Lock()
	checks := maps.Clone(e.record.checks)
	e.record.mu.Unlock()
	reached := make([]bool, len(e.manifest.Checks))
	for _, edge := range covered {
		for _, id := range e.planner.ChecksAt(edge) {
			reached[id] = true
		}
	}
	for id := range program.CheckID(len(reached)) {
		check := checks[id]
		switch {
		case e.checks.Triggered(id):
			check.Verdict = program.Triggered
		case check.Attempts > 0 && check.InfeasiblePaths == check.Attempts:
			check.Verdict = program.Infeasible
		case check.Attempts > 0 || reached[id]:
			check.Verdict = program.Reached
		default:
			delete(checks, id)
			continue
		}
		checks[id] = check
	}
	return checks
}

// Count puts the engine's totals into stats.
func (e *Engine) Count(stats *store.Stats) {
	covered, counts := e.Covered(), map[program.Verdict]int{}
	checks := e.verdicts(covered)
	stats.Edges, stats.EdgesTotal, stats.ChecksReached, stats.ChecksTotal = len(covered), len(e.manifest.Edges)-1, len(checks), 0
	for id := range e.manifest.Checks {
		if check, reached := checks[program.CheckID(id)]; reached || e.manifest.Checks[id].Removed == program.Kept {
			stats.ChecksTotal++
			counts[check.Verdict]++
		}
	}
	stats.ChecksInfeasible, stats.ChecksTriggered = counts[program.Infeasible], counts[program.Triggered]
	e.record.mu.Lock()
	defer e.record.mu.Unlock()
	stats.Solver = e.record.stats
	stats.Solver.Concretized = maps.Clone(stats.Solver.Concretized)
}

// Progress is what a later session needs to go on.
func (e *Engine) Progress() store.Progress {
	progress := store.Progress{BuildID: e.manifest.BuildID, Covered: e.Covered(), Sides: make(map[program.EdgeID]store.SideProgress)}
	progress.Checks = e.verdicts(progress.Covered)
	e.record.mu.Lock()
	reasons, traced := maps.Clone(e.record.reasons), maps.Clone(e.record.traced)
	e.record.mu.Unlock()
	progress.Traced = slices.Collect(maps.Keys(traced))
	for edge := range program.EdgeID(len(e.manifest.Edges)) {
		if attempts := int(e.Frontier.Attempts(edge)); attempts > 0 || reasons[edge] != "" {
			progress.Sides[edge] = store.SideProgress{Attempts: attempts, Reason: cmp.Or(reasons[edge], store.NeverSymbolic)}
		}
	}
	return progress
}

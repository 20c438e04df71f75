package concolic

import (
	"maps"
	"slices"
	"sync"

	"lurcher/internal/program"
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
	// earlier holds the edges of past sessions. The corpus does not bring back
	// those that only a crashing input took.
	earlier []program.EdgeID
}

func newRecord() record {
	return record{
		checks: make(map[program.CheckID]store.CheckProgress), reasons: make(map[program.EdgeID]store.Reason),
		traced: make(map[string]bool), stats: store.SolverStats{Concretized: make(map[string]uint64)},
	}
}

// Restore takes up what earlier sessions recorded, before any job. The folder is
// untrusted, so ids out of range are dropped.
func (e *Engine) Restore(progress store.Progress, stats store.SolverStats) {
	r := &e.record
	addSolverStats(&r.stats, stats)
	maps.Copy(r.stats.Concretized, stats.Concretized)
	isForeign := func(edge program.EdgeID) bool { return int(edge) >= len(e.manifest.Edges) }
	r.earlier = slices.DeleteFunc(slices.Sorted(slices.Values(progress.Covered)), isForeign)
	for edge, side := range progress.Sides {
		if !isForeign(edge) {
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

// Book records a job that was solved to its end, and returns the counters that it
// raised. path is the sites of an entry's run.
func (e *Engine) Book(j *Job, path []uint32) (counters []uint32) {
	var sides []program.EdgeID
	if j.Entry != nil && !e.options.NoFlip {
		e.MarkTraced(j.Entry.Hash)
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
	addSolverStats(&r.stats, j.totals)
	for _, loss := range j.Trace.Losses {
		r.stats.Concretized[loss.Reason.String()] += uint64(loss.Count)
	}
	return counters
}

func addSolverStats(totals *store.SolverStats, more store.SolverStats) {
	totals.Traces += more.Traces
	totals.Tasks += more.Tasks
	totals.Sat += more.Sat
	totals.Unsat += more.Unsat
	totals.Unknown += more.Unknown
	totals.Flipped += more.Flipped
}

// Snapshot returns the progress for saving, and puts the engine's totals into stats.
func (e *Engine) Snapshot(stats *store.Stats) store.Progress {
	r := &e.record
	r.mu.Lock()
	tried, reasons, traced := maps.Clone(r.checks), maps.Clone(r.reasons), maps.Clone(r.traced)
	stats.Solver = r.stats
	stats.Solver.Concretized = maps.Clone(r.stats.Concretized)
	r.mu.Unlock()

	progress := store.Progress{
		BuildID: e.manifest.BuildID, Traced: slices.Collect(maps.Keys(traced)),
		Checks: make(map[program.CheckID]store.CheckProgress), Sides: make(map[program.EdgeID]store.SideProgress),
	}
	reached := make([]bool, len(e.manifest.Checks))
	for edge := range program.EdgeID(len(e.manifest.Edges)) {
		if _, earlier := slices.BinarySearch(r.earlier, edge); earlier || e.Frontier.Covered(edge) {
			progress.Covered = append(progress.Covered, edge)
			for _, id := range e.planner.ChecksAt(edge) {
				reached[id] = true
			}
		}
		side := store.SideProgress{Attempts: int(e.Frontier.Attempts(edge)), Reason: reasons[edge]}
		if side.Attempts > 0 && side.Reason == "" {
			side.Reason = store.NeverSymbolic
		}
		if side.Reason != "" {
			progress.Sides[edge] = side
		}
	}
	stats.Edges, stats.EdgesTotal = len(progress.Covered), len(e.manifest.Edges)-1
	stats.ChecksTotal, stats.ChecksInfeasible, stats.ChecksTriggered = 0, 0, 0
	for id := range program.CheckID(len(reached)) {
		check := tried[id]
		switch {
		case e.checks.Triggered(id):
			check.Verdict = program.Triggered
			stats.ChecksTriggered++
		case check.Attempts > 0 && check.InfeasiblePaths == check.Attempts:
			check.Verdict = program.Infeasible
			stats.ChecksInfeasible++
		case check.Attempts > 0 || reached[id]:
			check.Verdict = program.Reached
		default:
			if e.manifest.Checks[id].Removed == program.Kept {
				stats.ChecksTotal++
			}
			continue
		}
		progress.Checks[id] = check
	}
	stats.ChecksReached = len(progress.Checks)
	stats.ChecksTotal += stats.ChecksReached
	return progress
}

package campaign

import (
	"maps"
	"slices"

	"lurcher/internal/execute"
	"lurcher/internal/program"
	"lurcher/internal/store"
	"lurcher/internal/triage"
)

// ledger is the part of the board that outlives a session.
type ledger struct {
	stats store.Stats
	// checks holds the attempts on each check; verdicts are worked out when saved.
	checks  map[program.CheckID]store.CheckProgress
	reasons map[program.EdgeID]store.Reason
	traced  map[string]bool
	// earlier holds the recorded edges that this session has not covered yet. The
	// corpus does not bring back those that only a crashing input took.
	earlier []program.EdgeID

	// seeded is the size of the corpus once the seeds had run, and zero until then.
	seeded int
	// blind counts the entries traced, and sighted tells whether any had a symbolic branch.
	blind   int
	sighted bool
}

// restore takes up what an earlier session recorded. The folder is untrusted, so
// ids out of range are dropped.
func (b *board) restore(stats store.Stats, progress store.Progress) {
	l := &b.ledger
	*l = ledger{
		stats:   stats,
		checks:  make(map[program.CheckID]store.CheckProgress),
		reasons: make(map[program.EdgeID]store.Reason),
		traced:  make(map[string]bool),
	}
	l.stats.StartupSeconds = 0
	if l.stats.Solver.Concretized == nil {
		l.stats.Solver.Concretized = make(map[string]uint64)
	}
	isForeign := func(edge program.EdgeID) bool { return int(edge) >= len(b.manifest.Edges) }
	l.earlier = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(progress.Covered))), isForeign)
	for edge, side := range progress.Sides {
		if !isForeign(edge) {
			b.frontier.AddAttempts(edge, uint32(max(side.Attempts, 0)))
			l.reasons[edge] = side.Reason
		}
	}
	for id, check := range progress.Checks {
		if int(id) < len(b.manifest.Checks) {
			b.planner.Checks.Restore(uint32(id), uint32(max(check.Attempts, 0)))
			l.checks[id] = check
		}
	}
	for _, hash := range progress.Traced {
		l.traced[hash] = true
	}
}

func (l *ledger) yield(from origin) *store.Yield {
	switch from {
	case fromMutation:
		return &l.stats.Mutation
	case fromSolver:
		return &l.stats.Solving
	}
	return nil
}

func (l *ledger) countFailure(status execute.Status) {
	switch status {
	case execute.Crashed:
		l.stats.Crashes++
	case execute.TimedOut:
		l.stats.Timeouts++
	}
}

// record books a finished job, and returns the sides on which it counts as an attempt.
func (s *solving) record() (sides []program.EdgeID) {
	b := s.board
	l := &b.ledger
	b.Lock()
	defer b.Unlock()
	b.queue.Done(s.job, s.gain >= gainNewEdge)
	for id, infeasible := range s.infeasible {
		check := l.checks[id]
		check.Attempts++
		if infeasible {
			check.InfeasiblePaths++
		}
		l.checks[id] = check
	}
	maps.Copy(l.reasons, s.reasons)
	if entry := s.job.Entry; entry != nil && !s.NoFlip {
		// A job without one half of the goals leaves the entry to a later session.
		l.traced[entry.Hash] = !s.NoVerify
		sides = b.planner.Traced(entry)
		for _, side := range sides {
			if l.reasons[side] == "" {
				l.reasons[side] = store.NeverSymbolic
			}
		}
	}
	s.totals.Traces = 1
	addSolverStats(&l.stats.Solver, s.totals)
	for _, loss := range s.trace.Losses {
		l.stats.Solver.Concretized[loss.Reason.String()] += uint64(loss.Count)
	}
	return sides
}

func addSolverStats(totals *store.SolverStats, more store.SolverStats) {
	totals.Traces += more.Traces
	totals.Tasks += more.Tasks
	totals.Sat += more.Sat
	totals.Unsat += more.Unsat
	totals.Unknown += more.Unknown
	totals.Flipped += more.Flipped
}

// snapshot returns the totals and, if asked for, the progress, for saving.
func (b *board) snapshot(registry *triage.Registry, withProgress bool) (store.Stats, store.Progress) {
	b.Lock()
	defer b.Unlock()
	l := &b.ledger
	progress := store.Progress{BuildID: b.manifest.BuildID, Covered: slices.Clone(b.frontier.Edges())}
	l.earlier = slices.DeleteFunc(l.earlier, b.frontier.Covered)
	progress.Covered = append(progress.Covered, l.earlier...)
	stats := l.stats
	stats.Solver.Concretized = maps.Clone(stats.Solver.Concretized)
	stats.Edges, stats.EdgesTotal = len(progress.Covered), len(b.manifest.Edges)-1
	if stats.Corpus = len(b.entries); l.seeded == 0 {
		stats.Corpus = max(stats.Corpus, l.stats.Corpus)
	}
	progress.Checks = b.verdicts(registry, progress.Covered)
	stats.ChecksTotal, stats.ChecksReached, stats.ChecksInfeasible, stats.ChecksTriggered = 0, len(progress.Checks), 0, 0
	for id := range b.manifest.Checks {
		if _, reached := progress.Checks[program.CheckID(id)]; reached || b.manifest.Checks[id].Removed == program.Kept {
			stats.ChecksTotal++
		}
	}
	for _, check := range progress.Checks {
		switch check.Verdict {
		case program.Infeasible:
			stats.ChecksInfeasible++
		case program.Triggered:
			stats.ChecksTriggered++
		}
	}
	if withProgress {
		progress.Sides = make(map[program.EdgeID]store.SideProgress)
		for edge := range program.EdgeID(len(b.manifest.Edges)) {
			if attempts := b.frontier.Attempts(edge); attempts > 0 || l.reasons[edge] != "" {
				progress.Sides[edge] = store.SideProgress{Attempts: int(attempts), Reason: l.reasons[edge]}
			}
		}
		for hash, done := range l.traced {
			if done {
				progress.Traced = append(progress.Traced, hash)
			}
		}
	}
	return stats, progress
}

// verdicts judges every check that is not unreached.
func (b *board) verdicts(registry *triage.Registry, covered []program.EdgeID) map[program.CheckID]store.CheckProgress {
	checks := make(map[program.CheckID]store.CheckProgress)
	judge := func(id program.CheckID) {
		check := b.ledger.checks[id]
		switch {
		case registry.Triggered(id):
			check.Verdict = program.Triggered
		case check.Attempts > 0 && check.InfeasiblePaths == check.Attempts:
			check.Verdict = program.Infeasible
		default:
			check.Verdict = program.Reached
		}
		checks[id] = check
	}
	for _, edge := range covered {
		for _, id := range b.planner.ChecksAt(edge) {
			judge(id)
		}
	}
	for id := range program.CheckID(len(b.manifest.Checks)) {
		if b.ledger.checks[id].Attempts > 0 || b.planner.Checks.Closed(uint32(id)) && registry.Triggered(id) {
			judge(id)
		}
	}
	return checks
}

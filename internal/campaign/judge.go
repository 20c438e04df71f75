package campaign

import (
	"slices"
	"time"

	"lurcher/internal/execute"
	"lurcher/internal/program"
	"lurcher/internal/schedule"
	"lurcher/internal/store"
	"lurcher/internal/triage"
)

// origin is where an input came from, as a finding's found_by spells it.
type origin string

const (
	fromSeed     origin = "seed"
	fromMutation origin = "mutation"
	fromSolver   origin = "solver"
	fromImport   origin = "import"
)

// What a job gains by its finds. An input with several new edges counts little
// more than one with one, since the rest is luck.
const (
	gainNewCount = 0.03
	gainNewEdge  = 1
	gainEachEdge = 0.1
	gainFinding  = 12
)

// confirmTries is how often a check may fail in the fuzz program alone before it
// stops being news.
const confirmTries = 3

// try runs an input and judges it. The run is valid until the next one.
func (w *worker) try(input []byte, from origin) (run *execute.Run, kept bool, err error) {
	if run, err = w.fuzzer.Run(input); err != nil {
		return nil, false, err
	}
	kept, err = w.judge(input, run, from)
	return run, kept, err
}

// judge acts on a run: a failure goes to triage, and new coverage to the corpus.
// It reports whether the input was kept, and may run it again.
func (w *worker) judge(input []byte, run *execute.Run, from origin) (kept bool, err error) {
	b := w.board
	if run.Status != execute.Exited {
		b.Lock()
		b.ledger.countFailure(run.Status)
		hasty := run.Status == execute.TimedOut && w.limit < w.Target.Timeout
		if hasty {
			b.suspects.offerSlow(input, run, from)
		}
		b.Unlock()
		if hasty {
			return false, nil
		}
		_, err := w.examine(input, run, from)
		return false, err
	}
	if run.Novelty == 0 {
		return false, nil
	}
	found := 0
	if run.Novelty&execute.NewFailure != 0 {
		if found, err = w.examine(input, run, from); err != nil {
			return false, err
		}
	}
	counts, cost, err := w.calibrate(input, run)
	if err != nil {
		return false, err
	}
	return w.admit(input, counts, cost, from, found > 0)
}

// calibrate runs an input a second time, and returns its counts and cost. An edge
// on which the two runs differ is unstable, and its count is never news again.
func (w *worker) calibrate(input []byte, first *execute.Run) ([]execute.Count, time.Duration, error) {
	counts, cost := first.Counts(), first.Duration
	second, err := w.fuzzer.Run(input)
	if err != nil || second.Status != execute.Exited {
		return counts, cost, err
	}
	b := w.board
	b.Lock()
	defer b.Unlock()
	for i, count := range counts {
		if execute.Bucket(second.Counters[count.Edge]) == count.Bucket {
			continue
		}
		counts[i].Bucket = execute.AllBuckets
		// A new edge stays news for admit, since the input did reach it.
		if b.seen[count.Edge] != 0 {
			b.see(counts[i : i+1])
		}
	}
	return counts, min(cost, second.Duration), nil
}

// admit adds an input to the corpus if its counts are still new, or regardless.
func (w *worker) admit(input []byte, counts []execute.Count, cost time.Duration, from origin, regardless bool) (bool, error) {
	b := w.board
	b.Lock()
	isNew := b.see(counts)
	w.catchUp()
	b.Unlock()
	if !isNew && !regardless {
		return false, nil
	}
	hash, _, err := w.Folder.AddInput(input)
	if err != nil {
		return false, err
	}
	entry := &schedule.Entry{Hash: hash, Data: slices.Clone(input), Cost: cost, Edges: make([]program.EdgeID, len(counts))}
	for i, count := range counts {
		entry.Edges[i] = count.Edge
	}
	fresh, added := b.add(entry, from)
	if !added {
		return false, nil
	}
	w.gain += gainNewCount
	if fresh > 0 {
		w.gain += gainNewEdge + gainEachEdge*float64(fresh)
	}
	for _, partner := range w.Partners {
		if err := partner.Export(entry.Data); err != nil {
			return true, err
		}
	}
	return true, nil
}

// add puts an entry on every list, and returns how many edges it brought.
func (b *board) add(entry *schedule.Entry, from origin) (fresh int, added bool) {
	b.Lock()
	defer b.Unlock()
	if b.entries[entry.Hash] != nil {
		return 0, false
	}
	b.entries[entry.Hash] = new(entryNotes)
	fresh = b.corpus.Add(entry)
	if yield := b.ledger.yield(from); yield != nil {
		yield.Inputs++
		yield.Edges += fresh
	}
	if from == fromMutation {
		b.lastFind = time.Now()
	}
	switch {
	case b.config.NoSolve, b.config.SeedsOnly && from != fromSeed:
	case b.ledger.traced[entry.Hash]:
		b.queue.Done(&schedule.Job{Entry: entry}, false)
	default:
		b.queue.Add(entry)
	}
	if fresh > 0 {
		b.suspects.newEdges = append(b.suspects.newEdges, suspect{entry.Data, from})
	} else {
		b.suspects.others = append(b.suspects.others, suspect{entry.Data, from})
	}
	b.changed.Broadcast()
	return fresh, true
}

// examine gives an input to triage, with its run on the fuzz program if there is
// one, and returns the number of new findings.
func (w *worker) examine(input []byte, run *execute.Run, from origin) (int, error) {
	suspect := triage.Suspect{Input: input, FoundBy: string(from), Seconds: w.age().Seconds()}
	if run != nil {
		suspect.Outcome, suspect.Counters, suspect.Failed = run.Outcome, run.Counters, run.Failed
	}
	findings, err := w.examiner.Examine(suspect)
	if err != nil {
		return 0, err
	}
	for _, finding := range findings {
		w.gain += gainFinding
		if finding.Fault != "" {
			w.faults++
		}
	}
	if len(findings) == 0 && (run == nil || run.Novelty&execute.NewFailure == 0) {
		return 0, nil
	}
	if len(findings) > 0 && run == nil {
		w.board.closeSettledChecks(w.registry)
	}
	b := w.board
	b.Lock()
	defer b.Unlock()
	for _, hit := range suspect.Failed {
		if w.registry.Triggered(hit.Check) {
			b.closeCheck(hit.Check)
		} else if b.unconfirmed[hit.Check]++; b.unconfirmed[hit.Check] == confirmTries {
			b.failedLog = append(b.failedLog, hit.Check)
		}
	}
	w.catchUp()
	return len(findings), nil
}

func (b *board) countFinding(finding *store.Finding) {
	b.Lock()
	defer b.Unlock()
	if yield := b.ledger.yield(origin(finding.FoundBy)); yield != nil {
		yield.Findings++
	}
}

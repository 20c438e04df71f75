package campaign

import (
	"context"
	"fmt"
	"slices"
	"time"

	"lurcher/internal/program"
	"lurcher/internal/schedule"
	"lurcher/internal/store"
)

// Claim is the answer to a node that asks for a solving job.
type Claim uint8

const (
	// Granted gives the job to this node until it calls Finish or dies.
	Granted Claim = iota
	// Busy means that another node is at it; ask again later.
	Busy
	// Finished means that the job has been done.
	Finished
)

// Cluster is the other nodes of a campaign. A node that cannot reach them works
// alone: no method fails, or blocks for long, on that account.
type Cluster interface {
	Partner
	// ExportFinding offers a finding's input, which the Cluster may keep.
	ExportFinding(input []byte)
	// ImportFindings visits the inputs of the other nodes' findings that have
	// arrived. One whose visit fails comes again.
	ImportFindings(visit func(input []byte) error) error
	// Claim asks for the solving job of the given name.
	Claim(job string) Claim
	// Finish ends a granted job, which added one to each of the counters.
	Finish(job string, counters []uint32)
	// Recall offers the finished jobs and the counters of earlier sessions.
	Recall(jobs []string, totals map[uint32]uint32)
	// Counts visits the counters that other nodes have raised since the last call.
	Counts(visit func(counter, total uint32))
	// Report offers this node's totals, and returns every node's.
	Report(store.Stats) []store.Node
}

// Nodes share their attempts as counters, which only grow. Each edge or check has
// one of every kind that applies to it.
const (
	sideTried = iota
	checkRefuted
	checkUnrefuted
	// sideFailed is followed by a kind for each of the other sharedReasons.
	sideFailed
	counterKinds = sideFailed + uint32(len(sharedReasons))
)

var sharedReasons = [...]store.Reason{store.Unsat, store.Unknown, store.Diverged}

func counter[ID ~uint32](id ID, kind uint32) uint32 { return uint32(id)*counterKinds + kind }

// Counters bounds the ids of a build's counters.
func Counters(manifest *program.Manifest) uint32 {
	return uint32(max(len(manifest.Edges), len(manifest.Checks))) * counterKinds
}

func reasonCounter(side program.EdgeID, reason store.Reason) (id uint32, shared bool) {
	index := slices.Index(sharedReasons[:], reason)
	return counter(side, sideFailed+uint32(index)), index >= 0
}

// jobName keeps a job without its checks from standing in for a whole one.
func jobName(hash string, depth schedule.Depth, noVerify bool) string {
	if noVerify {
		return fmt.Sprintf("%s-%d-branches", hash, depth)
	}
	return fmt.Sprintf("%s-%d", hash, depth)
}

// recall offers the cluster what the folder holds, but for the corpus, which is
// exported as it is run.
func (c *campaign) recall(progress store.Progress) {
	if c.Cluster == nil {
		return
	}
	jobs := make([]string, 0, len(progress.Traced))
	for _, hash := range progress.Traced {
		if store.IsHash(hash) {
			jobs = append(jobs, jobName(hash, schedule.Quick, false))
		}
	}
	b, totals := c.board, make(map[uint32]uint32)
	for side, reason := range b.ledger.reasons {
		totals[counter(side, sideTried)] = b.frontier.Attempts(side)
		if id, shared := reasonCounter(side, reason); shared {
			totals[id] = 1
		}
	}
	for id, check := range b.ledger.checks {
		totals[counter(id, checkRefuted)] = uint32(max(check.InfeasiblePaths, 0))
		totals[counter(id, checkUnrefuted)] = uint32(max(check.Attempts-check.InfeasiblePaths, 0))
	}
	c.Cluster.Recall(jobs, totals)
	for _, finding := range c.registry.Findings() {
		c.exportFinding(finding)
	}
}

func (c *campaign) exportFinding(finding *store.Finding) {
	if c.Cluster == nil {
		return
	}
	if input, err := c.Folder.FindingInput(finding.ID); err != nil {
		c.fail(err)
	} else {
		c.Cluster.ExportFinding(input)
	}
}

// importFindings passes the other nodes' findings to the workers, until ctx ends.
func (c *campaign) importFindings(ctx context.Context) error {
	return poll(ctx, func() error {
		return c.Cluster.ImportFindings(func(input []byte) error {
			defer c.board.wake()
			return send(ctx, c.arrivals, arrival{input: input, origin: fromImport, finding: true})
		})
	})
}

// confirmLastFindings replays the findings that came too late for the workers.
func (w *worker) confirmLastFindings(ctx context.Context) error {
	if w.Cluster == nil {
		return nil
	}
	confirm := func(input []byte) (err error) {
		if ctx.Err() == nil {
			_, err = w.examine(input, nil, fromImport)
		}
		return err
	}
	for len(w.arrivals) > 0 {
		if next := <-w.arrivals; next.finding {
			if err := confirm(next.input); err != nil {
				return err
			}
		}
	}
	return w.Cluster.ImportFindings(confirm)
}

// claimPatience is how long a worker stands idle for the answer to a claim.
const claimPatience = 300 * time.Microsecond

// performIfGranted does a solving task, unless another node has it. Stones never
// leave their node.
func (w *worker) performIfGranted(ctx context.Context, next *task) error {
	job, b := next.job, w.board
	if job.Entry == nil {
		return w.perform(ctx, next)
	}
	claim, err := w.claim(ctx, jobName(job.Entry.Hash, job.Depth, w.NoVerify))
	if err != nil {
		return err
	}
	if claim == Granted {
		return w.perform(ctx, next)
	}
	defer b.release(schedule.Solve, 0, 0, 0)
	b.Lock()
	defer b.Unlock()
	if claim == Busy {
		b.postponed = append(b.postponed, job)
	} else {
		b.ledger.traced[job.Entry.Hash] = !w.NoVerify
		b.queue.Done(job, false)
	}
	return nil
}

// claim mutates while it waits, so that a distant or busy server costs no runs.
func (w *worker) claim(ctx context.Context, job string) (Claim, error) {
	answer := make(chan Claim, 1)
	go func() { answer <- w.Cluster.Claim(job) }()
	var impatient <-chan time.Time
	if !w.NoMutate {
		impatient = time.After(claimPatience)
	}
	select {
	case claim := <-answer:
		return claim, nil
	case <-ctx.Done():
	case <-impatient:
	}
	for len(answer) == 0 {
		if err := ctx.Err(); err != nil {
			return Busy, err
		}
		w.board.Lock()
		w.board.busy++
		w.board.Unlock()
		if err := w.perform(ctx, &task{work: schedule.Mutate}); err != nil {
			return Busy, err
		}
	}
	return <-answer, nil
}

// share tells the cluster of a finished job, which counted as an attempt on the sides.
func (s *solving) share(sides []program.EdgeID) {
	if s.Cluster == nil || s.job.Entry == nil {
		return
	}
	var counters []uint32
	for _, side := range sides {
		counters = append(counters, counter(side, sideTried))
		if id, shared := reasonCounter(side, s.reasons[side]); shared {
			counters = append(counters, id)
		}
	}
	for id, infeasible := range s.infeasible {
		if infeasible {
			counters = append(counters, counter(id, checkRefuted))
		} else {
			counters = append(counters, counter(id, checkUnrefuted))
		}
	}
	s.Cluster.Finish(jobName(s.job.Entry.Hash, s.job.Depth, s.NoVerify), counters)
}

// hearCluster takes in the other nodes' attempts, and asks again for the jobs that
// they were at, in case one of them has died.
func (c *campaign) hearCluster() {
	if c.Cluster == nil {
		return
	}
	b := c.board
	c.Cluster.Counts(b.raise)
	b.Lock()
	defer b.Unlock()
	for _, job := range b.postponed {
		b.queue.Return(job)
	}
	b.postponed = nil
	b.changed.Broadcast()
}

// raise brings what a counter stands for up to the campaign's total.
func (b *board) raise(counter, total uint32) {
	b.Lock()
	defer b.Unlock()
	l := &b.ledger
	id, kind := counter/counterKinds, counter%counterKinds
	side := program.EdgeID(id)
	switch {
	case kind == checkRefuted || kind == checkUnrefuted:
		if int(id) >= len(b.manifest.Checks) {
			return
		}
		check := l.checks[program.CheckID(id)]
		unrefuted := check.Attempts - check.InfeasiblePaths
		if kind == checkRefuted {
			check.InfeasiblePaths = max(check.InfeasiblePaths, int(total))
		} else {
			unrefuted = max(unrefuted, int(total))
		}
		check.Attempts = check.InfeasiblePaths + unrefuted
		l.checks[program.CheckID(id)] = check
		b.planner.Checks.Restore(id, uint32(check.Attempts))
	case int(id) >= len(b.manifest.Edges):
	case kind == sideTried:
		b.frontier.AddAttempts(side, total-min(total, b.frontier.Attempts(side)))
		if l.reasons[side] == "" {
			l.reasons[side] = store.NeverSymbolic
		}
	default:
		l.reasons[side] = sharedReasons[kind-sideFailed]
	}
}

package cluster

import (
	"context"
	"maps"
	"slices"
	"time"

	"lurcher/internal/stage"
)

// jobBook knows, by name, the solving jobs that any node has taken.
type jobBook struct {
	// held are the jobs that this node renews a lease on: from the claim until
	// the log shows them done.
	held map[string]bool
	// finished are those done here, and queue those of them still to be published.
	// Each keeps its amounts until a log has had them; floors bring them to later logs.
	finished map[string][]amount
	queue    []string
	// done are those done anywhere. The value tells whether the present log says so.
	done map[string]bool
	// busy holds when each job that another node was at may be asked for again.
	busy map[string]time.Time
	// count is the jobs of this session, and twice those that another node finished first.
	count, twice uint64
}

func newJobBook() jobBook {
	return jobBook{
		held: make(map[string]bool), finished: make(map[string][]amount),
		done: make(map[string]bool), busy: make(map[string]time.Time),
	}
}

func (b *jobBook) forgetLog() {
	for job := range b.done {
		b.done[job] = false
	}
}

func (b *jobBook) requeue() { b.queue = slices.Collect(maps.Keys(b.finished)) }

func (b *jobBook) next(most int) (jobs []string) {
	for ; len(b.queue) > 0 && len(jobs) < most; b.queue = b.queue[1:] {
		if !b.done[b.queue[0]] {
			jobs = append(jobs, b.queue[0])
		}
	}
	return jobs
}

// hear takes in the log's one record of a job.
func (b *jobBook) hear(job string, ours bool) {
	if b.held[job] && !ours {
		b.twice++
	}
	if _, ok := b.finished[job]; ok {
		b.finished[job] = nil
	}
	b.done[job] = true
	delete(b.held, job)
	delete(b.busy, job)
}

// Claim asks for a job. Without the server, every job not known to be done is granted.
func (n *Node) Claim(job string) stage.Claim {
	n.mu.Lock()
	_, done := n.jobs.done[job]
	l, busy := n.link, time.Now().Before(n.jobs.busy[job])
	n.mu.Unlock()
	switch {
	case done:
		return stage.Finished
	case busy:
		return stage.Busy
	}
	taken := l != nil && l.isLeased(job)
	n.mu.Lock()
	defer n.mu.Unlock()
	if _, done := n.jobs.done[job]; done {
		return stage.Finished
	}
	if taken {
		n.jobs.busy[job] = time.Now().Add(l.lease / 4)
		return stage.Busy
	}
	n.jobs.held[job] = true
	n.jobs.count++
	return stage.Granted
}

// isLeased takes the job's lease, unless it reports that another node has it.
// Leases are never removed, only left to expire: by then the log shows the job done.
func (l *link) isLeased(job string) bool {
	if l.stalled.Load() {
		return false
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	_, err := l.leases.Update(ctx, job, []byte(l.member.ID), 0)
	if err != nil && !isTaken(err) {
		l.stalled.Store(true)
	}
	return isTaken(err)
}

// renewLeases also takes the leases of the jobs that were begun without the server.
func (l *link) renewLeases(ctx context.Context) error {
	l.mu.Lock()
	jobs := slices.Collect(maps.Keys(l.jobs.held))
	l.mu.Unlock()
	for _, job := range jobs {
		l.mu.Lock()
		held := l.jobs.held[job]
		l.mu.Unlock()
		if !held {
			continue
		}
		if _, err := l.leases.Put(ctx, job, []byte(l.member.ID)); err != nil {
			return err
		}
	}
	return nil
}

// Finish ends a granted job, which added one to each of the counters.
func (n *Node) Finish(job string, counters []uint32) {
	amounts := make([]amount, len(counters))
	n.mu.Lock()
	defer n.mu.Unlock()
	for i, counter := range counters {
		amounts[i] = amount{counter, 1}
		n.counts.own[counter]++
	}
	n.jobs.finish(job, amounts)
	n.nudge()
}

func (b *jobBook) finish(job string, amounts []amount) {
	if b.done[job] {
		b.finished[job] = nil
		return
	}
	b.finished[job], b.done[job] = amounts, false
	b.queue = append(b.queue, job)
}

// Recall offers the finished jobs and the counters that the campaign folder holds.
func (n *Node) Recall(jobs []string, totals map[uint32]uint32) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, job := range jobs {
		n.jobs.finish(job, nil)
	}
	for counter, total := range totals {
		n.counts.own[counter] = max(n.counts.own[counter], total)
	}
	n.counts.unchecked = true
	n.nudge()
}

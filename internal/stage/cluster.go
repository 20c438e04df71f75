package stage

import (
	"fmt"
	"sync/atomic"
	"time"

	"lurcher/internal/concolic"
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

// jobName keeps a job without its checks from standing in for a whole one.
func jobName(hash string, depth schedule.Depth, noVerify bool) string {
	if noVerify {
		return fmt.Sprintf("%s-%d-branches", hash, depth)
	}
	return fmt.Sprintf("%s-%d", hash, depth)
}

// Recall offers the cluster the jobs and attempts of earlier sessions.
func (s *Session) Recall() {
	progress := s.Engine.Progress()
	var jobs []string
	for _, hash := range progress.Traced {
		if store.IsHash(hash) {
			jobs = append(jobs, jobName(hash, schedule.Quick, false))
		}
	}
	s.Cluster.Recall(jobs, concolic.Totals(progress))
}

// claims hands out the solving jobs that no other node has. It asks in the
// background, so that a distant or busy server costs no runs.
type claims struct {
	session *Session
	asking  atomic.Int64
	granted queue[*schedule.Job]
}

func (c *claims) ready() bool {
	return c.granted.len() > 0 || int(c.asking.Load()) < c.session.Workers && c.session.Engine.Queue.Len() > 0
}

// next returns a job, or nil if there is none yet. Stepping stones and later turns never leave their node.
func (c *claims) next() *schedule.Job {
	if job, ok := c.granted.oldest(); ok {
		return job
	}
	s := c.session
	job := s.Engine.Queue.Next()
	if job == nil || job.Entry == nil || job.Left != nil || s.Cluster == nil {
		return job
	}
	c.asking.Add(1)
	go func() {
		defer c.asking.Add(-1)
		switch s.Cluster.Claim(jobName(job.Entry.Hash, job.Depth, s.NoVerify)) {
		case Granted:
			c.granted.push(job)
		case Busy: // its node may yet die
			time.AfterFunc(time.Second, func() { s.Engine.Queue.Add(job) })
		case Finished:
			s.Engine.MarkTraced(job.Entry.Hash)
			s.Engine.Queue.Done(job, false)
		}
	}()
	return nil
}

func (c *claims) finish(job *schedule.Job, counters []uint32) {
	if s := c.session; s.Cluster != nil && job.Entry != nil && job.Left == nil {
		s.Cluster.Finish(jobName(job.Entry.Hash, job.Depth, s.NoVerify), counters)
	}
}

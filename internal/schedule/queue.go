package schedule

import (
	"math"
	"math/rand/v2"
	"time"

	"lurcher/internal/program"
)

// Depth is how hard a job tries. Each pass over the inputs is one deeper than
// the last, and begins only when that has left nothing to solve.
type Depth uint8

const (
	// Quick backs off from goals that have failed before.
	Quick Depth = iota
	// Thorough gives every open goal the solver's full effort.
	Thorough
	// Paths also flips sides that were taken before, but on another path.
	Paths
)

// Job is an input to trace and solve.
type Job struct {
	Input []byte
	// Entry is nil for a stepping stone: an answer that covered nothing new, but
	// took a side in a context or at an occurrence where no trace had.
	Entry *Entry
	// From is the first event of the trace that the stone's parent did not share.
	From  int
	Depth Depth

	via   program.BranchID
	worth float64
}

// Bounds on the stones that wait, and on those kept for a deeper pass.
const (
	maxStones     = 8192
	maxStoneBytes = 64 << 20
	maxKeptStones = 1024
)

// Queue orders the inputs that wait to be traced.
type Queue struct {
	policy  Policy
	planner *Planner
	random  *rand.Rand
	entries ranking[*Job]
	stones  ranking[*Job]
	// stoneBytes is the size of the waiting stones.
	stoneBytes int
	// stonesTraced counts, by branch, the stones since one led to coverage.
	stonesTraced []uint32
	done         []*Job
	keptStones   int
	depth        Depth
	picks        int
}

// NewQueue starts an empty queue.
func NewQueue(policy Policy, planner *Planner, seed uint64) *Queue {
	q := &Queue{
		policy:       policy,
		planner:      planner,
		random:       rand.New(rand.NewPCG(seed, 2)),
		stonesTraced: make([]uint32, len(planner.frontier.values)),
	}
	q.entries.score = q.scoreEntry
	q.stones.score = func(job *Job) float64 {
		return job.worth / (1 + float64(q.stonesTraced[job.via])/16)
	}
	return q
}

// Len is the number of inputs that wait.
func (q *Queue) Len() int { return q.entries.len() + q.stones.len() }

// Add queues an entry of the corpus.
func (q *Queue) Add(entry *Entry) {
	q.entries.push(&Job{Entry: entry, worth: q.random.Float64()}, entry.NewEdge && q.policy != Stalled)
}

// AddTraced takes an entry that was traced elsewhere or before a resume, and so
// waits for the next pass.
func (q *Queue) AddTraced(entry *Entry) { q.done = append(q.done, &Job{Entry: entry}) }

// AddStone queues an answer to a goal that brought no new coverage.
func (q *Queue) AddStone(input []byte, goal Goal, narrow bool) {
	worth := 0.02
	if narrow { // mutation passes any other condition unaided
		worth *= 10
	}
	if goal.Last { // the loop ended here, and now goes on
		worth *= 5
	}
	q.stones.push(&Job{Input: input, From: goal.Event + 1, via: goal.Branch, worth: worth}, true)
	q.stoneBytes += len(input)
	for q.stones.len() > maxStones || q.stoneBytes > maxStoneBytes {
		q.stones.keep(q.stones.len() / 2)
		q.stoneBytes = 0
		for _, stone := range q.stones.items {
			q.stoneBytes += len(stone.item.Input)
		}
	}
}

// Next takes the best input from a queue that is not empty.
func (q *Queue) Next() *Job {
	q.picks++
	var job *Job
	switch {
	case q.entries.len() == 0, q.picks%4 == 0 && q.stones.len() > 0 && q.stones.best() > 0.25:
		job = q.stones.pop()
		q.stoneBytes -= len(job.Input)
		q.stonesTraced[job.via]++
		if q.keptStones < maxKeptStones && len(job.Input) < maxStoneBytes/maxKeptStones {
			q.keptStones++
			q.done = append(q.done, &Job{Input: job.Input, via: job.via, worth: job.worth})
		}
	default:
		// A mean can rise when a poor side is covered, which the ranking misses.
		if q.policy == Savior && q.picks%(1+q.entries.len()/64) == 0 {
			q.entries.rescore()
		}
		job = q.entries.pop()
		job.Input = job.Entry.Data
		q.done = append(q.done, &Job{Entry: job.Entry, worth: job.worth})
	}
	job.Depth = q.depth
	return job
}

// Fruitful records that a job gave new coverage, so that the branch that made
// it a stone earns more of them.
func (q *Queue) Fruitful(job *Job) {
	if job.Entry == nil {
		q.stonesTraced[job.via] = 0
	}
}

// Deepen queues every input again for a deeper pass, unless the pass just ended
// was at the limit.
func (q *Queue) Deepen(limit Depth) bool {
	if q.depth >= limit || len(q.done) == 0 {
		return false
	}
	q.depth++
	for _, job := range q.done {
		if job.Entry != nil {
			q.entries.push(job, job.Entry.NewEdge)
		} else {
			q.stones.push(job, true)
			q.stoneBytes += len(job.Input)
		}
	}
	q.done, q.keptStones = nil, 0
	return true
}

func (q *Queue) scoreEntry(job *Job) float64 {
	entry := job.Entry
	switch q.policy {
	case Savior:
		return q.planner.frontier.SaviorScore(entry)
	case Random:
		return job.worth
	case Smallest:
		return 1 / float64(1+len(entry.Data))
	case Stalled:
		return 0
	}
	// A trace costs a fixed part, and then grows with the run and its input.
	cost := 2*time.Millisecond + 10*entry.Cost + time.Duration(len(entry.Data))*time.Microsecond
	return (q.planner.frontier.totalPromise(entry) + q.planner.checkPromise(entry)) / math.Sqrt(cost.Seconds())
}

// TraceLimit is the time that a job may take to trace: in proportion to the
// uncovered sides along its path, of which a stone's are not known.
func TraceLimit(openSides int, depth Depth) time.Duration {
	limit := min(time.Second+time.Duration(openSides)*2*time.Millisecond, 5*time.Second)
	if depth > Quick {
		limit *= 4
	}
	return limit
}

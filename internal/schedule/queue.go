package schedule

import (
	"math"
	"math/rand/v2"
	"time"

	"lurcher/internal/program"
)

// Depth is how hard a job tries. Each pass over the inputs is one deeper than
// the last.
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
	// lineage sets apart the paths that differ only in an address that was pinned.
	lineage uint64
	// generation counts the stones between an entry and this one.
	generation int
}

// Bounds on the stones that wait, and on those kept for a deeper pass.
const (
	maxStones     = 8192
	maxStoneBytes = 64 << 20
	maxKeptStones = 1024
)

// The scores above which a stone competes with entries, and below which a deeper
// pass over the entries comes first.
const (
	goodStone = 0.25
	poorStone = 0.03
)

// Queue orders the inputs that wait to be traced.
type Queue struct {
	policy  Policy
	deepest Depth
	planner *Planner
	random  *rand.Rand
	entries ranking[*Job]
	stones  ranking[*Job]
	// stoneBytes is the size of the waiting stones.
	stoneBytes int
	// stonesTraced counts, by branch, the stones since one led to coverage.
	stonesTraced []uint32
	// laterEntries and laterStones hold the jobs of deeper passes, by depth.
	laterEntries, laterStones [Paths + 1][]*Job
	picks                     int
}

// NewQueue starts an empty queue whose last pass is at the given depth.
func NewQueue(policy Policy, deepest Depth, planner *Planner, seed uint64) *Queue {
	q := &Queue{
		policy:       policy,
		deepest:      deepest,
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

// Len is the number of jobs left, in this pass and the deeper ones.
func (q *Queue) Len() int {
	count := q.entries.len() + q.stones.len()
	for depth := range q.laterEntries {
		count += len(q.laterEntries[depth]) + len(q.laterStones[depth])
	}
	return count
}

// Add queues an entry of the corpus.
func (q *Queue) Add(entry *Entry) { q.Return(&Job{Entry: entry, worth: q.random.Float64()}) }

// Return queues again an entry's job that could not be done when it was taken.
func (q *Queue) Return(job *Job) { q.entries.push(job, job.Entry.NewEdge && q.policy != Stalled) }

// AddStone queues an answer to a goal of the parent job that brought no new
// coverage. narrow tells that few inputs satisfy the goal.
func (q *Queue) AddStone(input []byte, parent *Job, goal Goal, narrow bool) {
	worth := 0.02
	if narrow { // mutation passes any other condition unaided
		worth *= 10
	}
	if goal.Last { // the loop ended here, and now goes on
		worth *= 5
	}
	if parent.Depth == Paths { // breadth first, or the budget goes on one corner
		worth /= float64(1 + parent.generation*parent.generation)
	}
	stone := &Job{
		Input: input, From: goal.Event + 1, Depth: parent.Depth,
		via: goal.Branch, worth: worth, lineage: parent.lineage, generation: parent.generation + 1,
	}
	if goal.Pinned {
		stone.lineage = q.random.Uint64()
	}
	q.pushStone(stone)
}

func (q *Queue) pushStone(job *Job) {
	q.stones.push(job, true)
	q.stoneBytes += len(job.Input)
	for q.stones.len() > maxStones || q.stoneBytes > maxStoneBytes {
		q.stones.keep(q.stones.len() / 2)
		q.stoneBytes = 0
		for _, stone := range q.stones.items {
			q.stoneBytes += len(stone.item.Input)
		}
	}
}

// Next takes the best job from a queue that is not empty.
func (q *Queue) Next() *Job {
	q.picks++
	q.deepen()
	if q.entries.len() == 0 || q.picks%4 == 0 && q.stones.len() > 0 && q.stones.best() > goodStone {
		job := q.stones.pop()
		q.stoneBytes -= len(job.Input)
		q.stonesTraced[job.via]++
		return job
	}
	// A mean can rise when a poor side is covered, which the ranking misses.
	if q.policy == Savior && q.picks%(1+q.entries.len()/64) == 0 {
		q.entries.rescore()
	}
	job := q.entries.pop()
	job.Input = job.Entry.Data
	return job
}

// Done records that a job has been done, here or elsewhere, and keeps its input
// for the next pass. A stone that was fruitful earns its branch more stones.
func (q *Queue) Done(job *Job, fruitful bool) {
	if job.Entry == nil && fruitful {
		q.stonesTraced[job.via] = 0
	}
	if job.Depth >= q.deepest {
		return
	}
	next := *job
	next.Depth++
	if job.Entry != nil {
		q.laterEntries[next.Depth] = append(q.laterEntries[next.Depth], &next)
	} else if len(q.laterStones[next.Depth]) < maxKeptStones && len(job.Input) < maxStoneBytes/maxKeptStones {
		q.laterStones[next.Depth] = append(q.laterStones[next.Depth], &next)
	}
}

// deepen begins the next pass once this one has nothing of worth left.
func (q *Queue) deepen() {
	for depth := Thorough; depth <= q.deepest && q.entries.len() == 0; depth++ {
		if q.stones.len() > 0 && (depth > Thorough || q.stones.best() > poorStone) {
			return
		}
		for _, job := range q.laterEntries[depth] {
			q.Return(job)
		}
		q.laterEntries[depth] = nil
		if q.stones.len() == 0 {
			for _, job := range q.laterStones[depth] {
				q.pushStone(job)
			}
			q.laterStones[depth] = nil
		}
	}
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

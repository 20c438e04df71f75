package schedule

import (
	"container/heap"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"lurcher/internal/corpus"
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

// Job is an input to trace and solve: an entry of the corpus, or a stepping stone. That
// is an answer that covered nothing new, but took a side in a context or at an
// occurrence where no trace had.
type Job struct {
	Entry *corpus.Entry
	Stone []byte
	// From is the first event of the trace that the stone's parent did not share.
	From  int
	Depth Depth
	// Cost is the time of a run of the entry, or of the one that a stone stems from.
	Cost time.Duration
	// Left holds the goals that the job's earlier turns had no time for, and Digest
	// identifies the trace that they belong to.
	Left   []Goal
	Digest uint64

	// turns counts the earlier turns.
	turns int
	// via is the branch whose side the stone took.
	via          uint32
	worth, score float64
	// order breaks ties: stones and inputs with new edges first, then the oldest.
	order uint64
	// lineage sets apart the paths that differ only in an address that was pinned.
	lineage uint64
	// generation counts the stones between an entry and this one.
	generation int
}

// Bounds on the stones that wait, and on those kept for a deeper pass.
const (
	maxStones     = 8192
	maxStoneBytes = 8 << 20
	maxKeptStones = 1024
)

// A job gets up to maxTurns. Once maxLeft goals wait, only those that are owed join them.
const maxTurns, maxLeft = 64, 1 << 17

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
	length  atomic.Int64

	mu              sync.Mutex
	random          *rand.Rand
	entries, stones ranking
	// stoneBytes is the size of the waiting stones.
	stoneBytes int
	// left counts the goals that wait in entries' jobs.
	left int
	// stonesTraced counts, by branch, the stones since one led to coverage.
	stonesTraced []uint32
	// laterEntries and laterStones hold the jobs of deeper passes, by depth.
	laterEntries, laterStones [Paths + 1][]*Job
	pushes, picks             uint64
}

// NewQueue starts an empty queue whose last pass is at the given depth.
func NewQueue(policy Policy, deepest Depth, planner *Planner, seed uint64) *Queue {
	return &Queue{
		policy: policy, deepest: deepest, planner: planner, random: rand.New(rand.NewPCG(seed, 2)),
		stonesTraced: make([]uint32, len(planner.frontier.values)),
	}
}

// Len is the number of jobs left, in this pass and the deeper ones.
func (q *Queue) Len() int { return int(q.length.Load()) }

func (q *Queue) unlock() {
	count := len(q.entries) + len(q.stones)
	for depth := range q.laterEntries {
		count += len(q.laterEntries[depth]) + len(q.laterStones[depth])
	}
	q.length.Store(int64(count))
	q.mu.Unlock()
}

// Add queues an entry's job, which may be one that could not be done when it was taken.
func (q *Queue) Add(job *Job) {
	q.mu.Lock()
	defer q.unlock()
	q.pushEntry(job)
}

// pushEntry leaves the scoring to Next, which does it outside the lock.
func (q *Queue) pushEntry(job *Job) {
	q.pushes++
	q.left += len(job.Left)
	if job.worth, job.score, job.order = q.random.Float64(), math.Inf(1), q.pushes; !job.Entry.NewEdge && !job.Entry.Near || q.policy == Stalled {
		job.order |= 1 << 63
	}
	heap.Push(&q.entries, job)
}

// AddStone queues an answer to a goal of the parent job that brought no new
// coverage. narrow tells that few inputs satisfy the goal.
func (q *Queue) AddStone(input []byte, parent *Job, goal Goal, narrow bool) {
	stone := &Job{
		Stone: input, From: goal.Event + 1, Depth: parent.Depth, Cost: parent.Cost,
		via: goal.ID, worth: 0.02, lineage: parent.lineage, generation: parent.generation + 1,
	}
	if narrow { // mutation passes any other condition unaided
		stone.worth *= 10
	}
	if goal.Last { // the loop ended here, and now goes on
		stone.worth *= 5
	}
	if parent.Depth == Paths { // breadth first, or the budget goes on one corner
		stone.worth /= float64(1 + parent.generation*parent.generation)
	}
	q.mu.Lock()
	defer q.unlock()
	if goal.Aim == MoveAddress || goal.Aim == ReadEntry { // no branch shows another address
		stone.via, stone.lineage = 0, q.random.Uint64()
	}
	q.pushStone(stone)
}

func (q *Queue) scoreStone(job *Job) float64 {
	return job.worth / (1 + float64(q.stonesTraced[job.via])/16)
}

func (q *Queue) pushStone(job *Job) {
	q.pushes++
	job.score, job.order = q.scoreStone(job), q.pushes
	heap.Push(&q.stones, job)
	for q.stoneBytes += len(job.Stone); len(q.stones) > maxStones || q.stoneBytes > maxStoneBytes; {
		q.stones.rescore(q.scoreStone)
		for _, dropped := range q.stones[len(q.stones)/2:] {
			q.stoneBytes -= len(dropped.Stone)
		}
		q.stones = slices.Delete(q.stones, len(q.stones)/2, len(q.stones))
	}
}

// Next takes the best job, or nil if other workers have taken the last.
func (q *Queue) Next() *Job {
	q.mu.Lock()
	defer q.unlock()
	q.picks++
	q.deepen()
	if best := q.stones.best(q.scoreStone); best > 0 && (len(q.entries) == 0 || q.picks%4 == 0 && best > goodStone) {
		job := heap.Pop(&q.stones).(*Job)
		q.stoneBytes -= len(job.Stone)
		q.stonesTraced[job.via]++
		return job
	}
	// A mean can rise when a poor side is covered, which the ranking misses.
	if q.policy == Savior && q.picks%uint64(1+len(q.entries)/64) == 0 {
		for _, job := range q.entries {
			job.score = math.Inf(1)
		}
	}
	for len(q.entries) > 0 {
		job := heap.Pop(&q.entries).(*Job)
		was := job.score
		q.mu.Unlock()
		job.score = q.scoreEntry(job) // this walks the entry's whole path
		q.mu.Lock()
		if isCurrent(was, job.score) {
			q.left -= len(job.Left)
			return job
		}
		heap.Push(&q.entries, job)
	}
	return nil
}

// Resume queues a job again, for the goals that its turn had no time for.
func (q *Queue) Resume(job *Job, left []Goal, digest uint64) {
	q.mu.Lock()
	defer q.unlock()
	if q.left+len(left) > maxLeft || job.Entry == nil {
		left = slices.DeleteFunc(left, func(goal Goal) bool { return !goal.Owed && (job.Entry != nil || !goal.Last) })
	}
	if len(left) == 0 || job.turns+1 >= maxTurns {
		return
	}
	next := *job
	next.Left, next.Digest = slices.Clone(left), digest
	if next.turns++; job.Entry != nil {
		q.pushEntry(&next)
	} else {
		q.pushStone(&next)
	}
}

// Done records that a job has had a turn, here or elsewhere, and keeps its input
// for the next pass. A stone that was fruitful earns its branch more stones.
func (q *Queue) Done(job *Job, fruitful bool) {
	q.mu.Lock()
	defer q.unlock()
	if job.Entry == nil && fruitful {
		q.stonesTraced[job.via] = 0
	}
	if job.Depth >= q.deepest || job.Left != nil {
		return
	}
	next := *job
	next.Depth++
	if job.Entry != nil {
		q.laterEntries[next.Depth] = append(q.laterEntries[next.Depth], &next)
	} else if len(q.laterStones[next.Depth]) < maxKeptStones && len(job.Stone) < maxStoneBytes/maxKeptStones {
		q.laterStones[next.Depth] = append(q.laterStones[next.Depth], &next)
	}
}

// deepen begins the next pass once this one has nothing of worth left.
func (q *Queue) deepen() {
	for depth := Thorough; depth <= q.deepest && len(q.entries) == 0; depth++ {
		if q.stones.best(q.scoreStone) > poorStone {
			return
		}
		for _, job := range q.laterEntries[depth] {
			q.pushEntry(job)
		}
		q.laterEntries[depth] = nil
		if len(q.stones) == 0 {
			for _, job := range q.laterStones[depth] {
				q.pushStone(job)
			}
			q.laterStones[depth] = nil
		}
	}
}

func (q *Queue) scoreEntry(job *Job) float64 {
	entry, path := job.Entry, job.Entry.Sites()
	switch q.policy {
	case Savior:
		return q.planner.frontier.Outlook(path).Savior
	case Random:
		return job.worth
	case Smallest:
		return 1 / float64(1+entry.Size())
	case Stalled:
		return 0
	}
	// A job costs a fixed part, and then grows with the run, its path and its input. A path that
	// promises more also has more answers to run, so the cost counts more than in proportion.
	cost := time.Millisecond + 20*entry.Cost() + time.Duration(2*len(path)+entry.Size()/2)*time.Microsecond
	price := cost.Seconds() * math.Sqrt(cost.Seconds())
	if job.Left != nil {
		return q.planner.promise(job.Left) / float64(job.turns) / price
	}
	if entry.Near { // a small change may push its access out
		price /= 2
	}
	return (q.planner.frontier.Outlook(path).Promise + q.planner.checkPromise(path)) / price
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

package stage

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"lurcher/internal/execute"
)

// queue holds what waits for a stage. Its zero value is empty and ready.
type queue[T any] struct {
	mu     sync.Mutex
	items  []T
	length atomic.Int64
}

func (q *queue[T]) len() int { return int(q.length.Load()) }

func (q *queue[T]) push(item T) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.items = append(q.items, item)
	q.length.Add(1)
}

// startsWith reports whether there is an oldest item, and it passes the test.
func (q *queue[T]) startsWith(test func(T) bool) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.items) > 0 && test(q.items[0])
}

func (q *queue[T]) oldest() (item T, ok bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if ok = len(q.items) > 0; ok {
		item, q.items[0], q.items = q.items[0], item, q.items[1:]
		q.length.Add(-1)
	}
	return item, ok
}

func (q *queue[T]) newest() (item T, ok bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if last := len(q.items) - 1; last >= 0 {
		item, q.items[last], q.items, ok = q.items[last], item, q.items[:last], true
		q.length.Add(-1)
	}
	return item, ok
}

// suspect is an input that waits for a dearer run than it has had.
type suspect struct {
	input   []byte
	from    Origin
	outcome execute.Outcome
	// badAccesses are those that came before a crash.
	badAccesses []uint64
	// limit is the time-out that stopped it, and claimed the edges that only it has timed out on.
	limit   time.Duration
	claimed []uint32
}

func newSuspect(input []byte, from Origin, outcome execute.Outcome) suspect {
	return suspect{input: slices.Clone(input), from: from, outcome: outcome}
}

// hasRoom bounds a queue of suspects by their number and, taking them to be of one size, their bytes.
func hasRoom[T any](waiting *queue[T], input []byte, most int) bool {
	const mostBytes = 8 << 20
	return waiting.len() < most && waiting.len()*len(input) <= mostBytes
}

// marks is a set of small numbers, such as edges, or of hashes, which may collide.
type marks []atomic.Uint32

func newMarks(size int) marks { return make(marks, size/32+1) }

func (m marks) place(n uint64) (word *atomic.Uint32, bit uint32) {
	return &m[n/32%uint64(len(m))], 1 << (n % 32)
}

func (m marks) has(n uint64) bool {
	word, bit := m.place(n)
	return word.Load()&bit != 0
}

// add reports whether n is new.
func (m marks) add(n uint64) bool {
	word, bit := m.place(n)
	return word.Load()&bit == 0 && word.Or(bit)&bit == 0
}

// claim adds a run's edges, and returns those that were new.
func (m marks) claim(run *execute.Run) (claimed []uint32) {
	for count := range run.Taken() {
		if m.add(uint64(count.Edge)) {
			claimed = append(claimed, uint32(count.Edge))
		}
	}
	return claimed
}

func (m marks) release(claimed []uint32) {
	for _, edge := range claimed {
		word, bit := m.place(uint64(edge))
		word.And(^bit)
	}
}

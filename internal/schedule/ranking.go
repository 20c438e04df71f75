package schedule

import (
	"container/heap"
	"slices"
)

// ranking is a priority queue whose scores may fall while items wait. An item
// is scored again when it comes to the top, which is exact for falling scores
// and spares scoring everything after each job.
type ranking[T any] struct {
	items rankedItems[T]
	score func(T) float64
	count uint64
}

type ranked[T any] struct {
	item  T
	score float64
	// order breaks ties: favoured items first, then the oldest.
	order uint64
}

func (a ranked[T]) before(b ranked[T]) bool {
	if a.score != b.score {
		return a.score > b.score
	}
	return a.order < b.order
}

type rankedItems[T any] []ranked[T]

func (r rankedItems[T]) Len() int           { return len(r) }
func (r rankedItems[T]) Less(i, j int) bool { return r[i].before(r[j]) }
func (r rankedItems[T]) Swap(i, j int)      { r[i], r[j] = r[j], r[i] }
func (r *rankedItems[T]) Push(item any)     { *r = append(*r, item.(ranked[T])) }

func (r *rankedItems[T]) Pop() any {
	last := (*r)[len(*r)-1]
	(*r)[len(*r)-1] = ranked[T]{}
	*r = (*r)[:len(*r)-1]
	return last
}

func (r *ranking[T]) len() int { return len(r.items) }

func (r *ranking[T]) push(item T, winsTies bool) {
	r.count++
	order := r.count
	if !winsTies {
		order |= 1 << 63
	}
	heap.Push(&r.items, ranked[T]{item, r.score(item), order})
}

// best brings the top item's score up to date and returns it.
func (r *ranking[T]) best() float64 {
	// A tenth is close enough, and ends the rescoring early when all scores
	// have fallen alike.
	for {
		top := &r.items[0]
		was := top.score
		top.score = r.score(top.item)
		if top.score >= 0.9*was || was <= 0 {
			return top.score
		}
		heap.Fix(&r.items, 0)
	}
}

func (r *ranking[T]) pop() T {
	r.best()
	return heap.Pop(&r.items).(ranked[T]).item
}

// rescore scores every item again, for scores that may also rise.
func (r *ranking[T]) rescore() {
	for i := range r.items {
		r.items[i].score = r.score(r.items[i].item)
	}
	heap.Init(&r.items)
}

// keep drops all but the best items. A sorted slice is a valid heap.
func (r *ranking[T]) keep(count int) {
	r.rescore()
	slices.SortFunc(r.items, func(a, b ranked[T]) int {
		if a.before(b) {
			return -1
		}
		return 1
	})
	clear(r.items[count:])
	r.items = r.items[:count]
}

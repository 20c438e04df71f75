package schedule

import (
	"cmp"
	"container/heap"
	"slices"
)

// ranking is a priority queue of jobs, by the score that each had when last looked at.
type ranking []*Job

func compareJobs(a, b *Job) int {
	return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(a.order, b.order))
}

func (r ranking) Len() int           { return len(r) }
func (r ranking) Less(i, j int) bool { return compareJobs(r[i], r[j]) < 0 }
func (r ranking) Swap(i, j int)      { r[i], r[j] = r[j], r[i] }
func (r *ranking) Push(job any)      { *r = append(*r, job.(*Job)) }

func (r *ranking) Pop() any {
	last := (*r)[len(*r)-1]
	*r = slices.Delete(*r, len(*r)-1, len(*r))
	return last
}

// isCurrent reports whether a job's score has hardly fallen. A tenth is close enough,
// and ends the rescoring early when all scores have fallen alike.
func isCurrent(was, now float64) bool { return now >= 0.9*was || was <= 0 }

// best brings the top job's score up to date, which is exact for scores that only
// fall, and returns it. An empty ranking gives 0.
func (r *ranking) best(score func(*Job) float64) float64 {
	for len(*r) > 0 {
		top := (*r)[0]
		was := top.score
		if top.score = score(top); isCurrent(was, top.score) {
			return top.score
		}
		heap.Fix(r, 0)
	}
	return 0
}

// rescore scores every job again, and sorts them: a sorted slice is a valid heap.
func (r ranking) rescore(score func(*Job) float64) {
	for _, job := range r {
		job.score = score(job)
	}
	slices.SortFunc(r, compareJobs)
}

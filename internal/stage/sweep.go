package stage

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"lurcher/internal/corpus"
	"lurcher/internal/layout"
	"lurcher/internal/mutate"
	"lurcher/internal/schedule"
	"lurcher/internal/store"
)

const (
	// No entry is traced while mostSweeps, or inputs of mostSweptBytes, wait for the rest of their edits.
	mostSweeps     = 64
	mostSweptBytes = 16 << 20
	// sweepTime is an entry's turn, unless its trace took longer.
	sweepTime = 20 * time.Millisecond
	// placeBits is the width of a place's hash.
	placeBits = 22
)

// sweep traces an entry that reaches new code, and edits its sizes, records and tokens
// at the places that no earlier trace came to. Most bugs need no more than one such edit.
// It does not wait for solving, which spends far longer on each entry.
type sweep struct {
	solving *solving
	picked  pending
	// edges and places are those of the entries that were traced.
	edges, places marks
	waiting       queue[*swept]
	held          atomic.Int64
}

// swept is what is left of an entry's edits.
type swept struct {
	*layout.Sweep
	size int
	// cost is that of the entry's run, and turn is the time that it gets at once.
	cost, turn time.Duration
}

func newSweep(s *Session, solving *solving) Stage {
	p := &sweep{solving: solving, edges: newMarks(len(s.Target.Build.Edges)), places: newMarks(1 << placeBits)}
	s.onPick = append(s.onPick, func(entry *corpus.Entry) {
		if !s.NoSolve && p.hasNewEdge(entry) {
			p.picked.offer(entry)
		}
	})
	return p
}

func (p *sweep) edgesOf(entry *corpus.Entry) []uint32 {
	sites := entry.Sites()
	end, _ := slices.BinarySearch(sites, uint32(len(p.solving.session.Target.Build.Edges)))
	return sites[:end]
}

func (p *sweep) hasNewEdge(entry *corpus.Entry) bool {
	return slices.ContainsFunc(p.edgesOf(entry), func(edge uint32) bool { return !p.edges.has(uint64(edge)) })
}

// Budget is a fixed share, since the work ends by itself and its bugs should come early.
func (*sweep) Budget() schedule.Budget { return schedule.Budget{Part: 0.25} }

func (p *sweep) Ready() bool { return p.picked.len()+p.waiting.len() > 0 && p.solving.mayTrace() }

// Run takes turns among the entries, so that a slow one with many edits holds up no other.
func (p *sweep) Run(ctx context.Context, w *Worker) error {
	defer w.bookAsSolving(time.Now())
	// New entries get every other job or so.
	if p.waiting.len() == 0 || p.waiting.len() < mostSweeps && p.held.Load() < mostSweptBytes && w.random.IntN(2) == 0 {
		if parent := p.picked.take(w); parent != nil && p.hasNewEdge(parent.Entry) {
			return p.begin(ctx, w, parent)
		}
	}
	next, ok := p.waiting.oldest()
	if !ok {
		return nil
	}
	return p.resume(ctx, w, next)
}

func (p *sweep) begin(ctx context.Context, w *Worker, parent *parent) error {
	for _, edge := range p.edgesOf(parent.Entry) {
		p.edges.add(uint64(edge))
	}
	if quits, err := w.session.options.quits(w, parent); quits || err != nil {
		return err
	}
	next, err := p.solving.planSweep(ctx, w, parent, func(place uint64) bool { return p.places.add(place >> (64 - placeBits)) })
	if err != nil {
		return err
	}
	p.held.Add(int64(next.size))
	return p.resume(ctx, w, next)
}

func (p *sweep) resume(ctx context.Context, w *Worker, next *swept) error {
	done, err := next.run(ctx, w)
	if done {
		p.held.Add(-int64(next.size))
	} else {
		p.waiting.push(next)
	}
	return err
}

// planSweep traces an entry, and tells havoc of its fields.
func (v *solving) planSweep(ctx context.Context, w *Worker, parent *parent, isNew func(place uint64) bool) (*swept, error) {
	began := time.Now()
	traced, err := v.trace(ctx, w, parent.Data, schedule.Quick, max(10*sweepTime, 20*parent.Cost()))
	if err != nil {
		return nil, err
	}
	learnt := layout.Learn(traced, isNew)
	if len(parent.Hints.Fields) == 0 {
		w.session.Corpus.AddHints(parent.Entry, len(parent.Data), mutate.Hints{Fields: learnt.Numbers()})
	}
	return &swept{learnt.Sweep(), len(parent.Data), parent.Cost(), max(sweepTime, time.Since(began))}, nil
}

func (s *swept) run(ctx context.Context, w *Worker) (done bool, err error) {
	w.prepare(max(leastChildLimit, slowFactor*s.cost))
	for began := time.Now(); err == nil && ctx.Err() == nil && time.Since(began) < s.turn; {
		input, ok := s.Next()
		if !ok {
			return true, nil
		}
		if len(input) <= max(w.session.MaxLen, s.size) {
			_, err = w.try(input, FromSolver, nil)
		}
	}
	return false, err
}

// bookAsSolving adds a job of upkeep to the time of solving, to which its finds go.
func (w *Worker) bookAsSolving(began time.Time) {
	w.session.Count(func(totals *store.Stats) { totals.Solving.Seconds += time.Since(began).Seconds() })
}

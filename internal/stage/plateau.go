package stage

import (
	"math"
	"sync"
	"time"
)

const (
	// Finds have dried up once the edges have not grown by one part in growthStep for
	// leastDrought, and for one part in droughtPart of the session.
	growthStep   = 100
	leastDrought = 3 * time.Second
	droughtPart  = 8
	// A tactic gets between these multiples of havoc's time, by what each has lately found.
	leastTacticTime, mostTacticTime = 0.25, 1.5
	// mostSaved is the seconds of havoc's time that an idle tactic keeps a claim on.
	mostSaved = 0.05
)

// plateau tells when finds have dried up, and what havoc still yields.
type plateau struct {
	mu sync.Mutex
	// edges had last grown by a step at the time grown, to the number marked.
	edges, marked int
	began, grown  time.Time
	havoc         yield
}

// cover counts new edges, the seeds' too.
func (p *plateau) cover(edges int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.edges += edges; p.edges > p.marked+p.marked/growthStep {
		if p.marked, p.grown = p.edges, time.Now(); p.began.IsZero() {
			p.began = p.grown
		}
	}
}

// reached reports whether finds have dried up. They may start again.
func (p *plateau) reached() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.marked > 0 && time.Since(p.grown) > max(leastDrought, time.Since(p.began)/droughtPart)
}

// spend records a round of havoc, which tactics are measured against.
func (p *plateau) spend(cost time.Duration, gain float64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.havoc.add(cost, gain)
}

// yield is what some work has lately found in a second.
type yield struct{ gain, spent, total float64 }

func (y *yield) add(cost time.Duration, gain float64) {
	seconds := cost.Seconds()
	y.total += seconds
	fade := math.Exp2(-seconds / max(2, y.total/8))
	y.gain, y.spent = y.gain*fade+gain, y.spent*fade+seconds
}

// tactic is work that is done only on a plateau, and gets time by its yield.
type tactic struct {
	plateau *plateau
	// The plateau's lock guards these. next is the total of havoc's time at which it is due.
	yield yield
	next  float64
}

func (t *tactic) due() bool {
	p := t.plateau
	p.mu.Lock()
	waits := t.next > p.havoc.total
	p.mu.Unlock()
	return !waits && p.reached()
}

func (t *tactic) spend(cost time.Duration, gain float64) {
	// A tactic is taken to be as good as havoc, until it has had time for a find or two.
	const doubt = gainNewEdge
	p := t.plateau
	p.mu.Lock()
	defer p.mu.Unlock()
	t.yield.add(cost, gain)
	expected := t.yield.spent * (p.havoc.gain + doubt) / (p.havoc.spent + 1)
	ratio := (t.yield.gain + doubt) / (expected + doubt)
	t.next = max(t.next, p.havoc.total-mostSaved) + cost.Seconds()/min(max(ratio*ratio, leastTacticTime), mostTacticTime)
}

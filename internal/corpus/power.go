package corpus

import (
	"math/rand/v2"
	"sort"
	"sync"
	"sync/atomic"
	"time"
)

// RoundTime is the length of a round of mutation, so a slow input gets fewer runs in it.
const RoundTime = 4 * time.Millisecond

// baseWeight is the weight of a fresh input that no site favours.
const baseWeight = 0.05

// power is the power schedule. It spreads mutation over sites rather than over
// inputs: each site lends its worth to its favoured input, the smallest and fastest
// that shows it, in inverse proportion to the rounds that any input showing it has
// had. So new and rare edges come first.
type power struct {
	worth    func(site uint32) float32
	favoured []atomic.Pointer[Entry] // by site
	effort   []atomic.Uint32         // by site

	// running holds the running sum of the entries' weights, and picksLeft how often it may yet be used.
	running   atomic.Pointer[[]float32]
	picksLeft atomic.Int64
	weighing  sync.Mutex
}

// bulk ranks the entries that show one site. The constants keep noise in the cost,
// and a few bytes of length, from deciding.
func (e *Entry) bulk() float64 { return float64(e.Cost()+20*time.Microsecond) * float64(e.Size()+32) }

func (p *power) contend(entry *Entry) {
	bulk := entry.bulk()
	for _, site := range entry.Sites() {
		// The margin keeps a site from hopping between near equals, each of which
		// would be trimmed and probed anew.
		if holder := p.favoured[site].Load(); holder == nil || bulk < 0.8*holder.bulk() {
			p.favoured[site].CompareAndSwap(holder, entry)
		}
	}
}

// Pick chooses the input for one round of mutation. The corpus must not be empty.
func (c *Corpus) Pick(random *rand.Rand) *Entry {
	if c.running.Load() == nil {
		c.weigh()
	} else if c.picksLeft.Add(-1) <= 0 && c.weighing.TryLock() {
		c.weigh()
		c.weighing.Unlock()
	}
	running := *c.running.Load()
	point := random.Float32() * running[len(running)-1]
	entry := c.Entries()[sort.Search(len(running)-1, func(i int) bool { return running[i] >= point })]
	for _, site := range entry.Sites() {
		c.effort[site].Add(1)
	}
	entry.rounds.Add(1)
	return entry
}

// Credit records that mutating the entry gave a new one.
func (e *Entry) Credit() { e.finds.Add(1) }

func (c *Corpus) weigh() {
	entries := c.Entries()
	weights := make([]float32, len(entries))
	for site := range c.favoured {
		if holder := c.favoured[site].Load(); holder != nil && holder.index < len(entries) {
			weights[holder.index] += c.worth(uint32(site)) / float32(1+c.effort[site].Load())
		}
	}
	var sum float64
	for i, entry := range entries {
		weight := weights[i] + baseWeight*float32(1+entry.finds.Load())/float32(1+entry.rounds.Load())
		// A round of a few slow runs finds little, and overruns its time.
		sum += float64(weight) / (1 + float64(entry.Cost())/float64(RoundTime/8))
		weights[i] = float32(sum)
	}
	c.running.Store(&weights)
	// This keeps the cost of weighing at a few microseconds a pick.
	c.picksLeft.Store(int64(1 + (len(entries)+len(c.favoured)/4)/2000))
}

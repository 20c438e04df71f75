package schedule

import (
	"math/rand/v2"
	"sort"
	"time"
)

// Corpus is the power schedule. It spreads mutation over edges rather than over
// inputs: each edge lends weight to its favoured input, the smallest and
// fastest that covers it, in inverse proportion to the rounds that any input
// covering it has had. So new and rare edges come first, and among them those
// beside uncovered sides that reach many checks.
type Corpus struct {
	frontier *Frontier
	random   *rand.Rand
	entries  []*Entry
	favoured []*Entry // by edge
	effort   []uint32 // by edge
	running  []float64
	// stale counts down the picks that may use the present weights.
	stale int
}

// RoundTime is the length of a round, so a slow input gets fewer runs in it.
const RoundTime = 4 * time.Millisecond

// baseWeight is the weight of a fresh input that no edge favours.
const baseWeight = 0.05

// NewCorpus starts an empty corpus.
func NewCorpus(frontier *Frontier, seed uint64) *Corpus {
	return &Corpus{
		frontier: frontier,
		random:   rand.New(rand.NewPCG(seed, 1)),
		favoured: make([]*Entry, len(frontier.covered)),
		effort:   make([]uint32, len(frontier.covered)),
	}
}

// Add takes in an entry, covers its edges, and returns how many were new.
func (c *Corpus) Add(entry *Entry) int {
	fresh := 0
	for _, edge := range entry.Edges {
		if c.frontier.Cover(edge) {
			fresh++
		}
	}
	entry.NewEdge = fresh > 0
	c.entries = append(c.entries, entry)
	c.contend(entry)
	return fresh
}

// Shrink gives an entry shorter data that takes the same path.
func (c *Corpus) Shrink(entry *Entry, data []byte, cost time.Duration) {
	entry.Data, entry.Cost = data, cost
	c.contend(entry)
}

func (c *Corpus) contend(entry *Entry) {
	bulk := entry.bulk()
	for _, edge := range entry.Edges {
		// The margin keeps an edge from hopping between near equals, each of which
		// would be trimmed and probed anew.
		if holder := c.favoured[edge]; holder == nil || bulk < 0.8*holder.bulk() {
			c.favoured[edge] = entry
		}
	}
}

// Entries lists the corpus, oldest first. The list only ever grows.
func (c *Corpus) Entries() []*Entry { return c.entries }

// Pick chooses the input for one round of mutation. The corpus must not be empty.
func (c *Corpus) Pick() *Entry {
	if c.stale <= 0 {
		c.reweigh()
	}
	c.stale--
	at := sort.SearchFloat64s(c.running, c.random.Float64()*c.running[len(c.running)-1])
	entry := c.entries[at]
	for _, edge := range entry.Edges {
		c.effort[edge]++
	}
	entry.rounds++
	return entry
}

// Credit records that mutating the entry gave new entries.
func (c *Corpus) Credit(entry *Entry, finds int) { entry.finds += uint32(finds) }

// Any is an entry chosen evenly, to splice with.
func (c *Corpus) Any() *Entry { return c.entries[c.random.IntN(len(c.entries))] }

func (c *Corpus) reweigh() {
	for _, entry := range c.entries {
		entry.weight = baseWeight * float32(1+entry.finds) / float32(1+entry.rounds)
	}
	edges := c.frontier.Edges()
	for _, edge := range edges {
		if holder := c.favoured[edge]; holder != nil {
			holder.weight += c.frontier.lure(edge) / float32(1+c.effort[edge])
		}
	}
	c.running = c.running[:0]
	var sum float64
	for _, entry := range c.entries {
		// A round of a few slow runs finds little, and overruns its time.
		sum += float64(entry.weight) / (1 + float64(entry.Cost)/float64(RoundTime/8))
		c.running = append(c.running, sum)
	}
	// This keeps the cost of weighing at a few microseconds a pick.
	c.stale = 1 + (len(c.entries)+len(edges))/2000
}

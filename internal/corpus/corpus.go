// Package corpus holds the inputs that a campaign keeps: their bytes, within a
// memory budget, and which of them to mutate next. It is safe for concurrent use.
package corpus

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Disk keeps every input, so that memory need not.
type Disk interface {
	AddInput(data []byte) (hash string, added bool, err error)
	Input(hash string) ([]byte, error)
}

// Entry is an input of the corpus.
type Entry struct {
	Hash string
	// NewEdge is set if the input was the first to cover an edge.
	NewEdge bool
	// Near is set if it was kept for a record of headroom.
	Near bool

	size, cost atomic.Int64
	// sites is nil once dropped, and contents while they are only on disk.
	sites    atomic.Pointer[[]uint32]
	contents atomic.Pointer[Contents]
	// charged is the entry's part of Corpus.held.
	charged atomic.Int64
	// rounds counts the rounds of mutation that it has had, and finds the entries that they gave.
	rounds, finds atomic.Uint32
	index         int
	// wholeCost is the cost before trimming.
	wholeCost time.Duration
}

// Size is the length of the input, as far as it has been trimmed.
func (e *Entry) Size() int { return int(e.size.Load()) }

// Cost is the time of one run of the fuzz program.
func (e *Entry) Cost() time.Duration { return time.Duration(e.cost.Load()) }

// Sites lists in order the sites of the input's features, edges first. It is empty
// for an entry that no site favours, once memory has run short.
func (e *Entry) Sites() []uint32 {
	if sites := e.sites.Load(); sites != nil {
		return *sites
	}
	return nil
}

// Corpus is the entries of one session.
type Corpus struct {
	disk Disk
	power
	cache

	mu      sync.RWMutex
	entries []*Entry // only grows
	byHash  map[string]*Entry
}

// New starts an empty corpus that holds about budget bytes in memory. worth is the
// value of mutating an input that shows a site.
func New(disk Disk, budget int64, sites int, worth func(site uint32) float32) *Corpus {
	c := &Corpus{disk: disk, byHash: make(map[string]*Entry)}
	c.budget, c.worth = budget, worth
	c.favoured, c.effort = make([]atomic.Pointer[Entry], sites), make([]atomic.Uint32, sites)
	return c
}

// Add saves an input and returns its entry, or nil if the corpus has it already.
func (c *Corpus) Add(data []byte, sites []uint32, cost time.Duration, newEdge bool) (*Entry, error) {
	return c.add(&Entry{NewEdge: newEdge}, data, sites, cost)
}

// AddNear is Add for the holder of a record.
func (c *Corpus) AddNear(data []byte, sites []uint32, cost time.Duration) (*Entry, error) {
	return c.add(&Entry{Near: true}, data, sites, cost)
}

func (c *Corpus) add(entry *Entry, data []byte, sites []uint32, cost time.Duration) (*Entry, error) {
	hash, _, err := c.disk.AddInput(data)
	if err != nil {
		return nil, err
	}
	entry.Hash, entry.wholeCost = hash, cost
	entry.sites.Store(&sites)
	entry.size.Store(int64(len(data)))
	entry.cost.Store(int64(cost))
	c.mu.Lock()
	if c.byHash[hash] != nil {
		c.mu.Unlock()
		return nil, nil
	}
	entry.index = len(c.entries)
	c.entries, c.byHash[hash] = append(c.entries, entry), entry
	c.mu.Unlock()
	c.contend(entry)
	c.replace(entry, nil, &Contents{Data: slices.Clone(data)})
	return entry, nil
}

// Has reports whether the input with this hash is an entry.
func (c *Corpus) Has(hash string) bool {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.byHash[hash] != nil
}

// Entries lists the corpus, oldest first.
func (c *Corpus) Entries() []*Entry {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.entries
}

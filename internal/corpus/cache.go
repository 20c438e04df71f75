package corpus

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"lurcher/internal/mutate"
)

// mostTokens bounds the tokens that gather in an entry over generations.
const mostTokens = 512

// Contents are an entry's bytes and what is known of them. They are replaced as a
// whole, never changed. What is dropped from memory comes back as the disk has it.
type Contents struct {
	Data  []byte
	Hints mutate.Hints
}

func (c *Contents) footprint() int {
	const token, field, offset = 8, 16, 8 // most lists of tokens are shared
	return len(c.Data) + token*len(c.Hints.Tokens) + field*len(c.Hints.Fields) + offset*(len(c.Hints.Hot)+len(c.Hints.Changed))
}

type cache struct {
	budget   int64
	held     atomic.Int64
	evicting sync.Mutex
}

// Load returns an entry's contents, from the disk if need be.
func (c *Corpus) Load(entry *Entry) (*Contents, error) {
	if contents := entry.contents.Load(); contents != nil {
		return contents, nil
	}
	data, err := c.disk.Input(entry.Hash)
	if err != nil {
		return nil, err
	}
	contents := &Contents{Data: data}
	entry.size.Store(int64(len(data)))
	entry.cost.Store(int64(entry.wholeCost))
	c.replace(entry, nil, contents)
	return contents, nil
}

// Donor is the data of an entry chosen evenly, to splice with. It is nil if a few
// tries meet none that is in memory.
func (c *Corpus) Donor(random *rand.Rand) []byte {
	const tries = 8
	entries := c.Entries()
	for range tries {
		if contents := entries[random.IntN(len(entries))].contents.Load(); contents != nil {
			return contents.Data
		}
	}
	return nil
}

// Shrink gives an entry shorter data that takes the same path.
func (c *Corpus) Shrink(entry *Entry, data []byte, cost time.Duration) {
	entry.size.Store(int64(len(data)))
	entry.cost.Store(int64(cost))
	c.contend(entry)
	if old := entry.contents.Load(); old != nil {
		shorter := &Contents{Data: slices.Clone(data), Hints: old.Hints}
		if !bytes.HasPrefix(old.Data, data) { // the offsets have moved
			shorter.Hints = mutate.Hints{Tokens: old.Hints.Tokens}
		}
		c.replace(entry, old, shorter)
	}
}

// AddHints merges what was learnt about an entry when it had the given size.
func (c *Corpus) AddHints(entry *Entry, size int, more mutate.Hints) {
	old := entry.contents.Load()
	if old == nil {
		return
	}
	merged := *old
	hints := &merged.Hints
	if len(hints.Tokens) == 0 {
		hints.Tokens = more.Tokens // a child shares its parent's
	} else if len(more.Tokens) > 0 {
		hints.Tokens = slices.Concat(hints.Tokens, more.Tokens)
	}
	hints.Tokens = hints.Tokens[max(0, len(hints.Tokens)-mostTokens):]
	if size == len(old.Data) && len(more.Fields)+len(more.Hot) > 0 {
		hints.Fields, hints.Hot = more.Fields, more.Hot
	}
	if size == len(old.Data) && more.Changed != nil {
		hints.Changed = more.Changed
	}
	c.replace(entry, old, &merged)
}

// replace does nothing if another worker has replaced old first.
func (c *Corpus) replace(entry *Entry, old, contents *Contents) {
	if !entry.contents.CompareAndSwap(old, contents) {
		return
	}
	charge := int64(contents.footprint() + 4*len(entry.Sites()))
	if c.held.Add(charge-entry.charged.Swap(charge)) > c.budget && c.evicting.TryLock() {
		defer c.evicting.Unlock()
		c.evict()
	}
}

// evict frees a quarter of the budget. The oldest entries that no site favours go
// first, and lose their sites too: those only serve to rank them. The favoured
// keep theirs, which the size of the program bounds.
func (c *Corpus) evict() {
	entries := c.Entries()
	favoured := make([]bool, len(entries))
	for site := range c.favoured {
		if holder := c.favoured[site].Load(); holder != nil && holder.index < len(entries) {
			favoured[holder.index] = true
		}
	}
	for _, dropFavoured := range []bool{false, true} {
		for i, entry := range entries {
			if c.held.Load() <= c.budget*3/4 {
				return
			}
			if favoured[i] != dropFavoured {
				continue
			}
			if entry.contents.Store(nil); !dropFavoured {
				entry.sites.Store(nil)
			}
			c.held.Add(-entry.charged.Swap(0))
		}
	}
}

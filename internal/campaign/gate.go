package campaign

import (
	"slices"
	"sync"
	"sync/atomic"

	"lurcher/internal/store"
)

// gate ends a session at its first failing finding.
type gate struct {
	// fails is Config.Fails.
	fails  func([]*store.Finding) bool
	stop   func()
	closed atomic.Bool

	mu sync.Mutex
	// watching is set once the findings of earlier sessions have been replayed, since
	// they may be fixed. seen are the findings that fails was last given.
	watching bool
	seen     []*store.Finding
}

// checkEarlierFindings starts the watch, once a worker has replayed the folder's findings.
func (c *campaign) checkEarlierFindings() {
	c.gate.mu.Lock()
	c.gate.watching = true
	c.gate.mu.Unlock()
	if c.checkFindings(); c.gate.closed.Load() {
		c.Note("stopping at once, since a known input fails: to go on to new findings, give --baseline the campaign's own folder")
	}
}

func (c *campaign) checkFindings() {
	g := &c.gate
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.fails == nil || !g.watching {
		return
	}
	findings := c.Registry.Findings()
	if g.seen != nil && slices.Equal(findings, g.seen) {
		return
	}
	if g.seen = findings; g.fails(findings) {
		g.closed.Store(true)
		g.stop()
	}
}

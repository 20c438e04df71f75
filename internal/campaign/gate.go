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
	// passed are the findings that fails last saw. It is nil until those of earlier
	// sessions have been replayed, since they may be fixed.
	passed []*store.Finding
}

// checkEarlierFindings opens the watch, once a worker has replayed the folder's findings.
func (c *campaign) checkEarlierFindings() {
	c.gate.mu.Lock()
	c.gate.passed = []*store.Finding{}
	c.gate.mu.Unlock()
	if c.checkFindings(); c.gate.closed.Load() {
		c.Note("stopping at once, since a known input still fails: to look for new findings, name this folder with --baseline too")
	}
}

func (c *campaign) checkFindings() {
	g := &c.gate
	if g.fails == nil {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	findings := c.Registry.Findings()
	if g.passed == nil || slices.Equal(findings, g.passed) {
		return
	}
	if g.passed = findings; g.fails(findings) {
		g.closed.Store(true)
		g.stop()
	}
}

package trace

import (
	"lurcher/internal/program"
	"lurcher/internal/program/wire"
)

// ContextID names a stack of calls within one trace. Zero is the empty stack.
type ContextID uint32

type call struct {
	parent ContextID
	site   program.SiteID
}

type context struct {
	call
	hash uint64
}

// contexts gives equal stacks one id, though the runtime may have made several
// nodes for them.
type contexts struct {
	all    []context
	byCall map[call]ContextID
	// recent caches the contexts of nodes; node 0 is context 0.
	recent [1 << 10]struct {
		node uint32
		id   ContextID
	}
}

func (c *contexts) reset() {
	if c.byCall == nil {
		c.byCall = map[call]ContextID{}
	}
	c.all = append(c.all[:0], context{})
	clear(c.byCall)
	clear(c.recent[:])
}

func (t *Trace) context(node uint32) (ContextID, bool) { return t.internContext(node, wire.Frames) }

func (t *Trace) internContext(node uint32, room int) (ContextID, bool) {
	c := &t.contexts
	cached := &c.recent[node%uint32(len(c.recent))]
	if node == 0 {
		return 0, true
	} else if cached.node == node {
		return cached.id, true
	}
	if room == 0 || int(node) >= len(t.nodes) {
		return 0, false
	}
	raw := t.nodes[node]
	if raw.Op != wire.OpContext || raw.Rest >= uint64(len(t.manifest.Sites)) {
		return 0, false
	}
	parent, ok := t.internContext(raw.A, room-1)
	if !ok {
		return 0, false
	}
	key := call{parent, program.SiteID(raw.Rest)}
	id, known := c.byCall[key]
	if !known {
		id = ContextID(len(c.all))
		hash := (c.all[parent].hash + raw.Rest + 1) * 0x9e3779b97f4a7c15
		c.all = append(c.all, context{key, hash ^ hash>>29})
		c.byCall[key] = id
	}
	cached.node, cached.id = node, id
	return id, true
}

// ContextHash identifies a context across the runs of one build.
func (t *Trace) ContextHash(id ContextID) uint64 { return t.contexts.all[id].hash }

// CallSites lists the calls in progress in a context, the innermost first.
func (t *Trace) CallSites(id ContextID) []program.SiteID {
	var sites []program.SiteID
	for ; id != 0; id = t.contexts.all[id].parent {
		sites = append(sites, t.contexts.all[id].site)
	}
	return sites
}

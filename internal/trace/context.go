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
	byNode map[uint32]ContextID
	// Most events have the context of the one before.
	lastNode uint32
	last     ContextID
}

func (c *contexts) reset() {
	if c.byCall == nil {
		c.byCall, c.byNode = map[call]ContextID{}, map[uint32]ContextID{}
	}
	c.all, c.lastNode, c.last = append(c.all[:0], context{}), 0, 0
	clear(c.byCall)
	clear(c.byNode)
}

func (t *Trace) context(node uint32) (id ContextID, ok bool) {
	if c := &t.contexts; node != c.lastNode {
		if id, ok = t.internContext(node, wire.Frames); !ok {
			return 0, false
		}
		c.lastNode, c.last = node, id
	}
	return t.contexts.last, true
}

func (t *Trace) internContext(node uint32, room int) (ContextID, bool) {
	c := &t.contexts
	if id, known := c.byNode[node]; known || node == 0 {
		return id, true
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
	c.byNode[node] = id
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

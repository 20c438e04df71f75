package trace

import "lurcher/internal/program/wire"

// maxDistance is how many operators may lie between a result and its use. A
// value that has gone through more, as in a hash, says little about the use.
const maxDistance = 48

// Consequence returns the first later event at which the result of the Check at
// Events[index] is an allocation's size, a copy's length or part of an address.
// An index that is masked or reduced to fit its table does not count.
func (t *Trace) Consequence(index int) (sink Event, ok bool) {
	e := t.Events[index]
	if e.Kind != Check || e.operands[3] == 0 {
		return Event{}, false
	}
	if t.sinks == nil {
		t.findSinks()
	}
	if found := t.sinks[index]; found != 0 {
		return t.Events[found], true
	}
	return Event{}, false
}

// findSinks sets sinks[i] to the index of the consequence of event i, if it has one.
func (t *Trace) findSinks() {
	t.sinks = make([]int32, len(t.Events))
	// The checks whose result has found no use yet. The runtime may make one node
	// twice, so results are matched by content.
	waiting := map[wire.Node][]int{}
	// A node is visited again only with more distance left, or after a check that
	// gave it as its result.
	reached := make([]uint8, len(t.nodes))
	var visit func(id uint32, sink int, left uint8)
	visit = func(id uint32, sink int, left uint8) {
		if id == 0 || int(id) >= len(t.nodes) || left <= reached[id] {
			return
		}
		reached[id] = left
		raw := t.nodes[id]
		for _, check := range waiting[raw] {
			t.sinks[check] = int32(sink)
		}
		delete(waiting, raw)
		next := operands(raw)
		if raw.Op == wire.OpIte || raw.Op == wire.OpLookup {
			// A value that only chooses among others does not reach the result.
			next[0] = 0
		}
		for _, operand := range next {
			visit(operand, sink, left-1)
		}
	}
	for i, e := range t.Events {
		switch result := e.operands[3]; {
		case e.Kind == Check && result != 0:
			waiting[t.nodes[result]] = append(waiting[t.nodes[result]], i)
			reached[result] = 0
		case e.Kind == Access || e.Kind == Copy:
			visit(e.operands[1], i, maxDistance)
			visit(e.operands[0], i, maxDistance)
		case e.Kind == Alloc:
			visit(e.operands[0], i, maxDistance)
		}
	}
}

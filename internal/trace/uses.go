package trace

import (
	"iter"

	"lurcher/internal/program/wire"
)

// Role is what the program used a value for.
type Role uint8

// The roles.
const (
	// Visit is the first event at a place, whatever its values.
	Visit Role = iota
	// Position is a pointer, or the argument of a seek, that led to the input's byte At.
	Position
	// Extent is the number of bytes, Value, that were taken from the input at At.
	Extent
	// Amount is an allocation's size, a copy's length or a pinned value, and Address an access's.
	Amount
	Address
	// Order and Equality are comparisons. The terms are those of the left operand less
	// the right, and Value is what they must add for the two to be equal.
	Order
	Equality
)

// Use is a value that the program worked out from its input, and what for.
type Use struct {
	Role Role
	// First is set if the run had not been at the Place before.
	First bool
	// Event is the index of the event, or of the next one for a Position or an Extent.
	Event int
	// Site stands for the code and its innermost callers, and Place for the side that it
	// took too. They are the same in every run of a build.
	Site, Place uint64
	Terms       []Term
	Value       int64
	// At is an offset in the input. For a Visit it is that of the bytes that it depends on, or -1.
	At int
	// Loads is the number of the run's loads that came before.
	Loads int
}

// Load is some bytes of the input that the program loaded, as a rule for the first time.
type Load struct {
	Start, End int
	node       uint32
}

// inputRange tells that a position or a length stood for the input from an offset on.
type inputRange struct {
	position, length, offset uint32
	event                    int
}

// uses holds the memory that Uses keeps from one trace to the next.
type uses struct {
	ranges []inputRange
	slopes slopes
	loads  []Load
	// sources has, by node, one more than the least and the greatest offset that it reads.
	sources [][2]uint32
	callers []uint64
	places  counts
}

func (t *Trace) addRange(raw wire.Event) bool {
	ids := raw.Operands
	if int(max(ids[0], ids[1])) >= len(t.nodes) {
		return false
	}
	t.uses.ranges = append(t.uses.ranges, inputRange{ids[0], ids[1], ids[3], len(t.Events)})
	return true
}

// Uses returns the run's loads and the uses of its values, each in order. They are
// valid as long as the trace. Only comparisons, positions and extents are listed more
// than once for a place.
func (t *Trace) Uses() ([]Load, iter.Seq[Use]) {
	u := &t.uses
	u.findLoads(t.nodes, len(t.Input)-t.tailSize)
	return u.loads, func(yield func(Use) bool) {
		u.slopes.reset(t.nodes)
		u.places.reset()
		u.hashCallers(t.contexts.all)
		var found []Use
		ranges, loads := u.ranges, 0
		for i, e := range t.Events {
			// Nodes are numbered in the order of their making, which dates the event.
			for loads < len(u.loads) && u.loads[loads].node <= max(e.operands[0], e.operands[1]) {
				loads++
			}
			isLast := i == len(t.Events)-1
			for found = found[:0]; len(ranges) > 0 && (ranges[0].event <= i || isLast); ranges = ranges[1:] {
				found = u.appendRange(found, ranges[0])
			}
			for _, use := range u.appendEvent(found, e) {
				if use.Event, use.Loads = i, loads; !yield(use) {
					return
				}
			}
		}
	}
}

func (u *uses) findLoads(nodes []wire.Node, size int) {
	u.loads, u.sources = u.loads[:0], zeroed(u.sources, len(nodes))
	for id, n := range nodes {
		if n.Op == wire.OpInput && n.Rest < uint64(size) && n.Width >= 8 {
			u.loads = append(u.loads, Load{int(n.Rest), min(int(n.Rest)+int(n.Width/8), size), uint32(id)})
			u.sources[id] = [2]uint32{uint32(n.Rest) + 1, uint32(n.Rest) + 1}
			continue
		}
		var least, most uint32
		for _, operand := range operands(n) {
			if int(operand) < id {
				least, most = min(least-1, u.sources[operand][0]-1)+1, max(most, u.sources[operand][1])
			}
		}
		u.sources[id] = [2]uint32{least, most}
	}
}

func (u *uses) hashCallers(contexts []context) {
	const callers = 3
	u.callers = zeroed(u.callers, len(contexts))
	for i := range contexts {
		for id, depth := ContextID(i), 0; id != 0 && depth < callers; id, depth = contexts[id].parent, depth+1 {
			u.callers[i] = mix(u.callers[i], uint64(contexts[id].site))
		}
	}
}

func mix(hash, value uint64) uint64 {
	hash = (hash + value + 1) * 0x9e3779b97f4a7c15
	return hash ^ hash>>29 | 1
}

func (u *uses) terms(id uint32) []Term { return u.slopes.of(id, uint32(len(u.slopes.nodes))) }

func (u *uses) appendRange(found []Use, r inputRange) []Use {
	if terms := u.terms(r.position); len(terms) > 0 {
		found = append(found, Use{Role: Position, Terms: terms, At: int(r.offset)})
	}
	if terms := u.terms(r.length); len(terms) > 0 {
		found = append(found, Use{Role: Extent, Terms: terms, At: int(r.offset), Value: int64(u.slopes.nodes[r.length].Value)})
	}
	return found
}

func (u *uses) appendEvent(found []Use, e Event) []Use {
	use := Use{Site: mix(u.callers[e.Context], uint64(e.ID)<<3|uint64(e.Kind))}
	use.Place = mix(use.Site, uint64(e.Taken))
	if use.First = u.places.next(use.Place) == 0; use.First {
		use.At = u.source(e)
		found = append(found, use)
	}
	add := func(role Role, id uint32) {
		if use.Role, use.Terms = role, u.terms(id); len(use.Terms) > 0 {
			found = append(found, use)
		}
	}
	switch {
	case e.Kind == Branch:
		const depth = 3
		return u.appendComparisons(found, use, e.operands[0], depth)
	case !use.First:
	case e.Kind == Alloc || e.Kind == Pin:
		add(Amount, e.operands[0])
	case e.Kind == Access || e.Kind == Copy:
		add(Address, e.operands[0])
		add(Amount, e.operands[1])
	}
	return found
}

// source is the start of what an event reads if that lies together, as a word does
// with the bytes that a model looks at after it, and else the last of it.
func (u *uses) source(e Event) int {
	const together = 256
	sources := u.sources[e.operands[0]]
	if length := u.sources[e.operands[1]]; e.Kind == Copy && length[0] != 0 {
		sources = length
	}
	if sources[1]-sources[0] > together {
		return int(sources[1]) - 1
	}
	return int(sources[0]) - 1
}

// appendComparisons looks into a condition, which may join several.
func (u *uses) appendComparisons(found []Use, use Use, id uint32, depth int) []Use {
	n := u.slopes.nodes[id]
	switch op := n.Op & wire.OpMask; {
	case n.Width != 1 || depth == 0:
	case op >= wire.OpEq && op <= wire.OpSle:
		if use.Role = Order; op <= wire.OpNe {
			use.Role = Equality
		}
		left, right := u.slopes.pair(id, n)
		if use.Value = right.signed() - left.signed(); op == wire.OpUlt || op == wire.OpUle {
			use.Value = int64(right.value - left.value)
		}
		if use.Terms = left.terms; len(right.terms) > 0 && len(u.slopes.terms) <= maxAllTerms {
			use.Terms = u.slopes.sum(left.terms, 1, right.terms, -1, 64)
		}
		if len(use.Terms) > 0 {
			found = append(found, use)
		}
	case op == wire.OpIte || op >= wire.OpAnd && op <= wire.OpXor:
		for _, operand := range operands(n) {
			if operand != 0 && operand < id {
				use.Site, use.Place = mix(use.Site, 0), mix(use.Place, 0)
				found = u.appendComparisons(found, use, operand, depth-1)
			}
		}
	}
	return found
}

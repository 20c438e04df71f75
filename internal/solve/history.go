package solve

// entry is an index in a history; 0 is none.
type entry int32

// history holds many chains of values, each from newest to oldest. Besides its predecessor, an
// entry points to a farther ancestor, chosen as in a skew-binary list, so finding the value at
// some prefix takes logarithmic time even for a loop bound that tightens at every turn.
type history[T any] struct {
	entries []historyEntry[T]
}

type historyEntry[T any] struct {
	since          position
	previous, jump entry
	depth          int32
	value          T
}

func (h *history[T]) reset() { h.entries = append(h.entries[:0], historyEntry[T]{}) }

// push returns the new head of the chain that ended in newest.
func (h *history[T]) push(newest entry, since position, value *T) entry {
	parent := &h.entries[newest]
	if newest != 0 && parent.since == since {
		parent.value = *value
		return newest
	}
	jump, farther := newest, &h.entries[parent.jump]
	if parent.depth-farther.depth == farther.depth-h.entries[farther.jump].depth {
		jump = farther.jump
	}
	h.entries = append(h.entries, historyEntry[T]{since, newest, jump, parent.depth + 1, *value})
	return entry(len(h.entries) - 1)
}

// at returns the newest value of a chain that holds for prefix, or nil.
func (h *history[T]) at(e entry, prefix position) *T {
	for e != 0 {
		switch current := &h.entries[e]; {
		case current.since <= prefix:
			return &current.value
		case h.entries[current.jump].since > prefix:
			e = current.jump
		default:
			e = current.previous
		}
	}
	return nil
}

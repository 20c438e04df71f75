package cluster

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"
)

// amount is a counter's value, or what is added to it.
type amount struct{ counter, value uint32 }

// counts holds the campaign's counters. Every node folds the event log to the same
// values, and takes the greater of those and its own. So reading the log again, as
// after a resume, counts nothing twice.
type counts struct {
	own, logged map[uint32]uint32
	// raised holds the counters that the campaign has yet to hear of.
	raised map[uint32]bool
	// unchecked tells that some of own may be above logged.
	unchecked bool
}

func newCounts() counts {
	return counts{own: make(map[uint32]uint32), logged: make(map[uint32]uint32), raised: make(map[uint32]bool)}
}

func (c *counts) forgetLog() { clear(c.logged) }

// hear folds in a job's amounts, which add up, or else a floor's.
func (c *counts) hear(amounts []amount, additive bool) {
	for _, a := range amounts {
		value := max(c.logged[a.counter], a.value)
		if additive {
			value = uint32(min(uint64(c.logged[a.counter])+uint64(a.value), math.MaxInt32))
		}
		c.logged[a.counter] = value
		if value > c.own[a.counter] {
			c.own[a.counter], c.raised[a.counter] = value, true
		}
	}
}

// missing lists, once after each time that unchecked is set, the counters on which
// the log is behind.
func (c *counts) missing() (amounts []amount) {
	if !c.unchecked {
		return nil
	}
	c.unchecked = false
	for counter, value := range c.own {
		if value > c.logged[counter] {
			amounts = append(amounts, amount{counter, value})
		}
	}
	return amounts
}

// Counts visits the counters that other nodes have raised since the last call.
func (n *Node) Counts(visit func(counter, total uint32)) {
	n.mu.Lock()
	raised := make([]amount, 0, len(n.counts.raised))
	for counter := range n.counts.raised {
		raised = append(raised, amount{counter, n.counts.own[counter]})
	}
	clear(n.counts.raised)
	n.mu.Unlock()
	for _, a := range raised {
		visit(a.counter, a.value)
	}
}

// encodeAmounts sorts the amounts, and writes each as two varints: the step from
// the counter before, and the value. It returns one part or more, of at most room bytes.
func encodeAmounts(amounts []amount, room int) (parts [][]byte) {
	slices.SortFunc(amounts, func(a, b amount) int { return cmp.Compare(a.counter, b.counter) })
	var part []byte
	var previous uint32
	for _, a := range amounts {
		if len(part)+2*binary.MaxVarintLen32 > room {
			parts, part, previous = append(parts, part), nil, 0
		}
		part = binary.AppendUvarint(binary.AppendUvarint(part, uint64(a.counter-previous)), uint64(a.value))
		previous = a.counter
	}
	return append(parts, part)
}

// decodeAmounts fails on a counter that is not below limit.
func decodeAmounts(data []byte, limit uint32) (amounts []amount, ok bool) {
	var counter uint64
	for len(data) > 0 {
		var pair [2]uint64
		for i := range pair {
			value, size := binary.Uvarint(data)
			if size <= 0 || value > math.MaxInt32 {
				return nil, false
			}
			pair[i], data = value, data[size:]
		}
		if counter += pair[0]; counter >= uint64(limit) {
			return nil, false
		}
		amounts = append(amounts, amount{uint32(counter), uint32(pair[1])})
	}
	return amounts, true
}

package trace

import (
	"encoding/binary"

	"lurcher/internal/expr"
	"lurcher/internal/program/wire"
)

// Entry is one of the other values in a table that was read at a pinned address.
type Entry struct {
	// Address is the first place that holds it, and Value stands for it across runs.
	Address, Value uint64
}

const entrySize = 16

// listing is where the entries of a table lie in the trace memory.
type listing struct{ address, offset, count uint32 }

// addListing files a listing under the event that follows it, which is the read.
func (t *Trace) addListing(raw wire.Event) bool {
	l := listing{raw.Operands[0], raw.Operands[1], raw.Operands[2]}
	if int(l.offset)+int(l.count)*entrySize > len(t.tables) {
		return false
	}
	t.listings[len(t.Events)] = l
	return true
}

// Entries lists what else the Access or Copy at Events[index] could read from its table.
// Only the first read of a table at each site has any.
func (t *Trace) Entries(index int) []Entry {
	l := t.listings[index]
	if l.address != t.Events[index].operands[0] {
		return nil
	}
	entries := make([]Entry, l.count)
	for i := range entries {
		raw := t.tables[int(l.offset)+i*entrySize:]
		entries[i] = Entry{binary.LittleEndian.Uint64(raw), binary.LittleEndian.Uint64(raw[8:])}
	}
	return entries
}

// Reads returns the goal that an Access or Copy reads the entry.
func (t *Trace) Reads(e Event, entry Entry) expr.ID {
	g, address := t.Graph, t.nodeOrZero(e.operands[0])
	return g.Compare(expr.Eq, address, g.Const(g.Width(address), entry.Address))
}

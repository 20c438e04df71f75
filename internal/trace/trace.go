package trace

import (
	"slices"

	"lurcher/internal/argv"
	"lurcher/internal/execute"
	"lurcher/internal/expr"
	"lurcher/internal/program"
	"lurcher/internal/program/wire"
)

// Trace is one concolic run. Its nodes enter Graph only when a method needs
// them, so a long trace of which little is solved stays cheap.
type Trace struct {
	Graph *expr.Graph
	Input []byte
	// Events holds what depended on the input, in the order it happened. An
	// event that repeats an earlier one exactly is usually left out.
	Events  []Event
	Outcome execute.Outcome
	// Nodes counts the nodes that the run made.
	Nodes int
	// InputBytes counts the bytes of the input that the program read.
	InputBytes int
	// Losses has one entry for each reason and site, the most frequent first.
	Losses []Loss
	// Truncated says why the trace ends before the run did, or is empty.
	Truncated string

	tailSize    int // the bytes of Input that hold its options
	manifest    *program.Manifest
	nodes       []wire.Node
	tables      []byte
	translated  []expr.ID
	tableIDs    map[tableKey]expr.TableID
	listings    map[int]listing
	contexts    contexts
	occurrences counts
	sinks       []int32
	uses        uses
}

// Kind is a kind of event.
type Kind uint8

// The kinds of event.
const (
	// Branch is a branch, switch or select on a symbolic value.
	Branch Kind = wire.EventBranch
	// Check is a check whose failure depends on the input.
	Check Kind = wire.EventCheck
	// Access is a load or store through a symbolic address.
	Access Kind = wire.EventAccess
	// Copy is a range of memory whose address, length or object's size is symbolic.
	Copy Kind = wire.EventCopy
	// Alloc is an allocation of a symbolic size.
	Alloc Kind = wire.EventAlloc
	// Pin is a symbolic value that the rest of the trace takes as fixed.
	Pin Kind = wire.EventPin
)

func (k Kind) String() string {
	return [...]string{0: "none", Branch: "branch", Check: "check", Access: "access", Copy: "copy", Alloc: "alloc", Pin: "pin"}[k]
}

// Event is something that the program did with symbolic data.
type Event struct {
	Kind Kind
	// Failed tells whether a Check failed on this run.
	Failed bool
	flags  uint8
	// ID is a BranchID for a Branch, a CheckID for a Check, and else a SiteID.
	ID uint32
	// Taken is the side that a Branch took.
	Taken   int
	Context ContextID
	// Occurrence counts the earlier events of this kind, ID and context.
	Occurrence uint32
	operands   [4]uint32
}

// Writes tells whether an Access or Copy writes its memory.
func (e Event) Writes() bool { return e.flags&wire.FlagWrite != 0 }

// Bounded tells whether the object of an Access or Copy is known.
func (e Event) Bounded() bool { return (e.Kind == Access || e.Kind == Copy) && e.operands[2] != 0 }

const damaged = "the program overwrote the trace memory"

func newTrace(manifest *program.Manifest) *Trace {
	return &Trace{
		Graph:    expr.NewGraph(),
		manifest: manifest,
		tableIDs: map[tableKey]expr.TableID{},
		listings: map[int]listing{},
	}
}

// read replaces the trace by the run in m, which began with the header start.
func (t *Trace) read(m memory, start wire.Header, input []byte, outcome execute.Outcome) {
	header := *m.header
	t.Graph.Reset()
	t.tailSize = len(input) - len(argv.File(input))
	t.Input, t.Outcome, t.InputBytes = input, outcome, int(header.InputBytes)
	t.Events, t.Losses, t.translated, t.sinks = t.Events[:0], t.Losses[:0], t.translated[:0], nil
	t.nodes = m.nodes[:min(int(max(header.Nodes, 1)), int(start.MaxNodes), len(m.nodes))]
	t.Nodes = len(t.nodes) - 1
	t.tables = m.tables[:min(int(header.TableBytes), len(m.tables))]
	t.contexts.reset()
	t.uses.ranges = t.uses.ranges[:0]
	clear(t.tableIDs)
	clear(t.listings)
	t.occurrences.reset()

	switch {
	case header.Run != start.Run || header.MaxNodes != start.MaxNodes:
		t.Truncated = damaged
	case header.Full&wire.FullNodes != 0:
		t.Truncated = "the node table is full"
	case header.Full&wire.FullEvents != 0:
		t.Truncated = "the event table is full"
	case outcome.Status == execute.TimedOut:
		t.Truncated = "the run timed out"
	case outcome.Status == execute.OutOfMemory:
		t.Truncated = "the run passed its memory limit"
	default:
		t.Truncated = ""
	}
	// Each thread that is killed while it writes an event leaves one unfinished.
	const maxUnfinished = 256
	unfinished := 0
	for _, raw := range m.events[:min(int(header.Events), len(m.events))] {
		if raw.Run < start.Run && unfinished < maxUnfinished {
			unfinished++
		} else if raw.Run != start.Run || !t.add(raw) {
			t.Truncated = damaged
			break
		}
	}
	t.mergeLosses()
}

// add appends an event, and tells whether it was well formed. Its nodes are checked
// only when they are used.
func (t *Trace) add(raw wire.Event) bool {
	if raw.Kind == wire.EventLoss {
		return t.addLoss(raw)
	}
	if raw.Kind == wire.EventListing {
		return t.addListing(raw)
	}
	if raw.Kind == wire.EventRange {
		return t.addRange(raw)
	}
	if ids := &raw.Operands; ids[0] == 0 || int(max(ids[0], ids[1], ids[2], ids[3])) >= len(t.nodes) {
		return false
	}
	var taken, ids int
	switch Kind(raw.Kind) {
	case Branch:
		if ids = len(t.manifest.Branches); int(raw.ID) < ids && t.manifest.Branches[raw.ID].Kind == program.Switch {
			taken = slices.Index(t.manifest.Branches[raw.ID].Cases, t.nodes[raw.Operands[0]].Value) + 1
		} else if raw.Flags&wire.FlagTrue != 0 {
			taken = 1
		}
	case Check:
		ids = len(t.manifest.Checks)
	case Access, Copy, Alloc, Pin:
		ids = len(t.manifest.Sites)
	}
	context, ok := t.context(raw.Context)
	if !ok || int(raw.ID) >= ids {
		return false
	}
	t.Events = append(t.Events, Event{
		Kind: Kind(raw.Kind), Failed: Kind(raw.Kind) == Check && raw.Flags&wire.FlagTrue != 0, flags: raw.Flags,
		ID: raw.ID, Taken: taken, Context: context, operands: raw.Operands,
		Occurrence: t.occurrences.next(uint64(context)<<35 | uint64(raw.ID)<<3 | uint64(raw.Kind)),
	})
	return true
}

// Digest is equal for two traces with the same events.
func (t *Trace) Digest() uint64 {
	sum := uint64(len(t.Input))
	for _, e := range t.Events {
		sum = (sum + uint64(e.ID)<<32 + uint64(e.Taken)<<3 + uint64(e.Kind)) * 0x9e3779b97f4a7c15
		sum ^= sum >> 29
	}
	return sum
}

// Manifest describes the program that was traced.
func (t *Trace) Manifest() *program.Manifest { return t.manifest }

// Position is where an event happened. An event inside a model of a library
// function is placed at the program's call of that function.
func (t *Trace) Position(e Event) program.Position {
	switch e.Kind {
	case Check:
		return t.manifest.Checks[e.ID].Pos
	case Branch:
		branch := &t.manifest.Branches[e.ID]
		if branch.Pos.File == "" && e.Context != 0 && slices.Max(branch.Sides) == program.NoEdge {
			return t.manifest.Sites[t.contexts.all[e.Context].site].Pos
		}
		return branch.Pos
	}
	return t.manifest.Sites[e.ID].Pos
}

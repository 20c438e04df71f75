package trace

import (
	"math/rand/v2"
	"testing"

	"lurcher/internal/execute"
	"lurcher/internal/expr"
	"lurcher/internal/program"
	"lurcher/internal/program/wire"
)

// UseAll does with a trace all that a campaign may do.
func UseAll(t *Trace) {
	evaluator := expr.NewEvaluator(t.Graph)
	evaluator.SetInput(t.Input)
	for i, e := range t.Events {
		condition, _, _ := t.Condition(e)
		goals := append(t.Failure(e), condition)
		switch e.Kind {
		case Branch:
			for _, side := range t.OtherSides(e) {
				goals = append(goals, t.Side(e, side))
			}
		case Check:
			t.Operands(e)
		}
		for _, goal := range goals {
			if t.Graph.Width(goal) != 1 {
				panic("a goal is no condition: " + t.Graph.Format(goal))
			}
			evaluator.Holds(goal)
		}
		evaluator.Value(t.Value(e))
		t.Position(e)
		t.ContextHash(e.Context)
		t.CallSites(e.Context)
		t.Describe(i, program.Position.String)
	}
	for _, loss := range t.Losses {
		loss.Reason.Meaning()
	}
	_, uses := t.Uses()
	for use := range uses {
		t.Position(t.Events[use.Event])
	}
	t.Diagnose()
	_ = t.Verify() // a damaged trace may well fail
}

// decode makes trace memory of bytes. Fields stay near their valid ranges, since
// the reader would refuse nearly all others at once.
func decode(data []byte) (memory, wire.Header) {
	next := func(below int) uint32 {
		if len(data) == 0 {
			return 0
		}
		value := int(data[0])
		data = data[1:]
		return uint32(value % below)
	}
	const nodes, events = 40, 24
	start := wire.Header{Run: 1, MaxNodes: nodes}
	m := memory{header: &wire.Header{Run: 1, MaxNodes: nodes, Nodes: nodes + next(2), Events: 2 * events, TableBytes: 64}, tables: data}
	widths := []uint8{1, 1, 8, 32, 64, 64, 64, 64, 64, 64, 128, 16, 7, 0, 65, 200}
	m.nodes = make([]wire.Node, nodes)
	for i := 1; i < nodes; i++ {
		n := &m.nodes[i]
		n.Op, n.Width = wire.Op(next(int(wire.OpMask)+1)|next(3)<<6), widths[next(len(widths))]
		if i < nodes/4 || next(3) == 0 {
			n.Op = wire.Op(next(int(wire.OpSExt) + 1))
		}
		n.Depth, n.A, n.Value = uint16(i+int(next(16)/15)*nodes), next(i+2), uint64(next(256))
		n.Rest = uint64(next(i+2)) | uint64(next(2)*next(i+2))<<32 | uint64(next(32)/31)<<63
	}
	for range events {
		e := wire.Event{Kind: uint8(1 + next(wire.EventRange) + next(256)/255*9), Flags: uint8(next(256)), ID: next(3) + next(256)/255, Run: 1}
		e.Context = next(32) / 31 * next(nodes+1)
		for i := range e.Operands {
			e.Operands[i] = next(nodes) + next(256)/255*nodes
		}
		if e.Kind == wire.EventLoss {
			e.Operands[0] %= wire.LossReasons + 1
		}
		m.events = append(m.events, e)
	}
	return m, start
}

func FuzzRead(f *testing.F) {
	random := rand.NewChaCha8([32]byte{})
	for range 1000 {
		data := make([]byte, 800)
		_, _ = random.Read(data) // it never fails
		f.Add(data)
	}
	manifest := &program.Manifest{
		Sites:  make([]program.Site, 3),
		Checks: make([]program.Check, 3),
		Branches: []program.Branch{
			{Kind: program.If, Sides: []program.EdgeID{0, 0}}, {Kind: program.Select, Sides: []program.EdgeID{1, 2}},
			{Kind: program.Switch, Sides: []program.EdgeID{3, 4, 4}, Cases: []uint64{1, 300}},
		},
	}
	trace := newTrace(manifest)
	f.Fuzz(func(t *testing.T, data []byte) {
		m, start := decode(data)
		trace.read(m, start, data, execute.Outcome{})
		if len(trace.Events)+len(trace.Losses) > len(m.events) {
			t.Fatalf("%d events and %d losses came of %d entries", len(trace.Events), len(trace.Losses), len(m.events))
		}
		UseAll(trace)
	})
}

package expr

// Evaluator is the reference for what a node means. It remembers the value of each node until
// the input changes, and the graph may grow meanwhile.
type Evaluator struct {
	graph  *Graph
	input  []byte
	values []Wide
	stamps []uint32 // values[id] is current if stamps[id] == epoch
	epoch  uint32
}

// NewEvaluator returns an evaluator of g on the empty input.
func NewEvaluator(g *Graph) *Evaluator { return &Evaluator{graph: g, epoch: 1} }

// Eval returns the low 64 bits of a node on input. For many nodes on one input, SetInput and
// Value share the work.
func (e *Evaluator) Eval(id ID, input []byte) uint64 {
	e.SetInput(input)
	return e.Value(id)
}

// SetInput forgets all values. Call it again after changing input or resetting the graph.
func (e *Evaluator) SetInput(input []byte) {
	e.input = input
	if e.epoch++; e.epoch == 0 {
		clear(e.stamps)
		e.epoch = 1
	}
}

// Value returns the low 64 bits of a node on the current input.
func (e *Evaluator) Value(id ID) uint64 { return e.WideValue(id).Low }

// Holds reports whether a condition is true on the current input.
func (e *Evaluator) Holds(cond ID) bool { return e.Value(cond) != 0 }

// WideValue returns all bits of a node on the current input.
func (e *Evaluator) WideValue(id ID) Wide {
	if missing := e.graph.Len() - len(e.stamps); missing > 0 {
		e.stamps = append(e.stamps, make([]uint32, missing)...)
		e.values = append(e.values, make([]Wide, missing)...)
	}
	return e.compute(id)
}

func (e *Evaluator) compute(id ID) Wide {
	if id == None || e.stamps[id] == e.epoch {
		return e.values[id]
	}
	var value Wide
	switch n := e.graph.Node(id); n.Op {
	case Input:
		value.Low = n.Read(e.input)
	case Length:
		value.Low = uint64(len(e.input))
	default:
		value = e.graph.ApplyWide(n, e.compute(n.A), e.compute(n.B), e.compute(n.C))
	}
	e.values[id], e.stamps[id] = value, e.epoch
	return value
}

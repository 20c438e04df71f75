package concolic

import (
	"encoding/binary"

	"lurcher/internal/expr"
	"lurcher/internal/mutate"
)

// Bounds on what one trace tells the mutator.
const (
	maxHintFields = 512
	maxHintTokens = 64
	maxHintGoals  = 64
	// A goal that reads more bytes than this points at none in particular.
	maxHotBytes = 32
)

// hints gathers, from the nodes that the job's goals needed, the input's fields,
// the constants they were compared with, and the bytes that decide a side which
// is still uncovered.
func (j *Job) hints() (hints mutate.Hints) {
	g := j.Trace.Graph
	hints.Fields = j.layout().Numbers()
	for id := expr.True + 1; int(id) < g.Len(); id++ {
		switch node := g.Node(id); {
		case node.Op == expr.Input && node.Width > 8 && len(hints.Fields) < maxHintFields:
			hints.Fields = append(hints.Fields, mutate.Span{Offset: int(node.Value), Len: int(node.Width / 8)})
		case (node.Op == expr.Eq || node.Op == expr.Ne) && len(hints.Tokens) < maxHintTokens:
			if token := comparedConstant(g, node); token != nil {
				hints.Tokens = append(hints.Tokens, token)
			}
		}
	}
	for _, cond := range j.blocked[:min(len(j.blocked), maxHintGoals)] {
		if offsets := g.Bytes(cond); len(offsets) <= maxHotBytes {
			hints.Hot = append(hints.Hot, offsets...)
		}
	}
	return hints
}

// comparedConstant is the bytes that a field of the input was compared with, or nil.
func comparedConstant(g *expr.Graph, compare *expr.Node) []byte {
	field, constant := compare.A, compare.B
	if g.IsConst(field) {
		field, constant = constant, field
	}
	value, ok := g.ConstValue(constant)
	if !ok || g.Node(field).Op != expr.Input || value <= 0xff {
		return nil
	}
	return binary.LittleEndian.AppendUint64(nil, value)[:g.Width(field)/8]
}

package trace

import (
	"fmt"
	"slices"

	"lurcher/internal/expr"
	"lurcher/internal/program"
	"lurcher/internal/program/wire"
)

// Condition returns what an event shows to hold on this run. A soft condition
// only keeps the trace accurate, and may be given up. ok is false for an event
// that constrains nothing.
func (t *Trace) Condition(e Event) (cond expr.ID, soft, ok bool) {
	switch e.Kind {
	case Branch:
		cond = t.branchCondition(e)
	case Access, Copy:
		if e.flags&wire.FlagLookup == 0 {
			cond = t.pinned(e.operands[0])
		} else if r, known := t.rangeOf(e); known {
			cond = t.Graph.Not(r.outside(t.Graph))
		}
	case Pin:
		cond = t.pinned(e.operands[0])
	}
	if cond == expr.None || t.Graph.IsConst(cond) {
		return expr.True, false, false
	}
	return cond, e.Kind != Branch, true
}

func (t *Trace) branchCondition(e Event) expr.ID {
	branch := &t.manifest.Branches[e.ID]
	if branch.Kind == program.Select {
		// Both values of a select are in its node, so either side will do.
		return expr.None
	}
	cond := t.Side(e, e.Taken)
	if edge := branch.Sides[e.Taken]; branch.Kind == program.Switch && e.Taken > 0 && edge != program.NoEdge {
		var same []expr.ID
		for side, other := range branch.Sides {
			if other == edge && side > 0 {
				same = append(same, t.Side(e, side))
			}
		}
		return t.Graph.Any(same...)
	}
	return cond
}

func (t *Trace) pinned(id uint32) expr.ID {
	g, value := t.Graph, t.node(id, 0)
	if value == expr.None {
		return expr.None
	}
	return g.Compare(expr.Eq, value, g.WideConst(g.Width(value), t.value(id)))
}

// Side returns the goal that a Branch takes the given side.
func (t *Trace) Side(e Event, side int) expr.ID {
	g, branch := t.Graph, &t.manifest.Branches[e.ID]
	value := t.node(e.operands[0], 0)
	switch {
	case value == expr.None || branch.Kind != program.Switch && g.Width(value) != 1:
		return expr.False
	case branch.Kind != program.Switch && side == 0:
		return g.Not(value)
	case branch.Kind != program.Switch:
		return value
	case side > 0:
		return g.Compare(expr.Eq, value, g.Const(g.Width(value), branch.Cases[side-1]))
	}
	others := make([]expr.ID, len(branch.Cases))
	for i, constant := range branch.Cases {
		others[i] = g.Compare(expr.Ne, value, g.Const(g.Width(value), constant))
	}
	return g.All(others...)
}

// OtherSides lists the sides that a Branch did not take, one for each destination.
func (t *Trace) OtherSides(e Event) (others []int) {
	sides := t.manifest.Branches[e.ID].Sides
	for side, edge := range sides {
		if side != e.Taken && (edge == program.NoEdge || edge != sides[e.Taken] && slices.Index(sides, edge) == side) {
			others = append(others, side)
		}
	}
	return others
}

// MayOrder tells, without reading its nodes, whether a Branch may test for less or greater.
func (t *Trace) MayOrder(e Event) bool {
	node := t.nodes[e.operands[0]]
	op := node.Op & wire.OpMask
	return node.Width == 1 && (op >= wire.OpUlt && op <= wire.OpSle || op >= wire.OpAnd && op <= wire.OpXor)
}

// span is a range of memory, as an offset from the start of its object.
type span struct{ offset, length, size expr.ID }

func (t *Trace) rangeOf(e Event) (span, bool) {
	if !e.Bounded() {
		return span{}, false
	}
	var ids [4]expr.ID
	for i, operand := range e.operands {
		if ids[i] = t.node(operand, 64); ids[i] == expr.None {
			return span{}, false
		}
	}
	return span{t.Graph.Binary(expr.Sub, ids[0], ids[2]), ids[1], ids[3]}, true
}

func (r span) outside(g *expr.Graph) expr.ID {
	room := g.Binary(expr.Sub, r.size, r.offset)
	leaves := g.Any(g.Compare(expr.Ugt, r.offset, r.size), g.Compare(expr.Ugt, r.length, room))
	if length, fixed := g.ConstValue(r.length); fixed {
		if size, fixed := g.ConstValue(r.size); fixed && length <= size {
			leaves = g.Compare(expr.Ugt, r.offset, g.Const(64, size-length))
		}
	}
	return g.All(leaves, g.Compare(expr.Ne, r.length, g.Const(64, 0)))
}

// Failure returns goals under which a Check fails, or an Access or Copy leaves
// its object, the most telling first: ASan sees an access only if it lands close
// to the object. Goals that are plainly impossible are left out of an Access
// and a Copy.
func (t *Trace) Failure(e Event) []expr.ID {
	switch e.Kind {
	case Check:
		if failed := t.node(e.operands[0], 1); failed != expr.None {
			return []expr.ID{failed}
		}
	case Access, Copy:
		var goals []expr.ID
		for _, goal := range t.escapes(e) {
			if goal != expr.False {
				goals = append(goals, goal)
			}
		}
		return goals
	}
	return nil
}

func (t *Trace) escapes(e Event) []expr.ID {
	// The least red zone that ASan puts around an object.
	const redZone = 16
	g := t.Graph
	r, known := t.rangeOf(e)
	if !known {
		// With no bounds to aim past, only an address that cannot be mapped will do: a high one, or null.
		if address := t.node(e.operands[0], 64); address != expr.None {
			const nullPage = 4096
			from := func(start uint64) expr.ID { return g.Binary(expr.Sub, address, g.Const(64, start)) }
			word := t.manifest.Word()
			unmapped := g.Compare(expr.Uge, from(nullPage), g.Const(64, word.AddressEnd-nullPage))
			if word.HoleSize > 0 {
				unmapped = g.Any(unmapped, g.Compare(expr.Ult, from(word.HoleStart), g.Const(64, word.HoleSize)))
			}
			return []expr.ID{unmapped}
		}
		return nil
	}
	outside := r.outside(g)
	if outside == expr.False {
		return nil
	}
	limit := g.Binary(expr.Add, r.size, g.Const(64, redZone))
	near := g.Compare(expr.Ult, r.offset, limit)
	if !g.IsConst(r.length) {
		near = g.All(near, g.Compare(expr.Ule, r.length, g.Binary(expr.Sub, limit, r.offset)))
	}
	before := g.Compare(expr.Uge, r.offset, g.Const(64, 1<<64-redZone))
	goals := []expr.ID{g.All(outside, near), g.All(outside, before), outside}
	if !g.IsConst(r.offset) {
		// Far enough to miss every other object, and so to fault.
		const far = 1 << 28
		goals = append(goals, g.All(outside, g.Compare(expr.Ugt, g.Binary(expr.Add, r.offset, g.Const(64, far)), g.Const(64, 2*far))))
	}
	return goals
}

// Value returns the symbolic part of an event: the value of a Pin, the address
// of an Access, the length of a Copy or else its address, the size of an Alloc.
func (t *Trace) Value(e Event) expr.ID {
	id := e.operands[0]
	if e.Kind == Copy && t.nodes[e.operands[1]].Op != wire.OpConst {
		id = e.operands[1]
	}
	return t.nodeOrZero(id)
}

func (t *Trace) nodeOrZero(id uint32) expr.ID {
	if value := t.node(id, 0); value != expr.None {
		return value
	}
	return t.Graph.Const(64, 0)
}

// Operands returns the operands of a Check, extended to 64 bits by their types.
func (t *Trace) Operands(e Event) (left, right expr.ID) {
	extend := func(id uint32, signed uint8) expr.ID {
		g, value := t.Graph, t.node(id, 0)
		switch {
		case value == expr.None:
			return g.Const(64, 0)
		case e.flags&signed != 0 && g.Width(value) < 64:
			return g.SExt(value, 64)
		}
		return g.Resize(value, 64)
	}
	return extend(e.operands[1], wire.FlagLeftSigned), extend(e.operands[2], wire.FlagRightSigned)
}

// Verify checks the trace against its input: each event's nodes, evaluated by
// the reference evaluator, must have the values that the program saw, and each
// condition must hold.
func (t *Trace) Verify() error {
	evaluator := expr.NewEvaluator(t.Graph)
	evaluator.SetInput(t.Input)
	for i, e := range t.Events {
		for _, operand := range e.operands {
			if operand == 0 {
				continue
			}
			id := t.node(operand, 0)
			if id == expr.None {
				return fmt.Errorf("event %d, the %s at %s, has a malformed node", i, e.Kind, t.Position(e))
			}
			if got, want := evaluator.WideValue(id), t.value(operand); got != want {
				return fmt.Errorf("event %d, the %s at %s: %s is %#x on the input, but was %#x in the program",
					i, e.Kind, t.Position(e), t.Graph.Format(id), got.Low, want.Low)
			}
		}
		cond, _, ok := t.Condition(e)
		if e.Kind == Branch {
			cond, ok = t.Side(e, e.Taken), true
		}
		if ok && !evaluator.Holds(cond) {
			return fmt.Errorf("event %d, the %s at %s: %s is false on the input", i, e.Kind, t.Position(e), t.Graph.Format(cond))
		}
	}
	return nil
}

package trace

import "lurcher/internal/program/wire"

// comparedDistance is how many operators may lie between a result and a branch on it.
const comparedDistance = 4

// Origins returns a function that lists the earlier failed checks, as indexes of events,
// whose result goes into an event: into a size, a length, an address, or straight into a
// branch. A result that is cut down to an index, as a hash is, does not count.
func (t *Trace) Origins() func(index int) []int {
	// The runtime may make one node twice, so results are matched by content.
	failed := map[wire.Node][]int{}
	for i, e := range t.Events {
		if e.Failed && e.operands[3] != 0 {
			failed[t.nodes[e.operands[3]]] = append(failed[t.nodes[e.operands[3]]], i)
		}
	}
	return func(index int) (checks []int) {
		seen := map[uint32]bool{0: true}
		var visit func(id uint32, left int, address bool)
		visit = func(id uint32, left int, address bool) {
			if seen[id] || int(id) >= len(t.nodes) || left == 0 {
				return
			}
			seen[id] = true
			raw := t.nodes[id]
			for _, check := range failed[raw] {
				if check < index {
					checks = append(checks, check)
				}
			}
			next := operands(raw)
			switch op := raw.Op & wire.OpMask; {
			case op == wire.OpIte || op == wire.OpLookup:
				next[0] = 0 // a value that only chooses among others does not reach the result
			case address && (op == wire.OpAnd || op == wire.OpLShr || op == wire.OpURem):
				return
			}
			for _, operand := range next {
				visit(operand, left-1, address)
			}
		}
		switch e := t.Events[index]; e.Kind {
		case Branch:
			visit(e.operands[0], comparedDistance, false)
		case Access, Copy:
			visit(e.operands[1], maxDistance, false)
			visit(e.operands[3], maxDistance, false)
			visit(e.operands[0], maxDistance, true)
		case Alloc:
			visit(e.operands[0], maxDistance, false)
		default:
		}
		return checks
	}
}

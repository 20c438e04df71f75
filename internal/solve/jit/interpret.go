package jit

import (
	"encoding/binary"
	"slices"
)

// interpret does what generated code would, on the same frame.
func (m *Machine) interpret(count int) bool {
	k := &m.kernel
	m.values = slices.Grow(m.values[:0], len(k.code))[:len(k.code)]
	nonzero := false
	for i := range count {
		m.interpretCandidate(i)
		nonzero = nonzero || m.Output(0, i) != 0
	}
	return nonzero
}

func (m *Machine) interpretCandidate(candidate int) {
	k, values := &m.kernel, m.values
	for i := range k.code {
		in := &k.code[i]
		a := values[in.args[0]]
		switch in.op {
		case opConst, opParam:
			values[i] = binary.LittleEndian.Uint64(m.frame[k.argumentAt(in.imm):])
		case opColumn:
			values[i] = uint64(m.Column(int(in.imm))[candidate])
		case opHost:
			values[i] = binary.LittleEndian.Uint64(m.frame[k.hostAt(in.imm)+8*candidate:])
		case opLookup:
			values[i] = m.builder.words[a]
		case opStore:
			binary.LittleEndian.PutUint64(m.frame[k.outputAt(in.imm)+8*candidate:], a)
		case opGuard:
			if a == 0 {
				binary.LittleEndian.PutUint64(m.frame[k.outputAt(0)+8*candidate:], 0)
				return
			}
		default:
			values[i] = apply(in.op, in.imm, a, values[in.args[1]], values[in.args[2]])
		}
	}
}

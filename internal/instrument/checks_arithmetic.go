package instrument

import (
	"math"

	"lurcher/internal/llvm"
	"lurcher/internal/program"
)

var overflowOperators = map[string]string{"add_overflow": "+", "sub_overflow": "-", "mul_overflow": "*", "negate_overflow": "neg"}

func (m *checkMarker) markOverflow(check program.Check, handler string, ok llvm.Value, left, right operand) {
	// Some clangs check signed arithmetic despite -fwrapv. A division is left to
	// markDivision, since the least value over -1 traps under any flag.
	if left.signed && m.unit.Wraps {
		return
	}
	check.Kind, check.Operator = program.UnsignedOverflow, overflowOperators[handler]
	if left.signed {
		check.Kind = program.SignedOverflow
	}
	var result llvm.Value
	if ok.Opcode() == llvm.Xor && ok.Operand(0).Opcode() == llvm.ExtractValue {
		result = m.ExtractValue(ok.Operand(0).Operand(0), 0)
	}
	m.mark(check, m.Not(ok), left, right, result)
}

// markDivision tells a zero divisor from the overflow of the least value over -1.
func (m *checkMarker) markDivision(check program.Check, h handled) {
	const floatSort = 1
	if h.descriptor(1).Element(0).Uint() == floatSort {
		check.Kind, check.Operator = program.FloatDivideByZero, "/"
		m.mark(check, m.Not(h.ok), m.floatOperand(h, 1), m.floatOperand(h, 2), 0)
		return
	}
	ok, left, right := h.ok, m.operand(h, 1, 1), m.operand(h, 2, 1)
	if check.Operator = "/"; firstOf(h.onward, llvm.SRem, llvm.URem) {
		check.Operator = "%"
	}
	var nonzero, fits llvm.Value
	switch {
	case ok.Opcode() == llvm.And:
		nonzero, fits = ok.Operand(0), ok.Operand(1)
	case ok.Opcode() == llvm.ICmp || right.value.IsZero():
		nonzero = ok
	default:
		fits = ok
	}
	if check.Kind = program.DivideByZero; nonzero != 0 {
		m.mark(check, m.Not(nonzero), left, right, 0)
	}
	if check.Kind = program.SignedOverflow; fits != 0 {
		m.mark(check, m.Not(fits), left, right, 0)
	}
}

// markShift tells a bad amount from a left shift that overflows.
func (m *checkMarker) markShift(check program.Check, ok llvm.Value, onward llvm.Block, left, right operand) {
	if check.Operator = "<<"; firstOf(onward, llvm.LShr, llvm.AShr) {
		check.Operator = ">>"
	}
	var amountOK, baseOK llvm.Value
	switch ok.Opcode() {
	case llvm.And:
		amountOK, baseOK = ok.Operand(0), ok.Operand(1)
	case llvm.Phi:
		baseOK = ok
	default:
		amountOK = ok
	}
	if check.Kind = program.Shift; amountOK != 0 {
		m.mark(check, m.Not(amountOK), left, right, 0)
	}
	if baseOK == 0 || baseOK.Opcode() != llvm.Phi {
		return
	}
	// Clang tests the base behind a branch on the amount. That must not become an edge.
	_, sources := baseOK.Incoming()
	guard := sources[0].Terminator()
	inRange := guard.Condition()
	guard.SetCondition(llvm.AllOnes(inRange.Type()))
	failed := m.Binary(llvm.And, inRange, m.Not(m.Freeze(baseOK)))
	if check.Kind = program.UnsignedOverflow; left.signed {
		check.Kind = program.SignedOverflow
	}
	m.mark(check, failed, left, right, m.Binary(llvm.Shl, left.value, m.Resize(right.value, left.value.Type(), false)))
}

// firstOf tells whether a block starts with one of two operators.
func firstOf(block llvm.Block, either, or llvm.Opcode) bool {
	op := block.First().Opcode()
	return op == either || op == or
}

func (m *checkMarker) markIndex(check program.Check, h handled) {
	check.Kind, check.Operator = program.ArrayBounds, "[]"
	var length operand
	if h.ok.Opcode() == llvm.ICmp {
		length.value = h.ok.Operand(1)
	}
	m.mark(check, m.Not(h.ok), m.operand(h, 1, 2), length, 0)
}

func (m *checkMarker) markConversion(check program.Check, h handled) {
	const onlySignChanges = 3
	check.Kind, check.Operator, check.Type = program.ImplicitTruncation, "conversion", h.typeName(2)
	if h.data.Element(3).Uint() == onlySignChanges {
		check.Kind = program.ImplicitSignChange
	}
	m.mark(check, m.Not(h.ok), m.operand(h, 1, 1), m.operand(h, 2, 2), 0)
}

// floatOperand gives an argument of the handler's first type as the bits of a double.
func (m *checkMarker) floatOperand(h handled, index int) operand {
	value, word := m.operand(h, index, 1).value, m.context.Int(64)
	switch value.Type().Kind() {
	case llvm.IntType: // a constant, as its bits
		if value.Kind() == llvm.IntValue && h.descriptor(1).Element(1).Uint() == 32 {
			value = llvm.ConstInt(word, math.Float64bits(float64(math.Float32frombits(uint32(value.Uint())))))
		}
		return operand{value: value}
	case llvm.DoubleType:
	case llvm.FP80Type, llvm.FP128Type:
		value = m.Cast(llvm.FPTrunc, value, m.context.Double())
	default:
		value = m.Cast(llvm.FPExt, value, m.context.Double())
	}
	return operand{value: m.Cast(llvm.BitCast, value, word)}
}

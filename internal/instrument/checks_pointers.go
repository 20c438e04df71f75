package instrument

import (
	"cmp"
	"slices"
	"strings"

	"lurcher/internal/llvm"
	"lurcher/internal/program"
)

// Clang checks a pointer at nearly every use. Most of those checks cannot fail, or
// repeat another, and are left out here before they get an id.

const objectSizeIntrinsic = "llvm.objectsize"

// pointerUses names the uses of a pointer by clang's numbers for them.
var pointerUses = []string{
	"load", "store", "reference binding", "member access", "member call", "constructor call",
	downcast, downcast, "upcast", "upcast", nonnullAssignment, "dynamic_cast or typeid",
}

const downcast, nonnullAssignment = "downcast", "assignment"

func (h handled) pointerUse() string {
	if use := h.data.Element(3).Uint(); use < uint64(len(pointerUses)) {
		return pointerUses[use]
	}
	return "use"
}

// pointer is the argument of a handler that is given an address, or zero for a plain number.
func (h handled) pointer() llvm.Value {
	value := h.argument(1)
	if opcodeOf(value) == llvm.PtrToInt {
		value = value.Operand(0)
	}
	if value.Type().Kind() != llvm.PointerType {
		return 0
	}
	return value
}

// markPointerUse parts clang's one check that a pointer is not null, has room, and is aligned.
func (m *checkMarker) markPointerUse(check program.Check, h handled) {
	check.Operator, check.Type = h.pointerUse(), h.typeName(1)
	pointer := h.pointer()
	switch {
	case check.Operator == nonnullAssignment:
		check.Kind = program.Nullability
		m.mark(check, m.Not(h.ok), operand{}, operand{}, 0)
		return
	case strings.HasSuffix(check.Operator, " call") && strings.HasSuffix(check.Type, "*"):
		m.this = pointer // a method's check on entry, which repeats its caller's
		return
	case inLibrary(check.Pos), pointer != 0 && pointer == m.this && check.Operator != downcast:
		return
	}
	for _, test := range conjuncts(h.ok) {
		isNull := h.call.Operand(1).IsZero()
		switch compares := test.Opcode() == llvm.ICmp; {
		case test.IsZero() && isNull:
			check.Kind = program.Null
			m.mark(check, m.Not(test), operand{}, operand{}, 0)
		case test.IsZero():
			m.markAlignment(check, h, test)
		case !compares || pointer == 0:
		case test.Predicate() == llvm.NE:
			m.markNull(check, pointer)
		case test.Predicate() == llvm.UGE:
			m.markObjectSize(check, pointer, test.Operand(0), test.Operand(1))
		case test.Predicate() == llvm.EQ:
			m.markAlignment(check, h, test)
		}
	}
}

func conjuncts(condition llvm.Value) []llvm.Value {
	if condition.Opcode() == llvm.And {
		return append(conjuncts(condition.Operand(0)), conjuncts(condition.Operand(1))...)
	}
	return []llvm.Value{condition}
}

// markNull leaves out a pointer with an offset: it is null only by chance, and its base has a check.
func (m *checkMarker) markNull(check program.Check, pointer llvm.Value) {
	pointer = withoutZeroOffsets(pointer)
	if source := m.sourceOf(pointer); opcodeOf(pointer) == llvm.GEP || isVariable(source) || isDeclaredNonnull(source) {
		return
	}
	check.Kind = program.Null
	m.markTest(check, pointer, 0, m.Compare(llvm.EQ, pointer, llvm.Zero(pointer.Type())), operand{}, operand{})
}

// markObjectSize keeps a check only where the optimiser may come to know the object.
func (m *checkMarker) markObjectSize(check program.Check, pointer, room, needed llvm.Value) {
	if needed.Kind() != llvm.IntValue || needed.Uint() <= 1 || room.Opcode() != llvm.Call || m.selectedSize(pointer) >= needed.Uint() ||
		hasVariableIndex(pointer) {
		return
	}
	object := m.sourceOf(withoutZeroOffsets(pointer))
	switch base := m.sourceOf(withoutOffsets(object)); {
	case m.sizeOf(object) >= needed.Uint(),
		base.Opcode() == llvm.Load && base.Operand(0).Opcode() != llvm.Alloca,
		base.IsCall() && !base.HasAttribute(llvm.OnFunction, "allocsize"),
		base.Kind() == llvm.ArgumentValue && isDeclaredNonnull(base):
		return
	}
	const nullIsUnknown = 2 // a null pointer is another check's concern
	room.SetOperand(nullIsUnknown, llvm.AllOnes(m.context.Int(1)))
	check.Kind = program.ObjectSize
	m.markTest(check, pointer, needed, m.Compare(llvm.ULT, room, needed), operand{value: room}, operand{value: needed})
}

// markAlignment leaves out a field, which is aligned if its structure is.
func (m *checkMarker) markAlignment(check program.Check, h handled, aligned llvm.Value) {
	pointer := h.pointer()
	if pointer != 0 && opcodeOf(pointer) == llvm.GEP && pointer.SourceType().Kind() == llvm.StructType && pointer.NumOperands() > 2 &&
		m.module.Layout().Alignment(pointer.SourceType()) >= 1<<h.data.Element(2).Uint() {
		return
	}
	var excess operand
	if aligned.Opcode() == llvm.ICmp {
		excess.value = aligned.Operand(0)
	}
	alignment := llvm.ConstInt(m.context.Int(64), 1<<h.data.Element(2).Uint())
	check.Kind = program.Alignment
	m.markTest(check, pointer, alignment, m.Not(aligned), excess, operand{value: alignment})
}

// markTest marks a check whose outcome depends only on a pointer and a constant.
func (m *checkMarker) markTest(check program.Check, pointer, constant, failed llvm.Value, left, right operand) {
	marker := m.mark(check, failed, left, right, 0)
	if marker == 0 {
		return
	}
	// Most of these markers make no code in the end, and must not keep their function from being inlined.
	marker.SetTextAttribute(llvm.OnFunction, "call-inline-cost", "0")
	if pointer != 0 && pointer.Opcode() == llvm.Load && m.onlyValue(pointer.Operand(0)) != 0 {
		pointer = pointer.Operand(0)
	}
	m.marked[len(m.marked)-1].question = question{check.Kind, pointer, constant}
}

// sourceOf looks through a local variable that is set only once.
func (m *checkMarker) sourceOf(pointer llvm.Value) llvm.Value {
	if pointer.Opcode() == llvm.Load {
		return cmp.Or(m.onlyValue(pointer.Operand(0)), pointer)
	}
	return pointer
}

// onlyValue is what the one store to a local variable puts there. It is zero for other memory.
func (m *checkMarker) onlyValue(variable llvm.Value) llvm.Value {
	value, known := m.stored[variable]
	if known || variable.Opcode() != llvm.Alloca {
		return value
	}
	writers := slices.DeleteFunc(variable.Users(), func(user llvm.Value) bool {
		return user.Opcode() == llvm.Load || user.Opcode() == llvm.Call && strings.HasPrefix(user.Callee().Name(), "llvm.lifetime")
	})
	if len(writers) == 1 && writers[0].Opcode() == llvm.Store && writers[0].Operand(1) == variable &&
		writers[0].Operand(0).Type().Kind() == llvm.PointerType {
		value = writers[0].Operand(0)
	}
	m.stored[variable] = value
	return value
}

// sizeOf is the size of a variable, or of a block that is allocated by its size alone, and else zero.
func (m *checkMarker) sizeOf(object llvm.Value) uint64 {
	switch layout := m.module.Layout(); {
	case object.Opcode() == llvm.Alloca:
		return layout.AllocSize(object.AllocatedType())
	case object.Kind() == llvm.GlobalValue && object.ValueType().IsSized():
		return layout.AllocSize(object.ValueType())
	case object.IsCall() && object.HasAttribute(llvm.OnFunction, "allocsize") && len(object.Args()) == 1 && object.Operand(0).Kind() == llvm.IntValue:
		return object.Operand(0).Uint()
	}
	return 0
}

// selectedSize is the size of the field or the array's element that an address selects, or zero.
func (m *checkMarker) selectedSize(address llvm.Value) uint64 {
	if opcodeOf(address) != llvm.GEP || address.NumOperands() < 3 {
		return 0
	}
	selected := address.SourceType()
	for _, index := range address.Operands()[2:] {
		if selected.Kind() == llvm.StructType {
			selected = selected.Fields()[index.Uint()]
		} else {
			selected = selected.Element()
		}
	}
	return m.module.Layout().AllocSize(selected)
}

// opcodeOf knows constant expressions too.
func opcodeOf(value llvm.Value) llvm.Opcode {
	if value.Kind() == llvm.ExprValue {
		return value.ExprOpcode()
	}
	return value.Opcode()
}

func withoutOffsets(pointer llvm.Value) llvm.Value {
	for opcodeOf(pointer) == llvm.GEP {
		pointer = pointer.Operand(0)
	}
	return pointer
}

func withoutZeroOffsets(pointer llvm.Value) llvm.Value {
	for opcodeOf(pointer) == llvm.GEP && !slices.ContainsFunc(pointer.Operands()[1:], func(index llvm.Value) bool { return !index.IsZero() }) {
		pointer = pointer.Operand(0)
	}
	return pointer
}

func isVariable(pointer llvm.Value) bool {
	pointer = withoutOffsets(pointer)
	return pointer.Opcode() == llvm.Alloca || pointer.Kind() == llvm.GlobalValue
}

// isDeclaredNonnull tells a reference or the like, which was checked where it was made.
func isDeclaredNonnull(pointer llvm.Value) bool {
	if pointer.Kind() != llvm.ArgumentValue {
		return pointer.IsCall() && pointer.HasAttribute(llvm.OnResult, "dereferenceable")
	}
	function := pointer.Users()[0].Block().Function()
	return function.HasAttribute(llvm.OnParam(slices.Index(function.Params(), pointer)), "dereferenceable")
}

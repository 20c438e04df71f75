package instrument

import (
	"slices"
	"strings"

	"lurcher/internal/llvm"
	"lurcher/internal/program"
)

// The functions of runtime/server/types.c, which stand in for clang's tests of a type.
// Each takes a pointer and the type that it should lead to, and gives zero if it may.
const (
	classTest    = "__lurcher_wrong_class"
	functionTest = "__lurcher_wrong_function"
	// prologueTest is for clang 16, which puts a function's type in its code, not before it.
	prologueTest = "__lurcher_wrong_prologue"
)

var typeTests = []string{classTest, functionTest, prologueTest}

// IsTypeTest tells the runtime's functions that a check calls. They keep no pointer.
func IsTypeTest(name string) bool { return slices.Contains(typeTests, name) }

// DropTypeTests makes every test of a type pass. Its outcome is never symbolic.
func DropTypeTests(module llvm.Module) {
	for _, name := range typeTests {
		for _, call := range module.Calls(name) {
			call.ReplaceUses(llvm.Zero(call.Type()))
			call.Erase()
		}
	}
}

// HasTypedPrologues tells whether functions name their types as clang 16 has them do,
// in a way that the optimiser does not count as a use.
func HasTypedPrologues(module llvm.Module) bool {
	return slices.ContainsFunc(module.Globals(), func(global llvm.Value) bool { return strings.HasPrefix(global.Name(), "__llvm_rtti_proxy") })
}

func (m *checkMarker) markFunctionType(check program.Check, h handled) {
	if h.ok.Opcode() != llvm.ICmp {
		return
	}
	test, expected := functionTest, h.ok.Operand(1)
	if expected.Type().Kind() == llvm.PointerType {
		test = prologueTest
	}
	check.Kind, check.Operator, check.Type = program.FunctionType, "call", h.typeName(1)
	m.markTypeTest(check, test, h.pointer(), expected)
}

// markClass leaves out a method's own object, which its caller has checked, and a field.
func (m *checkMarker) markClass(check program.Check, h handled) {
	check.Kind, check.Operator, check.Type = program.Vptr, h.pointerUse(), h.typeName(1)
	if object := h.pointer(); object != 0 && (check.Operator == downcast || object != m.this && !isField(object)) {
		m.markTypeTest(check, classTest, object, h.data.Element(2))
	}
}

func isField(address llvm.Value) bool {
	return opcodeOf(address) == llvm.GEP && address.SourceType().Kind() == llvm.StructType && address.NumOperands() > 2
}

func (m *checkMarker) markTypeTest(check program.Check, name string, pointer, expected llvm.Value) {
	if pointer == 0 || inLibrary(check.Pos) {
		return
	}
	test := m.module.Declare(name, m.context.Int(64), pointer.Type(), expected.Type())
	// A program's code and type information never change.
	const readsNothing, readsItsArguments = 0, 1
	if test.SetNumberAttribute(llvm.OnFunction, "memory", readsNothing); name == classTest {
		test.SetNumberAttribute(llvm.OnFunction, "memory", readsItsArguments)
	}
	for _, attribute := range []string{"nounwind", "willreturn", "nofree", "nosync", "nocallback"} {
		test.AddAttribute(llvm.OnFunction, attribute)
	}
	test.SetVisibility(llvm.Hidden)
	found := m.Call(test, pointer, expected)
	found.SetTextAttribute(llvm.OnFunction, "call-inline-cost", "0")
	m.markTest(check, pointer, expected, m.NotZero(found), operand{value: found}, operand{})
}

// weakenTypeInfo lets a program link without the type information that only the checks
// ask for: a library without bitcode may have been built with -fno-rtti.
func weakenTypeInfo(module llvm.Module, units Units) {
	borrowed := false
	for i := range units {
		borrowed = borrowed || units[i].BorrowsRTTI
	}
	var isOwnUse func(llvm.Value) bool
	isOwnUse = func(user llvm.Value) bool {
		switch {
		case user.Opcode() != 0:
			return !user.IsCall() || !IsTypeTest(user.Callee().Name())
		case user.Kind() != llvm.GlobalValue:
			return slices.ContainsFunc(user.Users(), isOwnUse)
		}
		// Neither the data of clang's handlers nor a copy of the library's own vtable is linked.
		return !borrowed && user.Linkage() != llvm.AvailableExternally && (user.Linkage() != llvm.Private || user.IsUsed())
	}
	for _, global := range module.Globals() {
		class, ok := strings.CutPrefix(global.Name(), "_ZTI")
		standard := strings.HasPrefix(strings.TrimPrefix(class, "N"), "S")
		if ok && !standard && global.IsDeclaration() && !slices.ContainsFunc(global.Users(), isOwnUse) {
			global.SetLinkage(llvm.ExternalWeak)
		}
	}
}

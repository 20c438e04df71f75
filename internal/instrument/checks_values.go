package instrument

import (
	"regexp"
	"slices"

	"lurcher/internal/llvm"
	"lurcher/internal/program"
)

// boolType matches the end of a descriptor's name: 'bool', or 'flag' (aka 'const bool').
var boolType = regexp.MustCompile(`[' ](bool|_Bool)'\)?\x00`)

// markLoadedValue marks the load of a bool or of an enumeration.
func (m *checkMarker) markLoadedValue(check program.Check, h handled) {
	check.Kind, check.Operator, check.Type = program.Enum, "load", h.typeName(1)
	if boolType.Match(h.descriptor(1).Element(2).Bytes()) {
		check.Kind = program.Bool
	}
	loaded := m.operand(h, 1, 1)
	if loaded.value.Opcode() == llvm.ZExt && loaded.value.Type().Bits() > 1<<(h.descriptor(1).Element(1).Uint()>>1) {
		loaded.value = loaded.value.Operand(0)
	}
	m.mark(check, m.Not(h.ok), loaded, operand{}, 0)
}

func (m *checkMarker) markBuiltin(check program.Check, h handled) {
	names := []string{"__builtin_ctz", "__builtin_clz", "__builtin_assume"}
	check.Kind, check.Operator = program.Builtin, "a builtin"
	if which := h.data.Element(1).Uint(); which < uint64(len(names)) {
		check.Operator = names[which]
	}
	var argument operand
	if h.ok.Opcode() == llvm.ICmp {
		argument.value = h.ok.Operand(0)
	}
	m.mark(check, m.Not(h.ok), argument, operand{}, 0)
	// The run goes on after a false assumption, so the optimiser must not rely on it.
	if next := h.onward.First(); next.Opcode() == llvm.Call && next.Callee().Name() == "llvm.assume" && next.Operand(0) == h.ok {
		next.Erase()
	}
}

// markUnreachable marks __builtin_unreachable, or the return from a function that is declared
// never to return. That of a library, such as exit, is believed.
func (m *checkMarker) markUnreachable(check program.Check, h handled) {
	check.Kind, check.Operator = program.Unreachable, "__builtin_unreachable"
	call := h.branch.Previous()
	if sources := h.branch.Block().Predecessors(); call == 0 && len(sources) == 1 {
		call = sources[0].Terminator()
	}
	if call != 0 && call.IsCall() {
		// Clang has taken the attribute from such a call, and put a hint for ASan before it.
		callee, hint := call.CalledFunction(), call.Previous()
		if hint != 0 && hint.Opcode() == llvm.Call && hint.Callee() == m.marker {
			hint = hint.Previous()
		}
		switch {
		case hint == 0 || hint.Opcode() != llvm.Call || hint.Callee().Name() != "__asan_handle_no_return":
		case callee != 0 && (callee.IsDeclaration() || aborters[callee.Name()]):
			hint.Erase()
			call.AddAttribute(llvm.OnFunction, "noreturn")
			return
		default:
			check.Operator = "noreturn"
		}
	}
	m.markDeadEnd(check)
}

// markDeadEnd marks a place that has no code to go on with, so the run is aborted there.
func (m *checkMarker) markDeadEnd(check program.Check) {
	if m.mark(check, llvm.AllOnes(m.context.Int(1)), operand{}, operand{}, 0) != 0 {
		m.CallAs(llvm.FunctionOf(m.context.Void()), m.module.Declare("abort", m.context.Void())).AddAttribute(llvm.OnFunction, "noreturn")
	}
}

// markArgument marks an argument that must not be null. The right operand is its number.
func (m *checkMarker) markArgument(check program.Check, kind program.Kind, h handled) {
	check.Kind, check.Operator = kind, "argument"
	m.mark(check, m.Not(h.ok), operand{}, operand{value: h.data.Element(2)}, 0)
}

// markReturns gives each return statement a check of its own. Clang makes one at the
// function's exit, and has each statement store its position in a variable.
func (m *checkMarker) markReturns(kind program.Kind, h handled, guards []llvm.Value) {
	failed, statement := m.Not(h.ok), h.argument(1)
	if statement.Opcode() != llvm.Load {
		return
	}
	for _, guard := range guards {
		failed = m.Binary(llvm.And, failed, guard)
	}
	stores := slices.DeleteFunc(statement.Block().Function().Instructions(), func(v llvm.Value) bool {
		return v.Opcode() != llvm.Store || v.Operand(1) != statement.Operand(0) || v.Operand(0).Kind() != llvm.GlobalValue
	})
	for i, store := range stores {
		check := program.Check{Kind: kind, Operator: "return", Pos: m.position(store.Operand(0).Initializer())}
		number := m.Cast(llvm.IntToPtr, llvm.ConstInt(m.context.Int(64), uint64(i+1)), m.context.Pointer())
		store.SetOperand(0, number)
		m.mark(check, m.Binary(llvm.And, failed, m.Compare(llvm.EQ, statement, number)), operand{}, operand{}, 0)
	}
}

package instrument

import (
	"bytes"
	"path/filepath"
	"strings"

	"lurcher/internal/compile"
	"lurcher/internal/llvm"
	"lurcher/internal/program"
)

// Clang writes a check as `br ok, continue, report`, where the report block
// calls one of these handlers with the position, the types and the operands.
const handlerPrefix = "__ubsan_handle_"

var overflowOperators = map[string]string{"add_overflow": "+", "sub_overflow": "-", "mul_overflow": "*", "negate_overflow": "neg"}

var aborters = map[string]bool{"abort": true, "__assert_fail": true, "__assert_perror_fail": true, "__assert": true}

// checkMarker rewrites one module's checks.
type checkMarker struct {
	llvm.Builder
	context   llvm.Context
	marker    llvm.Value
	positions llvm.Positions
	checks    []program.Check
	ordinals  map[checkPlace]int
	// The function at hand.
	function string
	unit     *compile.Unit
}

type checkPlace struct {
	pos  program.Position
	kind program.Kind
}

// operand is an integer of the source.
type operand struct {
	value  llvm.Value
	signed bool
}

// MarkChecks replaces clang's sanitizer branches by markers, puts a marker
// before each call that aborts, and returns the checks in the order of their ids.
func MarkChecks(module llvm.Module, units Units) []program.Check {
	m := &checkMarker{
		Builder: module.Context().NewBuilder(), context: module.Context(), marker: declareMarker(module),
		positions: llvm.Positions{}, ordinals: map[checkPlace]int{},
	}
	defer m.Dispose()
	abortInOwnAborters(module)
	watched := map[llvm.Value]string{}
	for _, function := range module.Functions() {
		if name := function.Name(); aborters[name] || function.IsDeclaration() && strings.HasPrefix(name, handlerPrefix) {
			watched[function] = name
		}
	}
	for _, function := range module.Definitions() {
		unit := units.of(function)
		if unit == nil {
			continue
		}
		m.function, m.unit = sourceName(function), unit
		var calls []llvm.Value
		for _, instruction := range function.Instructions() {
			if instruction.IsCall() && watched[instruction.Callee()] != "" {
				calls = append(calls, instruction)
			}
		}
		for _, call := range calls {
			name := watched[call.Callee()]
			if handler, ok := strings.CutPrefix(name, handlerPrefix); ok {
				m.replaceHandler(call, handler)
			} else {
				m.Before(call)
				m.mark(program.Check{Kind: program.Abort, Pos: m.positions.Of(call), Operator: name},
					llvm.AllOnes(m.context.Int(1)), operand{}, operand{}, 0)
			}
		}
	}
	return m.checks
}

// replaceHandler marks one check, and removes its branch and its report block.
func (m *checkMarker) replaceHandler(call llvm.Value, handler string) {
	report := call.Block()
	predecessors := report.Predecessors()
	if len(predecessors) != 1 || predecessors[0].Terminator().Condition() == 0 || predecessors[0].Terminator().Opcode() != llvm.Br {
		call.Erase() // in code that nothing leads to
		return
	}
	branch := predecessors[0].Terminator()
	ok, onward := branch.Condition(), branch.Successors()[0]
	m.Before(branch)
	m.SetLocation(call.Location())

	data := call.Operand(0).Initializer()
	check := program.Check{Pos: m.position(data.Element(0))}
	typeAt := func(field int) llvm.Value { return data.Element(field).Initializer() }
	switch handler {
	case "divrem_overflow":
		m.markDivision(check, ok, onward, m.operand(call, 1, typeAt(1)), m.operand(call, 2, typeAt(1)))
	case "shift_out_of_bounds":
		m.markShift(check, ok, onward, m.operand(call, 1, typeAt(1)), m.operand(call, 2, typeAt(2)))
	case "out_of_bounds":
		check.Kind, check.Operator = program.ArrayBounds, "[]"
		var length operand
		if ok.Opcode() == llvm.ICmp {
			length.value = ok.Operand(1)
		}
		m.mark(check, m.Not(ok), m.operand(call, 1, typeAt(2)), length, 0)
	case "negate_overflow":
		m.markOverflow(check, handler, ok, m.operand(call, 1, typeAt(1)), operand{})
	case "add_overflow", "sub_overflow", "mul_overflow":
		m.markOverflow(check, handler, ok, m.operand(call, 1, typeAt(1)), m.operand(call, 2, typeAt(1)))
	}
	m.Br(onward)
	branch.Erase()
	report.Erase()
}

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
func (m *checkMarker) markDivision(check program.Check, ok llvm.Value, onward llvm.Block, left, right operand) {
	if check.Operator = "/"; firstOf(onward, llvm.SRem, llvm.URem) {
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

// markShift tells a bad amount from a left shift that overflows a signed value.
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
	check.Kind = program.SignedOverflow
	m.mark(check, failed, left, right, m.Binary(llvm.Shl, left.value, m.Resize(right.value, left.value.Type(), false)))
}

// firstOf tells whether a block starts with one of two operators.
func firstOf(block llvm.Block, either, or llvm.Opcode) bool {
	op := block.First().Opcode()
	return op == either || op == or
}

// mark adds a check and its marker. The C++ library's own code gets none.
func (m *checkMarker) mark(check program.Check, failed llvm.Value, left, right operand, result llvm.Value) {
	if failed.IsZero() || strings.Contains(check.Pos.File, "/include/c++/") || strings.Contains(check.Pos.File, "-linux-gnu/c++/") {
		return
	}
	word := m.context.Int(64)
	widen := func(o operand) (llvm.Value, int) {
		if o.value == 0 {
			return llvm.Zero(word), 0
		}
		return m.Resize(o.value, word, o.signed), o.value.Type().Bits()
	}
	args := make([]llvm.Value, MarkerResult+1)
	args[MarkerID], args[MarkerFailed] = llvm.ConstInt(m.context.Int(32), uint64(len(m.checks))), failed
	args[MarkerLeft], check.Bits = widen(left)
	args[MarkerRight], check.RightBits = widen(right)
	args[MarkerResult], _ = widen(operand{result, left.signed})
	m.Call(m.marker, args...)

	place := checkPlace{check.Pos, check.Kind}
	check.Function, check.Ordinal = m.function, m.ordinals[place]
	check.Signed, check.RightSigned = left.signed, right.signed
	m.ordinals[place]++
	m.checks = append(m.checks, check)
}

// position reads a handler's {file, line, column}.
func (m *checkMarker) position(location llvm.Value) program.Position {
	pos := program.Position{Line: int(location.Element(1).Uint()), Column: int(location.Element(2).Uint())}
	if name := location.Element(0); name.Kind() == llvm.GlobalValue {
		text, _ := constantString(name)
		if pos.File = string(bytes.TrimRight(text, "\x00")); !filepath.IsAbs(pos.File) {
			pos.File = filepath.Join(m.unit.Dir, pos.File)
		}
		pos.File = filepath.Clean(pos.File)
	}
	return pos
}

// operand undoes clang's packing of a handler's argument: a narrow value is
// zero-extended in the report block, and a wide one is passed by its address.
func (m *checkMarker) operand(call llvm.Value, index int, descriptor llvm.Value) operand {
	info := descriptor.Element(1).Uint()
	result := operand{value: call.Operand(index), signed: info&1 != 0}
	packed := result.value
	switch inReport := packed.Opcode() != 0 && packed.Block() == call.Block(); {
	case packed.Kind() == llvm.IntValue && info>>1 >= 3 && info>>1 < 6:
		result.value = llvm.ConstInt(m.context.Int(1<<(info>>1)), packed.Uint())
	case inReport && packed.Opcode() == llvm.PtrToInt:
		store := packed.Previous()
		for store.Opcode() != llvm.Store {
			store = store.Previous()
		}
		result.value = store.Operand(0)
	}
	for result.value.Opcode() != 0 && result.value.Block() == call.Block() {
		result.value = result.value.Operand(0)
	}
	return result
}

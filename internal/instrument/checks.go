package instrument

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"

	"lurcher/internal/compile"
	"lurcher/internal/llvm"
	"lurcher/internal/program"
)

// Clang writes a check as `br ok, continue, report`, where the report block
// calls one of these handlers with the position, the types and the operands.
const handlerPrefix = "__ubsan_handle_"

var aborters = map[string]bool{"abort": true, "__assert_fail": true, "__assert_perror_fail": true, "__assert": true}

// IsCheckHandler tells the functions whose calls become checks.
func IsCheckHandler(name string) bool {
	return aborters[name] || strings.HasPrefix(name, handlerPrefix)
}

// longestType keeps the names of templates from swelling the manifest and the messages.
const longestType = 100

// checkMarker rewrites one module's checks.
type checkMarker struct {
	llvm.Builder
	module    llvm.Module
	context   llvm.Context
	marker    llvm.Value
	positions llvm.Positions
	checks    []program.Check
	ordinals  map[checkPlace]int
	// synthetic is clang's tag on the instructions of its checks.
	synthetic llvm.Tag
	// The function at hand.
	unit   *compile.Unit
	marked []markedCheck
	this   llvm.Value
	stored map[llvm.Value]llvm.Value // see onlyValue
}

type checkPlace struct {
	pos  program.Position
	kind program.Kind
}

// markedCheck is a check that has a marker, and no id yet.
type markedCheck struct {
	program.Check
	pointerTest
}

// handled is one of clang's checks.
type handled struct {
	// call is that of the handler, and data its constant first argument.
	call, data llvm.Value
	branch, ok llvm.Value
	onward     llvm.Block
}

// descriptor is the description of a type in a field of the data: its sort, size and name.
func (h handled) descriptor(field int) llvm.Value { return h.data.Element(field).Initializer() }

// typeName is the name in a descriptor, as the source spells it.
func (h handled) typeName(field int) string {
	name, _, _ := strings.Cut(string(h.descriptor(field).Element(2).Bytes()[1:]), "' (aka ")
	return strings.TrimSuffix(strings.TrimRight(name, "\x00"), "'")
}

// argument is a handler's argument before the report block converts it.
func (h handled) argument(index int) llvm.Value {
	value := h.call.Operand(index)
	for value.Opcode() != 0 && value.Block() == h.call.Block() {
		value = value.Operand(0)
	}
	return value
}

// operand is an integer of the source.
type operand struct {
	value  llvm.Value
	signed bool
}

// MarkChecks replaces clang's sanitizer branches by markers, puts a marker
// before each call that aborts, and returns the checks in the order of their ids.
func MarkChecks(module llvm.Module, units Units) []program.Check {
	context := module.Context()
	m := &checkMarker{
		Builder: context.NewBuilder(), module: module, context: context, marker: declareMarker(module),
		positions: llvm.Positions{}, ordinals: map[checkPlace]int{}, synthetic: context.Tag("nosanitize"),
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
		if m.unit = units.of(function); m.unit != nil {
			m.markFunction(function, watched)
		}
	}
	weakenTypeInfo(module, units)
	return m.checks
}

func (m *checkMarker) markFunction(function llvm.Value, watched map[llvm.Value]string) {
	m.marked, m.this, m.stored = nil, 0, map[llvm.Value]llvm.Value{}
	// The run goes on after a failed null check, so what follows must not be deleted as undefined.
	function.AddAttribute(llvm.OnFunction, "null_pointer_is_valid")
	calls := slices.DeleteFunc(function.Instructions(), func(v llvm.Value) bool { return !v.IsCall() || watched[v.Callee()] == "" })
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
	tests := make([]pointerTest, len(m.marked))
	for i := range m.marked {
		tests[i] = m.marked[i].pointerTest
	}
	name, repeated := sourceName(function), repeatedTests(function, tests)
	for _, check := range m.marked {
		if repeated[check.marker] {
			eraseWithOperands(check.marker, m.synthetic)
			continue
		}
		check.marker.SetOperand(MarkerID, llvm.ConstInt(m.context.Int(32), uint64(len(m.checks))))
		place := checkPlace{check.Pos, check.Kind}
		check.Function, check.Ordinal = name, m.ordinals[place]
		m.ordinals[place]++
		if len(check.Type) > longestType {
			check.Type = strings.ToValidUTF8(check.Type[:longestType], "") + "..."
		}
		m.checks = append(m.checks, check.Check)
	}
}

// replaceHandler marks one check, and removes its branches and its report block.
func (m *checkMarker) replaceHandler(call llvm.Value, handler string) {
	report := call.Block()
	predecessors := report.Predecessors()
	if len(predecessors) != 1 || predecessors[0].Terminator().Condition() == 0 || predecessors[0].Terminator().Opcode() != llvm.Br {
		call.Erase() // in code that nothing leads to
		return
	}
	branch := predecessors[0].Terminator()
	h := handled{call: call, data: call.Operand(0).Initializer(), branch: branch, ok: branch.Condition(), onward: branch.Successors()[0]}
	head, guards := m.removeGuards(predecessors[0])
	m.Before(branch)
	m.SetLocation(call.Location())

	check := program.Check{Pos: m.position(h.data.Element(0))}
	if check.Pos.File == "" {
		check.Pos = m.positions.Of(call)
	}
	switch strings.TrimSuffix(handler, "_v1") {
	case "divrem_overflow":
		m.markDivision(check, h)
	case "shift_out_of_bounds":
		m.markShift(check, h.ok, h.onward, m.operand(h, 1, 1), m.operand(h, 2, 2))
	case "out_of_bounds":
		m.markIndex(check, h)
	case "negate_overflow":
		m.markOverflow(check, handler, h.ok, m.operand(h, 1, 1), operand{})
	case "add_overflow", "sub_overflow", "mul_overflow":
		m.markOverflow(check, handler, h.ok, m.operand(h, 1, 1), m.operand(h, 2, 1))
	case "implicit_conversion":
		m.markConversion(check, h)
	case "float_cast_overflow":
		check.Kind, check.Operator, check.Type = program.FloatCastOverflow, "conversion", h.typeName(2)
		m.mark(check, m.Not(h.ok), m.floatOperand(h, 1), operand{}, 0)
	case "load_invalid_value":
		m.markLoadedValue(check, h)
	case "invalid_builtin":
		m.markBuiltin(check, h)
	case "vla_bound_not_positive":
		check.Kind, check.Operator = program.VLABound, "array"
		m.mark(check, m.Not(h.ok), m.operand(h, 1, 1), operand{}, 0)
	case "builtin_unreachable":
		m.markUnreachable(check, h)
	case "missing_return":
		check.Kind, check.Operator = program.Return, "return"
		m.markDeadEnd(check)
	case "type_mismatch":
		m.markPointerUse(check, h)
	case "alignment_assumption":
		check.Kind, check.Operator = program.Alignment, "assumption"
		m.mark(check, m.Not(h.ok), operand{}, operand{value: h.argument(2)}, 0)
	case "pointer_overflow":
		check.Kind, check.Operator = program.PointerOverflow, "pointer arithmetic"
		m.mark(check, m.Not(h.ok), operand{value: h.argument(1)}, operand{value: h.argument(2)}, 0)
	case "nonnull_arg":
		m.markArgument(check, program.NonnullArgument, h)
	case "nullability_arg":
		m.markArgument(check, program.Nullability, h)
	case "nonnull_return":
		m.markReturns(program.ReturnsNonnull, h, guards)
	case "nullability_return":
		m.markReturns(program.Nullability, h, guards)
	case "function_type_mismatch":
		m.markFunctionType(check, h)
	case "dynamic_type_cache_miss":
		m.markClass(check, h)
	}
	m.Br(h.onward)
	unused := append(guards, h.ok)
	for _, arg := range call.Args() {
		if arg.Opcode() != 0 && arg.Block() != report {
			unused = append(unused, arg)
		}
	}
	branch.Erase()
	report.Erase()
	eraseUnused(unused, m.synthetic)
	m.Absorb(head)
}

// removeGuards removes the branches by which clang skips a check, such as that of a
// null pointer's cast. It returns the block of the first, and their conditions.
func (m *checkMarker) removeGuards(block llvm.Block) (head llvm.Block, conditions []llvm.Value) {
	for {
		sources := block.Predecessors()
		if len(sources) != 1 {
			return block, conditions
		}
		guard := sources[0].Terminator()
		sides := guard.Successors()
		if guard.Opcode() != llvm.Br || len(sides) != 2 || sides[0] != block || !guard.HasTag(m.synthetic) || len(sides[1].Predecessors()) < 2 {
			return block, conditions
		}
		conditions = append(conditions, guard.Condition())
		m.Before(guard)
		m.Br(block)
		guard.Erase()
		block = sources[0]
	}
}

// mark adds a check and its marker, which it returns. The C++ library's own code gets none.
func (m *checkMarker) mark(check program.Check, failed llvm.Value, left, right operand, result llvm.Value) llvm.Value {
	if failed.IsZero() || inLibrary(check.Pos) {
		return 0
	}
	word := m.context.Int(64)
	widen := func(o operand) (llvm.Value, int) {
		if o.value == 0 || o.value.Type().Kind() != llvm.IntType {
			return llvm.Zero(word), 0
		}
		return m.Resize(o.value, word, o.signed), o.value.Type().Bits()
	}
	args := make([]llvm.Value, MarkerResult+1)
	args[MarkerID], args[MarkerFailed] = llvm.Zero(m.context.Int(32)), failed
	args[MarkerLeft], check.Bits = widen(left)
	args[MarkerRight], check.RightBits = widen(right)
	args[MarkerResult], _ = widen(operand{result, left.signed})
	marker := m.Call(m.marker, args...)
	check.Signed, check.RightSigned = left.signed, right.signed
	m.marked = append(m.marked, markedCheck{check, pointerTest{marker: marker}})
	return marker
}

func inLibrary(pos program.Position) bool {
	return strings.Contains(pos.File, "/include/c++/") || strings.Contains(pos.File, "-linux-gnu/c++/")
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
func (m *checkMarker) operand(h handled, index, typeField int) operand {
	info, packed := h.descriptor(typeField).Element(1).Uint(), h.call.Operand(index)
	result := operand{value: h.argument(index), signed: info&1 != 0}
	switch {
	case packed.Kind() == llvm.IntValue && info>>1 >= 3 && info>>1 < 6:
		result.value = llvm.ConstInt(m.context.Int(1<<(info>>1)), packed.Uint())
	case packed.Opcode() == llvm.PtrToInt && packed.Block() == h.call.Block():
		store := packed.Previous()
		for store.Opcode() != llvm.Store {
			store = store.Previous()
		}
		result.value = store.Operand(0)
	}
	return result
}

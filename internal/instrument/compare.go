package instrument

import (
	"fmt"
	"strings"

	"lurcher/internal/llvm"
	"lurcher/internal/program"
)

// The constants of a probe, which runtime/fuzz/compare.c reads.
const (
	probeInteger = 1 << iota
	probeOrdered
	probeConstant
)

// The size of a probe of memory tells where its operands end.
const (
	untilLength = iota
	untilZero
	untilEither
)

var memoryComparisons = map[string]int{
	"memcmp": untilLength, "bcmp": untilLength,
	"strcmp": untilZero, "strcasecmp": untilZero, "strcoll": untilZero, "strstr": untilZero, "strcasestr": untilZero,
	"strncmp": untilEither, "strncasecmp": untilEither,
}

// probe is one row of the table. It is logged while one of its sides is unseen.
type probe struct {
	sides      [2]program.EdgeID
	kind, size int
	constant   uint64
}

type prober struct {
	builder  llvm.Builder
	context  llvm.Context
	tags     Tags
	manifest *program.Manifest
	edges    *IDs
}

// ProbeCompares lets the fuzz program log the operands of its comparisons. All
// that it adds to the code is a one-byte nop before each, which the runtime can
// turn into a breakpoint; a table tells which registers then hold the operands.
func (n *Numbering) ProbeCompares(manifest *program.Manifest) {
	context := n.Module.Context()
	p := prober{builder: context.NewBuilder(), context: context, tags: TagsOf(n.Module), manifest: manifest}
	defer p.builder.Dispose()
	p.edges = NewIDs(p.builder, n.Module, "edge", 0)
	for _, block := range n.Blocks {
		for _, instruction := range block.Instructions() {
			switch instruction.Opcode() {
			case llvm.ICmp:
				p.integers(instruction)
			case llvm.Switch:
				p.cases(instruction)
			case llvm.Call, llvm.Invoke:
				p.memory(instruction)
			default:
			}
		}
	}
}

// decided finds the branch that a condition decides, through one "and" or "or".
func (p *prober) decided(condition llvm.Value, depth int) (sides [2]program.EdgeID, ok bool) {
	for _, user := range condition.Users() {
		if id, isBranch := p.tags.Branch(user); isBranch && user.Opcode() != llvm.Switch && user.Condition() == condition {
			return [2]program.EdgeID(p.manifest.Branches[id].Sides), true
		}
		if op := user.Opcode(); depth > 0 && (op == llvm.And || op == llvm.Or || op == llvm.Select) {
			if sides, ok = p.decided(user, depth-1); ok {
				return sides, true
			}
		}
	}
	return sides, false
}

func registerSize(value llvm.Value) int {
	if t := value.Type(); t.Kind() == llvm.IntType {
		switch t.Bits() {
		case 8, 16, 32, 64:
			return t.Bits() / 8
		}
	}
	return 0
}

func comparesMemory(call llvm.Value) (until int, ok bool) {
	if !call.IsCall() || call.CalledFunction() == 0 {
		return 0, false
	}
	until, ok = memoryComparisons[call.CalledFunction().Name()]
	return until, ok
}

func (p *prober) integers(comparison llvm.Value) {
	left, right := comparison.Operand(0), comparison.Operand(1)
	row := probe{kind: probeInteger, size: registerSize(left)}
	if _, ofMemory := comparesMemory(left); ofMemory || row.size == 0 || left.IsConstant() {
		return
	}
	predicate := comparison.Predicate()
	equality := predicate == llvm.EQ || predicate == llvm.NE
	if !equality {
		row.kind |= probeOrdered
	}
	// The result of a comparison that decides no branch may be returned to one.
	var decides bool
	if row.sides, decides = p.decided(comparison, 1); !decides && (!equality || right.IsZero()) {
		return
	}
	if right.Kind() == llvm.IntValue {
		row.kind |= probeConstant
		row.constant, right = right.Uint(), left
	}
	p.emit(comparison, []probe{row}, left, right, left)
}

func (p *prober) cases(choice llvm.Value) {
	value := choice.Condition()
	id, ok := p.tags.Branch(choice)
	if !ok || registerSize(value) == 0 || value.IsConstant() {
		return
	}
	branch := &p.manifest.Branches[id]
	rows := make([]probe, len(branch.Cases))
	for i, constant := range branch.Cases {
		rows[i] = probe{[2]program.EdgeID{branch.Sides[i+1]}, probeInteger | probeConstant, registerSize(value), constant}
	}
	p.emit(choice, rows, value, value, value)
}

func (p *prober) memory(call llvm.Value) {
	until, ok := comparesMemory(call)
	if !ok {
		return
	}
	args := call.Args()
	if until == untilZero && len(args) == 2 {
		args = append(args, args[0])
	} else if len(args) != 3 || registerSize(args[2]) != p.manifest.Word().Bytes() {
		return // the program's own function of that name
	}
	if args[0].Type().Kind() != llvm.PointerType || args[1].Type().Kind() != llvm.PointerType {
		return
	}
	row := probe{size: until}
	isLiteral := func(pointer llvm.Value) bool { return pointer.Kind() == llvm.GlobalValue && pointer.IsReadOnly() }
	if isLiteral(args[0]) {
		args[0], args[1] = args[1], args[0]
	}
	if isLiteral(args[1]) {
		row.kind = probeConstant
	}
	// A search through a table of names has both sides seen long before it has
	// matched every name.
	if users := call.Users(); row.kind == probeConstant && len(users) == 1 && users[0].Opcode() == llvm.ICmp {
		row.sides, _ = p.decided(users[0], 0)
	}
	p.emit(call, []probe{row}, args...)
}

// emit has the assembler encode the registers, as moves that never run.
func (p *prober) emit(before llvm.Value, rows []probe, operands ...llvm.Value) {
	p.builder.Before(before)
	word := p.manifest.Word()
	operands = p.inRegisters(operands, word)
	moves := fmt.Sprintf(word.MoveCode, 0, 1) + fmt.Sprintf(word.MoveCode, 2, len(operands)-1)
	side := func(edge program.EdgeID) string { return p.edges.Assembly(before.Block().Function(), uint32(edge)) }
	var text strings.Builder
	text.WriteString("1: nop\n.pushsection lurcher_probes,\"a?\",@progbits\n")
	for _, row := range rows {
		fmt.Fprintf(&text, ".long 1b-.,%s,%s\n.byte %d,%d\n%s.quad %d\n", side(row.sides[0]), side(row.sides[1]), row.kind, row.size, moves, int64(row.constant))
	}
	text.WriteString(".popsection")
	types := make([]llvm.Type, len(operands))
	for i, operand := range operands {
		types[i] = operand.Type()
	}
	signature := llvm.FunctionOf(p.context.Void(), types...)
	p.builder.CallAs(signature, llvm.InlineAsm(signature, text.String(), strings.Repeat(",r", len(operands))[1:], true), operands...).
		AddAttribute(llvm.OnFunction, "nounwind")
}

// inRegisters fits a probe's operands to a narrow processor. The lower halves of two wide integers
// come first, and then the upper. A byte might get a register such as ah, which the table cannot name.
func (p *prober) inRegisters(operands []llvm.Value, word *program.Word) []llvm.Value {
	size := registerSize(operands[0])
	if word == program.Word64 || size != 1 && size <= word.Bytes() {
		return operands
	}
	half := func(value llvm.Value, upper bool) llvm.Value {
		if upper {
			value = p.builder.Binary(llvm.LShr, value, llvm.ConstInt(value.Type(), uint64(word.Bits)))
		}
		return p.builder.Resize(value, p.context.Int(word.Bits), false)
	}
	var fitted []llvm.Value
	for _, upper := range []bool{false, size > 1} {
		fitted = append(fitted, half(operands[0], upper), half(operands[1], upper))
	}
	return fitted
}

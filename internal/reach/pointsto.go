package reach

import (
	"slices"

	"lurcher/internal/llvm"
)

// analysis states a module's points-to constraints. It ignores the order of
// instructions, calling contexts and, but for constant tables, fields. An address
// may travel in a pointer, an integer of 64 bits or more, or an aggregate.
type analysis struct {
	*solver
	Surroundings
	layout  llvm.Layout
	nodes   map[llvm.Value]node
	carries map[llvm.Type]bool
	objects []objectInfo
	// outside points at all that code without bitcode can reach.
	outside node
	sites   []callSite
	bodies  map[llvm.Value]*body
	// signatures and fitting spare calls into LLVM in the solver's inner loop.
	signatures map[llvm.Value]signature
	fitting    map[[2]signature]bool
}

// objectInfo describes an object. A function has no content.
type objectInfo struct {
	content  node
	readOnly bool
	table    *table
	function llvm.Value
}

// foreign stands for all memory and code that the module does not define.
const foreign object = 0

func newAnalysis(module llvm.Module, around Surroundings) *analysis {
	a := &analysis{
		solver: newSolver(), Surroundings: around, layout: module.Layout(),
		nodes: map[llvm.Value]node{}, carries: map[llvm.Type]bool{}, bodies: map[llvm.Value]*body{},
		signatures: map[llvm.Value]signature{}, fitting: map[[2]signature]bool{},
	}
	a.outside = a.pointerTo(objectInfo{content: a.newNode()})
	// Foreign code may copy any address that it has to any place that it knows,
	// and may call any function that it knows with any of them.
	a.load(a.outside, anyOffset, a.outside)
	a.store(a.outside, a.outside)
	a.when(a.outside, func(t *targets) {
		for o := range t.all() {
			a.expose(a.objects[o].function)
		}
	})
	for _, symbol := range module.Symbols() {
		name := symbol.Name()
		switch {
		case symbol.IsDeclaration() || symbol.Linkage().IsLocal():
		case around.Shared[name] || symbol.Kind() == llvm.GlobalValue && symbol.Section() != "":
			a.flow(a.node(symbol), a.outside)
		case symbol.Kind() == llvm.FunctionValue:
			a.expose(symbol) // main, and the like
		}
	}
	return a
}

// pointerTo makes an object, and a node that points at it.
func (a *analysis) pointerTo(info objectInfo) node {
	n := a.newNode()
	a.add(n, setOf(object(len(a.objects))))
	a.objects = append(a.objects, info)
	return n
}

func (a *analysis) mayCarry(t llvm.Type) bool {
	carries, known := a.carries[t]
	if !known {
		switch t.Kind() {
		case llvm.PointerType:
			carries = true
		case llvm.IntType:
			carries = t.Bits() >= 64
		case llvm.ArrayType, llvm.VectorType:
			carries = a.mayCarry(t.Element())
		case llvm.StructType:
			carries = slices.ContainsFunc(t.Fields(), a.mayCarry)
		default:
		}
		a.carries[t] = carries
	}
	return carries
}

// node finds or makes a value's node. A value that only moves or converts
// another shares its node.
func (a *analysis) node(value llvm.Value) node {
	n, known := a.nodes[value]
	if known {
		return n
	}
	if !a.mayCarry(value.Type()) {
		a.nodes[value] = 0
		return 0
	}
	switch value.Kind() {
	case llvm.InstructionValue:
		switch value.Opcode() {
		case llvm.GEP, llvm.PtrToInt, llvm.BitCast, llvm.AddrSpaceCast, llvm.Freeze, llvm.Trunc, llvm.ZExt,
			llvm.ExtractValue, llvm.ExtractElement, llvm.IntToPtr:
			n = a.node(value.Operand(0))
		case llvm.Alloca:
			n = a.pointerTo(objectInfo{content: a.newNode()})
		case llvm.LandingPad, llvm.VAArg:
			n = a.outside
		case llvm.Mul, llvm.UDiv, llvm.SDiv, llvm.URem, llvm.SRem, llvm.SExt:
		default:
			n = a.newNode()
		}
	case llvm.ArgumentValue:
		n = a.newNode()
	case llvm.FunctionValue:
		n = a.pointerTo(objectInfo{function: value})
	case llvm.GlobalValue:
		return a.variable(value)
	case llvm.AliasValue:
		n = a.node(value.Aliasee())
	case llvm.IFuncValue:
		n = a.outside
	case llvm.ExprValue, llvm.ArrayValue, llvm.StructValue, llvm.VectorValue:
		n = a.newNode()
		for _, part := range value.Operands() {
			a.flow(a.node(part), n)
		}
	default:
	}
	a.nodes[value] = n
	return n
}

// variable makes a global's object, unless it is a constant without addresses.
func (a *analysis) variable(global llvm.Value) node {
	content, readOnly := global.Initializer(), global.IsReadOnly()
	if readOnly && !a.mayCarry(global.ValueType()) {
		a.nodes[global] = 0
		return 0
	}
	info := objectInfo{content: a.newNode(), readOnly: readOnly && content != 0}
	if info.readOnly {
		info.table = a.newTable(global)
	}
	// The node must exist first, for an initialiser that refers to its own variable.
	n := a.pointerTo(info)
	a.nodes[global] = n
	switch {
	case content == 0:
		a.flow(n, a.outside)
	case info.readOnly:
		a.fillTable(info, content, 0, nil)
	default:
		a.flow(a.node(content), info.content)
	}
	return n
}

// load makes `to` include what lies at an offset from where the pointer points.
func (a *analysis) load(pointer node, offset int64, to node) {
	if to == 0 {
		return
	}
	a.when(pointer, func(t *targets) {
		if t.readHub == 0 {
			t.readHub = a.newNode()
			for o := range t.all() {
				a.flow(a.objects[o].content, t.readHub)
			}
		}
		a.flow(t.readHub, to)
		a.add(to, a.functionsAt(t, offset))
	})
}

// store makes the content of all that the pointer points at include `from`.
func (a *analysis) store(pointer, from node) {
	if from == 0 {
		return
	}
	a.when(pointer, func(t *targets) {
		if t.writeHub == 0 {
			t.writeHub = a.newNode()
			for o := range t.all() {
				if !a.objects[o].readOnly {
					a.flow(t.writeHub, a.objects[o].content)
				}
			}
		}
		a.flow(from, t.writeHub)
	})
}

func (a *analysis) copyMemory(to, from node) {
	moved := a.newNode()
	a.load(from, anyOffset, moved)
	a.store(to, moved)
}

// addInstruction states the constraints of an instruction other than a call.
func (a *analysis) addInstruction(instruction llvm.Value, op llvm.Opcode, function llvm.Value) {
	operand := func(i int) node { return a.node(instruction.Operand(i)) }
	switch op {
	case llvm.Load:
		if result := a.node(instruction); result != 0 {
			a.load(operand(0), a.offsetRead(instruction), result)
		}
	case llvm.Store:
		if stored := operand(0); stored != 0 {
			a.store(operand(1), stored)
		}
	case llvm.CmpXchg, llvm.AtomicRMW:
		a.load(operand(0), anyOffset, a.node(instruction))
		a.store(operand(0), operand(instruction.NumOperands()-1))
	case llvm.Ret:
		if instruction.NumOperands() > 0 {
			a.flow(operand(0), a.bodyOf(function).result)
		}
	case llvm.Phi, llvm.Select, llvm.Add, llvm.Sub, llvm.And, llvm.Or, llvm.Xor, llvm.Shl, llvm.LShr, llvm.AShr,
		llvm.InsertValue, llvm.InsertElement, llvm.ShuffleVector:
		if result := a.node(instruction); result != 0 {
			for i := range instruction.NumOperands() {
				a.flow(operand(i), result)
			}
		}
	default:
	}
}

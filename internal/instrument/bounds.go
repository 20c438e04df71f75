package instrument

import (
	"math/big"
	"slices"
	"strings"

	"lurcher/internal/llvm"
)

// use is an instruction and one of the addresses that it is given.
type use struct{ instruction, address llvm.Value }

// access is a read or write of size bytes, or of a length that varies.
type access struct {
	use
	size, alignment uint64
	length          llvm.Value
}

// isLong tells an access that only the runtime can test.
func (a access) isLong() bool { return a.length != 0 || a.size > longestInline }

// geometry tells where addresses point.
type geometry struct {
	layout llvm.Layout
	// poisons is set if the program poisons parts of its own objects.
	poisons bool
}

func geometryOf(module llvm.Module) geometry {
	return geometry{module.Layout(), module.Function("__asan_poison_memory_region") != 0}
}

func isGEP(value llvm.Value) bool {
	return value.Opcode() == llvm.GEP || value.Kind() == llvm.ExprValue && value.ExprOpcode() == llvm.GEP
}

func rootOf(address llvm.Value) llvm.Value {
	for isGEP(address) {
		address = address.Operand(0)
	}
	return address
}

func isFixedVariable(value llvm.Value) bool {
	return value.Opcode() == llvm.Alloca && value.Operand(0).Kind() == llvm.IntValue && value.Block() == value.Block().Function().Entry()
}

// copierOf names the library function that an intrinsic stands for, if it is one that moves bytes.
func copierOf(instruction llvm.Value) string {
	name, intrinsic := strings.CutPrefix(calleeName(instruction), "llvm.")
	name, types, _ := strings.Cut(strings.Replace(name, ".inline", "", 1), ".")
	if intrinsic && strings.HasPrefix(types, "p0.") && (name == "memcpy" || name == "memmove" || name == "memset") {
		return name
	}
	return ""
}

func (g geometry) accessesOf(instruction llvm.Value) (accesses []access) {
	add := func(address llvm.Value, t llvm.Type, alignment int) {
		accesses = append(accesses, access{use{instruction, address}, g.layout.StoreSize(t), uint64(alignment), 0})
	}
	addRange := func(address, length llvm.Value) {
		a := access{use{instruction, address}, 0, 1, length}
		if length.Kind() == llvm.IntValue {
			a.size, a.length = length.Uint(), 0
		}
		accesses = append(accesses, a)
	}
	switch instruction.Opcode() {
	case llvm.Load:
		add(instruction.Operand(0), instruction.Type(), instruction.Alignment())
	case llvm.Store:
		add(instruction.Operand(1), instruction.Operand(0).Type(), instruction.Alignment())
	case llvm.AtomicRMW, llvm.CmpXchg:
		add(instruction.Operand(0), instruction.Operand(1).Type(), instruction.Alignment())
	case llvm.Call, llvm.Invoke:
		args := instruction.Args()
		if copier := copierOf(instruction); copier != "" {
			if addRange(args[0], args[2]); copier != "memset" {
				addRange(args[1], args[2])
			}
		} else if readsLastTwo.MatchString(calleeName(instruction)) && instruction.CalledFunction().IsDeclaration() {
			addRange(args[len(args)-2], args[len(args)-1])
		}
		for i, argument := range args {
			if passed := instruction.AttributeType(llvm.OnParam(i), "byval"); passed != 0 {
				add(argument, passed, 1)
			}
		}
	default:
	}
	return accesses
}

// term is an index and the bytes that it steps by.
type term struct {
	index llvm.Value
	scale int64
}

// split writes an address as a root, a constant, and indices that vary.
func (g geometry) split(address llvm.Value) (root llvm.Value, offset int64, terms []term) {
	for root = address; isGEP(root); root = root.Operand(0) {
		t := root.SourceType()
		for i, index := range root.Operands()[1:] {
			if i > 0 && t.Kind() == llvm.StructType {
				offset += int64(g.layout.Offset(t, int(index.Uint())))
				t = t.Fields()[index.Uint()]
				continue
			}
			if i > 0 {
				t = t.Element()
			}
			if scale := int64(g.layout.AllocSize(t)); index.Kind() == llvm.IntValue && widthOf(index) != 0 {
				offset += scale * index.Int()
			} else {
				terms = append(terms, term{index, scale})
			}
		}
	}
	return root, offset, terms
}

// sizeOf is the size of a variable, or zero for any other root.
func (g geometry) sizeOf(root llvm.Value) uint64 {
	switch {
	case root.Kind() == llvm.GlobalValue && root.ValueType().IsSized():
		return g.layout.AllocSize(root.ValueType())
	case isFixedVariable(root):
		return g.layout.AllocSize(root.AllocatedType()) * root.Operand(0).Uint()
	}
	return 0
}

// staysInside tells whether an access cannot leave the variable that its address starts from.
func (g geometry) staysInside(a access, known func() knowledge) bool {
	const largest = 1 << 30 // so that no sum below overflows
	root, offset, terms := g.split(a.address)
	room, size := g.sizeOf(root), a.size
	isPool := g.poisons && root.Kind() == llvm.GlobalValue && !root.IsReadOnly() && room > 8
	if room == 0 || isPool || g.poisons && len(terms) > 0 {
		return false
	}
	if a.length != 0 {
		size = known().of(a.length, deepestValue).high
	}
	least, most := offset, offset
	for _, t := range terms {
		if widthOf(t.index) == 0 || t.scale > largest {
			return false
		}
		values := known().of(t.index, deepestValue)
		if values.least < -largest || values.most > largest {
			return false
		}
		least, most = least+values.least*t.scale, most+values.most*t.scale
	}
	return least >= 0 && size <= room && uint64(most) <= room-size
}

// riskyAccesses returns, by instruction, the accesses that may be bad, and adds the others to safe.
func (g geometry) riskyAccesses(b *body, s *scopes, safe map[use]bool) map[llvm.Value][]access {
	risky := map[llvm.Value][]access{}
	var guards map[llvm.Block]*guard
	s.walk(func(block llvm.Block, instruction llvm.Value, facts *big.Int) {
		known := func() knowledge {
			if guards == nil {
				guards = guardsOf(b.function)
			}
			return knowledge{guards[block]}
		}
		var inside []use
		for _, a := range g.accessesOf(instruction) {
			switch root := rootOf(a.address); {
			case a.address.Type() != root.Type().Context().Pointer(), isThreadLocal(root), isPassedByValue(root): // these have no red zones
			case !g.staysInside(a, known) || s.mayHaveEnded(root, facts):
				risky[instruction] = append(risky[instruction], a)
			default:
				inside = append(inside, a.use)
			}
		}
		// A call may keep an address, and the runtime tests both sides of a long copy.
		if len(inside) > 0 && (!instruction.IsCall() || copierOf(instruction) != "" && !slices.ContainsFunc(risky[instruction], access.isLong)) {
			for _, u := range inside {
				safe[u] = true
			}
		}
	})
	return risky
}

func isPassedByValue(root llvm.Value) bool {
	if root.Kind() != llvm.ArgumentValue {
		return false
	}
	function := root.ParamFunction()
	return function.HasAttribute(llvm.OnParam(slices.Index(function.Params(), root)), "byval")
}

func isThreadLocal(root llvm.Value) bool {
	return root.Kind() == llvm.GlobalValue && root.IsThreadLocal() || strings.HasPrefix(calleeName(root), "llvm.threadlocal.address")
}

package llvm

import "unsafe"

// Builder makes instructions at an insertion point. It folds constants, so a
// result need not be an instruction.
type Builder uintptr

// unnamed is the empty C string.
var unnamed byte

// NewBuilder makes a builder with no insertion point.
func (c Context) NewBuilder() Builder { return Builder(call("CreateBuilderInContext", uintptr(c))) }

// Dispose frees the builder.
func (b Builder) Dispose() { call("DisposeBuilder", uintptr(b)) }

// Before inserts before an instruction, and takes its position.
func (b Builder) Before(instruction Value) {
	call("PositionBuilderBefore", uintptr(b), uintptr(instruction))
	b.SetLocation(instruction.Location())
}

// After inserts as soon as possible after an instruction that is no terminator,
// and takes its position.
func (b Builder) After(instruction Value) {
	next := instruction.Next()
	if instruction.Opcode() == Phi {
		next = instruction.Block().Start()
	}
	call("PositionBuilderBefore", uintptr(b), uintptr(next))
	b.SetLocation(instruction.Location())
}

// AtEnd inserts at the end of a block, and keeps the builder's position in the source.
func (b Builder) AtEnd(block Block) { call("PositionBuilderAtEnd", uintptr(b), uintptr(block)) }

// SetLocation gives new instructions a position; zero gives them none.
func (b Builder) SetLocation(location Metadata) {
	call("SetCurrentDebugLocation2", uintptr(b), uintptr(location))
}

// Insert places a detached instruction.
func (b Builder) Insert(instruction Value) {
	call("InsertIntoBuilder", uintptr(b), uintptr(instruction))
}

// build calls a C function that takes the builder first and a name last.
//
//go:uintptrescapes
func (b Builder) build(name string, args ...uintptr) Value {
	all := append(make([]uintptr, 0, 8), uintptr(b))
	return Value(call(name, append(append(all, args...), uintptr(unsafe.Pointer(&unnamed)))...))
}

// Binary applies an operator from Add to Xor.
func (b Builder) Binary(op Opcode, x, y Value) Value {
	return b.build("BuildBinOp", uintptr(op), uintptr(x), uintptr(y))
}

// Not flips every bit.
func (b Builder) Not(x Value) Value { return b.build("BuildNot", uintptr(x)) }

// Compare makes an ICmp or an FCmp.
func (b Builder) Compare(p Predicate, x, y Value) Value {
	if p < EQ {
		return b.build("BuildFCmp", uintptr(p), uintptr(x), uintptr(y))
	}
	return b.build("BuildICmp", uintptr(p), uintptr(x), uintptr(y))
}

// NotZero compares an integer or pointer with zero.
func (b Builder) NotZero(x Value) Value { return b.build("BuildIsNotNull", uintptr(x)) }

// Cast applies a conversion from Trunc to BitCast.
func (b Builder) Cast(op Opcode, x Value, to Type) Value {
	return b.build("BuildCast", uintptr(op), uintptr(x), uintptr(to))
}

// Resize extends or truncates an integer, if its width differs.
func (b Builder) Resize(x Value, to Type, signed bool) Value {
	return b.build("BuildIntCast2", uintptr(x), uintptr(to), flag(signed))
}

// Freeze turns poison into some value.
func (b Builder) Freeze(x Value) Value { return b.build("BuildFreeze", uintptr(x)) }

// Phi makes a phi with no incoming values yet.
func (b Builder) Phi(t Type) Value { return b.build("BuildPhi", uintptr(t)) }

// Alloca reserves stack memory.
func (b Builder) Alloca(t Type) Value { return b.build("BuildAlloca", uintptr(t)) }

// ArrayAlloca reserves stack memory for a number of elements.
func (b Builder) ArrayAlloca(t Type, count Value) Value {
	return b.build("BuildArrayAlloca", uintptr(t), uintptr(count))
}

// Load reads memory, at the type's own alignment.
func (b Builder) Load(t Type, address Value) Value {
	return b.build("BuildLoad2", uintptr(t), uintptr(address))
}

// Store writes memory, at the type's own alignment.
func (b Builder) Store(x, address Value) Value {
	return Value(call("BuildStore", uintptr(b), uintptr(x), uintptr(address)))
}

// GEP computes an address within elements of type t.
func (b Builder) GEP(t Type, base Value, indices ...Value) Value {
	return b.build("BuildGEP2", uintptr(t), uintptr(base), uintptr(array(indices)), uintptr(len(indices)))
}

// MemSet fills size bytes.
func (b Builder) MemSet(address, fill, size Value, alignment int) Value {
	return Value(call("BuildMemSet", uintptr(b), uintptr(address), uintptr(fill), uintptr(size), uintptr(alignment)))
}

// MemCopy copies size bytes.
func (b Builder) MemCopy(to, from, size Value) Value {
	return Value(call("BuildMemCpy", uintptr(b), uintptr(to), 1, uintptr(from), 1, uintptr(size)))
}

// ExtractValue reads one field of an aggregate.
func (b Builder) ExtractValue(aggregate Value, i int) Value {
	return b.build("BuildExtractValue", uintptr(aggregate), uintptr(i))
}

// ExtractElement reads one lane.
func (b Builder) ExtractElement(vector, index Value) Value {
	return b.build("BuildExtractElement", uintptr(vector), uintptr(index))
}

// Call calls a function by its own signature and convention.
func (b Builder) Call(function Value, args ...Value) Value {
	result := b.CallAs(function.ValueType(), function, args...)
	if conv := function.CallConv(); conv != CCall {
		result.SetCallConv(conv)
	}
	return result
}

// CallAs calls any pointer, or inline assembly.
func (b Builder) CallAs(signature Type, callee Value, args ...Value) Value {
	return b.build("BuildCall2", uintptr(signature), uintptr(callee), uintptr(array(args)), uintptr(len(args)))
}

// Br jumps.
func (b Builder) Br(to Block) Value { return Value(call("BuildBr", uintptr(b), uintptr(to))) }

// CondBr branches.
func (b Builder) CondBr(condition Value, then, otherwise Block) Value {
	return Value(call("BuildCondBr", uintptr(b), uintptr(condition), uintptr(then), uintptr(otherwise)))
}

// Ret returns a value, or nothing if that is zero.
func (b Builder) Ret(x Value) Value {
	if x == 0 {
		return Value(call("BuildRetVoid", uintptr(b)))
	}
	return Value(call("BuildRet", uintptr(b), uintptr(x)))
}

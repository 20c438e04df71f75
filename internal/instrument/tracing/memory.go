package tracing

import (
	"slices"

	"lurcher/internal/llvm"
	"lurcher/internal/program/wire"
)

// maxWatched is the most bytes whose marks the program tests by itself.
const maxWatched = 32

func isGEP(v llvm.Value) bool {
	return v.Opcode() == llvm.GEP || v.Kind() == llvm.ExprValue && v.ExprOpcode() == llvm.GEP
}

// walkGEP visits the indices of a GEP that are not constants, and returns the
// offset that the others add up to.
func (f *function) walkGEP(gep llvm.Value, variable func(index llvm.Value, stride uint64)) (offset int64) {
	t := gep.SourceType()
	for i, index := range gep.Operands()[1:] {
		if i > 0 && t.Kind() == llvm.StructType {
			field := int(index.Uint())
			offset += int64(f.layout.Offset(t, field))
			t = t.Fields()[field]
			continue
		}
		if i > 0 {
			t = t.Element()
		}
		if stride := f.layout.AllocSize(t); index.Kind() == llvm.IntValue && index.Type().Bits() <= 64 {
			offset += index.Int() * int64(stride)
		} else {
			variable(index, stride)
		}
	}
	return offset
}

func (f *function) address(gep llvm.Value) *term {
	if gep.NumOperands() > 6 {
		// So many indices, each with a term of its own, would not fit one recipe.
		for _, operand := range gep.Operands() {
			if lanes := f.terms[operand]; lanes != nil {
				defer func() { f.terms[operand] = lanes }()
				f.terms[operand] = f.settled(operand)
			}
		}
	}
	address := resize(f.scalar(gep.Operand(0)), f.target.Bits, false)
	offset := f.walkGEP(gep, func(index llvm.Value, stride uint64) {
		step := resize(f.scalar(index), f.target.Bits, true)
		if stride != 1 {
			step = with(wire.OpMul, step, stride)
		}
		address = combine(wire.OpAdd, address, step)
	})
	return resize(displace(address, offset), f.shape(gep.Type())[0].width, false)
}

func displace(address *term, offset int64) *term {
	if offset == 0 {
		return address
	}
	return with(wire.OpAdd, address, uint64(offset))
}

// stripOffsets splits a pointer into a base and a small constant.
func (f *function) stripOffsets(pointer llvm.Value) (base llvm.Value, offset int64) {
	for isGEP(pointer) {
		fixed := true
		step := f.walkGEP(pointer, func(llvm.Value, uint64) { fixed = false })
		if !fixed || max(offset+step, -offset-step) > 1<<14 {
			break
		}
		pointer, offset = pointer.Operand(0), offset+step
	}
	return pointer, offset
}

func (f *function) isConstantMemory(pointer llvm.Value) bool {
	for isGEP(pointer) {
		pointer = pointer.Operand(0)
	}
	return pointer.Kind() == llvm.GlobalValue && pointer.IsReadOnly()
}

// memoryShape is the shape of a type whose lanes each have bytes of their own.
func (f *function) memoryShape(t llvm.Type) []laneShape {
	shapes := f.shape(t)
	if t.Kind() == llvm.VectorType && shapes != nil && int(f.layout.AllocSize(t.Element()))*8 != shapes[0].width {
		return nil
	}
	return shapes
}

func (s laneShape) region(pointer llvm.Value) region {
	return region{pointer, s.offset, (s.width + 7) / 8}
}

// accessed returns the address of an access to a value of type t. Only a single
// lane is loaded or stored through the symbolic address; for any other value the
// access is recorded here.
func (f *function) accessed(pointer llvm.Value, t llvm.Type, flags uint8) *term {
	address := f.scalar(pointer)
	if len(f.memoryShape(t)) == 1 {
		return address
	}
	access := action(wire.StepAccess, uint32(f.layout.StoreSize(t)), address)
	access.b = flags
	f.do(0, access)
	return f.concrete(pointer)
}

func loadLane(pointer llvm.Value, address *term, shape laneShape) *term {
	return apply(wire.StepLoad, shape.width, displace(address, int64(shape.offset))).watching(shape.region(pointer))
}

func (f *function) load(v llvm.Value) {
	pointer, t := v.Operand(0), v.Type()
	if pointer.Type() != f.pointer {
		return
	}
	address, fixed := f.accessed(pointer, t, 0), f.isConstantMemory(pointer)
	if fixed && !address.symbolic() {
		return
	}
	shapes := f.memoryShape(t)
	if shapes == nil {
		size := min(int(f.layout.StoreSize(t)), 1)
		f.do(0, action(wire.StepLossAt, wire.LossUnsupported, address).watching(region{pointer, 0, size}))
		return
	}
	lanes := make([]*term, len(shapes))
	for i, shape := range shapes {
		lanes[i] = loadLane(pointer, address, shape)
		// A pointer taken from a table would make all that follows it symbolic.
		if shape.kind != llvm.PointerType {
			lanes[i].b = 1
		}
		if fixed {
			lanes[i].memory = region{}
		}
	}
	if v.IsAtomic() {
		// Another thread may change the memory at any time.
		lanes = f.settle(v, lanes)
	}
	f.define(v, lanes)
}

func (f *function) storeLane(pointer llvm.Value, address, value *term, shape laneShape) {
	step := action(wire.StepStore, 0, displace(address, int64(shape.offset)), value)
	memory, start := shape.region(pointer), pointer
	if shape.offset != 0 {
		f.builder.Before(f.at)
		start = f.builder.GEP(f.i8, pointer, f.constant64(uint64(shape.offset)))
	}
	f.emit(recipe{steps: []*term{step.watching(memory)}, first: start, flags: uint16(memory.size) << wire.RecipeStoredShift})
}

func (f *function) store(pointer, value llvm.Value) {
	if pointer.Type() != f.pointer {
		f.lose(wire.LossUnsupported, value)
		return
	}
	t := value.Type()
	address, shapes := f.accessed(pointer, t, wire.FlagWrite), f.memoryShape(t)
	if len(shapes) == 0 || len(shapes) > 1 && f.terms[value] == nil {
		f.lose(wire.LossUnsupported, value)
		f.clearShadow(pointer, f.constant64(f.layout.StoreSize(t)))
		return
	}
	lanes := f.lanes(value)
	if len(lanes) == 1 && !lanes[0].symbolic() {
		// The value does not matter, so the call need not keep it alive.
		lanes = []*term{constant(lanes[0].width, 0)}
	}
	for i, shape := range shapes {
		f.storeLane(pointer, address, lanes[i], shape)
	}
}

// atomicUpdates is indexed by LLVMAtomicRMWBinOp.
var atomicUpdates = []func(old, operand *term) *term{
	func(_, x *term) *term { return x },
	func(old, x *term) *term { return combine(wire.OpAdd, old, x) },
	func(old, x *term) *term { return combine(wire.OpSub, old, x) },
	func(old, x *term) *term { return combine(wire.OpAnd, old, x) },
	func(old, x *term) *term { return not(combine(wire.OpAnd, old, x)) },
	func(old, x *term) *term { return combine(wire.OpOr, old, x) },
	func(old, x *term) *term { return combine(wire.OpXor, old, x) },
	func(old, x *term) *term { return chooseGreater(wire.OpSlt, old, x) },
	func(old, x *term) *term { return choose(wire.OpSlt, old, x) },
	func(old, x *term) *term { return chooseGreater(wire.OpUlt, old, x) },
	func(old, x *term) *term { return choose(wire.OpUlt, old, x) },
	func(old, x *term) *term { return combine(wire.OpFAdd, old, x) },
	func(old, x *term) *term { return combine(wire.OpFSub, old, x) },
}

// atomic follows a read-modify-write. The shadow is not updated in the same
// step, so a race loses the node; the check of each byte's value notices that.
func (f *function) atomic(v llvm.Value, operands []llvm.Value) {
	pointer, t := operands[0], operands[1].Type()
	shapes := f.memoryShape(t)
	if pointer.Type() != f.pointer || len(shapes) != 1 || v.Opcode() == llvm.AtomicRMW &&
		(v.AtomicOp() >= len(atomicUpdates) || v.AtomicOp() > 10 && !shapes[0].computable()) {
		f.lose(wire.LossUnsupported, operands...)
		return
	}
	address, operand := f.scalar(pointer), f.scalar(operands[1])
	old := loadLane(pointer, address, shapes[0])
	lanes := []*term{old}
	var stored *term
	if v.Opcode() == llvm.CmpXchg {
		lanes = append(lanes, combine(wire.OpEq, old, operand))
		stored = ite(lanes[1], f.scalar(operands[2]), old)
	} else {
		stored = atomicUpdates[v.AtomicOp()](old, operand)
	}
	if f.uses[v].count > 0 {
		f.terms[v] = f.settle(v, lanes)
	}
	f.storeLane(pointer, address, stored, shapes[0])
}

func smallSize(size llvm.Value) (int, bool) {
	if size.Kind() != llvm.IntValue || size.Uint() > maxWatched {
		return 0, false
	}
	return int(size.Uint()), true
}

func (f *function) callRuntime(name string, args ...llvm.Value) {
	types := make([]llvm.Type, len(args))
	for i, arg := range args {
		types[i] = arg.Type()
	}
	void := f.context.Void()
	f.builder.CallAs(llvm.FunctionOf(void, types...), f.runtimeFunction(name, void, types...), args...)
}

func (f *function) clearShadow(pointer, size llvm.Value) {
	if n, small := smallSize(size); !small {
		f.builder.Before(f.at)
		f.callRuntime("lurcher_clear", pointer, f.builder.Resize(size, f.i64, false))
	} else if n > 0 {
		fill := action(wire.StepFill, 0, f.concrete(pointer), constant(8, 0), constant(64, uint64(n)))
		f.do(wire.RecipeUnbounded, fill.watching(region{pointer, 0, n}))
	}
}

// ranges records the memory that a copy or fill touches, and pins its size.
// The first pointer is the one written to.
func (f *function) ranges(size llvm.Value, pointers ...llvm.Value) {
	length := resize(f.scalar(size), 64, false)
	var r recipe
	for i, pointer := range pointers {
		var flags uint32
		if i == 0 {
			flags = wire.FlagWrite
		}
		r.steps = append(r.steps, action(wire.StepRange, flags, f.scalar(pointer), length))
	}
	r.steps = append(r.steps, action(wire.StepPin, wire.LossSize, length))
	if _, small := smallSize(size); !small {
		// Even a fixed range can overrun an object whose size comes from the input.
		f.builder.Before(f.at)
		r.also = f.builder.NotZero(f.builder.Load(f.i8, f.sizedObjects))
	}
	f.emit(r)
}

func (f *function) copyMemory(to, from, size llvm.Value) {
	if to.Type() != f.pointer || from.Type() != f.pointer {
		return
	}
	f.ranges(size, to, from)
	if n, small := smallSize(size); f.isConstantMemory(from) {
		f.clearShadow(to, size)
	} else if !small {
		f.builder.Before(f.at)
		f.callRuntime("lurcher_copy", to, from, f.builder.Resize(size, f.i64, false))
	} else if n > 0 {
		source := f.concrete(from)
		step := action(wire.StepCopy, 0, f.concrete(to), source.watching(region{from, 0, n}), constant(64, uint64(n)))
		f.do(wire.RecipeUnbounded, step.watching(region{to, 0, n}))
	}
}

func (f *function) fillMemory(to, fill, size llvm.Value) {
	if to.Type() != f.pointer {
		return
	}
	f.ranges(size, to)
	// The byte may come from the very memory that is cleared.
	byteTerm := f.settled(fill)[0]
	f.clearShadow(to, size)
	f.do(0, action(wire.StepFill, 0, f.concrete(to), byteTerm, f.concrete(size)))
}

func holdsArray(t llvm.Type) bool {
	return t.Kind() == llvm.ArrayType || t.Kind() == llvm.StructType && slices.ContainsFunc(t.Fields(), holdsArray)
}

// alloca follows a variable whose place is not fixed in the frame.
func (f *function) alloca(v llvm.Value) {
	if f.fixed[v] {
		return
	}
	b, count, each := f.builder, v.Operand(0), f.layout.AllocSize(v.AllocatedType())
	bytes := with(wire.OpMul, resize(f.scalar(count), 64, false), each)
	f.do(0, action(wire.StepAlloc, 0, bytes), action(wire.StepPin, wire.LossSize, bytes))
	b.After(v)
	size := b.Binary(llvm.Mul, b.Resize(count, f.i64, false), f.constant64(each))
	f.callRuntime("lurcher_clear", v, size)
	f.callRuntime("__lurcher_stack_object", b.GEP(f.i8, v, size), v, size)
}

package tracing

import (
	"fmt"
	"math/bits"
	"slices"
	"unsafe"

	"lurcher/internal/instrument"
	"lurcher/internal/llvm"
	"lurcher/internal/program/wire"
)

var thread wire.Thread

const (
	threadSize      = unsafe.Sizeof(thread)
	addresseeField  = unsafe.Offsetof(thread.Addressee)
	stackFloorField = unsafe.Offsetof(thread.StackFloor)
	depthField      = unsafe.Offsetof(thread.Depth)
	forwardedField  = unsafe.Offsetof(thread.Forwarded)
	slotsField      = unsafe.Offsetof(thread.Slots)
	sitesField      = unsafe.Offsetof(thread.Sites)
)

// A recipe is some steps, with the test that decides whether to follow them.
type recipe struct {
	steps []*term
	flags uint16
	// inputs, if set, replaces the steps as the source of the test.
	inputs []*term
	// also is a further reason to follow the recipe; a constant makes it certain.
	also llvm.Value
	// first is passed as word 0: the condition of a sided recipe, or the address of a store.
	first llvm.Value
	// prepare adds instructions just before the call.
	prepare func()
	// results is the number of nodes that it yields. The first is returned by
	// the call, the others are read from the thread's slots.
	results int
}

// do follows some steps, before the current instruction, if an input is symbolic.
func (f *function) do(flags uint16, steps ...*term) { f.emit(recipe{steps: steps, flags: flags}) }

// emit adds a recipe's test and call, and returns its results.
func (f *function) emit(r recipe) []llvm.Value {
	if r.inputs == nil {
		r.inputs = r.steps
	}
	if r.also == 0 && !anySymbolic(r.inputs) {
		return nil
	}
	for _, step := range r.steps {
		f.steps[step.op]++
	}
	b := f.builder
	b.Before(f.at)
	var head, then llvm.Block
	var sole llvm.Value
	if r.also == 0 || !r.also.IsConstant() {
		var condition llvm.Value
		condition, sole = f.test(r)
		head, then = b.IfRarely(condition, f.at)
	}
	if r.prepare != nil {
		r.prepare()
	}
	results := []llvm.Value{f.callRecipe(r, sole)}[:min(r.results, 1)]
	for i := 1; i < r.results; i++ {
		results = append(results, b.Load(f.i32, f.field(slotsField+4*uintptr(i))))
	}
	if head != 0 {
		b.Before(f.at)
		for i, node := range results {
			results[i] = b.Phi(f.i32)
			results[i].AddIncoming(f.constant32(0), head)
			results[i].AddIncoming(node, then)
		}
	}
	return results
}

// test builds the condition that some input of a recipe is symbolic. If a single
// node decides that, it is returned too.
func (f *function) test(r recipe) (condition, sole llvm.Value) {
	b := f.builder
	all := apply(wire.OpNone, 0, r.inputs...)
	parts := slices.Clone(all.leaves)
	var regions []region
	all.regions(map[*term]bool{}, &regions)
	for _, memory := range regions {
		parts = append(parts, f.marks(memory)...)
	}
	if len(parts) == 0 {
		return r.also, 0
	}
	either := parts[0]
	for _, part := range parts[1:] {
		if a, c := either.Type(), part.Type(); a.Bits() < c.Bits() {
			either = b.Resize(either, c, false)
		} else {
			part = b.Resize(part, a, false)
		}
		either = b.Binary(llvm.Or, either, part)
	}
	condition = b.NotZero(either)
	if r.also != 0 {
		return b.Binary(llvm.Or, condition, r.also), 0
	}
	if len(parts) == 1 && len(regions) == 0 {
		sole = either
	}
	return condition, sole
}

func (t *term) regions(seen map[*term]bool, regions *[]region) {
	if t == nil || !t.reads || seen[t] {
		return
	}
	seen[t] = true
	if t.memory.size > 0 && !slices.Contains(*regions, t.memory) {
		*regions = append(*regions, t.memory)
	}
	for _, arg := range t.args {
		arg.regions(seen, regions)
	}
}

// marks loads the marks of a region, as a few integers.
func (f *function) marks(memory region) []llvm.Value {
	b := f.builder
	// Fields of one structure share the arithmetic on its address.
	base, offset := f.stripOffsets(memory.pointer)
	masked, known := f.masked[base]
	if !known {
		masked = base
		// The program's own variables lie at low addresses.
		if bits.Len64(f.target.MarkMask) < f.target.Bits && (base.Kind() != llvm.GlobalValue || !hasBody(base) || base.IsThreadLocal()) {
			address := b.Binary(llvm.And, b.Cast(llvm.PtrToInt, base, f.i64), f.constant64(f.target.MarkMask))
			masked = b.Cast(llvm.IntToPtr, address, f.pointer)
		}
		f.masked[base] = masked
	}
	var parts []llvm.Value
	for at, size := 0, 8; at < memory.size; at += size {
		for size > memory.size-at {
			size /= 2
		}
		distance := f.constant64(f.target.MarkOffset + uint64(offset+int64(memory.offset+at)))
		part := b.Load(f.context.Int(8*size), b.GEP(f.i8, masked, distance))
		part.SetAlignment(1)
		parts = append(parts, part)
	}
	return parts
}

func (f *function) field(offset uintptr) llvm.Value {
	return f.builder.GEP(f.i8, f.thread, f.constant64(uint64(offset)))
}

// writer turns terms into steps, and gathers the words that they read.
type writer struct {
	*function
	sole      llvm.Value
	steps     []uint64
	registers map[*term]uint8
	words     []llvm.Value
}

func (f *function) callRecipe(r recipe, sole llvm.Value) llvm.Value {
	w := writer{function: f, sole: sole, registers: map[*term]uint8{}}
	if r.first != 0 {
		w.word(r.first)
	}
	for _, t := range r.steps {
		w.step(t)
	}
	if len(w.steps) > wire.MaxSteps || len(w.words) >= wire.NoWord-1 {
		f.err = fmt.Errorf("cannot trace %s: `%s` needs too long a recipe", f.value.Name(), f.at)
	}
	var site uint32
	if r.flags |= f.flags; r.flags&wire.RecipeLibrary == 0 {
		site = uint32(f.currentSite())
	}
	args := []llvm.Value{f.recipeIDs.Number(f.value, uint32(len(f.recipes)))}
	for _, word := range w.words {
		args = append(args, f.asWord(word))
	}
	f.recipes = append(append(f.recipes, wire.Recipe(site, r.flags, uint16(len(w.steps)))), w.steps...)
	types := make([]llvm.Type, len(args))
	for i, arg := range args {
		types[i] = arg.Type()
	}
	call := f.builder.CallAs(llvm.FunctionOf(f.i32, types...), f.follow, args...)
	call.SetCallConv(instrument.RareCall(f.module))
	return call
}

// asWord makes a value fill the 64 bits of a word, unless a register or its slot does that.
func (f *function) asWord(value llvm.Value) llvm.Value {
	switch {
	case f.target.Bits == 64:
		return value
	case value.Type().Kind() == llvm.PointerType:
		return f.builder.Cast(llvm.PtrToInt, value, f.i64)
	}
	return f.builder.Resize(value, f.i64, false)
}

// word returns the index at which the runtime finds a value.
func (w *writer) word(value llvm.Value) uint8 {
	i := slices.Index(w.words, value)
	if i < 0 {
		i, w.words = len(w.words), append(w.words, value)
	}
	// The return address lies between the words in registers and those on the stack.
	if inRegisters := w.target.IntegerRegisters - 1; inRegisters > 0 && i >= inRegisters {
		i++
	}
	return uint8(i)
}

// halves passes a lane of the program as one word, or two above 64 bits.
func (w *writer) halves(source lane, width int) (low, high uint8) {
	b, value := w.builder, source.value
	for _, index := range source.path {
		if value.Type().Kind() == llvm.VectorType {
			value = b.ExtractElement(value, w.constant32(uint32(index)))
		} else {
			value = b.ExtractValue(value, index)
		}
	}
	if kind := value.Type().Kind(); kind != llvm.IntType && kind != llvm.PointerType {
		value = b.Cast(llvm.BitCast, value, w.context.Int(width))
	}
	if width <= 64 {
		return w.word(value), 0
	}
	top := b.Binary(llvm.LShr, value, llvm.ConstInt(value.Type(), 64))
	return w.word(b.Resize(value, w.i64, false)), w.word(b.Resize(top, w.i64, false))
}

func (w *writer) add(op wire.Op, width int, a, b uint8, more uint32) uint8 {
	w.steps = append(w.steps, wire.Step(op, uint8(width), a, b, more))
	return uint8(len(w.steps) - 1)
}

// step writes a term after its operands, and returns its register.
func (w *writer) step(t *term) uint8 {
	register, known := w.registers[t]
	if known {
		return register
	}
	switch {
	case t.isImmediate():
		register = w.add(wire.StepConst, t.width, 0, 0, uint32(t.literal))
	case t.op == wire.StepConst:
		register = w.add(wire.StepLiteral, t.width, 0, 0, 0)
		w.steps = append(w.steps, t.literal)
	case t.op == wire.StepWord:
		low, high := w.halves(t.source, t.width)
		register = w.add(wire.StepWord, min(t.width, 64), low, 0, 0)
		if t.width > 64 {
			register = w.add(wire.OpConcat, t.width, w.add(wire.StepWord, t.width-64, high, 0, 0), register, 0)
		}
	case t.op == wire.StepLeaf && t.node == w.sole:
		register = w.add(wire.StepLeaf, t.width, w.word(t.node), wire.NoWord, 0)
	case t.op == wire.StepLeaf:
		low, high := w.halves(t.source, t.width)
		register = w.add(wire.StepLeaf, t.width, w.word(t.node), low, uint32(high))
	case t.op > wire.OpConcat && t.op < wire.StepConst && t.args[1].isImmediate():
		register = w.add(t.op, t.width, w.step(t.args[0]), wire.Immediate, uint32(t.args[1].literal))
	default:
		fields := [5]uint8{1: t.b}
		for i, arg := range t.args {
			if arg != nil {
				fields[i] = w.step(arg)
			}
		}
		more := t.more | uint32(fields[2]) | uint32(fields[3])<<8 | uint32(fields[4])<<16
		register = w.add(t.op, t.width, fields[0], fields[1], more)
	}
	w.registers[t] = register
	return register
}

package tracing

import (
	"slices"

	"lurcher/internal/instrument"
	"lurcher/internal/llvm"
	"lurcher/internal/program"
	"lurcher/internal/program/wire"
)

// callKind sorts calls by what is known of the callee. From nativeCall on, the
// callee may take and return nodes.
type callKind int

const (
	checkMarker callKind = iota
	intrinsicCall
	assemblyCall
	foreignCall
	nativeCall
	indirectCall
	tracedCall
)

func (f *function) classify(call llvm.Value) callKind {
	callee := call.CalledFunction()
	switch {
	case callee == 0 && call.Callee().Kind() == llvm.AsmValue:
		return assemblyCall
	case callee == 0:
		return indirectCall
	case f.traced[callee]:
		return tracedCall
	}
	switch name := callee.Name(); {
	case name == instrument.CheckMarker:
		return checkMarker
	case call.Opcode() == llvm.Call && intrinsicName(callee) != "":
		return intrinsicCall
	case f.natives[name]:
		return nativeCall
	}
	return foreignCall
}

// enter adds what a function does first: it opens its frame, forgets the nodes
// of dead frames, and claims the nodes of its arguments.
func (f *function) enter(blocks []basicBlock) {
	b := f.builder
	var variables []llvm.Value
	f.fixed = map[llvm.Value]bool{}
	for _, v := range blocks[0].instructions {
		if f.at = v; v.Opcode() != llvm.Alloca || !v.Operand(0).IsConstant() {
			break
		}
		variables, f.fixed[v] = append(variables, v), true
	}
	f.origin = f.value
	var calls bool
	var startVariadic llvm.Value
	for _, block := range blocks {
		for _, v := range block.instructions {
			if v.IsCall() {
				calls = calls || f.classify(v) >= foreignCall
				if intrinsicName(v.CalledFunction()) == "va_start" {
					startVariadic = v.CalledFunction()
				}
			}
		}
	}
	b.Before(f.at)
	var list llvm.Value
	if startVariadic != 0 {
		list = b.Alloca(llvm.ArrayOf(f.i64, 3))
	}
	// The library's functions open no frame, so what they do counts as their caller's.
	if calls && f.flags&wire.RecipeLibrary == 0 {
		f.flags |= wire.RecipeOwnFrame
		f.depth = b.Load(f.i32, f.field(depthField))
		index := b.Call(f.module.Intrinsic("llvm.umin", f.i32), f.depth, f.constant32(wire.Frames-1))
		f.frame = b.GEP(f.i32, f.field(sitesField), b.Resize(index, f.i64, false))
		f.resumeFrame()
	}

	r := recipe{flags: wire.RecipeUnbounded}
	var top llvm.Value
	if len(variables) > 0 {
		top = b.Call(f.module.Intrinsic("llvm.addressofreturnaddress", f.pointer))
		r.also = b.Compare(llvm.ULT, b.Load(f.pointer, f.field(stackFloorField)), top)
		r.steps = append(r.steps, action(wire.StepFrame, 0, f.concrete(top)))
	}
	f.receiveArguments(r, list, startVariadic)
	for _, v := range variables {
		if t, count := v.AllocatedType(), v.Operand(0).Uint(); count > 1 || holdsArray(t) {
			b.Before(f.at)
			f.callRuntime("__lurcher_stack_object", top, v, f.constant64(count*f.layout.AllocSize(t)))
			top = llvm.Zero(f.pointer)
		}
	}
}

func (f *function) receiveArguments(r recipe, list, startVariadic llvm.Value) {
	b, params := f.builder, f.value.Params()
	// A function without parameters still has to drop a result that nobody took.
	if len(params) == 0 && list == 0 && f.value.ValueType().Result().Kind() == llvm.VoidType {
		f.emit(r)
		return
	}
	addressed := b.NotZero(b.Load(f.i64, f.field(addresseeField)))
	if r.also != 0 {
		addressed = b.Binary(llvm.Or, addressed, r.also)
	}
	r.also = addressed
	var after []*term
	first := make([]int, len(params)+1)
	for i, param := range params {
		first[i+1] = min(first[i]+len(f.shape(param.Type())), wire.Slots)
		if t := f.value.AttributeType(llvm.OnParam(i), "byval"); t != 0 {
			// The copy's shadow is stale even if nothing symbolic is passed.
			r.also = llvm.ConstInt(f.context.Int(1), 1)
			after = append(after, action(wire.StepByval, uint32(first[i]), f.concrete(param), constant(64, f.layout.AllocSize(t))))
		}
	}
	if list != 0 {
		r.also = llvm.ConstInt(f.context.Int(1), 1)
		r.prepare = func() { b.Call(startVariadic, list) }
		after = append(after, action(wire.StepVariadic, 0, f.concrete(list)))
	}
	r.results = first[len(params)]
	// The result of a recipe is that of its last step with a value.
	for _, step := range after {
		r.steps = append(r.steps, step.args...)
	}
	r.steps = append(append(r.steps, action(wire.StepEnter, uint32(r.results), f.concrete(f.value))), after...)
	nodes := f.emit(r)
	for i, param := range params {
		if first[i] < first[i+1] && !f.value.HasAttribute(llvm.OnParam(i), "byval") {
			f.bind(param, nodes[first[i]:first[i+1]])
		}
	}
}

// resumeFrame makes this function the innermost one, as after a long jump.
func (f *function) resumeFrame() {
	if b := f.builder; f.depth != 0 {
		b.Before(f.at)
		b.Store(b.Binary(llvm.Add, f.depth, f.constant32(1)), f.field(depthField))
	}
}

func (f *function) closeFrame() {
	if f.depth != 0 {
		f.builder.Before(f.at)
		f.builder.Store(f.depth, f.field(depthField))
	}
}

func (f *function) leave(ret llvm.Value, operands []llvm.Value) {
	if previous := ret.Previous(); previous != 0 && previous.Opcode() == llvm.Call && previous.IsMustTail() {
		return
	}
	if len(operands) > 0 && f.terms[operands[0]] != nil {
		lanes := f.lanes(operands[0])
		if len(lanes) > 4 {
			lanes = f.settled(operands[0])
		}
		steps := []*term{action(wire.StepReturn, uint32(len(lanes)), f.concrete(f.value))}
		for i, t := range lanes {
			if t.symbolic() {
				steps = append(steps, action(wire.StepSlot, uint32(i), t))
			}
		}
		f.do(0, steps...)
	}
	f.closeFrame()
}

func (f *function) call(v llvm.Value) {
	kind := f.classify(v)
	switch kind {
	case checkMarker:
		f.check(v)
		return
	case intrinsicCall:
		f.intrinsic(v)
		return
	}
	f.finishReads()
	switch kind {
	case assemblyCall:
		f.loseArguments(wire.LossAssembly, v)
		return
	case foreignCall:
		f.loseArguments(wire.LossUninstrumented, v)
	default:
		if callee := f.scalar(v.Callee()); callee.symbolic() {
			f.do(0, action(wire.StepPin, wire.LossAddress, callee))
		}
		f.passArguments(v)
	}
	b := f.builder
	b.Before(v)
	if v.Opcode() == llvm.Call && v.IsMustTail() {
		b.Store(f.constant32(1), f.field(forwardedField))
		f.closeFrame()
		return
	}
	if f.frame != 0 {
		b.Store(f.siteIDs.Number(f.value, uint32(f.currentSite())), f.frame)
	}
	if f.at = v.Next(); v.Opcode() == llvm.Invoke {
		f.at = v.Successors()[0].First()
		// The next block does not dominate the rest of this one.
		defer clear(f.masked)
	}
	if f.at.Opcode() != llvm.Unreachable {
		f.takeResult(v, kind)
	}
}

func (f *function) takeResult(v llvm.Value, kind callKind) {
	b, callee := f.builder, v.CalledFunction()
	if v.HasAttribute(llvm.OnFunction, "returns_twice") || callee != 0 && callee.HasAttribute(llvm.OnFunction, "returns_twice") {
		f.resumeFrame()
	}
	b.Before(f.at)
	count := len(f.shape(v.Type()))
	if f.uses[v].count == 0 {
		count = 0
	}
	switch {
	case kind == tracedCall && v.Type().Kind() == llvm.VoidType:
	case kind == foreignCall || kind == tracedCall && count == 0:
		// Drop a result that is not wanted, or that a callback left behind.
		b.Store(f.constant64(0), f.field(addresseeField))
	default:
		nodes := f.emit(recipe{
			steps:   []*term{action(wire.StepResult, uint32(count), f.concrete(v.Callee()))},
			also:    b.NotZero(b.Load(f.i64, f.field(addresseeField))),
			flags:   wire.RecipeUnbounded,
			results: count,
		})
		if count > 0 {
			f.bind(v, nodes)
		}
	}
}

// loseArguments counts the symbolic data that code outside the pass's reach is
// given, directly or at the start of a buffer.
func (f *function) loseArguments(reason uint32, call llvm.Value) {
	args := call.Args()
	f.lose(reason, args...)
	var steps []*term
	for _, arg := range args {
		if arg.Type() == f.pointer && arg.Kind() != llvm.NullValue && arg.Kind() != llvm.FunctionValue && !f.isConstantMemory(arg) {
			steps = append(steps, action(wire.StepLossAt, reason, f.concrete(arg)).watching(region{arg, 0, 1}))
		}
	}
	for part := range slices.Chunk(steps, wire.Slots) {
		f.do(wire.RecipeUnbounded, part...)
	}
}

func (f *function) passArguments(call llvm.Value) {
	args, callee := call.Args(), call.CalledFunction()
	total := 0
	for _, arg := range args {
		for _, t := range f.terms[arg] {
			total += t.steps + 1
		}
	}
	var r recipe
	var slot int
	places := placer{target: f.target}
	named := len(call.Signature().Params())
	for i, arg := range args {
		byval := call.AttributeType(llvm.OnParam(i), "byval")
		if byval == 0 && callee != 0 && i < named {
			byval = callee.AttributeType(llvm.OnParam(i), "byval")
		}
		if i == named {
			places.named = places.stack
		}
		place := places.next(f.layout, arg.Type(), byval)
		more := func(offset int) uint32 {
			if i < named || place+offset >= 1<<16 {
				return uint32(slot)
			}
			return uint32(slot | (place+offset)<<16)
		}
		shapes := f.shape(arg.Type())
		switch {
		case slot+len(shapes) > wire.Slots:
			f.lose(wire.LossUnsupported, arg)
			slot = wire.Slots
		case byval != 0:
			size := f.layout.AllocSize(byval)
			step := action(wire.StepSlotByval, more(0), f.concrete(arg), constant(64, size))
			if size <= maxWatched {
				step.watching(region{arg, 0, int(size)})
			} else {
				r.also = llvm.ConstInt(f.context.Int(1), 1)
			}
			r.steps = append(r.steps, step)
			slot++
		default:
			lanes := f.lanes(arg)
			if total > wire.MaxSteps/2 {
				lanes = f.settled(arg)
			}
			for j, t := range lanes {
				if t.symbolic() {
					r.steps = append(r.steps, action(wire.StepSlot, more(shapes[j].offset), t))
				}
				slot++
			}
		}
	}
	r.steps = slices.Insert(r.steps, 0, action(wire.StepCall, uint32(slot), f.concrete(call.Callee())))
	f.emit(r)
}

// placer follows the System V rules for where arguments go, to say where va_arg
// will find the variadic ones.
type placer struct {
	target           *program.Word
	integers, floats int // registers used
	stack, named     int // bytes used by all arguments, and by the named ones
}

func (p *placer) next(layout llvm.Layout, t, byval llvm.Type) int {
	integerRegisters, floatRegisters, slot := p.target.IntegerRegisters, p.target.FloatRegisters, p.target.Bytes()
	if byval != 0 {
		t = byval
	}
	if !t.IsSized() {
		return 0
	}
	size := (int(layout.AllocSize(t)) + slot - 1) &^ (slot - 1)
	switch kind := t.Kind(); {
	case integerRegisters == 0 || byval != 0 || kind == llvm.FP80Type || size > 16:
	case kind == llvm.IntType || kind == llvm.PointerType:
		if p.integers+size/8 <= integerRegisters {
			p.integers += size / 8
			return wire.PlaceRegisters + 8*p.integers - size
		}
	case p.floats < floatRegisters:
		p.floats++
		return wire.PlaceRegisters + 8*integerRegisters + 16*(p.floats-1)
	}
	alignment := max(slot, layout.Alignment(t))
	p.stack = (p.stack+alignment-1)&^(alignment-1) + size
	return wire.PlaceStack + p.stack - size - p.named
}

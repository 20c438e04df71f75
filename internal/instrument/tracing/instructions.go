package tracing

import (
	"slices"

	"lurcher/internal/llvm"
	"lurcher/internal/program"
	"lurcher/internal/program/wire"
)

func (f *function) visit(v llvm.Value) {
	op := v.Opcode()
	if op == llvm.Phi {
		return
	}
	operands := v.Operands()
	f.unread = slices.DeleteFunc(f.unread, func(read llvm.Value) bool { return slices.Contains(operands, read) })
	switch op {
	case llvm.Load:
		f.load(v)
	case llvm.Store:
		f.finishReads()
		f.store(operands[1], operands[0])
	case llvm.AtomicRMW, llvm.CmpXchg:
		f.finishReads()
		f.atomic(v, operands)
	case llvm.Fence:
		f.finishReads()
	case llvm.Alloca:
		f.alloca(v)
	case llvm.Call, llvm.Invoke, llvm.CallBr:
		f.call(v)
	case llvm.Ret:
		f.leave(v, operands)
	case llvm.LandingPad:
		f.at = v.Next()
		f.resumeFrame()
	case llvm.Br, llvm.Switch:
		f.branch(v)
	case llvm.IndirectBr:
		f.do(0, action(wire.StepPin, wire.LossAddress, f.scalar(operands[0])))
	case llvm.Resume, llvm.Unreachable:
	default:
		if !slices.ContainsFunc(operands, func(operand llvm.Value) bool { return f.terms[operand] != nil }) {
			return
		}
		if lanes := f.compute(v, operands); lanes != nil {
			f.define(v, lanes)
		} else {
			f.lose(wire.LossUnsupported, operands...)
		}
	}
}

// branch records the condition of a branch, switch or select.
func (f *function) branch(v llvm.Value) {
	condition := v.Condition()
	if f.terms[condition] == nil {
		return
	}
	t := f.scalar(condition)
	if t.width > 64 {
		f.do(0, action(wire.StepPin, wire.LossUnsupported, t))
		return
	}
	id, numbered := f.tags.Branch(v)
	switch op := v.Opcode(); {
	case numbered:
	case op == llvm.Select:
		return
	case op == llvm.Switch:
		var cases []uint64
		for _, constant := range v.Cases() {
			cases = append(cases, constant.Uint())
		}
		id = f.addBranch(program.Switch, cases)
	default:
		id = f.addBranch(program.If, nil)
	}
	taken := word(lane{value: condition}, t.width)
	r := recipe{steps: []*term{action(wire.StepBranch, uint32(id), t, taken)}}
	if t.width == 1 {
		r.first, r.flags = condition, wire.RecipeSided
	}
	f.emit(r)
}

// check lowers the marker of a check.
func (f *function) check(marker llvm.Value) {
	args := marker.Args()
	if f.terms[args[1]] != nil {
		failed := f.scalar(args[1])
		// Extending is left to the reader, which saves three nodes for each check.
		var flags uint32
		narrow := func(v llvm.Value, signedFlag uint32) *term {
			t := f.scalar(v)
			if t.op == wire.OpSExt {
				flags |= signedFlag
			} else if t.op != wire.OpZExt {
				return t
			}
			return t.args[0]
		}
		left, right, result := narrow(args[2], wire.FlagLeftSigned), narrow(args[3], wire.FlagRightSigned), narrow(args[4], 0)
		step := action(wire.StepCheck, flags<<24, failed, f.concrete(args[0]), left, right, result)
		f.emit(recipe{steps: []*term{step}, inputs: []*term{failed}, first: args[1], flags: wire.RecipeSided})
	}
	marker.Erase()
}

var arithmetic = map[llvm.Opcode]wire.Op{
	llvm.Add: wire.OpAdd, llvm.Sub: wire.OpSub, llvm.Mul: wire.OpMul,
	llvm.UDiv: wire.OpUDiv, llvm.SDiv: wire.OpSDiv, llvm.URem: wire.OpURem, llvm.SRem: wire.OpSRem,
	llvm.And: wire.OpAnd, llvm.Or: wire.OpOr, llvm.Xor: wire.OpXor,
	llvm.Shl: wire.OpShl, llvm.LShr: wire.OpLShr, llvm.AShr: wire.OpAShr,
	llvm.FAdd: wire.OpFAdd, llvm.FSub: wire.OpFSub, llvm.FMul: wire.OpFMul, llvm.FDiv: wire.OpFDiv,
}

var conversions = map[llvm.Opcode]wire.Op{
	llvm.FPTrunc: wire.OpFConvert, llvm.FPExt: wire.OpFConvert,
	llvm.SIToFP: wire.OpSIToFP, llvm.UIToFP: wire.OpUIToFP,
	llvm.FPToSI: wire.OpFPToSI, llvm.FPToUI: wire.OpFPToUI,
}

// compute returns the lanes of an instruction without effects, or nil if it has
// no symbolic form.
func (f *function) compute(v llvm.Value, operands []llvm.Value) []*term {
	shapes := f.shape(v.Type())
	if shapes == nil || slices.ContainsFunc(operands, func(operand llvm.Value) bool { return f.shape(operand.Type()) == nil }) {
		return nil
	}
	from, to := f.shape(operands[0].Type())[0], shapes[0]
	each := func(lane func(x []*term) *term) []*term { return f.eachLane(len(shapes), operands, lane) }
	switch op := v.Opcode(); op {
	case llvm.Freeze, llvm.AddrSpaceCast, llvm.Trunc, llvm.ZExt, llvm.SExt, llvm.PtrToInt, llvm.PtrToAddr, llvm.IntToPtr:
		if op == llvm.Freeze {
			return f.lanes(operands[0])
		}
		return each(func(x []*term) *term { return resize(x[0], to.width, op == llvm.SExt) })
	case llvm.Shl, llvm.LShr, llvm.AShr:
		return each(func(x []*term) *term { return shift(arithmetic[op], x[0], x[1], len(shapes) == 1) })
	case llvm.ICmp:
		return each(func(x []*term) *term { return compare(v.Predicate(), x[0], x[1]) })
	case llvm.FCmp:
		if from.computable() {
			return each(func(x []*term) *term { return compareFloats(v.Predicate(), x[0], x[1]) })
		}
	case llvm.FNeg:
		return each(func(x []*term) *term { return combine(wire.OpXor, x[0], signBit(to.width)) })
	case llvm.Select:
		if len(f.shape(operands[0].Type())) == 1 && operands[0].Type().Kind() == llvm.IntType {
			f.branch(v)
		}
		return each(func(x []*term) *term { return ite(x[0], x[1], x[2]) })
	case llvm.GEP:
		if len(shapes) == 1 {
			return []*term{f.address(v)}
		}
	case llvm.BitCast:
		return f.regroup(operands[0], shapes)
	case llvm.ExtractValue, llvm.InsertValue, llvm.ExtractElement, llvm.InsertElement, llvm.ShuffleVector:
		return f.moveLanes(v, operands)
	default:
		if operator, ok := arithmetic[op]; ok && (to.kind == llvm.IntType || to.computable()) {
			return each(func(x []*term) *term { return combine(operator, x[0], x[1]) })
		}
		if operator, ok := conversions[op]; ok && from.computable() && to.computable() {
			return each(func(x []*term) *term { return apply(operator, to.width, x[0]) })
		}
	}
	return nil
}

// computable tells whether a lane can take part in floating-point operators.
func (s laneShape) computable() bool {
	return s.kind == llvm.FloatType || s.kind == llvm.DoubleType || s.kind == llvm.FP80Type || s.kind == llvm.IntType && s.width <= 64
}

// eachLane applies a function to the operands' lanes in turn. A scalar operand
// serves for every lane.
func (f *function) eachLane(count int, operands []llvm.Value, lane func(x []*term) *term) []*term {
	inputs := make([][]*term, len(operands))
	for i, operand := range operands {
		inputs[i] = f.lanes(operand)
	}
	lanes := make([]*term, count)
	for i := range lanes {
		x := make([]*term, len(inputs))
		for j, input := range inputs {
			x[j] = input[min(i, len(input)-1)]
		}
		lanes[i] = lane(x)
	}
	return lanes
}

// shift follows the processor where C leaves the result undefined: a scalar shift
// takes only the low bits of its amount.
func shift(op wire.Op, value, amount *term, scalar bool) *term {
	if scalar && amount.op != wire.StepConst && value.width >= 8 {
		mask := uint64(31)
		for mask < uint64(value.width-1) {
			mask = mask<<1 | 1
		}
		amount = with(wire.OpAnd, amount, mask)
	}
	return combine(op, value, amount)
}

func compare(p llvm.Predicate, a, b *term) *term {
	if p == llvm.UGT || p == llvm.UGE || p == llvm.SGT || p == llvm.SGE {
		a, b = b, a
	}
	return combine([...]wire.Op{
		wire.OpEq, wire.OpNe,
		wire.OpUlt, wire.OpUle, wire.OpUlt, wire.OpUle,
		wire.OpSlt, wire.OpSle, wire.OpSlt, wire.OpSle,
	}[p-llvm.EQ], a, b)
}

func compareFloats(p llvm.Predicate, a, b *term) *term {
	switch p {
	case llvm.FloatFalse:
		return constant(1, 0)
	case llvm.FloatOEQ:
		return combine(wire.OpFEq, a, b)
	case llvm.FloatOGT:
		return combine(wire.OpFLt, b, a)
	case llvm.FloatOGE:
		return combine(wire.OpFLe, b, a)
	case llvm.FloatOLT:
		return combine(wire.OpFLt, a, b)
	case llvm.FloatOLE:
		return combine(wire.OpFLe, a, b)
	case llvm.FloatONE:
		return combine(wire.OpOr, combine(wire.OpFLt, a, b), combine(wire.OpFLt, b, a))
	case llvm.FloatORD:
		return not(combine(wire.OpFUnordered, a, b))
	case llvm.FloatUNO:
		return combine(wire.OpFUnordered, a, b)
	}
	return not(compareFloats(llvm.FloatTrue-p, a, b))
}

// regroup gives the bits of a value to lanes of another width.
func (f *function) regroup(v llvm.Value, shapes []laneShape) []*term {
	from, to := f.shape(v.Type())[0].width, shapes[0].width
	if from == to {
		return f.lanes(v)
	}
	source := f.settled(v)
	lanes := make([]*term, len(shapes))
	for i := range lanes {
		var parts []*term
		for bit := i * to; bit < (i+1)*to; {
			width := min(from-bit%from, (i+1)*to-bit)
			parts = append(parts, extract(source[bit/from], bit%from, width))
			bit += width
		}
		lanes[i] = join(parts)
	}
	return lanes
}

// moveLanes handles the instructions that only pick and place lanes.
func (f *function) moveLanes(v llvm.Value, operands []llvm.Value) []*term {
	whole := slices.Clone(f.lanes(operands[0]))
	switch op := v.Opcode(); op {
	case llvm.ExtractValue, llvm.InsertValue:
		indices := v.Indices()
		first := slices.IndexFunc(f.shape(operands[0].Type()), func(s laneShape) bool {
			return len(s.path) >= len(indices) &&
				slices.EqualFunc(s.path[:len(indices)], indices, func(a int, b uint32) bool { return a == int(b) })
		})
		if op == llvm.ExtractValue {
			return whole[first : first+len(f.shape(v.Type()))]
		}
		copy(whole[first:], f.lanes(operands[1]))
	case llvm.ShuffleVector:
		both := append(whole, f.lanes(operands[1])...)
		whole = nil
		for _, index := range v.Mask() {
			if index < 0 {
				whole = append(whole, constant(both[0].width, 0))
			} else {
				whole = append(whole, both[index])
			}
		}
	case llvm.InsertElement:
		lane, index := f.scalar(operands[1]), f.scalar(operands[2])
		for i := range whole {
			if index.op != wire.StepConst {
				whole[i] = ite(with(wire.OpEq, index, uint64(i)), lane, whole[i])
			} else if index.literal == uint64(i) {
				whole[i] = lane
			}
		}
	case llvm.ExtractElement:
		index := f.scalar(operands[1])
		if index.op == wire.StepConst {
			return []*term{whole[index.literal%uint64(len(whole))]}
		}
		if len(whole) > 32 {
			return nil
		}
		whole = f.settled(operands[0])
		for i, lane := range whole[1:] {
			whole[0] = ite(with(wire.OpEq, index, uint64(i+1)), lane, whole[0])
		}
		return whole[:1]
	}
	return whole
}

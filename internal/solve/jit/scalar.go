package jit

import "lurcher/internal/solve/jit/x86"

// scalarEmitter evaluates one candidate an iteration in general registers.
type scalarEmitter struct{ *generator }

const regAnyScalar = x86.R15

var (
	scalarRegisters = []x86.Reg{x86.RBX, x86.R10, x86.R11, x86.R12, x86.R13, x86.RDX}
	scalarOpcodes   = [...]x86.Opcode{
		opAdd: x86.Add, opSub: x86.Sub, opMul: x86.Imul, opAnd: x86.And, opOr: x86.Or, opXor: x86.Xor,
		opMin: x86.CmovA, opMax: x86.CmovB,
	}
	scalarFloatOpcodes = [...]*x86.ByLane{
		opFAdd: &x86.FAdd, opFSub: &x86.FSub, opFMul: &x86.FMul, opFDiv: &x86.FDiv,
		opFSqrt: &x86.FSqrt, opFResize: &x86.FResize,
	}
	scalarShiftDigits = [...]x86.Reg{
		opShlImm: x86.DigitShl, opShrImm: x86.DigitShr, opShl: x86.DigitShl, opShr: x86.DigitShr,
	}
)

func (e *scalarEmitter) registers() []x86.Reg { return scalarRegisters }
func (e *scalarEmitter) begin()               { e.Plain(x86.Xor, regAnyScalar, x86.R(regAnyScalar)) }
func (e *scalarEmitter) end()                 { e.move(x86.RAX, x86.R(regAnyScalar)) }

func (e *scalarEmitter) spill(to x86.Operand, r x86.Reg) { e.Plain(x86.Store, r, to) }
func (e *scalarEmitter) clear(output x86.Operand)        { e.store(output, frame(slotZero), false) }

func (e *scalarEmitter) store(to, v x86.Operand, note bool) {
	r := e.inRegister(v)
	e.spill(to, r)
	if note {
		e.Plain(x86.Or, regAnyScalar, x86.R(r))
	}
}

func (e *scalarEmitter) test(v x86.Operand) {
	r := e.inRegister(v)
	e.Plain(x86.Test, r, x86.R(r))
}

func (e *scalarEmitter) move(dst x86.Reg, v x86.Operand) {
	if v != x86.R(dst) {
		e.Plain(x86.Load, dst, v)
	}
}

func (e *scalarEmitter) inRegister(v x86.Operand) x86.Reg {
	if r, ok := v.Register(); ok {
		return r
	}
	e.move(x86.RAX, v)
	return x86.RAX
}

func (e *scalarEmitter) compute(in *instruction, dst x86.Reg) {
	a, b, c := e.place[in.args[0]], e.place[in.args[1]], e.place[in.args[2]]
	// Two-address code overwrites its first operand, so work in dst unless that holds the second.
	work := dst
	if b == x86.R(dst) && opcodes[in.op].operands > 1 {
		work = x86.RAX
	}
	switch in.op {
	case opColumn:
		e.Plain(x86.LoadByte, work, column(in.imm))
	case opAdd, opSub, opMul, opAnd, opOr, opXor:
		e.move(work, a)
		e.Plain(scalarOpcodes[in.op], work, b)
	case opAndNot:
		e.move(work, a)
		e.Plain(x86.Unary, x86.DigitNot, x86.R(work))
		e.Plain(x86.And, work, b)
	case opShlImm, opShrImm:
		e.move(work, a)
		e.Plain(x86.ShiftImm8, scalarShiftDigits[in.op], x86.R(work))
		e.Imm8(int(in.imm))
	case opShl, opShr: // the processor takes the count modulo 64
		e.move(x86.RCX, b)
		e.move(work, a)
		e.Plain(x86.ShiftByCL, scalarShiftDigits[in.op], x86.R(work))
		e.Plain(x86.ArithImm8, x86.DigitCmp, x86.R(x86.RCX))
		e.Imm8(63)
		e.Plain(x86.CmovA, work, frame(slotZero))
	case opEqual:
		e.move(work, a)
		e.Plain(x86.Xor, work, b)
		e.Plain(x86.ArithImm8, x86.DigitCmp, x86.R(work))
		e.Imm8(1)
		e.Plain(x86.Sbb, work, x86.R(work))
	case opLess:
		work = dst
		e.Plain(x86.Cmp, e.inRegister(a), b)
		e.Plain(x86.Sbb, work, x86.R(work))
	case opMin, opMax:
		e.move(work, a)
		e.Plain(x86.Cmp, work, b)
		e.Plain(scalarOpcodes[in.op], work, b)
	case opSelect:
		e.test(a)
		e.move(work, c)
		e.Plain(x86.CmovNE, work, b)
	case opLookup:
		e.Plain(x86.Load, work, x86.Indexed(regTables, e.inRegister(a), 8, 0))
	default:
		work = x86.RAX
		e.inRAX(in, a, b)
	}
	e.move(dst, x86.R(work))
}

// inRAX computes a division or a float operation. The vector back ends use it
// lane by lane for what they lack.
func (e *scalarEmitter) inRAX(in *instruction, a, b x86.Operand) {
	width := int(in.imm)
	switch in.op {
	case opDiv:
		e.move(x86.RAX, a)
		e.move(x86.RCX, b)
		e.spill(frame(slotSavedRDX), x86.RDX)
		e.Plain(x86.Xor, x86.RDX, x86.R(x86.RDX))
		e.Plain(x86.Unary, x86.DigitDiv, x86.R(x86.RCX))
		e.move(x86.RDX, frame(slotSavedRDX))
		return
	case opFToInt:
		e.sse(x86.MoveToXMM, scratch0, a)
		e.sse(x86.FToInt.For(width), x86.RAX, x86.R(scratch0))
		return
	case opFFromInt:
		e.sse(x86.VXor, scratch0, x86.R(scratch0)) // or it would wait for the register's last writer
		e.sse(x86.FFromInt.For(width), scratch0, a)
	case opFSqrt, opFResize:
		e.sse(x86.MoveToXMM, scratch0, a)
		e.sse(scalarFloatOpcodes[in.op].For(width), scratch0, x86.R(scratch0))
	default:
		e.sse(x86.MoveToXMM, scratch0, a)
		e.sse(x86.MoveToXMM, scratch1, b)
		e.sse(scalarFloatOpcodes[in.op].For(width), scratch0, x86.R(scratch1))
	}
	e.sse(x86.MoveFromXMM, scratch0, x86.R(x86.RAX))
}

// sse emits a float instruction, in VEX form amid vector code because mixing
// the forms stalls. The extra source of that form is register 0, which both
// means "none" and is the destination of every instruction here that has one.
func (e *scalarEmitter) sse(op x86.Opcode, reg x86.Reg, rm x86.Operand) {
	if e.kernel.backend == Scalar {
		e.Plain(op, reg, rm)
	} else {
		e.Vex128(op, reg, scratch0, rm)
	}
}

package jit

import "lurcher/internal/solve/jit/x86"

// vectorEmitter evaluates a register's worth of candidates an iteration, with
// AVX2 or AVX-512. Truth values live in vector registers in both.
type vectorEmitter struct{ *generator }

const (
	scratch0 x86.Reg = iota
	scratch1
	scratch2
	regAnyVector
	firstVectorRegister

	regMask x86.Reg = 1 // k1
)

// Immediates.
const (
	compareEqual    = 0
	compareLess     = 1
	ternarySelect   = 0xca
	roundTowardZero = 0x0b
)

var (
	vectorRegisters = func() (all []x86.Reg) {
		for r := firstVectorRegister; r < 32; r++ {
			all = append(all, r)
		}
		return all
	}()
	bitwiseOpcodes = [...]x86.Opcode{opAnd: x86.VAnd, opAndNot: x86.VAndNot, opOr: x86.VOr, opXor: x86.VXor}
	laneOpcodes    = [...]*x86.ByLane{
		opAdd: &x86.VAdd, opSub: &x86.VSub, opShl: &x86.VShl, opShr: &x86.VShr, opMin: &x86.VMin, opMax: &x86.VMax,
		opFAdd: &x86.VFAdd, opFSub: &x86.VFSub, opFMul: &x86.VFMul, opFDiv: &x86.VFDiv,
	}
)

func (e *vectorEmitter) avx512() bool { return e.kernel.backend == AVX512 }

func (e *vectorEmitter) registers() []x86.Reg {
	if e.avx512() {
		return vectorRegisters
	}
	return vectorRegisters[:16-firstVectorRegister]
}

func (e *vectorEmitter) emit(op x86.Opcode, reg, source x86.Reg, rm x86.Operand) {
	if e.avx512() {
		e.Evex512(op, reg, source, rm, 0)
	} else {
		e.Vex256(op, reg, source, rm)
	}
}

func (e *vectorEmitter) move(dst x86.Reg, v x86.Operand) {
	if v != x86.R(dst) {
		e.emit(x86.VLoad, dst, 0, v)
	}
}

func (e *vectorEmitter) inRegister(v x86.Operand, scratch x86.Reg) x86.Reg {
	if r, ok := v.Register(); ok {
		return r
	}
	e.move(scratch, v)
	return scratch
}

func (e *vectorEmitter) begin() { e.emit(x86.VXor, regAnyVector, regAnyVector, x86.R(regAnyVector)) }

func (e *vectorEmitter) end() {
	if e.avx512() {
		e.emit(x86.VTestToMask, regMask, regAnyVector, x86.R(regAnyVector))
		e.Vex128(x86.KMoveToReg, x86.RAX, 0, x86.R(regMask))
	} else {
		// The mask has a bit for each byte that is zero; flip all 32.
		e.emit(x86.VEqual.For(32), scratch0, regAnyVector, frame(slotZero))
		e.emit(x86.VMoveMask, x86.RAX, 0, x86.R(scratch0))
		e.Plain(x86.Xor, x86.RAX, frame(slotLow32))
	}
	e.ZeroUpper()
}

func (e *vectorEmitter) spill(to x86.Operand, r x86.Reg) { e.emit(x86.VStore, r, 0, to) }
func (e *vectorEmitter) clear(output x86.Operand)        { e.store(output, frame(slotZero), false) }

func (e *vectorEmitter) store(to, v x86.Operand, note bool) {
	r := e.inRegister(v, scratch0)
	e.spill(to, r)
	if note {
		e.emit(x86.VOr, regAnyVector, regAnyVector, x86.R(r))
	}
}

func (e *vectorEmitter) test(v x86.Operand) {
	r := e.inRegister(v, scratch0)
	if e.avx512() {
		e.emit(x86.VTestToMask, regMask, r, x86.R(r))
		e.Vex128(x86.KOrTest, regMask, 0, x86.R(regMask))
	} else {
		e.emit(x86.VTest, r, 0, x86.R(r))
	}
}

func (e *vectorEmitter) compute(in *instruction, dst x86.Reg) {
	a, b, c := e.place[in.args[0]], e.place[in.args[1]], e.place[in.args[2]]
	lane := e.kernel.lane
	switch in.op {
	case opColumn:
		e.emit(x86.VLoadBytes.For(lane), dst, 0, column(in.imm))
	case opAnd, opAndNot, opOr, opXor:
		e.binary(bitwiseOpcodes[in.op], dst, a, b)
	case opAdd, opSub, opShl, opShr:
		e.binary(laneOpcodes[in.op].For(lane), dst, a, b)
	case opFAdd, opFSub, opFMul, opFDiv:
		e.binary(laneOpcodes[in.op].For(int(in.imm)), dst, a, b)
	case opFSqrt:
		e.emit(x86.VFSqrt.For(int(in.imm)), dst, 0, a)
	case opShlImm:
		e.shift(x86.DigitLanesShl, lane, dst, e.inRegister(a, scratch0), int(in.imm))
	case opShrImm:
		e.shift(x86.DigitLanesShr, lane, dst, e.inRegister(a, scratch0), int(in.imm))
	case opMul:
		e.multiply(dst, a, b, in.small)
	case opEqual:
		e.equal(dst, a, b)
	case opLess:
		e.less(dst, a, b, in.small)
	case opMin, opMax:
		e.extreme(in, dst, a, b)
	case opSelect:
		e.choose(dst, a, b, c)
	case opLookup:
		e.gather(dst, a)
	case opDiv:
		e.divide(in, dst, a, b)
	default:
		e.laneByLane(in, dst, a, b)
	}
}

func (e *vectorEmitter) binary(op x86.Opcode, dst x86.Reg, a, b x86.Operand) {
	e.emit(op, dst, e.inRegister(a, scratch0), b)
}

func (e *vectorEmitter) shift(direction x86.Reg, lane int, dst, source x86.Reg, count int) {
	e.emit(x86.VShiftImm8.For(lane), direction, dst, x86.R(source))
	e.Imm8(count)
}

func (e *vectorEmitter) multiply(dst x86.Reg, a, b x86.Operand, small bool) {
	switch {
	case small:
		e.binary(x86.VMulHalves, dst, a, b)
	case e.avx512() || e.kernel.lane < 64:
		e.binary(x86.VMul.For(e.kernel.lane), dst, a, b)
	default: // (high(a)*low(b) + high(b)*low(a))<<32 + low(a)*low(b)
		e.shift(x86.DigitLanesShr, 64, scratch1, e.inRegister(a, scratch1), 32)
		e.emit(x86.VMulHalves, scratch1, scratch1, b)
		e.shift(x86.DigitLanesShr, 64, scratch2, e.inRegister(b, scratch2), 32)
		e.emit(x86.VMulHalves, scratch2, scratch2, a)
		e.emit(x86.VAdd.For(64), scratch1, scratch1, x86.R(scratch2))
		e.shift(x86.DigitLanesShl, 64, scratch1, scratch1, 32)
		e.binary(x86.VMulHalves, scratch0, a, b)
		e.emit(x86.VAdd.For(64), dst, scratch0, x86.R(scratch1))
	}
}

func (e *vectorEmitter) compareThroughMask(relation int, dst x86.Reg, a, b x86.Operand) {
	e.binary(x86.VCompare.For(e.kernel.lane), regMask, a, b)
	e.Imm8(relation)
	e.emit(x86.VMaskToLanes.For(e.kernel.lane), dst, 0, x86.R(regMask))
}

func (e *vectorEmitter) equal(dst x86.Reg, a, b x86.Operand) {
	if e.avx512() {
		e.compareThroughMask(compareEqual, dst, a, b)
	} else {
		e.binary(x86.VEqual.For(e.kernel.lane), dst, a, b)
	}
}

func (e *vectorEmitter) less(dst x86.Reg, a, b x86.Operand, small bool) {
	if e.avx512() {
		e.compareThroughMask(compareLess, dst, a, b)
		return
	}
	if !small { // AVX2 compares signed numbers only
		sign := frame([...]int{slotSign16, slotSign32, slotSign64}[e.kernel.lane/32])
		e.binary(x86.VXor, scratch1, a, sign)
		e.binary(x86.VXor, scratch0, b, sign)
		a, b = x86.R(scratch1), x86.R(scratch0)
	}
	e.binary(x86.VGreater.For(e.kernel.lane), dst, b, a)
}

func (e *vectorEmitter) extreme(in *instruction, dst x86.Reg, a, b x86.Operand) {
	if e.avx512() || e.kernel.lane < 64 {
		e.binary(laneOpcodes[in.op].For(e.kernel.lane), dst, a, b)
		return
	}
	e.less(scratch2, a, b, in.small)
	if in.op == opMax {
		a, b = b, a
	}
	e.choose(dst, x86.R(scratch2), a, b)
}

func (e *vectorEmitter) choose(dst x86.Reg, condition, then, otherwise x86.Operand) {
	if e.avx512() {
		e.move(scratch1, condition)
		e.binary(x86.VTernary, scratch1, then, otherwise)
		e.Imm8(ternarySelect)
		e.move(dst, x86.R(scratch1))
		return
	}
	mask := e.inRegister(condition, scratch1)
	e.binary(x86.VBlend, dst, otherwise, then)
	e.Imm8(int(mask) << 4)
}

// gather keeps its index, mask and destination in three different registers, as the processor demands.
func (e *vectorEmitter) gather(dst x86.Reg, index x86.Operand) {
	e.move(scratch2, index)
	op, words := x86.VGather.For(e.kernel.lane), x86.Indexed(regTables, scratch2, 8, 0)
	e.emit(x86.VXor, scratch0, scratch0, x86.R(scratch0))
	if e.avx512() {
		e.Vex256(x86.KXnor, regMask, 0, x86.R(0))
		e.Evex512(op, scratch0, 0, words, regMask)
	} else {
		e.equal(scratch1, x86.R(scratch0), x86.R(scratch0))
		e.emit(op, scratch0, scratch1, words)
	}
	e.move(dst, x86.R(scratch0))
}

// divide goes through floats, since there is no vector integer division. A
// rounded quotient has the right integer part while a+b fits the significand.
func (e *vectorEmitter) divide(in *instruction, dst x86.Reg, a, b x86.Operand) {
	switch lane := e.kernel.lane; {
	case lane == 32 && in.small:
		e.emit(x86.VIntToFloat, scratch0, 0, a)
		e.emit(x86.VIntToFloat, scratch1, 0, b)
		e.emit(x86.VFDiv.For(32), scratch0, scratch0, x86.R(scratch1))
		e.emit(x86.VFloatToInt, dst, 0, x86.R(scratch0))
	case lane == 32: // odd lanes, then even ones
		e.shift(x86.DigitLanesShr, 64, scratch0, e.inRegister(a, scratch0), 32)
		e.shift(x86.DigitLanesShr, 64, scratch1, e.inRegister(b, scratch1), 32)
		e.divideAsDoubles(scratch2, x86.R(scratch0), x86.R(scratch1))
		e.shift(x86.DigitLanesShl, 64, scratch2, scratch2, 32)
		e.binary(x86.VAnd, scratch1, b, frame(slotLow32))
		e.binary(x86.VAnd, scratch0, a, frame(slotLow32))
		e.divideAsDoubles(scratch0, x86.R(scratch0), x86.R(scratch1))
		e.emit(x86.VOr, dst, scratch0, x86.R(scratch2))
	case in.small:
		e.divideAsDoubles(dst, a, b)
	default:
		e.laneByLane(in, dst, a, b)
	}
}

func (e *vectorEmitter) divideAsDoubles(dst x86.Reg, a, b x86.Operand) {
	two52 := frame(slotTwo52)
	e.emit(x86.VOr, scratch0, e.inRegister(a, scratch0), two52)
	e.emit(x86.VOr, scratch1, e.inRegister(b, scratch1), two52)
	e.emit(x86.VFSub.For(64), scratch0, scratch0, two52)
	e.emit(x86.VFSub.For(64), scratch1, scratch1, two52)
	e.emit(x86.VFDiv.For(64), scratch0, scratch0, x86.R(scratch1))
	e.emit(x86.VRound64, scratch0, 0, x86.R(scratch0))
	e.Imm8(roundTowardZero)
	e.emit(x86.VFAdd.For(64), scratch0, scratch0, two52)
	e.emit(x86.VXor, dst, scratch0, two52)
}

// laneByLane runs the scalar form of in on each lane of 64 bits.
func (e *vectorEmitter) laneByLane(in *instruction, dst x86.Reg, a, b x86.Operand) {
	e.store(frame(slotTempA), a, false)
	if opcodes[in.op].operands > 1 {
		e.store(frame(slotTempB), b, false)
	}
	for at := 0; at < e.kernel.backend.slotBytes(); at += 8 {
		e.scalar.inRAX(in, frame(slotTempA+at), frame(slotTempB+at))
		e.scalar.spill(frame(slotTempA+at), x86.RAX)
	}
	e.move(dst, frame(slotTempA))
}

// Package x86 encodes the few x86-64 instructions that the JIT emits: plain,
// VEX (AVX2) and EVEX (AVX-512) forms, all described by one opcode table.
package x86

import (
	"encoding/binary"
	"math/bits"
)

// Reg numbers a register. The instruction decides whether it is a general,
// vector or mask register.
type Reg uint8

// The general registers, in encoding order.
const (
	RAX Reg = iota
	RCX
	RDX
	RBX
	RSP
	RBP
	RSI
	RDI
	R8
	R9
	R10
	R11
	R12
	R13
	R14
	R15
)

// Operand is a register or a memory address: what the ModRM r/m field names.
type Operand struct {
	reg    Reg // the register itself, or the base of the address
	index  Reg
	scale  uint8 // 0 when there is no index
	memory bool
	disp   int32
}

// R names a register as an operand.
func R(r Reg) Operand { return Operand{reg: r} }

// Mem is the address base+disp.
func Mem(base Reg, disp int) Operand {
	return Operand{reg: base, memory: true, disp: int32(disp)}
}

// Indexed is the address base+index*scale+disp. For a gather, index is a vector register.
func Indexed(base, index Reg, scale, disp int) Operand {
	return Operand{reg: base, index: index, scale: uint8(scale), memory: true, disp: int32(disp)}
}

// Register returns the register that o names, if it is not an address.
func (o Operand) Register() (Reg, bool) { return o.reg, !o.memory }

// Assembler appends instructions to Code.
type Assembler struct {
	Code []byte
}

var (
	prefixBytes = [...]byte{p66: 0x66, pF3: 0xf3, pF2: 0xf2}
	escapeBytes = [...]string{m0F: "\x0f", m0F38: "\x0f\x38", m0F3A: "\x0f\x3a"}
)

func bit(r Reg, n uint) byte { return byte(r) >> n & 1 }

// Plain emits op without a VEX or EVEX prefix.
func (a *Assembler) Plain(op Opcode, reg Reg, rm Operand) {
	if op.prefix != 0 {
		a.Code = append(a.Code, prefixBytes[op.prefix])
	}
	if rex := op.w<<3 | bit(reg, 3)<<2 | bit(rm.index, 3)<<1 | bit(rm.reg, 3); rex != 0 {
		a.Code = append(a.Code, 0x40|rex)
	}
	a.Code = append(a.Code, escapeBytes[op.escape]...)
	a.operands(op, reg, rm, true)
}

// Vex128 emits op on XMM registers. Pass 0 for a source that op does not have.
func (a *Assembler) Vex128(op Opcode, reg, source Reg, rm Operand) { a.vex(op, 0, reg, source, rm) }

// Vex256 emits op on YMM registers.
func (a *Assembler) Vex256(op Opcode, reg, source Reg, rm Operand) { a.vex(op, 1, reg, source, rm) }

func (a *Assembler) vex(op Opcode, long byte, reg, source Reg, rm Operand) {
	high := bit(reg, 3)<<7 | bit(rm.index, 3)<<6 | bit(rm.reg, 3)<<5
	a.Code = append(a.Code, 0xc4, high^0xe0|op.escape, op.w<<7|(^byte(source)&15)<<3|long<<2|op.prefix)
	a.operands(op, reg, rm, true)
}

// Evex512 emits op on ZMM registers, under a mask register unless mask is 0.
func (a *Assembler) Evex512(op Opcode, reg, source Reg, rm Operand, mask Reg) {
	x := bit(rm.index, 3)
	if !rm.memory {
		x = bit(rm.reg, 4)
	}
	high := bit(reg, 3)<<7 | x<<6 | bit(rm.reg, 3)<<5 | bit(reg, 4)<<4
	// One bit extends either the source or a gather's index; no instruction has both.
	v := bit(source, 4) | bit(rm.index, 4)
	a.Code = append(a.Code, 0x62, high^0xf0|op.escape,
		op.w<<7|(^byte(source)&15)<<3|4|op.prefix, 0x40|(v^1)<<3|byte(mask))
	// EVEX scales a short displacement by a size that depends on the instruction, so use long ones.
	a.operands(op, reg, rm, false)
}

// operands emits the opcode byte, ModRM, SIB and the displacement.
func (a *Assembler) operands(op Opcode, reg Reg, rm Operand, allowShort bool) {
	modrm, base := byte(reg&7)<<3, byte(rm.reg&7)
	if !rm.memory {
		a.Code = append(a.Code, op.code, 0xc0|modrm|base)
		return
	}
	short := rm.disp == 0 || allowShort && rm.disp == int32(int8(rm.disp))
	if short {
		modrm |= 0x40
	} else {
		modrm |= 0x80
	}
	switch {
	case rm.scale != 0:
		sib := byte(bits.TrailingZeros8(rm.scale))<<6 | byte(rm.index&7)<<3 | base
		a.Code = append(a.Code, op.code, modrm|4, sib)
	case base == 4: // this number announces a SIB byte, so RSP and R12 need one
		a.Code = append(a.Code, op.code, modrm|4, 0x24)
	default:
		a.Code = append(a.Code, op.code, modrm|base)
	}
	if short {
		a.Imm8(int(rm.disp))
	} else {
		a.Code = binary.LittleEndian.AppendUint32(a.Code, uint32(rm.disp))
	}
}

// Imm8 appends the one-byte immediate of the instruction just emitted.
func (a *Assembler) Imm8(v int) { a.Code = append(a.Code, byte(v)) }

// Condition selects a conditional jump.
type Condition byte

// The conditions in use.
const (
	Below Condition = 2
	Zero  Condition = 4
)

// Jump emits a conditional jump and returns a handle for Aim, which must follow.
func (a *Assembler) Jump(c Condition) int {
	a.Code = append(a.Code, 0x0f, 0x80|byte(c), 0, 0, 0, 0)
	return len(a.Code)
}

// Aim points a jump at an offset in Code.
func (a *Assembler) Aim(jump, target int) {
	binary.LittleEndian.PutUint32(a.Code[jump-4:], uint32(int32(target-jump)))
}

// ZeroUpper emits vzeroupper, without which SSE code that runs afterwards is slow.
func (a *Assembler) ZeroUpper() { a.Code = append(a.Code, 0xc5, 0xf8, 0x77) }

// Return emits ret.
func (a *Assembler) Return() { a.Code = append(a.Code, 0xc3) }

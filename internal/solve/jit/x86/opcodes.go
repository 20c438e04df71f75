package x86

// Opcode describes an instruction apart from its operands. A vector opcode
// carries the W bit that EVEX wants, which VEX either shares or ignores.
type Opcode struct {
	prefix, escape, code, w byte
}

// Mandatory prefixes and opcode maps, numbered as VEX and EVEX number them.
const (
	p66, pF3, pF2     = 1, 2, 3
	m0F, m0F38, m0F3A = 1, 2, 3
)

// General instructions, 64 bits wide unless the name says otherwise. The
// register operand is the destination, except in a store.
var (
	Load     = Opcode{0, 0, 0x8b, 1}
	Store    = Opcode{0, 0, 0x89, 1}
	LoadByte = Opcode{0, m0F, 0xb6, 0}
	Add      = Opcode{0, 0, 0x03, 1}
	Or       = Opcode{0, 0, 0x0b, 1}
	Sbb      = Opcode{0, 0, 0x1b, 1}
	And      = Opcode{0, 0, 0x23, 1}
	Sub      = Opcode{0, 0, 0x2b, 1}
	Xor      = Opcode{0, 0, 0x33, 1}
	Cmp      = Opcode{0, 0, 0x3b, 1}
	Test     = Opcode{0, 0, 0x85, 1}
	Imul     = Opcode{0, m0F, 0xaf, 1}
	CmovB    = Opcode{0, m0F, 0x42, 1}
	CmovNE   = Opcode{0, m0F, 0x45, 1}
	CmovA    = Opcode{0, m0F, 0x47, 1}

	// In these groups the register field holds one of the digits below.
	ArithImm8 = Opcode{0, 0, 0x83, 1}
	ShiftImm8 = Opcode{0, 0, 0xc1, 1}
	ShiftByCL = Opcode{0, 0, 0xd3, 1}
	Unary     = Opcode{0, 0, 0xf7, 1}
)

// Digits that pick an operation within a group.
const (
	DigitAdd      Reg = 0 // ArithImm8
	DigitCmp      Reg = 7
	DigitShl      Reg = 4 // ShiftImm8, ShiftByCL
	DigitShr      Reg = 5
	DigitNot      Reg = 2 // Unary
	DigitDiv      Reg = 6
	DigitLanesShr Reg = 2 // VShiftImm8
	DigitLanesShl Reg = 6
)

// ByLane holds the forms of an instruction for elements of 16, 32 and 64 bits.
type ByLane [3]Opcode

// For returns the form for elements of the given width.
func (l *ByLane) For(bits int) Opcode { return l[bits>>5] }

func packedFloat(code byte) ByLane { return ByLane{1: {0, m0F, code, 0}, 2: {p66, m0F, code, 1}} }
func scalarFloat(code byte) ByLane { return ByLane{1: {pF3, m0F, code, 0}, 2: {pF2, m0F, code, 0}} }

// Instructions on one float in an XMM register, plain or VEX.
var (
	MoveToXMM   = Opcode{p66, m0F, 0x6e, 1}
	MoveFromXMM = Opcode{p66, m0F, 0x7e, 1} // the register operand is the XMM source
	FAdd        = scalarFloat(0x58)
	FMul        = scalarFloat(0x59)
	FSub        = scalarFloat(0x5c)
	FDiv        = scalarFloat(0x5e)
	FSqrt       = scalarFloat(0x51)
	FResize     = scalarFloat(0x5a) // by the width of the source
	FFromInt    = ByLane{1: {pF3, m0F, 0x2a, 1}, 2: {pF2, m0F, 0x2a, 1}}
	FToInt      = ByLane{1: {pF3, m0F, 0x2c, 1}, 2: {pF2, m0F, 0x2c, 1}}
)

// Vector instructions of both AVX2 and AVX-512.
var (
	VLoad       = Opcode{pF3, m0F, 0x6f, 0}
	VStore      = Opcode{pF3, m0F, 0x7f, 0}
	VAnd        = Opcode{p66, m0F, 0xdb, 0}
	VAndNot     = Opcode{p66, m0F, 0xdf, 0}
	VOr         = Opcode{p66, m0F, 0xeb, 0}
	VXor        = Opcode{p66, m0F, 0xef, 0}
	VMulHalves  = Opcode{p66, m0F, 0xf4, 1} // 64-bit products of the low halves
	VIntToFloat = Opcode{0, m0F, 0x5b, 0}
	VFloatToInt = Opcode{pF3, m0F, 0x5b, 0}
	VRound64    = Opcode{p66, m0F3A, 0x09, 1}
	VLoadBytes  = ByLane{{p66, m0F38, 0x30, 0}, {p66, m0F38, 0x31, 0}, {p66, m0F38, 0x32, 0}}
	VAdd        = ByLane{{p66, m0F, 0xfd, 0}, {p66, m0F, 0xfe, 0}, {p66, m0F, 0xd4, 1}}
	VSub        = ByLane{{p66, m0F, 0xf9, 0}, {p66, m0F, 0xfa, 0}, {p66, m0F, 0xfb, 1}}
	VShiftImm8  = ByLane{{p66, m0F, 0x71, 0}, {p66, m0F, 0x72, 0}, {p66, m0F, 0x73, 1}}
	VShl        = ByLane{1: {p66, m0F38, 0x47, 0}, 2: {p66, m0F38, 0x47, 1}}
	VShr        = ByLane{1: {p66, m0F38, 0x45, 0}, 2: {p66, m0F38, 0x45, 1}}
	VGather     = ByLane{1: {p66, m0F38, 0x90, 0}, 2: {p66, m0F38, 0x91, 1}}
	VFAdd       = packedFloat(0x58)
	VFMul       = packedFloat(0x59)
	VFSub       = packedFloat(0x5c)
	VFDiv       = packedFloat(0x5e)
	VFSqrt      = packedFloat(0x51)

	// AVX2 lacks the 64-bit forms of these three.
	VMul = ByLane{{p66, m0F, 0xd5, 0}, {p66, m0F38, 0x40, 0}, {p66, m0F38, 0x40, 1}}
	VMin = ByLane{{p66, m0F38, 0x3a, 0}, {p66, m0F38, 0x3b, 0}, {p66, m0F38, 0x3b, 1}}
	VMax = ByLane{{p66, m0F38, 0x3e, 0}, {p66, m0F38, 0x3f, 0}, {p66, m0F38, 0x3f, 1}}
)

// Instructions used with AVX2 only.
var (
	VEqual    = ByLane{{p66, m0F, 0x75, 0}, {p66, m0F, 0x76, 0}, {p66, m0F38, 0x29, 0}}
	VGreater  = ByLane{{p66, m0F, 0x65, 0}, {p66, m0F, 0x66, 0}, {p66, m0F38, 0x37, 0}} // signed
	VBlend    = Opcode{p66, m0F3A, 0x4c, 0}                                             // the immediate is the mask's register<<4
	VTest     = Opcode{p66, m0F38, 0x17, 0}
	VMoveMask = Opcode{p66, m0F, 0xd7, 0}
)

// Instructions of AVX-512 only. Those on mask registers alone are VEX encoded.
var (
	VCompare     = ByLane{{p66, m0F3A, 0x3e, 1}, {p66, m0F3A, 0x1e, 0}, {p66, m0F3A, 0x1e, 1}} // unsigned
	VMaskToLanes = ByLane{{pF3, m0F38, 0x28, 1}, {pF3, m0F38, 0x38, 0}, {pF3, m0F38, 0x38, 1}}
	VTernary     = Opcode{p66, m0F3A, 0x25, 0}
	VTestToMask  = Opcode{p66, m0F38, 0x27, 0}
	KXnor        = Opcode{0, m0F, 0x46, 0} // Vex256
	KOrTest      = Opcode{0, m0F, 0x98, 0} // Vex128
	KMoveToReg   = Opcode{0, m0F, 0x93, 0} // Vex128
)

#include "textflag.h"

// func enter(code, frame, columns *byte, tables *uint64) uint64
// Generated code uses no stack and leaves BP and R14 alone.
TEXT ·enter(SB), NOSPLIT, $8-40
	MOVQ code+0(FP), AX
	MOVQ frame+8(FP), DI
	MOVQ columns+16(FP), R8
	MOVQ tables+24(FP), R9
	CALL AX
	MOVQ AX, ret+32(FP)
	RET

package llvm

import (
	"slices"
	"strings"
)

// Opcode is LLVMOpcode.
type Opcode int

// The opcodes.
const (
	Ret Opcode = iota + 1
	Br
	Switch
	IndirectBr
	Invoke
	_
	Unreachable
	Add
	FAdd
	Sub
	FSub
	Mul
	FMul
	UDiv
	SDiv
	FDiv
	URem
	SRem
	FRem
	Shl
	LShr
	AShr
	And
	Or
	Xor
	Alloca
	Load
	Store
	GEP
	Trunc
	ZExt
	SExt
	FPToUI
	FPToSI
	UIToFP
	SIToFP
	FPTrunc
	FPExt
	PtrToInt
	IntToPtr
	BitCast
	ICmp
	FCmp
	Phi
	Call
	Select
	_
	_
	VAArg
	ExtractElement
	InsertElement
	ShuffleVector
	ExtractValue
	InsertValue
	Fence
	CmpXchg
	AtomicRMW
	Resume
	LandingPad
	AddrSpaceCast
	FNeg      Opcode = 66
	CallBr    Opcode = 67
	Freeze    Opcode = 68
	PtrToAddr Opcode = 69
)

// Predicate is LLVMIntPredicate or LLVMRealPredicate; their values do not overlap.
type Predicate int

// The predicates of FCmp: the bits are equal, greater, less and unordered.
const (
	FloatFalse Predicate = iota
	FloatOEQ
	FloatOGT
	FloatOGE
	FloatOLT
	FloatOLE
	FloatONE
	FloatORD
	FloatUNO
	FloatUEQ
	FloatUGT
	FloatUGE
	FloatULT
	FloatULE
	FloatUNE
	FloatTrue
)

// The predicates of ICmp.
const (
	EQ Predicate = iota + 32
	NE
	UGT
	UGE
	ULT
	ULE
	SGT
	SGE
	SLT
	SLE
)

// Opcode is an instruction's opcode, and zero for any other value.
func (v Value) Opcode() Opcode {
	// From version 23 on, a branch is one of two instructions.
	const uncondBr, condBr = 70, 71
	op := Opcode(number(call("GetInstructionOpcode", uintptr(v))))
	if op == uncondBr || op == condBr {
		return Br
	}
	return op
}

// ExprOpcode is the opcode of an ExprValue.
func (v Value) ExprOpcode() Opcode { return Opcode(number(call("GetConstOpcode", uintptr(v)))) }

// Block holds an instruction.
func (v Value) Block() Block { return Block(call("GetInstructionParent", uintptr(v))) }

// Next is the following instruction of the block, or zero.
func (v Value) Next() Value { return Value(call("GetNextInstruction", uintptr(v))) }

// Previous is the preceding instruction of the block, or zero.
func (v Value) Previous() Value { return Value(call("GetPreviousInstruction", uintptr(v))) }

// Detach takes an instruction out of its block, for Builder.Insert.
func (v Value) Detach() { call("InstructionRemoveFromParent", uintptr(v)) }

// Predicate is what an ICmp or FCmp tests.
func (v Value) Predicate() Predicate {
	if v.Opcode() == FCmp {
		return Predicate(number(call("GetFCmpPredicate", uintptr(v))))
	}
	return Predicate(number(call("GetICmpPredicate", uintptr(v))))
}

// AllocatedType is the element type of an Alloca.
func (v Value) AllocatedType() Type { return Type(call("GetAllocatedType", uintptr(v))) }

// SourceType is the type that a GEP's first index steps over.
func (v Value) SourceType() Type { return Type(call("GetGEPSourceElementType", uintptr(v))) }

// Indices is the path of an ExtractValue or InsertValue.
func (v Value) Indices() []uint32 {
	return slices.Clone(view[uint32](call("GetIndices", uintptr(v)), number(call("GetNumIndices", uintptr(v)))))
}

// Mask lists the lanes that a ShuffleVector picks; an unspecified lane is negative.
func (v Value) Mask() []int {
	mask := make([]int, number(call("GetNumMaskElements", uintptr(v))))
	for i := range mask {
		mask[i] = number(call("GetMaskValue", uintptr(v), uintptr(i)))
	}
	return mask
}

// IsVolatile tells whether a Load or Store is.
func (v Value) IsVolatile() bool { return truth(call("GetVolatile", uintptr(v))) }

// SetVolatile keeps a Load or Store from being merged or dropped.
func (v Value) SetVolatile(on bool) { call("SetVolatile", uintptr(v), flag(on)) }

// IsAtomic tells whether a Load or Store has an ordering.
func (v Value) IsAtomic() bool { return truth(call("GetOrdering", uintptr(v))) }

// AtomicOp is an AtomicRMW's LLVMAtomicRMWBinOp: exchange, add, sub, and, nand,
// or, xor, max, min, umax, umin, and so on from zero.
func (v Value) AtomicOp() int { return number(call("GetAtomicRMWBinOp", uintptr(v))) }

// IsCall tells whether the value is a Call, Invoke or CallBr.
func (v Value) IsCall() bool {
	op := v.Opcode()
	return op == Call || op == Invoke || op == CallBr
}

// Callee is what a call calls: a function, an alias, assembly or any pointer.
func (v Value) Callee() Value { return Value(call("GetCalledValue", uintptr(v))) }

// CalledFunction is the function that a call names, through aliases, or zero.
func (v Value) CalledFunction() Value {
	callee := v.Callee()
	for callee.Kind() == AliasValue {
		callee = callee.Aliasee()
	}
	if callee.Kind() != FunctionValue {
		return 0
	}
	return callee
}

// Signature is the type that a call expects of its callee.
func (v Value) Signature() Type { return Type(call("GetCalledFunctionType", uintptr(v))) }

// Args lists a call's arguments, which are its first operands.
func (v Value) Args() []Value {
	return v.leadingOperands(number(call("GetNumArgOperands", uintptr(v))))
}

// IsMustTail tells whether nothing may come between a call and its return.
func (v Value) IsMustTail() bool {
	if v.Opcode() != Call || !truth(call("IsTailCall", uintptr(v))) {
		return false
	}
	if symbol("GetTailCallKind") != 0 {
		const mustTail = 2
		return number(call("GetTailCallKind", uintptr(v))) == mustTail
	}
	// Printing walks the whole module, so rule out what can be first.
	function := v.Block().Function()
	return v.Next().Opcode() == Ret && v.Signature() == function.ValueType() &&
		strings.Contains(v.String(), "musttail call ")
}

// Successors lists a terminator's destinations: true then false for a Br, the
// default then each case for a Switch, normal then unwind for an Invoke.
func (v Value) Successors() []Block {
	successors := make([]Block, number(call("GetNumSuccessors", uintptr(v))))
	for i := range successors {
		successors[i] = Block(call("GetSuccessor", uintptr(v), uintptr(i)))
	}
	return successors
}

// SetSuccessor redirects a terminator, and leaves phis as they are.
func (v Value) SetSuccessor(i int, to Block) {
	call("SetSuccessor", uintptr(v), uintptr(i), uintptr(to))
}

// Condition is what a conditional Br, a Switch or a Select tests, and otherwise zero.
func (v Value) Condition() Value {
	switch v.Opcode() {
	case Br:
		if number(call("GetNumSuccessors", uintptr(v))) == 2 {
			return Value(call("GetCondition", uintptr(v)))
		}
	case Switch, Select:
		return v.Operand(0)
	default:
	}
	return 0
}

// Cases lists a Switch's constants; Cases()[i] leads to Successors()[i+1].
func (v Value) Cases() []Value {
	cases := make([]Value, number(call("GetNumSuccessors", uintptr(v)))-1)
	for i := range cases {
		if symbol("GetSwitchCaseValue") != 0 {
			cases[i] = Value(call("GetSwitchCaseValue", uintptr(v), uintptr(i+1)))
		} else {
			cases[i] = v.Operand(2 * (i + 1))
		}
	}
	return cases
}

// Incoming lists a Phi's values and the blocks that they come from.
func (v Value) Incoming() ([]Value, []Block) {
	values := v.Operands()
	blocks := make([]Block, len(values))
	for i := range blocks {
		blocks[i] = Block(call("GetIncomingBlock", uintptr(v), uintptr(i)))
	}
	return values, blocks
}

// AddIncoming extends a Phi.
func (v Value) AddIncoming(value Value, from Block) {
	call("AddIncoming", uintptr(v), uintptr(array([]Value{value})), uintptr(array([]Block{from})), 1)
}

// SetCondition changes what a conditional Br tests.
func (v Value) SetCondition(condition Value) { call("SetCondition", uintptr(v), uintptr(condition)) }

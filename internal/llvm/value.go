package llvm

import "unsafe"

// Value is an instruction, argument, constant, function or global. Methods that
// name one of these must be called on that sort only: LLVM does not check.
type Value uintptr

// ValueKind is LLVMValueKind.
type ValueKind int

// The kinds of value.
const (
	ArgumentValue ValueKind = iota
	BlockValue
	_
	_
	_
	FunctionValue
	AliasValue
	IFuncValue
	GlobalValue
	BlockAddressValue
	ExprValue
	ArrayValue
	StructValue
	VectorValue
	UndefValue
	ZeroValue
	DataArrayValue
	DataVectorValue
	IntValue
	FloatValue
	NullValue
	TokenValue
	MetadataValue
	AsmValue
	InstructionValue
	PoisonValue
)

// Kind tells what sort of value this is.
func (v Value) Kind() ValueKind {
	kind := ValueKind(number(call("GetValueKind", uintptr(v))))
	// Version 23 put constants of the byte type in the middle of the list, just after integers.
	if kind > IntValue && symbol("ByteTypeInContext") != 0 {
		return kind - 1
	}
	return kind
}

// Type is the value's type; for a function or global that is a pointer.
func (v Value) Type() Type { return Type(call("TypeOf", uintptr(v))) }

// Name is the value's symbol.
func (v Value) Name() string { return sized("GetValueName2", uintptr(v)) }

// SetName renames the value; a name that is taken gets a suffix.
func (v Value) SetName(name string) {
	call("SetValueName2", uintptr(v), uintptr(cString(name)), uintptr(len(name)))
}

// String gives the value as LLVM assembly.
func (v Value) String() string { return message(call("PrintValueToString", uintptr(v))) }

// NumOperands counts the operands of an instruction or constant.
func (v Value) NumOperands() int { return number(call("GetNumOperands", uintptr(v))) }

// Operand is one operand of an instruction or constant.
func (v Value) Operand(i int) Value { return Value(call("GetOperand", uintptr(v), uintptr(i))) }

// Operands lists the operands of an instruction or constant.
func (v Value) Operands() []Value { return v.leadingOperands(v.NumOperands()) }

func (v Value) leadingOperands(n int) []Value {
	operands := make([]Value, n)
	for i := range operands {
		operands[i] = v.Operand(i)
	}
	return operands
}

// SetOperand replaces one operand of an instruction.
func (v Value) SetOperand(i int, operand Value) {
	call("SetOperand", uintptr(v), uintptr(i), uintptr(operand))
}

// Users lists the value's users, once for each use. LLVM 21 and later do not
// record the users of numbers.
func (v Value) Users() []Value {
	users := chain[Value](call("GetFirstUse", uintptr(v)), "GetNextUse")
	for i, use := range users {
		users[i] = Value(call("GetUser", uintptr(use)))
	}
	return users
}

// IsUsed tells whether the value has a user.
func (v Value) IsUsed() bool { return call("GetFirstUse", uintptr(v)) != 0 }

// ReplaceUses makes every user of v use other.
func (v Value) ReplaceUses(other Value) { call("ReplaceAllUsesWith", uintptr(v), uintptr(other)) }

// IsConstant tells whether the value is a constant; functions and globals are.
func (v Value) IsConstant() bool { return truth(call("IsConstant", uintptr(v))) }

// IsZero tells whether the value is a constant with all bits clear.
func (v Value) IsZero() bool { return truth(call("IsNull", uintptr(v))) }

// Uint is an integer constant of up to 64 bits, zero-extended.
func (v Value) Uint() uint64 { return uint64(call("ConstIntGetZExtValue", uintptr(v))) }

// Int is an integer constant of up to 64 bits, sign-extended.
func (v Value) Int() int64 { return int64(call("ConstIntGetSExtValue", uintptr(v))) }

// Element is one element or field of a constant aggregate or vector.
func (v Value) Element(i int) Value {
	return Value(call("GetAggregateElement", uintptr(v), uintptr(i)))
}

// Bytes is the raw content of a DataArrayValue or DataVectorValue.
func (v Value) Bytes() []byte {
	if symbol("GetRawDataValues") != 0 {
		return []byte(sized("GetRawDataValues", uintptr(v)))
	}
	return []byte(sized("GetAsString", uintptr(v)))
}

// ConstInt is an integer constant, zero-extended if the type is wider than 64 bits.
func ConstInt(t Type, n uint64) Value {
	if bits := t.Bits(); bits < 64 {
		n &= 1<<bits - 1
	}
	return Value(call("ConstInt", uintptr(t), uintptr(n), 0))
}

// Zero is the constant of any type with all bits clear.
func Zero(t Type) Value { return Value(call("ConstNull", uintptr(t))) }

// AllOnes is the integer or vector constant with all bits set.
func AllOnes(t Type) Value { return Value(call("ConstAllOnes", uintptr(t))) }

// ConstArray is a constant array.
func ConstArray(element Type, values []Value) Value {
	return Value(call("ConstArray", uintptr(element), uintptr(array(values)), uintptr(len(values))))
}

// ConstStruct is a constant of an unnamed, unpacked structure.
func (c Context) ConstStruct(fields ...Value) Value {
	return Value(call("ConstStructInContext", uintptr(c), uintptr(array(fields)), uintptr(len(fields)), 0))
}

// ConstBytes is a constant array of exactly these bytes.
func (c Context) ConstBytes(data []byte) Value {
	return Value(call("ConstStringInContext", uintptr(c), uintptr(unsafe.Pointer(unsafe.SliceData(data))), uintptr(len(data)), 1))
}

// InlineAsm is a callee made of AT&T assembly.
func InlineAsm(signature Type, text, constraints string, sideEffects bool) Value {
	return Value(call("GetInlineAsm", uintptr(signature), uintptr(cString(text)), uintptr(len(text)),
		uintptr(cString(constraints)), uintptr(len(constraints)), flag(sideEffects), 0, 0, 0))
}

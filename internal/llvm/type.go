package llvm

// Type is an IR type. Equal types of one context have equal handles.
type Type uintptr

// TypeKind is LLVMTypeKind.
type TypeKind int

// The kinds of type.
const (
	VoidType TypeKind = iota
	HalfType
	FloatType
	DoubleType
	FP80Type
	FP128Type
	_
	BlockType
	IntType
	FunctionType
	StructType
	ArrayType
	PointerType
	VectorType
	MetadataType
	MMXType
	TokenType
	_
	BFloatType
)

// Void is the type of no value.
func (c Context) Void() Type { return Type(call("VoidTypeInContext", uintptr(c))) }

// Int is the integer type of that many bits.
func (c Context) Int(bits int) Type { return Type(call("IntTypeInContext", uintptr(c), uintptr(bits))) }

// Double is the type of C's double.
func (c Context) Double() Type { return Type(call("DoubleTypeInContext", uintptr(c))) }

// Pointer is the opaque pointer type.
func (c Context) Pointer() Type { return Type(call("PointerTypeInContext", uintptr(c), 0)) }

// Struct is an unnamed, unpacked structure.
func (c Context) Struct(fields ...Type) Type {
	return Type(call("StructTypeInContext", uintptr(c), uintptr(array(fields)), uintptr(len(fields)), 0))
}

// ArrayOf is an array of n elements.
func ArrayOf(element Type, n int) Type { return Type(call("ArrayType", uintptr(element), uintptr(n))) }

// FunctionOf is a signature with a fixed number of parameters.
func FunctionOf(result Type, params ...Type) Type {
	return Type(call("FunctionType", uintptr(result), uintptr(array(params)), uintptr(len(params)), 0))
}

// Kind tells what sort of type this is.
func (t Type) Kind() TypeKind { return TypeKind(number(call("GetTypeKind", uintptr(t)))) }

// Bits is the width of an integer type.
func (t Type) Bits() int { return number(call("GetIntTypeWidth", uintptr(t))) }

// Element is the element type of an array or vector.
func (t Type) Element() Type { return Type(call("GetElementType", uintptr(t))) }

// Len counts the elements of an array or vector, or the fields of a structure.
func (t Type) Len() int {
	switch t.Kind() {
	case ArrayType:
		return int(uint32(call("GetArrayLength", uintptr(t))))
	case VectorType:
		return number(call("GetVectorSize", uintptr(t)))
	default:
		return number(call("CountStructElementTypes", uintptr(t)))
	}
}

// Fields lists a structure's fields.
func (t Type) Fields() []Type { return filled[Type]("GetStructElementTypes", uintptr(t), t.Len()) }

// Result is what a signature returns.
func (t Type) Result() Type { return Type(call("GetReturnType", uintptr(t))) }

// Params lists a signature's fixed parameters.
func (t Type) Params() []Type {
	return filled[Type]("GetParamTypes", uintptr(t), number(call("CountParamTypes", uintptr(t))))
}

// IsVariadic tells whether a signature takes more arguments than it lists.
func (t Type) IsVariadic() bool { return truth(call("IsFunctionVarArg", uintptr(t))) }

// IsSized tells whether Layout can measure the type.
func (t Type) IsSized() bool { return truth(call("TypeIsSized", uintptr(t))) }

// Context is the type's owner.
func (t Type) Context() Context { return Context(call("GetTypeContext", uintptr(t))) }

package llvm

import (
	"errors"
	"slices"
	"unsafe"
)

// Module is one unit of IR.
type Module uintptr

// Context is the module's owner.
func (m Module) Context() Context { return Context(call("GetModuleContext", uintptr(m))) }

// Bitcode serialises the module, which is also the way to move it to another context.
func (m Module) Bitcode() []byte { return takeBuffer(call("WriteBitcodeToMemoryBuffer", uintptr(m))) }

// String gives the module as LLVM assembly.
func (m Module) String() string { return message(call("PrintModuleToString", uintptr(m))) }

// Verify checks that the module is well formed.
func (m Module) Verify() error {
	const returnStatus = 2
	var problem uintptr
	failed := truth(call("VerifyModule", uintptr(m), returnStatus, uintptr(unsafe.Pointer(&problem))))
	if text := message(problem); failed {
		return errors.New(text)
	}
	return nil
}

// Link moves other, of the same context, into m and frees it.
func (m Module) Link(other Module) error {
	// From version 23 on, assembly from units with different target features stays in
	// fragments, which Assembly cannot read. Setting it again drops those features.
	m.SetAssembly(m.Assembly())
	other.SetAssembly(other.Assembly())
	return m.Context().takeError(truth(call("LinkModules2", uintptr(m), uintptr(other))))
}

// StripDebugInfo drops all positions.
func (m Module) StripDebugInfo() { call("StripModuleDebugInfo", uintptr(m)) }

// Assembly is the module's top-level inline assembly.
func (m Module) Assembly() string { return sized("GetModuleInlineAsm", uintptr(m)) }

// SetAssembly replaces the module's top-level inline assembly.
func (m Module) SetAssembly(text string) {
	call("SetModuleInlineAsm2", uintptr(m), uintptr(cString(text)), uintptr(len(text)))
}

// Functions lists definitions and declarations.
func (m Module) Functions() []Value {
	return chain[Value](call("GetFirstFunction", uintptr(m)), "GetNextFunction")
}

// Globals lists the global variables.
func (m Module) Globals() []Value {
	return chain[Value](call("GetFirstGlobal", uintptr(m)), "GetNextGlobal")
}

// Aliases lists the global aliases.
func (m Module) Aliases() []Value {
	return chain[Value](call("GetFirstGlobalAlias", uintptr(m)), "GetNextGlobalAlias")
}

// IFuncs lists the functions that the loader resolves.
func (m Module) IFuncs() []Value {
	return chain[Value](call("GetFirstGlobalIFunc", uintptr(m)), "GetNextGlobalIFunc")
}

// Function finds a function by name.
func (m Module) Function(name string) Value {
	return Value(call("GetNamedFunction", uintptr(m), uintptr(cString(name))))
}

// Global finds a global variable by name.
func (m Module) Global(name string) Value {
	return Value(call("GetNamedGlobal", uintptr(m), uintptr(cString(name))))
}

// AddFunction declares a new function; a name that is taken gets a suffix.
func (m Module) AddFunction(name string, signature Type) Value {
	return Value(call("AddFunction", uintptr(m), uintptr(cString(name)), uintptr(signature)))
}

// Declare returns the function of that name, and declares it if there is none.
func (m Module) Declare(name string, result Type, params ...Type) Value {
	if function := m.Function(name); function != 0 {
		return function
	}
	return m.AddFunction(name, FunctionOf(result, params...))
}

// AddGlobal declares a new global variable; a name that is taken gets a suffix.
func (m Module) AddGlobal(name string, t Type) Value {
	return Value(call("AddGlobal", uintptr(m), uintptr(t), uintptr(cString(name))))
}

// AddAlias gives a public name to an address that holds a value of some type.
func (m Module) AddAlias(name string, t Type, address Value) Value {
	return Value(call("AddAlias2", uintptr(m), uintptr(t), 0, uintptr(address), uintptr(cString(name))))
}

// Intrinsic declares an intrinsic, such as "llvm.umax", for its overloaded types.
func (m Module) Intrinsic(name string, overloads ...Type) Value {
	id := uint32(call("LookupIntrinsicID", uintptr(cString(name)), uintptr(len(name))))
	if id == 0 {
		return 0
	}
	return Value(call("GetIntrinsicDeclaration", uintptr(m), uintptr(id), uintptr(array(overloads)), uintptr(len(overloads))))
}

// Layout gives the sizes of types on a module's target.
type Layout uintptr

// Layout is valid as long as the module.
func (m Module) Layout() Layout { return Layout(call("GetModuleDataLayout", uintptr(m))) }

// Bits is the type's exact size.
func (l Layout) Bits(t Type) uint64 { return uint64(call("SizeOfTypeInBits", uintptr(l), uintptr(t))) }

// StoreSize is the number of bytes that a store of the type writes.
func (l Layout) StoreSize(t Type) uint64 {
	return uint64(call("StoreSizeOfType", uintptr(l), uintptr(t)))
}

// AllocSize is the distance in bytes between array elements of the type.
func (l Layout) AllocSize(t Type) uint64 {
	return uint64(call("ABISizeOfType", uintptr(l), uintptr(t)))
}

// Alignment is the type's alignment in bytes.
func (l Layout) Alignment(t Type) int {
	return number(call("ABIAlignmentOfType", uintptr(l), uintptr(t)))
}

// Offset is the position in bytes of a structure's field.
func (l Layout) Offset(structure Type, field int) uint64 {
	return uint64(call("OffsetOfElement", uintptr(l), uintptr(structure), uintptr(field)))
}

// Symbols lists the module's functions, global variables and aliases.
func (m Module) Symbols() []Value { return slices.Concat(m.Functions(), m.Globals(), m.Aliases()) }

// Definitions lists the functions that have a body.
func (m Module) Definitions() []Value { return slices.DeleteFunc(m.Functions(), Value.IsDeclaration) }

// Calls lists the direct calls of the function with that name.
func (m Module) Calls(name string) []Value {
	function := m.Function(name)
	if function == 0 {
		return nil
	}
	return slices.DeleteFunc(function.Users(), func(user Value) bool { return !user.IsCall() || user.Callee() != function })
}

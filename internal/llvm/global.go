package llvm

// Linkage is LLVMLinkage.
type Linkage int

// The linkages.
const (
	External            Linkage = 0
	AvailableExternally Linkage = 1
	LinkOnce            Linkage = 2
	LinkOnceODR         Linkage = 3
	Weak                Linkage = 5
	WeakODR             Linkage = 6
	Appending           Linkage = 7
	Internal            Linkage = 8
	Private             Linkage = 9
	ExternalWeak        Linkage = 12
	Common              Linkage = 14
)

// IsLocal tells whether other modules cannot name the symbol.
func (l Linkage) IsLocal() bool { return l == Internal || l == Private }

// Visibility is LLVMVisibility.
type Visibility int

// The visibilities.
const (
	Visible Visibility = iota
	Hidden
	Protected
)

// TLSModel is LLVMThreadLocalMode.
type TLSModel int

// The models of thread-local storage.
const (
	NotThreadLocal TLSModel = iota
	GeneralDynamic
	LocalDynamic
	InitialExec
	LocalExec
)

// CallConv is a calling convention.
type CallConv int

// The calling conventions.
const (
	CCall        CallConv = 0
	FastCall     CallConv = 8
	PreserveMost CallConv = 14
	PreserveAll  CallConv = 15
)

// Module holds a function, global or alias.
func (v Value) Module() Module { return Module(call("GetGlobalParent", uintptr(v))) }

// IsDeclaration tells whether a function or global is defined elsewhere.
func (v Value) IsDeclaration() bool { return truth(call("IsDeclaration", uintptr(v))) }

// ValueType is a function's signature, or the type of a global's content.
func (v Value) ValueType() Type { return Type(call("GlobalGetValueType", uintptr(v))) }

// Linkage is a symbol's linkage.
func (v Value) Linkage() Linkage { return Linkage(number(call("GetLinkage", uintptr(v)))) }

// SetLinkage changes a symbol's linkage.
func (v Value) SetLinkage(l Linkage) { call("SetLinkage", uintptr(v), uintptr(l)) }

// Visibility is a symbol's visibility.
func (v Value) Visibility() Visibility { return Visibility(number(call("GetVisibility", uintptr(v)))) }

// SetVisibility changes a symbol's visibility. A hidden symbol is reached
// without the global offset table.
func (v Value) SetVisibility(to Visibility) { call("SetVisibility", uintptr(v), uintptr(to)) }

// Section is the section that a function or global asks for.
func (v Value) Section() string { return goString(call("GetSection", uintptr(v))) }

// SetSection places a function or global.
func (v Value) SetSection(name string) { call("SetSection", uintptr(v), uintptr(cString(name))) }

// DropComdat takes a function or global out of its group.
func (v Value) DropComdat() { call("SetComdat", uintptr(v), 0) }

// Initializer is a global's first content, or zero.
func (v Value) Initializer() Value { return Value(call("GetInitializer", uintptr(v))) }

// SetInitializer defines a global; zero makes it a declaration.
func (v Value) SetInitializer(content Value) { call("SetInitializer", uintptr(v), uintptr(content)) }

// IsReadOnly tells whether a global is constant.
func (v Value) IsReadOnly() bool { return truth(call("IsGlobalConstant", uintptr(v))) }

// SetReadOnly makes a global constant.
func (v Value) SetReadOnly(on bool) { call("SetGlobalConstant", uintptr(v), flag(on)) }

// IsThreadLocal tells whether each thread has its own copy of a global.
func (v Value) IsThreadLocal() bool { return truth(call("IsThreadLocal", uintptr(v))) }

// SetTLSModel makes a global thread-local.
func (v Value) SetTLSModel(model TLSModel) { call("SetThreadLocalMode", uintptr(v), uintptr(model)) }

// Alignment is that of a global, alloca or access, or zero if a global names none.
func (v Value) Alignment() int { return number(call("GetAlignment", uintptr(v))) }

// SetAlignment changes the alignment of a global, alloca, load or store.
func (v Value) SetAlignment(bytes int) { call("SetAlignment", uintptr(v), uintptr(bytes)) }

// Aliasee is what an alias stands for.
func (v Value) Aliasee() Value { return Value(call("AliasGetAliasee", uintptr(v))) }

// Params lists a function's arguments.
func (v Value) Params() []Value {
	return filled[Value]("GetParams", uintptr(v), number(call("CountParams", uintptr(v))))
}

// ParamFunction is the function that an argument belongs to.
func (v Value) ParamFunction() Value { return Value(call("GetParamParent", uintptr(v))) }

// Blocks lists a function's blocks, the entry first.
func (v Value) Blocks() []Block {
	return filled[Block]("GetBasicBlocks", uintptr(v), number(call("CountBasicBlocks", uintptr(v))))
}

// Entry is a defined function's first block.
func (v Value) Entry() Block { return Block(call("GetEntryBasicBlock", uintptr(v))) }

// AddBlock appends an empty block to a function.
func (v Value) AddBlock() Block {
	return Block(call("AppendBasicBlockInContext", uintptr(v.Type().Context()), uintptr(v), uintptr(cString(""))))
}

// IsIntrinsic tells whether a function is one of LLVM's own.
func (v Value) IsIntrinsic() bool { return truth(call("GetIntrinsicID", uintptr(v))) }

// CallConv is the convention of a function, call or invoke.
func (v Value) CallConv() CallConv {
	if v.Kind() == FunctionValue {
		return CallConv(number(call("GetFunctionCallConv", uintptr(v))))
	}
	return CallConv(number(call("GetInstructionCallConv", uintptr(v))))
}

// SetCallConv changes the convention of a function, call or invoke.
func (v Value) SetCallConv(conv CallConv) {
	if v.Kind() == FunctionValue {
		call("SetFunctionCallConv", uintptr(v), uintptr(conv))
	} else {
		call("SetInstructionCallConv", uintptr(v), uintptr(conv))
	}
}

// Erase deletes an instruction, function or global that has no users.
func (v Value) Erase() {
	switch v.Kind() {
	case FunctionValue:
		call("DeleteFunction", uintptr(v))
	case GlobalValue:
		call("DeleteGlobal", uintptr(v))
	case IFuncValue:
		call("EraseGlobalIFunc", uintptr(v))
	default:
		call("InstructionEraseFromParent", uintptr(v))
	}
}

// Instructions lists a function's instructions as they are now.
func (v Value) Instructions() []Value {
	var all []Value
	for _, block := range v.Blocks() {
		all = append(all, block.Instructions()...)
	}
	return all
}

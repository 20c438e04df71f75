package instrument

import (
	"slices"
	"strings"

	"lurcher/internal/llvm"
)

const (
	// trackedSection holds the instrumented functions, so that the runtime can tell their calls from a library's.
	trackedSection = "lurcher_tracked"
	// standInPrefix starts the name of a function of the runtime that takes the place of a library's.
	standInPrefix = "__lurcher_uninit_"
	// shadowPass is MemorySanitizer in the form that leaves the shadow's upkeep to calls.
	shadowPass = "msan<kernel;recover;track-origins=2>"
)

// untrackedIntrinsics start the names of those that MemorySanitizer would take for a
// use of all their operands. Their results count as defined.
var untrackedIntrinsics = []string{"llvm.x86.", "llvm.assume", "llvm.prefetch", "llvm.lifetime.", "llvm.stack"}

// TrackUninitialised turns a module with markers into the uninit program's, which follows
// each bit that was never written. Runtime lists the symbols that runtime/uninit defines.
func TrackUninitialised(module llvm.Module, units Units, runtime []string) error {
	builder := module.Context().NewBuilder()
	defer builder.Dispose()
	defineSanitizerInterface(module)
	for _, marker := range Markers(module) {
		marker.Erase()
	}
	DropTypeTests(module)
	dropOverflowFlags(builder, module)
	for _, function := range module.Definitions() {
		prepareForTracking(function)
	}
	if err := module.RunPasses("default<O0>,globaldce"); err != nil {
		return err
	}
	// Variables get their undefined values before the optimiser can choose others for them.
	undefineVariables(builder, module)
	if err := module.RunPasses("function(lower-expect,sroa,dce)"); err != nil {
		return err
	}
	checkLibraryCalls(builder, module)
	for _, symbol := range runtime {
		if name, ok := strings.CutPrefix(symbol, standInPrefix); ok {
			if function := module.Function(name); function != 0 && function.IsDeclaration() {
				function.SetName(symbol)
			}
		}
	}
	for _, function := range module.Definitions() {
		if units.unoptimised(function) {
			forbidOptimising(function)
		}
	}
	if err := module.RunPasses(gentlePipeline + ",elim-avail-extern,globaldce"); err != nil {
		return err
	}
	stores := exemptForeignCode(module)
	if err := runShadowPass(builder, module); err != nil {
		return err
	}
	witnessStores(builder, module, stores)
	return nil
}

func prepareForTracking(function llvm.Value) {
	if function.HasAttribute(llvm.OnFunction, "naked") {
		function.AddAttribute(llvm.OnFunction, "disable_sanitizer_instrumentation")
		return
	}
	// A function that may read outside its objects is not blamed for what it finds there.
	if function.HasAttribute(llvm.OnFunction, "sanitize_address") {
		function.RemoveAttribute(llvm.OnFunction, "sanitize_address")
		function.AddAttribute(llvm.OnFunction, "sanitize_memory")
	}
	function.RemoveAttribute(llvm.OnFunction, "disable_sanitizer_instrumentation")
	function.RemoveAttribute(llvm.OnFunction, "optnone")
	function.AddAttribute(llvm.OnFunction, "null_pointer_is_valid")
	keepWholeStacks(function)
	// The library's own copy of an inline function would not pass the shadows on.
	if function.Linkage() == llvm.AvailableExternally {
		function.SetLinkage(llvm.Internal)
	}
	if function.Section() == "" {
		function.SetSection(trackedSection)
	}
}

// dropOverflowFlags turns checked arithmetic back into plain. Clang exempts the
// checked form from sanitizers, so its result would count as defined.
func dropOverflowFlags(builder llvm.Builder, module llvm.Module) {
	operators := map[string]llvm.Opcode{"add": llvm.Add, "sub": llvm.Sub, "mul": llvm.Mul}
	for _, function := range module.Functions() {
		intrinsic, _, checked := strings.Cut(function.Name(), ".with.overflow.")
		if !checked || !function.IsIntrinsic() {
			continue
		}
		for _, call := range function.Users() {
			for _, part := range call.Users() {
				if part.Opcode() == llvm.ExtractValue && part.Indices()[0] == 0 {
					builder.Before(part)
					part.ReplaceUses(builder.Binary(operators[intrinsic[len("llvm.s"):]], call.Operand(0), call.Operand(1)))
					part.Erase()
				}
			}
		}
	}
}

// exemptForeignCode keeps MemorySanitizer from the variables, which are dealt with, and from the
// calls of code that takes and gives no shadows. It returns the program's own stores.
func exemptForeignCode(module llvm.Module) (stores map[llvm.Value]bool) {
	foreign := map[llvm.Value]bool{}
	for _, function := range module.Functions() {
		name := function.Name()
		if function.IsIntrinsic() {
			foreign[function] = slices.ContainsFunc(untrackedIntrinsics, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
		} else {
			foreign[function] = function.IsDeclaration() && name != freshValue && name != checkCall
		}
	}
	exempt := module.Context().Tag("nosanitize")
	stores = map[llvm.Value]bool{}
	for _, function := range module.Definitions() {
		for _, instruction := range function.Instructions() {
			switch instruction.Opcode() {
			case llvm.Store:
				stores[instruction] = true
			case llvm.Alloca:
				instruction.SetTag(exempt)
			case llvm.Call, llvm.Invoke, llvm.CallBr:
				if callee := instruction.Callee(); foreign[callee] || callee.Kind() == llvm.AsmValue {
					instruction.SetTag(exempt)
				}
			default:
			}
		}
	}
	return stores
}

// witnessStores shows the runtime each undefined value that is stored, by which it later
// tells whether a library has overwritten it. MemorySanitizer asks for a new origin just
// before such a store, on a rare path; the store is repeated there.
func witnessStores(builder llvm.Builder, module llvm.Module, stores map[llvm.Value]bool) {
	context := module.Context()
	stored := module.Declare("__lurcher_stored_undefined", context.Int(32), context.Pointer(), context.Int(64), context.Int(32))
	for _, call := range module.Calls("__msan_chain_origin") {
		origin := call.Operand(0)
		if store := nextStore(call, stores); store != 0 {
			value, address := store.Operand(0), store.Operand(1)
			builder.Before(call)
			builder.Store(value, address).SetAlignment(1)
			origin = builder.Call(stored, address, llvm.ConstInt(context.Int(64), module.Layout().StoreSize(value.Type())), origin)
		}
		call.ReplaceUses(origin)
		call.Erase()
	}
}

// nextStore finds the one of the stores that follows with no call or choice between, or zero.
func nextStore(place llvm.Value, stores map[llvm.Value]bool) llvm.Value {
	for place = place.Next(); place != 0 && !stores[place]; {
		switch {
		case place.IsCall():
			return 0
		case place.Opcode() == llvm.Br && place.Condition() == 0:
			place = place.Successors()[0].First()
		default:
			place = place.Next()
		}
	}
	return place
}

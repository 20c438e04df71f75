package instrument

import (
	"strings"

	"lurcher/internal/llvm"
	"lurcher/internal/program"
)

const (
	// firstCleanup shows which checks are harmless before they can hinder inlining.
	firstCleanup = "function(lower-expect,sroa,early-cse,instsimplify)"
	// mainPipeline is -O2 without the vectorisers, whose loops hide edges.
	mainPipeline = "thinlto-pre-link<O2>,elim-avail-extern,function(lower-constant-intrinsics)"
	lastCleanup  = "function(instsimplify,adce,simplifycfg),globaldce"
	coroutines   = ",cgscc(coro-split),coro-cleanup"
)

// largestInlined bounds, in unoptimised instructions, the functions that may be
// inlined. In a whole program most have a single caller, and would otherwise
// merge into a few giants that are slow to compile and have no calling contexts.
const largestInlined = 250

// allocators keep their calls, so that a bad access to the heap is never
// deleted along with its block.
var allocators = []string{
	"malloc", "calloc", "realloc", "free", "aligned_alloc", "strdup", "strndup",
	"_Znwm", "_Znam", "_ZdlPv", "_ZdaPv", "_ZdlPvm", "_ZdaPvm", "_Znwj", "_Znaj", "_ZdlPvj", "_ZdaPvj",
}

// Optimise prepares the module that the fuzz and trace programs share, and notes
// in checks which of them it removed.
func Optimise(module llvm.Module, units Units, checks []program.Check) error {
	defineSanitizerInterface(module)
	for _, name := range allocators {
		for _, call := range module.Calls(name) {
			call.RemoveAttribute(llvm.OnFunction, "builtin")
			call.AddAttribute(llvm.OnFunction, "nobuiltin")
			for _, effect := range []string{"allockind", "alloc-family", "memory"} {
				call.Callee().RemoveAttribute(llvm.OnFunction, effect)
			}
			call.Callee().AddAttribute(llvm.OnFunction, "nobuiltin")
			if call.Callee().IsDeclaration() && name != "realloc" && call.Type().Kind() == llvm.PointerType {
				call.Callee().AddAttribute(llvm.OnFunction, "nofree") // so a test of memory holds after the call
			}
		}
	}
	for _, function := range module.Definitions() {
		// Without this, conditions melt into selects and vanish from coverage.
		function.AddAttribute(llvm.OnFunction, "optforfuzzing")
		// Without this, a path that stores through a null pointer is deleted.
		function.AddAttribute(llvm.OnFunction, "null_pointer_is_valid")
		instructions := function.Instructions()
		if len(instructions) > largestInlined && !function.HasAttribute(llvm.OnFunction, "alwaysinline") {
			function.AddAttribute(llvm.OnFunction, "noinline")
		}
		if units.unoptimised(function) {
			keepRiskyAccesses(instructions)
		}
	}
	dropUnsetCopies := keepUnsetPaths(module)
	if err := module.RunPasses("function(mem2reg)"); err != nil {
		return err
	}
	retainAccesses(module, units)
	if err := runMainPipeline(module, checks); err != nil {
		return err
	}
	for i := range checks {
		checks[i].Removed = program.Optimised
	}
	for _, id := range prune(module) {
		checks[id].Removed = program.Pruned
	}
	if err := module.RunPasses(lastCleanup); err != nil {
		return err
	}
	removePins(module)
	dropUnsetCopies()
	dropHarmless(module)
	for _, marker := range Markers(module) {
		checks[checkOf(marker)].Removed = program.Kept
	}
	return nil
}

func runMainPipeline(module llvm.Module, checks []program.Check) error {
	pipeline := mainPipeline
	if module.Function("llvm.coro.id") != 0 {
		pipeline += coroutines
	}
	for _, passes := range []string{firstCleanup, pipeline} {
		if err := module.RunPasses(passes); err != nil {
			return err
		}
		dropHarmless(module)
		thinPointerChecks(module, checks, passes == pipeline)
	}
	return nil
}

// keepRiskyAccesses makes the accesses with a variable index or length volatile.
// The user's -O0 program performs them even if their effect is never used, so
// the tracer must see them.
func keepRiskyAccesses(instructions []llvm.Value) {
	for _, instruction := range instructions {
		switch instruction.Opcode() {
		case llvm.Load:
			if hasVariableIndex(instruction.Operand(0)) && !isConstantTable(instruction.Operand(0)) {
				instruction.SetVolatile(true)
			}
		case llvm.Store:
			if hasVariableIndex(instruction.Operand(1)) {
				instruction.SetVolatile(true)
			}
		case llvm.Call:
			const length, volatile = 2, 3
			callee := instruction.CalledFunction()
			if callee != 0 && callee.IsIntrinsic() && strings.HasPrefix(callee.Name(), "llvm.mem") && !instruction.Operand(length).IsConstant() {
				instruction.SetOperand(volatile, llvm.AllOnes(instruction.Operand(volatile).Type()))
			}
		default:
		}
	}
}

func hasVariableIndex(address llvm.Value) bool {
	for ; address.Opcode() == llvm.GEP; address = address.Operand(0) {
		for _, index := range address.Operands()[1:] {
			if !index.IsConstant() {
				return true
			}
		}
	}
	return false
}

// isConstantTable tells a read of a constant array, which has a bounds check of its own.
func isConstantTable(address llvm.Value) bool {
	for address.Opcode() == llvm.GEP {
		address = address.Operand(0)
	}
	return address.Kind() == llvm.GlobalValue && address.IsReadOnly()
}

// defineSanitizerInterface gives empty bodies to the functions by which a
// program talks to ASan, which it believes to be there. Those about poison are weak, so
// that their calls stay, and the fuzz program's runtime can replace them.
func defineSanitizerInterface(module llvm.Module) {
	builder := module.Context().NewBuilder()
	defer builder.Dispose()
	for _, function := range module.Functions() {
		name := function.Name()
		if !function.IsDeclaration() || !IsSanitizerSymbol(name) {
			continue
		}
		// A declaration's debug information would not do for a definition.
		declaration := function
		declaration.SetName("")
		function = module.AddFunction(name, declaration.ValueType())
		declaration.ReplaceUses(function)
		declaration.Erase()
		function.SetLinkage(llvm.Internal)
		if strings.Contains(name, "poison") || strings.HasSuffix(name, "_cookie") || name == "__sanitizer_annotate_contiguous_container" {
			function.SetLinkage(llvm.Weak)
		}
		builder.AtEnd(function.AddBlock())
		switch result := function.ValueType().Result(); {
		case result.Kind() == llvm.VoidType:
			builder.Ret(0)
		case name == "__asan_load_cxx_array_cookie": // the number of elements that delete[] destroys
			builder.Ret(builder.Load(result, function.Params()[0]))
		case strings.Contains(name, "_verify_") && result.Kind() == llvm.IntType:
			builder.Ret(llvm.ConstInt(result, 1))
		default:
			builder.Ret(llvm.Zero(result))
		}
	}
}

// IsSanitizerSymbol tells whether a name belongs to the sanitizers' interface.
func IsSanitizerSymbol(name string) bool {
	return strings.HasPrefix(name, "__asan_") || strings.HasPrefix(name, "__lsan_") || strings.HasPrefix(name, "__sanitizer_")
}

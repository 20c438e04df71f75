package instrument

import "lurcher/internal/llvm"

const startFunction = "__lurcher_start"

// InsertStart makes the start of main the fork point, unless the program picks
// its own with __AFL_INIT. If main is in an object without bitcode, it defines
// __wrap_main and reports that the linker must wrap.
func InsertStart(module llvm.Module) (wrapMain bool) {
	if len(module.Calls("__afl_manual_init")) > 0 {
		return false
	}
	context := module.Context()
	builder := context.NewBuilder()
	defer builder.Dispose()
	start := declareRuntime(module, startFunction)
	if main := module.Function("main"); main != 0 && !main.IsDeclaration() {
		builder.Before(pastAllocas(main.Entry()))
		builder.SetLocation(main.StartLocation())
		builder.Call(start)
		return false
	}
	signature := llvm.FunctionOf(context.Int(32), context.Int(32), context.Pointer(), context.Pointer())
	wrapper := module.AddFunction("__wrap_main", signature)
	builder.AtEnd(wrapper.AddBlock())
	builder.Call(start)
	builder.Ret(builder.Call(module.AddFunction("__real_main", signature), wrapper.Params()...))
	return true
}

// pastAllocas is the first place for new code in a block. Allocas stay at the
// head of the entry block, where they cost nothing.
func pastAllocas(block llvm.Block) llvm.Value {
	place := block.Start()
	for place.Opcode() == llvm.Alloca {
		place = place.Next()
	}
	return place
}

// abortInOwnAborters makes the program's own abort or __assert_fail end the run as
// the C library's would, whoever calls it and whatever it goes on to do.
func abortInOwnAborters(module llvm.Module) {
	builder := module.Context().NewBuilder()
	defer builder.Dispose()
	for _, function := range module.Definitions() {
		if aborters[function.Name()] {
			builder.Before(pastAllocas(function.Entry()))
			builder.SetLocation(function.StartLocation())
			builder.Call(declareRuntime(module, "__lurcher_abort"))
		}
	}
}

package instrument

import "lurcher/internal/llvm"

const startFunction = "__lurcher_start"

// InsertStart makes the start of main the fork point, unless the program picks
// its own with __AFL_INIT. If main is in an object without bitcode, it defines
// __wrap_main and reports that the linker must wrap.
func InsertStart(module llvm.Module) (wrapMain bool) {
	context := module.Context()
	builder := context.NewBuilder()
	defer builder.Dispose()
	main := module.Function("main")
	if wrapMain = main == 0 || main.IsDeclaration(); wrapMain {
		signature := llvm.FunctionOf(context.Int(32), context.Int(32), context.Pointer(), context.Pointer())
		main = module.AddFunction("__wrap_main", signature)
		builder.AtEnd(main.AddBlock())
		builder.Ret(builder.Call(module.AddFunction("__real_main", signature), main.Params()...))
	}
	builder.Before(pastAllocas(main.Entry()))
	if !wrapMain {
		builder.SetLocation(main.StartLocation())
	}
	if params := main.Params(); len(params) > 1 && params[0].Type() == context.Int(32) && params[1].Type() == context.Pointer() {
		// The runtime puts a run's options among the arguments, and for that makes this the fork point.
		passThrough(builder, module, "__lurcher_argv", params[1])
		passThrough(builder, module, "__lurcher_argc", params[0])
	}
	if len(module.Calls("__afl_manual_init")) == 0 {
		builder.Call(declareRuntime(module, startFunction))
	}
	return wrapMain
}

// passThrough replaces a value by what a function of the runtime makes of it.
func passThrough(builder llvm.Builder, module llvm.Module, name string, value llvm.Value) {
	function := module.Declare(name, value.Type(), value.Type())
	function.AddAttribute(llvm.OnFunction, "nounwind")
	call := builder.Call(function, value)
	value.ReplaceUses(call)
	call.SetOperand(0, value)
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

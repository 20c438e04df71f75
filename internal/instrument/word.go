package instrument

import (
	"strings"

	"lurcher/internal/llvm"
	"lurcher/internal/program"
)

// UseFeatures gives each function the processor's features that derived programs rely on.
func UseFeatures(module llvm.Module) {
	const attribute = "target-features"
	features := module.Word().Features
	if features == "" {
		return
	}
	for _, function := range module.Definitions() {
		function.SetTextAttribute(llvm.OnFunction, attribute, strings.TrimPrefix(function.TextAttribute(llvm.OnFunction, attribute)+","+features, ","))
	}
}

// RareCall is the convention of a call that is seldom made.
func RareCall(module llvm.Module) llvm.CallConv {
	if module.Word().HasRareCalls {
		return llvm.PreserveMost
	}
	return llvm.CCall
}

// runShadowPass runs MemorySanitizer, which before LLVM 20 refuses i386. In the form that is
// used, only two things depend on the processor: a va_list, and the type of a size.
func runShadowPass(builder llvm.Builder, module llvm.Module) error {
	word := module.Word()
	if word == program.Word64 {
		return module.RunPasses(shadowPass)
	}
	// What is read through a va_list counts as a library's writing.
	exempt := module.Context().Tag("nosanitize")
	for _, function := range module.Functions() {
		if name := function.Name(); strings.HasPrefix(name, "llvm.va_start") || strings.HasPrefix(name, "llvm.va_copy") {
			for _, call := range function.Users() {
				call.SetTag(exempt)
			}
		}
	}
	module.SetTriple(program.Word64.Triple)
	defer module.SetTriple(word.Triple)
	if err := module.RunPasses(shadowPass); err != nil {
		return err
	}
	const size = 1
	for _, name := range []string{"__msan_metadata_ptr_for_load_n", "__msan_metadata_ptr_for_store_n"} {
		for _, call := range module.Calls(name) {
			builder.Before(call)
			call.SetOperand(size, builder.Resize(call.Operand(size), call.Signature().Params()[size], false))
		}
	}
	return nil
}

package instrument

import "lurcher/internal/llvm"

// Sanitize turns a module with markers into the sanitize program's. It optimises
// as the user's build did and no further, because optimising deletes bad accesses.
func Sanitize(module llvm.Module, units Units) error {
	optimised := false
	for _, function := range module.Definitions() {
		// Stacks must be whole, and quick to walk.
		function.SetTextAttribute(llvm.OnFunction, "frame-pointer", "all")
		function.SetTextAttribute(llvm.OnFunction, "disable-tail-calls", "true")
		const asynchronous = 2
		function.SetNumberAttribute(llvm.OnFunction, "uwtable", asynchronous)
		if units.unoptimised(function) {
			forbidOptimising(function)
		} else if units.of(function) != nil {
			optimised = true
		}
		if !function.Linkage().IsLocal() && function.Linkage() != llvm.LinkOnceODR {
			forbidInliningAcrossUnits(function, units)
		}
	}
	var err error
	if optimised {
		err = runMainPipeline(module)
	} else {
		err = module.RunPasses("default<O0>,elim-avail-extern")
	}
	if err != nil {
		return err
	}
	lowerMarkers(module)
	return module.RunPasses("asan")
}

func forbidOptimising(function llvm.Value) {
	function.AddAttribute(llvm.OnFunction, "null_pointer_is_valid")
	if !function.HasAttribute(llvm.OnFunction, "alwaysinline") {
		function.RemoveAttribute(llvm.OnFunction, "optsize")
		function.RemoveAttribute(llvm.OnFunction, "minsize")
		function.AddAttribute(llvm.OnFunction, "noinline")
		function.AddAttribute(llvm.OnFunction, "optnone")
	}
}

// forbidInliningAcrossUnits hides a function from callers that could not see it
// in the user's build. As a weak symbol, nothing is inferred from its body.
func forbidInliningAcrossUnits(function llvm.Value, units Units) {
	home := units.of(function)
	for _, user := range function.Users() {
		if function.Linkage() == llvm.External && user.IsCall() && units.of(user.Block().Function()) != home {
			function.SetLinkage(llvm.Weak)
		}
	}
}

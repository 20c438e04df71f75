package instrument

import (
	"fmt"
	"slices"

	"lurcher/internal/llvm"
)

// gentlePipeline inlines and tidies up. -O2 would go on to merge the accesses of
// different lines into one, and so give different bugs one position, on no line.
const gentlePipeline = "function(lower-expect),cgscc(inline,function(sroa,early-cse,instsimplify,simplifycfg))," +
	"function(lower-constant-intrinsics,simplifycfg)"

// sanitizerHooks are defined by runtime/sanitize. The program's own could hide a bug.
var sanitizerHooks = []string{
	"__asan_default_options", "__lsan_default_options", "__ubsan_default_options", "__asan_default_suppressions", "__asan_on_error",
}

// Sanitize turns a module with markers into the sanitize program's. It optimises
// only what the user's build did, and less, because optimising deletes bad accesses.
func Sanitize(module llvm.Module, units Units) error {
	for _, name := range sanitizerHooks {
		if hook := module.Function(name); hook != 0 && !hook.IsDeclaration() {
			hook.SetName(name + ".unused")
		}
	}
	optimised := false
	var hidden []string
	for _, function := range module.Definitions() {
		keepWholeStacks(function)
		if units.unoptimised(function) {
			forbidOptimising(function)
		} else if units.of(function) != nil {
			optimised = true
		}
		// Callers in other units could not see this body in the user's build, and
		// nothing is inferred from a weak symbol's.
		if function.Linkage() == llvm.External && isCalledAcrossUnits(function, units) {
			function.SetLinkage(llvm.Weak)
			hidden = append(hidden, function.Name())
		}
	}
	passes := "default<O0>"
	if optimised {
		passes += "," + gentlePipeline
	}
	if err := module.RunPasses(passes + ",elim-avail-extern,globaldce"); err != nil {
		return err
	}
	dropHarmless(module)
	// Left weak, they would lose to their own copies in an object from `ld -r`.
	for _, name := range hidden {
		module.Function(name).SetLinkage(llvm.External)
	}
	lowerMarkers(module)
	nameVariables(module)
	return module.RunPasses("asan")
}

// nameVariables names each local variable ":line", which ASan keeps for its reports.
// The line is that of the variable's first use: the start of its lifetime, if it has one.
func nameVariables(module llvm.Module) {
	module.Context().KeepNames(true)
	defer module.Context().KeepNames(false)
	positions := llvm.Positions{}
	for _, function := range module.Definitions() {
		for i, variable := range function.Entry().Instructions() {
			if variable.Opcode() != llvm.Alloca {
				continue
			}
			first := 0
			for _, user := range variable.Users() {
				if line := positions.Of(user).Line; line > 0 && (first == 0 || line < first) {
					first = line
				}
			}
			// The last colon keeps the line apart from a number that makes the name unique.
			variable.SetName(fmt.Sprintf(":%d:%d", first, i))
		}
	}
}

// keepWholeStacks also makes them quick to walk.
func keepWholeStacks(function llvm.Value) {
	function.SetTextAttribute(llvm.OnFunction, "frame-pointer", "all")
	function.SetTextAttribute(llvm.OnFunction, "disable-tail-calls", "true")
	const asynchronous = 2
	function.SetNumberAttribute(llvm.OnFunction, "uwtable", asynchronous)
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

func isCalledAcrossUnits(function llvm.Value, units Units) bool {
	home := units.of(function)
	return slices.ContainsFunc(function.Users(), func(user llvm.Value) bool {
		return user.IsCall() && units.of(user.Block().Function()) != home
	})
}

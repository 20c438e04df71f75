package tracing

import (
	"fmt"
	"slices"
	"strings"

	"lurcher/internal/llvm"
)

const (
	modelPrefix = "__lurcher_model_"
	realPrefix  = "__lurcher_real_"
	// libraryAttribute marks the functions that come from the runtime's bitcode.
	libraryAttribute = "lurcher-library"
)

// linkLibrary sends the uses of library functions to their models, and links in
// as much of the runtime's bitcode as the program then needs.
func linkLibrary(module llvm.Module, runtime Runtime) error {
	library := module.Context().NewModule("library")
	for _, bitcode := range runtime.Library {
		part, err := module.Context().Parse(bitcode)
		if err == nil {
			err = library.Link(part)
		}
		if err != nil {
			return fmt.Errorf("cannot load the tracer's library: %w", err)
		}
	}
	hasModel := func(name string) bool {
		model := library.Function(modelPrefix + name)
		return runtime.Natives[modelPrefix+name] || model != 0 && hasBody(model)
	}
	useModels(module, hasModel)
	useModels(library, hasModel)
	for _, function := range library.Functions() {
		if name, isReal := strings.CutPrefix(function.Name(), realPrefix); isReal {
			redirect(function, name)
		} else if hasBody(function) {
			function.AddAttribute(llvm.OnFunction, libraryAttribute)
		}
	}
	// The linker takes a link-once symbol only if it is needed and not yet defined.
	for _, symbol := range slices.Concat(library.Functions(), library.Globals(), library.Aliases()) {
		if symbol.Kind() != llvm.AliasValue {
			symbol.DropComdat()
		}
		if symbol.Linkage() == llvm.WeakODR || strings.HasPrefix(symbol.Name(), modelPrefix) && !symbol.IsDeclaration() {
			symbol.SetLinkage(llvm.LinkOnceODR)
		}
	}
	if err := module.Link(library); err != nil {
		return fmt.Errorf("cannot link the tracer's library: %w", err)
	}
	return nil
}

func useModels(module llvm.Module, hasModel func(name string) bool) {
	for _, function := range module.Functions() {
		if name := function.Name(); !hasBody(function) && function.IsUsed() && hasModel(name) {
			redirect(function, modelPrefix+name)
		}
	}
}

func redirect(function llvm.Value, name string) {
	to := function.Module().Function(name)
	if to == 0 {
		to = function.Module().AddFunction(name, function.ValueType())
		for _, attribute := range []string{"nounwind", "returns_twice"} {
			if function.HasAttribute(llvm.OnFunction, attribute) {
				to.AddAttribute(llvm.OnFunction, attribute)
			}
		}
	}
	function.ReplaceUses(to)
}

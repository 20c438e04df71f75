package tracing

import (
	"fmt"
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
	offered := offerDefinitions(library, module)
	if err := module.Link(library); err != nil {
		return fmt.Errorf("cannot link the tracer's library: %w", err)
	}
	// As a global symbol, our copy of a function would lose to the one in a static C++
	// library. Type information has to stay one object with the library's own.
	for _, symbol := range module.Symbols() {
		if name := symbol.Name(); offered[name] && !symbol.IsDeclaration() && !strings.HasPrefix(name, "_ZTI") && !strings.HasPrefix(name, "_ZTS") {
			symbol.SetLinkage(llvm.Internal)
		}
	}
	return nil
}

// offerDefinitions makes the library's symbols link-once, which the linker takes
// only if they are needed, and returns the names of those that the module lacks.
func offerDefinitions(library, module llvm.Module) map[string]bool {
	offered := map[string]bool{}
	for _, symbol := range library.Symbols() {
		if symbol.Kind() != llvm.AliasValue {
			symbol.DropComdat()
		}
		if hasBody(symbol) && !symbol.Linkage().IsLocal() && !strings.HasPrefix(symbol.Name(), "llvm.") {
			symbol.SetLinkage(llvm.LinkOnceODR)
			offered[symbol.Name()] = true
		}
	}
	for _, symbol := range module.Symbols() {
		if hasBody(symbol) {
			delete(offered, symbol.Name())
		}
	}
	return offered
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

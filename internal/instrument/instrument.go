// Package instrument holds the passes that turn a merged module into the fuzz
// and sanitize programs, and that number its checks and edges. In order:
//
//	MarkChecks, MarkSelectiveCoverage, InsertStart
//	sanitize program: Sanitize
//	uninit program:   TrackUninitialised
//	the other two:    Optimise, Number; then CheckMemory and Cover, or the tracing package
package instrument

import (
	"embed"
	"regexp"
	"strconv"

	"github.com/ianlancetaylor/demangle"

	"lurcher/internal/compile"
	"lurcher/internal/llvm"
)

// Sources is this package's text. Cached programs are valid while it stays the same.
//
//go:embed *
var Sources embed.FS

const unitAttribute = "lurcher-unit"

// Units are the source files of a merged module.
type Units []compile.Unit

// SetUnit notes in each function of a module, before merging, its index in Units.
func SetUnit(module llvm.Module, index int) {
	for _, function := range module.Definitions() {
		function.SetTextAttribute(llvm.OnFunction, unitAttribute, strconv.Itoa(index))
	}
}

// DropUnits undoes SetUnit, whose indexes differ between programs that share a source.
func DropUnits(module llvm.Module) {
	for _, function := range module.Functions() {
		function.RemoveAttribute(llvm.OnFunction, unitAttribute)
	}
}

// of is nil for a function that no source file holds.
func (u Units) of(function llvm.Value) *compile.Unit {
	index, err := strconv.Atoi(function.TextAttribute(llvm.OnFunction, unitAttribute))
	if err != nil || index >= len(u) {
		return nil
	}
	return &u[index]
}

func (u Units) unoptimised(function llvm.Value) bool {
	unit := u.of(function)
	return unit != nil && !unit.Optimised
}

// renamed matches what merging appends to tell static functions of one name apart.
var renamed = regexp.MustCompile(`(\.[0-9]+)+$`)

// sourceName is a function's name as the source has it.
func sourceName(function llvm.Value) string {
	return demangle.Filter(renamed.ReplaceAllString(function.Name(), ""))
}

// declareRuntime declares a function of the runtime, which never throws.
func declareRuntime(module llvm.Module, name string, params ...llvm.Type) llvm.Value {
	function := module.Declare(name, module.Context().Void(), params...)
	function.AddAttribute(llvm.OnFunction, "nounwind")
	return function
}

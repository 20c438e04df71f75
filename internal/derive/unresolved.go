package derive

import (
	"regexp"
	"slices"

	"lurcher/internal/compile"
	"lurcher/internal/llvm"
)

// undefinedSymbol finds a name in the complaints of lld and of GNU ld.
var undefinedSymbol = regexp.MustCompile("undefined (?:(?:hidden |protected )?symbol: |reference to `)([\\w.$]+)")

// withoutDeadReferences links a program whose only undefined symbols are those that the user's own
// link did without, because the optimiser deleted their uses. We optimise less, or in another order.
func (j *job) withoutDeadReferences(link func(flags []string) error) error {
	if !j.knowsLibraries() {
		return link(nil)
	}
	flags := []string{"-Wl,--no-demangle"}
	for {
		err := link(flags)
		if err == nil {
			return nil
		}
		known := len(flags)
		for _, match := range undefinedSymbol.FindAllStringSubmatch(err.Error(), -1) {
			if flag := "-Wl,--defsym=" + match[1] + "=0"; j.unimported[match[1]] && !slices.Contains(flags, flag) {
				flags = append(flags, flag)
			}
		}
		if len(flags) == known {
			return err
		}
	}
}

// noteUnimported lists what the bitcode declares, and the user's program does not ask a shared library for.
func (j *job) noteUnimported(module llvm.Module) {
	j.unimported = nameSet{}
	for _, symbol := range slices.Concat(module.Functions(), module.Globals()) {
		j.unimported[symbol.Name()] = symbol.IsDeclaration() || symbol.Linkage() == llvm.AvailableExternally
	}
	for _, part := range j.parts {
		for _, name := range part.imports {
			delete(j.unimported, name)
		}
	}
}

// knowsLibraries tells whether lurcher cc linked the program, and so recorded all that it was linked with.
func (j *job) knowsLibraries() bool {
	return slices.ContainsFunc(j.parts[0].frames, func(f compile.Frame) bool { return f.Link != nil })
}

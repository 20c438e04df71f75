package instrument

import (
	"strings"

	"lurcher/internal/llvm"
)

// formatters have quicker stand-ins in runtime/fuzz/format.c.
var formatters = strings.Fields("printf fprintf sprintf snprintf vprintf vfprintf vsprintf vsnprintf")

// redirectFormatters leaves alone a program that gives conversions a meaning of its own.
func redirectFormatters(module llvm.Module) {
	if module.Function("register_printf_specifier") != 0 || module.Function("register_printf_function") != 0 {
		return
	}
	// The stand-ins fall back on vsnprintf, and a program's own is likely to call them.
	if own := module.Function("vsnprintf"); own != 0 && !own.IsDeclaration() {
		return
	}
	for _, name := range formatters {
		if function := module.Function(name); function != 0 && function.IsDeclaration() {
			function.SetName("__lurcher_" + name)
		}
	}
}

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
	for _, name := range formatters {
		if function := module.Function(name); function != 0 && function.IsDeclaration() {
			function.SetName("__lurcher_" + name)
		}
	}
}

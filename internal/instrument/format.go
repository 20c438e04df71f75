package instrument

import (
	"strings"

	"lurcher/internal/llvm"
)

// formatters have quicker stand-ins in runtime/fuzz/format.c.
var formatters = strings.Fields(`printf fprintf sprintf snprintf vprintf vfprintf vsprintf vsnprintf
	__printf_chk __fprintf_chk __sprintf_chk __snprintf_chk __vfprintf_chk __vsprintf_chk __vsnprintf_chk`)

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

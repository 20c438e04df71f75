package testprog

import (
	"testing"

	"lurcher/internal/compile"
	"lurcher/internal/derive"
	"lurcher/internal/llvm"
)

// Module compiles text in one of clang's languages, such as c or ir, to an
// unoptimised module that lasts as long as the test.
func Module(t testing.TB, language, text string, flags ...string) llvm.Module {
	t.Helper()
	check := func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	clang, err := compile.FindClang()
	check(err)
	library, err := derive.Library(clang)
	check(err)
	check(llvm.Open(library))
	bitcode, err := clang.Output(t.Context(), false, []byte(text),
		append(flags, "-w", "-O1", "-Xclang", "-disable-llvm-passes", "-emit-llvm", "-c", "-o", "-", "-x", language, "-")...)
	check(err)
	context := llvm.NewContext()
	t.Cleanup(context.Dispose)
	module, err := context.Parse(bitcode)
	check(err)
	return module
}

package llvm

import (
	"bytes"
	"errors"
	"strings"
	"sync"
	"unsafe"

	"github.com/ebitengine/purego"
)

// Context owns modules, types and constants.
type Context uintptr

// diagnostics holds each context's errors until the call that caused them returns.
var diagnostics = struct {
	sync.Mutex
	errors map[Context][]string
}{errors: map[Context][]string{}}

// Without a handler, LLVM exits the process on the first error.
var diagnosticHandler = sync.OnceValue(func() uintptr {
	return purego.NewCallback(func(info, context uintptr) uintptr {
		const severityError = 0
		if number(call("GetDiagInfoSeverity", info)) == severityError {
			text := message(call("GetDiagInfoDescription", info))
			diagnostics.Lock()
			defer diagnostics.Unlock()
			diagnostics.errors[Context(context)] = append(diagnostics.errors[Context(context)], text)
		}
		return 0
	})
})

// NewContext makes a context that keeps no names of local values.
func NewContext() Context {
	context := call("ContextCreate")
	call("ContextSetDiagnosticHandler", context, diagnosticHandler(), context)
	call("ContextSetDiscardValueNames", context, 1)
	return Context(context)
}

// KeepNames tells whether local values can be given names from now on. LLVM does not
// make the names unique within a function that was read without them.
func (c Context) KeepNames(on bool) { call("ContextSetDiscardValueNames", uintptr(c), flag(!on)) }

// Dispose frees the context with its modules.
func (c Context) Dispose() { call("ContextDispose", uintptr(c)) }

// takeError returns the errors reported since it was last called.
func (c Context) takeError(failed bool) error {
	diagnostics.Lock()
	defer diagnostics.Unlock()
	texts := diagnostics.errors[c]
	delete(diagnostics.errors, c)
	switch {
	case len(texts) > 0:
		return errors.New(strings.Join(texts, "; "))
	case failed:
		return errors.New("LLVM failed and gave no reason")
	}
	return nil
}

// NewModule makes an empty module.
func (c Context) NewModule(name string) Module {
	return Module(call("ModuleCreateWithNameInContext", uintptr(cString(name)), uintptr(c)))
}

// Parse reads a module from bitcode.
func (c Context) Parse(bitcode []byte) (Module, error) {
	buffer := newBuffer(bitcode)
	defer call("DisposeMemoryBuffer", buffer)
	var module Module
	failed := truth(call("ParseBitcodeInContext2", uintptr(c), buffer, uintptr(unsafe.Pointer(&module))))
	return module, c.takeError(failed)
}

// ParseLazily is Parse for a module that is only to be linked into another. The linker
// reads the bodies that it needs; until then no function has any, and no symbol all its users.
func (c Context) ParseLazily(bitcode []byte) (Module, error) {
	var module Module
	failed := truth(call("GetBitcodeModuleInContext2", uintptr(c), newBuffer(bitcode), uintptr(unsafe.Pointer(&module))))
	return module, c.takeError(failed)
}

// ParseText reads a module as Module.String writes it.
func (c Context) ParseText(text []byte) (Module, error) {
	c.KeepNames(true)
	var module Module
	var problem uintptr
	if truth(call("ParseIRInContext", uintptr(c), newBuffer(text), uintptr(unsafe.Pointer(&module)), uintptr(unsafe.Pointer(&problem)))) {
		return 0, errors.New(message(problem))
	}
	return module, c.takeError(false)
}

func newBuffer(data []byte) uintptr {
	return call("CreateMemoryBufferWithMemoryRangeCopy", uintptr(array(data)), uintptr(len(data)), uintptr(cString("lurcher")))
}

// takeBuffer copies and frees a memory buffer.
func takeBuffer(buffer uintptr) []byte {
	defer call("DisposeMemoryBuffer", buffer)
	return bytes.Clone(view[byte](call("GetBufferStart", buffer), int(call("GetBufferSize", buffer))))
}

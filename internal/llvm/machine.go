package llvm

import (
	"errors"
	"fmt"
	"unsafe"

	"lurcher/internal/program"
)

// Word describes the module's target. An empty module is for x86-64.
func (m Module) Word() *program.Word {
	return program.WordOf(int(m.Layout().Bits(m.Context().Pointer())))
}

// SetTriple changes what passes take the target for, and leaves the sizes of types alone.
func (m Module) SetTriple(triple string) { call("SetTarget", uintptr(m), uintptr(cString(triple))) }

// NewSibling makes an empty module for the same target.
func (m Module) NewSibling(name string) Module {
	sibling := m.Context().NewModule(name)
	sibling.SetTriple(m.Word().Triple)
	call("SetModuleDataLayout", uintptr(sibling), uintptr(m.Layout()))
	return sibling
}

// Effort is how hard the code generator works, as in -O0 to -O3.
type Effort int

// The efforts.
const (
	NoEffort Effort = iota
	LowEffort
	DefaultEffort
)

// withMachine lends a code generator for executables at a fixed address. Each
// function's attributes choose its processor features.
func (m Module) withMachine(effort Effort, use func(machine uintptr) error) error {
	word := m.Word()
	var target, problem uintptr
	if truth(call("GetTargetFromTriple", uintptr(cString(word.Triple)), uintptr(unsafe.Pointer(&target)), uintptr(unsafe.Pointer(&problem)))) {
		return errors.New(message(problem))
	}
	const staticRelocation, defaultCodeModel = 1, 0
	machine := call("CreateTargetMachine", target, uintptr(cString(word.Triple)), uintptr(cString(word.Processor)),
		uintptr(cString("")), uintptr(effort), staticRelocation, defaultCodeModel)
	defer call("DisposeTargetMachine", machine)
	return use(machine)
}

// RunPasses runs a pipeline, written as for `opt -passes`. Loops are not unrolled.
func (m Module) RunPasses(pipeline string) error {
	return m.withMachine(DefaultEffort, func(machine uintptr) error {
		options := call("CreatePassBuilderOptions")
		defer call("DisposePassBuilderOptions", options)
		for _, name := range []string{"LoopUnrolling", "LoopInterleaving", "LoopVectorization", "SLPVectorization"} {
			call("PassBuilderOptionsSet"+name, options, 0)
		}
		if failure := call("RunPasses", uintptr(m), uintptr(cString(pipeline)), machine, options); failure != 0 {
			text := call("GetErrorMessage", failure)
			defer call("DisposeErrorMessage", text)
			return fmt.Errorf("passes %q: %s", pipeline, goString(text))
		}
		return m.Context().takeError(false)
	})
}

// Object generates the module's machine code, as an ELF object for an executable
// that is not position-independent. It changes the module.
func (m Module) Object(effort Effort) (object []byte, err error) {
	m.lowerConstructors()
	err = m.withMachine(effort, func(machine uintptr) error {
		const objectFile = 1
		var buffer, problem uintptr
		if truth(call("TargetMachineEmitToMemoryBuffer", machine, uintptr(m), objectFile,
			uintptr(unsafe.Pointer(&problem)), uintptr(unsafe.Pointer(&buffer)))) {
			return errors.New(message(problem))
		}
		object = takeBuffer(buffer)
		return m.Context().takeError(false)
	})
	return object, err
}

package llvm

import (
	"path/filepath"

	"lurcher/internal/program"
)

// Metadata is a node of debug information or an annotation.
type Metadata uintptr

// Tag is a kind of annotation, valid in one context.
type Tag uint32

// Tag finds or makes the kind of annotation with that name.
func (c Context) Tag(name string) Tag {
	return Tag(call("GetMDKindIDInContext", uintptr(c), uintptr(cString(name)), uintptr(len(name))))
}

// SetTag annotates an instruction with numbers, which survive cloning and bitcode.
func (v Value) SetTag(tag Tag, numbers ...uint32) {
	v.annotate(tag, nil, numbers)
}

// Tagged is the first number that SetTag gave an instruction.
func (v Value) Tagged(tag Tag) (n uint32, ok bool) {
	node := Value(call("GetMetadata", uintptr(v), uintptr(tag)))
	if node == 0 {
		return 0, false
	}
	return uint32(node.Operand(0).Uint()), true
}

// HasTag tells whether an instruction has an annotation, of ours or of clang's.
func (v Value) HasTag(tag Tag) bool { return call("GetMetadata", uintptr(v), uintptr(tag)) != 0 }

// SetWeights tells the code generator how often a terminator takes each successor.
func (v Value) SetWeights(weights ...uint32) {
	const name = "branch_weights"
	context := v.Type().Context()
	text := call("MDStringInContext2", uintptr(context), uintptr(cString(name)), uintptr(len(name)))
	v.annotate(context.Tag("prof"), []uintptr{text}, weights)
}

func (v Value) annotate(tag Tag, items []uintptr, numbers []uint32) {
	context := v.Type().Context()
	for _, n := range numbers {
		items = append(items, call("ValueAsMetadata", uintptr(ConstInt(context.Int(32), uint64(n)))))
	}
	node := call("MDNodeInContext2", uintptr(context), uintptr(array(items)), uintptr(len(items)))
	call("SetMetadata", uintptr(v), uintptr(tag), call("MetadataAsValue", uintptr(context), node))
}

// Location is an instruction's place in the source, or zero.
func (v Value) Location() Metadata { return Metadata(call("InstructionGetDebugLoc", uintptr(v))) }

// Subprogram is a function's debug information, or zero.
func (v Value) Subprogram() Metadata { return Metadata(call("GetSubprogram", uintptr(v))) }

// StartLocation is the place where a function begins, or zero. A call that can
// be inlined must have a location if its function has one.
func (v Value) StartLocation() Metadata {
	scope := uintptr(v.Subprogram())
	if scope == 0 {
		return 0
	}
	line := uint32(call("DISubprogramGetLine", scope))
	return Metadata(call("DIBuilderCreateDebugLocation", uintptr(v.Type().Context()), uintptr(line), 0, scope, 0))
}

// Positions turns locations into positions, and shares their file names.
type Positions map[Metadata]string

// Of is the position of an instruction or function; it is empty if unknown.
func (p Positions) Of(v Value) program.Position {
	if v.Kind() == FunctionValue {
		return p.At(v.StartLocation())
	}
	return p.At(v.Location())
}

// At is the position of a location, which may be zero.
func (p Positions) At(location Metadata) program.Position {
	if location == 0 {
		return program.Position{}
	}
	file := Metadata(call("DIScopeGetFile", call("DILocationGetScope", uintptr(location))))
	name, ok := p[file]
	if !ok && file != 0 {
		name = sized("DIFileGetFilename", uintptr(file))
		if !filepath.IsAbs(name) {
			name = filepath.Join(sized("DIFileGetDirectory", uintptr(file)), name)
		}
		name = filepath.Clean(name)
		p[file] = name
	}
	return program.Position{
		File:   name,
		Line:   number(call("DILocationGetLine", uintptr(location))),
		Column: number(call("DILocationGetColumn", uintptr(location))),
	}
}

// Line is a location's line; it is zero in code that the optimiser merged.
func (m Metadata) Line() int { return number(call("DILocationGetLine", uintptr(m))) }

// InlinedAt is the location of the call that a location's code replaced, or zero.
func (m Metadata) InlinedAt() Metadata { return Metadata(call("DILocationGetInlinedAt", uintptr(m))) }

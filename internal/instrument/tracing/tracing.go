// Package tracing is the pass that makes the trace program.
//
// Each value of the program is split into scalar lanes, and each lane has a
// term: how its node follows from nodes already at hand. Terms grow over several
// instructions without any code being added. Only where a node is needed does
// the pass add one test, "is any input of this term symbolic?", and behind it
// one call that has the runtime follow the term's recipe.
package tracing

import (
	"encoding/binary"
	"errors"
	"strings"

	"lurcher/internal/instrument"
	"lurcher/internal/llvm"
	"lurcher/internal/program"
	"lurcher/internal/program/wire"
)

// Runtime is what the trace program is linked with.
type Runtime struct {
	// Natives holds the names of the functions in the runtime's native objects.
	Natives map[string]bool
	// Library is the bitcode of the runtime's traced code.
	Library [][]byte
}

// pass holds what the functions of one module share.
type pass struct {
	module   llvm.Module
	context  llvm.Context
	layout   llvm.Layout
	target   *program.Word
	builder  llvm.Builder
	manifest *program.Manifest
	tags     instrument.Tags
	natives  map[string]bool

	i8, i32, i64, pointer        llvm.Type
	thread, follow, sizedObjects llvm.Value

	traced             map[llvm.Value]bool
	shapes             map[llvm.Type][]laneShape
	positions          llvm.Positions
	sites              map[program.Site]program.SiteID
	recipes            []uint64
	siteIDs, recipeIDs *instrument.IDs
	steps              map[wire.Op]int
	err                error
}

// Instrument turns a numbered, optimised module into the trace program's. It
// appends the sites, and the branches of the runtime's library, to the manifest,
// and returns how many of the recipes' final steps have each operator.
func Instrument(module llvm.Module, manifest *program.Manifest, runtime Runtime) (map[wire.Op]int, error) {
	if err := linkLibrary(module, runtime); err != nil {
		return nil, err
	}
	instrument.DropTypeTests(module)
	c := module.Context()
	p := &pass{
		module: module, context: c, layout: module.Layout(), target: module.Word(), builder: c.NewBuilder(),
		manifest: manifest, tags: instrument.TagsOf(module), natives: runtime.Natives,
		i8: c.Int(8), i32: c.Int(32), i64: c.Int(64), pointer: c.Pointer(),
		traced: map[llvm.Value]bool{}, shapes: map[llvm.Type][]laneShape{},
		positions: llvm.Positions{}, sites: map[program.Site]program.SiteID{}, steps: map[wire.Op]int{},
	}
	defer p.builder.Dispose()
	p.siteIDs, p.recipeIDs = instrument.NewIDs(p.builder, module, "site", 0), instrument.NewIDs(p.builder, module, "recipe", 0)
	p.listGlobals()
	p.declareRuntime()
	// Site 0 stands for an unknown place.
	p.site(program.Site{})
	p.define("__lurcher_model_branch", p.constant32(uint32(p.addBranch(program.If, nil))))

	functions := module.Functions()
	for _, function := range functions {
		p.traced[function] = hasBody(function) && !function.HasAttribute(llvm.OnFunction, "naked")
	}
	for _, resolved := range module.IFuncs() {
		// The loader calls a resolver before there is any shadow.
		p.traced[resolved.Operand(0)] = false
	}
	for _, function := range functions {
		if p.traced[function] {
			p.instrument(function)
		}
	}

	recipes, err := binary.Append(nil, binary.LittleEndian, append(p.recipes, 0))
	p.define("__lurcher_recipes", c.ConstBytes(recipes)).SetAlignment(8)
	return p.steps, errors.Join(p.err, err)
}

func hasBody(function llvm.Value) bool {
	return !function.IsDeclaration() && function.Linkage() != llvm.AvailableExternally
}

func (p *pass) declareRuntime() {
	p.thread = p.module.AddGlobal("__lurcher_thread", llvm.ArrayOf(p.i8, int(threadSize)))
	p.thread.SetTLSModel(llvm.LocalExec)
	p.thread.SetVisibility(llvm.Hidden)
	p.thread.SetAlignment(8)
	p.sizedObjects = p.module.AddGlobal("__lurcher_sized_objects", p.i8)
	p.sizedObjects.SetVisibility(llvm.Hidden)
	p.follow = p.runtimeFunction("__lurcher_follow", p.i32, p.i32)
	p.follow.SetCallConv(instrument.RareCall(p.module))
}

func (p *pass) runtimeFunction(name string, result llvm.Type, params ...llvm.Type) llvm.Value {
	function := p.module.Declare(name, result, params...)
	function.SetVisibility(llvm.Hidden)
	function.AddAttribute(llvm.OnFunction, "nounwind")
	return function
}

func (p *pass) define(name string, content llvm.Value) llvm.Value {
	global := p.module.AddGlobal(name, content.Type())
	global.SetInitializer(content)
	global.SetReadOnly(true)
	return global
}

// listGlobals tells the runtime the bounds of the arrays and structures.
func (p *pass) listGlobals() {
	var objects []llvm.Value
	for _, global := range p.module.Globals() {
		t := global.ValueType()
		if kind := t.Kind(); kind != llvm.ArrayType && kind != llvm.StructType || !hasBody(global) ||
			global.IsThreadLocal() || global.Type() != p.pointer || !global.IsUsed() || strings.HasPrefix(global.Name(), "llvm.") {
			continue
		}
		if size := p.layout.AllocSize(t); size > 1 && size < 1<<32 {
			objects = append(objects, p.context.ConstStruct(global, p.constant32(uint32(size)), p.constant32(0)))
		}
	}
	// The runtime sorts the list.
	p.define("__lurcher_globals", llvm.ConstArray(p.context.Struct(p.pointer, p.i32, p.i32), objects)).SetReadOnly(false)
	p.define("__lurcher_global_count", p.constant32(uint32(len(objects))))
}

func (p *pass) constant32(n uint32) llvm.Value { return llvm.ConstInt(p.i32, uint64(n)) }
func (p *pass) constant64(n uint64) llvm.Value { return llvm.ConstInt(p.i64, n) }

func (p *pass) site(site program.Site) program.SiteID {
	id, known := p.sites[site]
	if !known {
		id = program.SiteID(len(p.manifest.Sites))
		p.manifest.Sites = append(p.manifest.Sites, site)
		p.sites[site] = id
	}
	return id
}

// addBranch numbers a branch that the fuzz program does not have.
func (p *pass) addBranch(kind program.BranchKind, cases []uint64) program.BranchID {
	sides := make([]program.EdgeID, max(2, len(cases)+1))
	if kind == program.Switch {
		sides = sides[:len(cases)+1]
	}
	p.manifest.Branches = append(p.manifest.Branches, program.Branch{Kind: kind, Sides: sides, Cases: cases})
	return program.BranchID(len(p.manifest.Branches) - 1)
}

// maxLanes is the most lanes that a value may have and still be followed.
const maxLanes = wire.Slots

// laneShape is one scalar within a type.
type laneShape struct {
	path   []int // the indices that lead to it
	width  int
	offset int // in bytes; lanes of one bit in a vector have none of their own
	kind   llvm.TypeKind
}

// shape lists a type's lanes. It is empty for a type that is not followed.
func (p *pass) shape(t llvm.Type) []laneShape {
	lanes, known := p.shapes[t]
	if !known {
		if !p.flatten(t, nil, 0, &lanes) {
			lanes = nil
		}
		p.shapes[t] = lanes
	}
	return lanes
}

func (p *pass) flatten(t llvm.Type, path []int, offset int, lanes *[]laneShape) bool {
	switch kind := t.Kind(); kind {
	case llvm.StructType, llvm.ArrayType, llvm.VectorType:
		if !t.IsSized() || t.Len() > maxLanes {
			return false
		}
		for i := range t.Len() {
			var part llvm.Type
			var at uint64
			if kind == llvm.StructType {
				part, at = t.Fields()[i], p.layout.Offset(t, i)
			} else {
				part = t.Element()
				at = uint64(i) * p.layout.AllocSize(part)
			}
			if !p.flatten(part, append(path[:len(path):len(path)], i), offset+int(at), lanes) {
				return false
			}
		}
		return true
	case llvm.IntType, llvm.PointerType, llvm.HalfType, llvm.BFloatType, llvm.FloatType, llvm.DoubleType, llvm.FP80Type, llvm.FP128Type:
		width := int(p.layout.Bits(t))
		*lanes = append(*lanes, laneShape{path, width, offset, kind})
		return width <= 128 && len(*lanes) <= maxLanes
	}
	return false
}

// Package outline reads, from unoptimised bitcode, which public functions the sources have,
// which checks lie behind each, and how a harness could call one.
package outline

import (
	"embed"
	"regexp"
	"slices"
	"strings"

	"lurcher/internal/finding"
	"lurcher/internal/instrument"
	"lurcher/internal/llvm"
	"lurcher/internal/program"
)

// Sources is this package's text. Cached outlines are valid while it stays the same.
//
//go:embed *.go
var Sources embed.FS

// standard matches the symbols of the compiler and the C++ library, which no source of the user's defines.
var standard = regexp.MustCompile(`^(llvm\.|__(ubsan|asan|cxa|gxx)_|_Unwind_|_Z(N?K?S|[nd]|T[IS]|TV(N?S|N10__cxxabi)))`)

type reader struct {
	outline   program.Outline
	values    []llvm.Value // by index in the outline
	positions llvm.Positions
	indexes   map[llvm.Value]int
	holders   map[llvm.Value][]llvm.Value // see holdersOf
}

// Read outlines a module whose checks are still clang's. isPublic judges the functions that other units can call.
func Read(module llvm.Module, isPublic func(function llvm.Value) bool) program.Outline {
	r := &reader{positions: llvm.Positions{}, indexes: map[llvm.Value]int{}, holders: map[llvm.Value][]llvm.Value{}}
	isOwn := map[string]bool{"": false}
	var handlers []llvm.Value
	for _, function := range module.Functions() {
		pos := r.positions.Of(function)
		if _, known := isOwn[pos.File]; !known {
			isOwn[pos.File] = !finding.IsSystemSource(pos.File)
		}
		if name := function.Name(); instrument.IsCheckHandler(name) {
			handlers = append(handlers, function)
		} else if function.IsDeclaration() && !standard.MatchString(name) {
			r.add(function)
		} else if isOwn[pos.File] && pos.Line > 0 && !function.IsDeclaration() {
			index := r.add(function)
			linkage, symbol := function.Linkage(), &r.outline[index]
			symbol.Public = (linkage == llvm.External || linkage == llvm.Weak || linkage == llvm.WeakODR) && isPublic(function)
			symbol.Pos, symbol.Lines = pos, []int{pos.Line}
			for _, block := range function.Blocks() {
				r.noteLine(index, block.Terminator())
			}
		}
	}
	for _, variable := range module.Globals() {
		if variable.IsDeclaration() && !standard.MatchString(variable.Name()) {
			r.add(variable)
		}
	}
	// Going from the used to the users leaves out the bulk of a C++ module, which leads to none of the user's code.
	for used := 0; used < len(r.values); used++ {
		for _, user := range r.values[used].Users() {
			for _, holder := range r.holdersOf(user) {
				index := r.add(holder)
				if uses := &r.outline[index].Uses; len(*uses) == 0 || (*uses)[len(*uses)-1] != used {
					*uses = append(*uses, used)
				}
				r.noteLine(index, user)
			}
		}
	}
	for _, handler := range handlers {
		r.countChecks(handler)
	}
	for i := range r.outline {
		slices.Sort(r.outline[i].Lines)
		r.outline[i].Lines = slices.Compact(r.outline[i].Lines)
	}
	return r.outline
}

func (r *reader) add(symbol llvm.Value) int {
	index, known := r.indexes[symbol]
	if !known {
		index, r.values = len(r.values), append(r.values, symbol)
		r.indexes[symbol] = index
		name, local := symbol.Name(), symbol.Linkage().IsLocal()
		if local {
			name, _, _ = strings.Cut(name, ".") // what merging added
		}
		r.outline = append(r.outline, program.Symbol{Name: name, Defined: !symbol.IsDeclaration(), Local: local})
	}
	return index
}

// holdersOf lists the symbols that an instruction or a constant is part of.
func (r *reader) holdersOf(part llvm.Value) []llvm.Value {
	switch part.Kind() {
	case llvm.InstructionValue:
		return []llvm.Value{part.Block().Function()}
	case llvm.FunctionValue, llvm.GlobalValue, llvm.AliasValue, llvm.IFuncValue:
		return []llvm.Value{part}
	default:
	}
	holders, known := r.holders[part]
	if !known {
		for _, user := range part.Users() {
			holders = append(holders, r.holdersOf(user)...)
		}
		holders = slices.Compact(holders)
		r.holders[part] = holders
	}
	return holders
}

// noteLine adds an instruction's line to a function of the sources, and returns it.
func (r *reader) noteLine(index int, instruction llvm.Value) (line int) {
	symbol := &r.outline[index]
	if symbol.Pos.Line == 0 || instruction.Kind() != llvm.InstructionValue {
		return 0
	}
	pos := r.positions.At(instruction.Location())
	if pos.File == symbol.Pos.File && pos.Line > symbol.Pos.Line && pos.Line != symbol.Lines[len(symbol.Lines)-1] {
		symbol.Lines = append(symbol.Lines, pos.Line)
	}
	return pos.Line
}

func (r *reader) countChecks(handler llvm.Value) {
	seen := map[[2]int]bool{}
	for _, call := range handler.Users() {
		if !call.IsCall() {
			continue
		}
		if index, known := r.indexes[call.Block().Function()]; known && r.outline[index].Pos.Line != 0 {
			if place := [2]int{index, r.noteLine(index, call)}; !seen[place] {
				seen[place] = true
				r.outline[index].Checks++
			}
		}
	}
}

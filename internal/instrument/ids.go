package instrument

import (
	"fmt"
	"hash/fnv"

	"lurcher/internal/llvm"
)

// BasePrefix starts the name of each symbol that IDs defines.
const BasePrefix = "__lurcher_base."

// IDs writes one kind of id into code, as a symbol of the function's own plus an offset.
// An edit renumbers the whole program. This way it changes only the symbols' values, which
// the linker fills in, and the machine code of the other functions can be used again.
type IDs struct {
	builder llvm.Builder
	module  llvm.Module
	kind    string
	zero    llvm.Value // the address of id 0
	bases   map[llvm.Value]idBase
	counts  map[string]int
}

// idBase is the address that stands for the id first.
type idBase struct {
	address llvm.Value
	first   uint32
}

// NewIDs makes ids that index a table of bytes, or plain numbers if the table is zero.
// The builder only folds constants.
func NewIDs(builder llvm.Builder, module llvm.Module, kind string, table llvm.Value) *IDs {
	if table == 0 {
		table = llvm.Zero(module.Context().Pointer())
	}
	return &IDs{builder, module, kind, table, map[llvm.Value]idBase{}, map[string]int{}}
}

// Address is the id's byte of the table. A function's ids should be consecutive.
func (s *IDs) Address(function llvm.Value, id uint32) llvm.Value {
	base := s.baseOf(function, id)
	return s.plus(base.address, int64(id)-int64(base.first))
}

// Number is the id as a constant of 32 bits.
func (s *IDs) Number(function llvm.Value, id uint32) llvm.Value {
	return s.number(s.Address(function, id))
}

// Assembly is the id as an expression for the assembler.
func (s *IDs) Assembly(function llvm.Value, id uint32) string {
	if id == 0 {
		return "0"
	}
	base := s.baseOf(function, id)
	return fmt.Sprintf("%s%+d", base.address.Name(), int64(id)-int64(base.first))
}

// Single is Number for an id that is not next to the function's others.
func (s *IDs) Single(function llvm.Value, id uint32) llvm.Value {
	return s.number(s.define(function, id))
}

func (s *IDs) baseOf(function llvm.Value, id uint32) idBase {
	base, known := s.bases[function]
	if !known {
		if base = (idBase{s.define(function, id), id}); id != 0 {
			s.bases[function] = base
		}
	}
	return base
}

func (s *IDs) define(function llvm.Value, id uint32) llvm.Value {
	if id == 0 {
		return s.zero // an alias cannot be null
	}
	name := fmt.Sprintf("%s%s.%x", BasePrefix, s.kind, nameSum(function))
	s.counts[name]++
	symbol := s.module.AddAlias(fmt.Sprint(name, ".", s.counts[name]), s.module.Context().Int(8), s.plus(s.zero, int64(id)))
	symbol.SetVisibility(llvm.Hidden)
	return symbol
}

func (s *IDs) plus(address llvm.Value, offset int64) llvm.Value {
	context := s.module.Context()
	return s.builder.GEP(context.Int(8), address, llvm.ConstInt(context.Int(32), uint64(offset)))
}

func (s *IDs) number(address llvm.Value) llvm.Value {
	return s.builder.Cast(llvm.PtrToInt, address, s.module.Context().Int(32))
}

// nameSum is a hash of a function's name that does not depend on the rest of the program.
func nameSum(function llvm.Value) uint64 {
	sum := fnv.New64a()
	sum.Write([]byte(renamed.ReplaceAllString(function.Name(), "")))
	return sum.Sum64()
}

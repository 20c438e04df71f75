package reach

import (
	"slices"
	"strings"

	"lurcher/internal/llvm"
)

// anyOffset is the offset of a read that may get any part of an object.
const anyOffset = -1

// table tells apart the functions in a constant: a virtual table, or C's
// structure of operations. Without it, a call of one method would reach them all.
type table struct {
	slots []slot
	// starts are the offsets at which objects point into a virtual table.
	starts []int64
	found  map[int64][]object
}

type slot struct {
	function object
	offset   int64
	within   []aggregate
}

// aggregate is a structure, or an array if it has a stride.
type aggregate struct{ offset, stride int64 }

func (a *analysis) newTable(global llvm.Value) *table {
	t := &table{found: map[int64][]object{}}
	if !strings.HasPrefix(global.Name(), "_ZTV") || a.Shared[global.Name()] {
		return t
	}
	for _, user := range global.Users() {
		if user.Kind() == llvm.ExprValue && user.ExprOpcode() == llvm.GEP {
			offset, _ := a.offsetOf(user)
			t.starts = append(t.starts, offset)
		}
	}
	return t
}

// fillTable sorts a constant's addresses: functions into slots, others into its content.
func (a *analysis) fillTable(info objectInfo, constant llvm.Value, offset int64, within []aggregate) {
	switch kind := constant.Kind(); kind {
	case llvm.FunctionValue:
		for function := range a.pointsTo(a.node(constant)).all() {
			info.table.slots = append(info.table.slots, slot{function, offset, within})
		}
	case llvm.ArrayValue:
		stride := int64(a.layout.AllocSize(constant.Type().Element()))
		within = append(slices.Clip(within), aggregate{offset, stride})
		for i, element := range constant.Operands() {
			a.fillTable(info, element, offset+int64(i)*stride, within)
		}
	case llvm.StructValue:
		within = append(slices.Clip(within), aggregate{offset: offset})
		for i, field := range constant.Operands() {
			a.fillTable(info, field, offset+int64(a.layout.Offset(constant.Type(), i)), within)
		}
	default:
		a.flow(a.node(constant), info.content)
	}
}

// functionsAt gives the functions that a read at an offset from a pointer can get.
func (a *analysis) functionsAt(t *targets, offset int64) set {
	functions, known := t.slots[offset]
	if !known {
		var found []object
		for o := range t.all() {
			if table := a.objects[o].table; table != nil && len(table.slots) > 0 {
				found = append(found, table.at(offset)...)
			}
		}
		functions = setOf(found...)
		t.slots[offset] = functions
	}
	return functions
}

func (t *table) at(offset int64) []object {
	found, known := t.found[offset]
	if !known {
		for _, s := range t.slots {
			if t.canRead(s, offset) {
				found = append(found, s.function)
			}
		}
		t.found[offset] = found
	}
	return found
}

// canRead rests on the rule that a pointer into an object points at a slot
// itself, at the start of a structure around it, or at an element of an array.
func (t *table) canRead(s slot, offset int64) bool {
	if offset == anyOffset {
		return true
	}
	if len(t.starts) > 0 {
		return slices.Contains(t.starts, s.offset-offset)
	}
	return offset == 0 || slices.ContainsFunc(s.within, func(around aggregate) bool {
		gap := s.offset - offset - around.offset
		return gap == 0 || around.stride > 0 && gap > 0 && gap%around.stride == 0
	})
}

// offsetRead is how far past some pointer into an object a load reads.
func (a *analysis) offsetRead(load llvm.Value) int64 {
	if a.layout.StoreSize(load.Type()) != a.layout.StoreSize(load.Type().Context().Pointer()) {
		return anyOffset
	}
	var total int64
	for address := load.Operand(0); address.Opcode() == llvm.GEP; address = address.Operand(0) {
		offset, element := a.offsetOf(address)
		if total += offset; element == 0 {
			continue
		}
		// From version 23 on, the optimiser steps over a structure as so many bytes.
		if kind := element.Kind(); kind != llvm.StructType && (kind != llvm.ArrayType || a.layout.AllocSize(element.Element()) != 1 ||
			a.layout.AllocSize(element) <= a.layout.AllocSize(load.Type())) {
			return anyOffset
		}
		break
	}
	return max(total, anyOffset)
}

// offsetOf is a GEP's constant offset: from its base or, if it has a variable
// index, from the element that the last one picks, whose type it then returns.
func (a *analysis) offsetOf(gep llvm.Value) (offset int64, element llvm.Type) {
	t := gep.SourceType()
	for i, index := range gep.Operands()[1:] {
		if index.Type().Kind() != llvm.IntType {
			return 0, index.Type()
		}
		if i > 0 && t.Kind() == llvm.StructType {
			offset += int64(a.layout.Offset(t, int(index.Uint())))
			t = t.Fields()[index.Uint()]
			continue
		}
		if i > 0 {
			t = t.Element()
		}
		if index.Kind() == llvm.IntValue {
			offset += index.Int() * int64(a.layout.AllocSize(t))
		} else {
			offset, element = 0, t
		}
	}
	return offset, element
}

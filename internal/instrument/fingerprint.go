package instrument

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"hash"
	"slices"

	"lurcher/internal/llvm"
)

// Fingerprint sums a numbered module's code and data. Source paths count by
// their last part only, so the sum is the same in whichever folder the program
// was built; a hash of the bitcode would not be.
func (n *Numbering) Fingerprint() []byte {
	f := fingerprinter{Hash: sha256.New(), serials: map[llvm.Value]uint64{}}
	paths := map[llvm.Value]bool{}
	for _, global := range n.Module.Globals() {
		f.operand(global)
		if text, ok := constantString(global); ok && namesSource(text) {
			f.Write(text[bytes.LastIndexByte(text, '/')+1:])
			paths[global] = true
		} else if content := global.Initializer(); content != 0 {
			f.operand(content)
		}
	}
	for _, block := range n.Blocks {
		for _, instruction := range block.Instructions() {
			op := instruction.Opcode()
			f.number(uint64(op))
			f.serial(instruction)
			if op == llvm.ICmp || op == llvm.FCmp {
				f.number(uint64(instruction.Predicate()))
			}
			// The optimiser passes a known text's length along with it.
			operands := instruction.Operands()
			passesPath := instruction.IsCall() && slices.ContainsFunc(operands, func(v llvm.Value) bool { return paths[v] })
			for _, operand := range operands {
				if !passesPath || operand.Kind() != llvm.IntValue {
					f.operand(operand)
				}
			}
		}
	}
	return f.Sum(nil)
}

// namesSource recognises the text of __FILE__, alone or within a message.
func namesSource(text []byte) bool {
	last := text[bytes.LastIndexByte(text, '/')+1:]
	return bytes.Contains(last, []byte(".c")) || bytes.Contains(last, []byte(".h"))
}

type fingerprinter struct {
	hash.Hash
	// serials numbers values in the order of their first mention.
	serials map[llvm.Value]uint64
	scratch [binary.MaxVarintLen64]byte
}

func (f *fingerprinter) number(n uint64) { f.Write(binary.AppendUvarint(f.scratch[:0], n)) }

func (f *fingerprinter) serial(value llvm.Value) (first bool) {
	serial, known := f.serials[value]
	if !known {
		serial = uint64(len(f.serials))
		f.serials[value] = serial
	}
	f.number(serial)
	return !known
}

func (f *fingerprinter) operand(value llvm.Value) {
	if !f.serial(value) {
		return
	}
	switch value.Kind() {
	case llvm.IntValue:
		f.number(value.Uint())
	case llvm.FunctionValue:
		f.Write([]byte(sourceName(value)))
	case llvm.DataArrayValue, llvm.DataVectorValue:
		f.Write(value.Bytes())
	case llvm.FloatValue:
		f.Write([]byte(value.String()))
	case llvm.ArrayValue, llvm.StructValue, llvm.VectorValue, llvm.ExprValue:
		for _, part := range value.Operands() {
			f.operand(part)
		}
	default:
	}
}

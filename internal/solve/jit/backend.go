// Package jit compiles expressions to x86-64 code that evaluates many candidate
// inputs a call.
//
// A Builder lowers expressions to a small instruction set on unsigned 64-bit
// values. A Machine picks the narrowest lanes that give the same results, finds
// or generates the code, and runs it over columns of candidate bytes.
package jit

// Backend is a way to run a kernel. Each needs more of the processor than the one before.
type Backend uint8

// The back ends.
const (
	Best        Backend = iota // the last of Available
	Interpreter                // needs no executable memory
	Scalar
	AVX2
	AVX512
)

func (b Backend) String() string {
	return [...]string{"best", "interpreter", "scalar", "avx2", "avx512"}[b]
}

// Available lists the back ends that this processor runs, slowest first.
func Available() []Backend {
	var list []Backend
	for b := Interpreter; b <= bestBackend(); b++ {
		list = append(list, b)
	}
	return list
}

// slotBytes is the size of one register's worth of lanes.
func (b Backend) slotBytes() int {
	switch b {
	case AVX512:
		return 64
	case AVX2:
		return 32
	default:
		return 8
	}
}

package execute

import (
	"bytes"

	"lurcher/internal/program"
)

// Compare is the operands of one comparison in a run.
type Compare struct {
	// Side is the edge that the program takes if the comparison goes the other
	// way, or NoEdge if that is not known.
	Side program.EdgeID
	// Integer operands are little-endian and of one size. Others are the start
	// of what a function like memcmp or strcmp was given.
	Integer bool
	// Ordered is set for less and greater, and Constant if Right never varies.
	Ordered, Constant bool
	Left, Right       []byte
}

// The bits of sharedCompare.kind.
const (
	compareInteger = 1 << iota
	compareOrdered
	compareConstant
)

// Compares runs input and returns the comparisons that it made, a few for each
// place in the program. It leaves out those whose other side has been seen, and
// expects the input's own edges to have been. The result is the caller's to keep.
func (f *Fuzzer) Compares(input []byte) ([]Compare, error) {
	f.server.memory.control.compareCount = 0
	options := optionCompare | optionFresh
	if f.persistent && (f.server.forksEarly() || f.server.setUp.allowance() > 0) {
		options = optionCompare | f.options() // a new process would have to set itself up
	}
	if err := f.server.place(input); err != nil {
		return nil, err
	}
	if _, _, err := f.server.runSlots(single, single+1, options, f.freshTimeout()); err != nil {
		return nil, err
	}
	f.runs++
	memory := f.server.memory
	var compares []Compare
	for _, logged := range memory.compares[:min(memory.control.compareCount, maxCompares)] {
		compare := Compare{
			Side:     program.EdgeID(logged.side),
			Integer:  logged.kind&compareInteger != 0,
			Ordered:  logged.kind&compareOrdered != 0,
			Constant: logged.kind&compareConstant != 0,
			Left:     bytes.Clone(logged.left[:min(logged.leftSize, maxOperand)]),
			Right:    bytes.Clone(logged.right[:min(logged.rightSize, maxOperand)]),
		}
		size := len(compare.Left)
		if int(compare.Side) < len(f.server.target.Build.Edges) &&
			(!compare.Integer || size >= 1 && size <= 8 && size == len(compare.Right)) {
			compares = append(compares, compare)
		}
	}
	return compares, nil
}

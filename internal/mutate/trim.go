package mutate

import (
	"math/bits"
	"slices"
)

// Trim returns a copy of input without the blocks that same says make no
// difference. It calls same a few hundred times at most, and far fewer when the
// input cannot be trimmed; same must not keep its argument.
func Trim(input []byte, same func([]byte) bool) []byte {
	// Steps between a whole input and the finest block, and the run of failures
	// that shows a format of fixed offsets.
	const finest, patience = 128, 48
	kept := slices.Clone(input)
	// Formats that tolerate no deletion still often ignore their end.
	for cut := len(kept) / 2; cut > 0 && cut >= len(input)/finest; cut /= 2 {
		if cut < len(kept) && same(kept[:len(kept)-cut]) {
			kept = kept[:len(kept)-cut]
		}
	}
	var candidate []byte
	failures, least := 0, max(len(kept)/finest, 1)
	for size := 1 << bits.Len(uint(len(kept))) / 8; size >= least && failures < patience; size /= 2 {
		for at := 0; at+size <= len(kept) && size < len(kept); {
			candidate = append(append(candidate[:0], kept[:at]...), kept[at+size:]...)
			if same(candidate) {
				kept, candidate, failures = candidate, kept, 0
			} else {
				at += size
				failures++
			}
		}
	}
	return slices.Clone(kept) // without the spare capacity
}

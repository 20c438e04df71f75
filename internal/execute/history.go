package execute

import (
	"encoding/binary"
	"slices"
)

// sizePrefix is the bytes before each input of a history or a sequence.
const sizePrefix = 4

// History returns the inputs that the persistent child ran before its last run,
// oldest first. It holds the latest 2 to 4 MiB of them, and none that is over
// 2 MiB. Any later run but Diagnose may change it. The result is the caller's to keep.
func (f *Fuzzer) History() [][]byte {
	if !f.persistent {
		return nil
	}
	history := &f.server.memory.history
	var inputs [][]byte
	lastIsKept := false
	for _, half := range []uint32{(history.half + 1) & 1, history.half & 1} {
		for log := slices.Clone(history.halves[half][:min(history.used[half], historyHalf)]); len(log) >= sizePrefix; {
			size := int(binary.LittleEndian.Uint32(log))
			log = log[sizePrefix:]
			if lastIsKept = size <= len(log); lastIsKept {
				inputs, log = append(inputs, log[:size:size]), log[size:]
			}
		}
	}
	if lastIsKept {
		inputs = inputs[:len(inputs)-1]
	}
	return inputs
}

// KeepWholeHistory makes History reach back to the start of the child from now on:
// a child is replaced before its history would overflow.
func (f *Fuzzer) KeepWholeHistory() { f.wholeHistory = true }

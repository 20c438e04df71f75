package solve

import (
	"bytes"
	"slices"
)

// answers holds the inputs found for a task. Its buffers are patched from one task to the next,
// so an answer costs what it changes and not the size of the seed.
type answers struct {
	inputs   [][]byte
	patches  [][]int32 // for each buffer, the offsets at which it may differ from the seed
	count    int
	loosened bool // they break a soft condition
}

// keptBuffer bounds the buffers that outlast a path: a free length can make an answer of many megabytes.
const keptBuffer = 1 << 20

// forget empties the buffers, which hold another seed.
func (a *answers) forget() {
	for i := range a.inputs {
		if cap(a.inputs[i]) > keptBuffer {
			a.inputs[i] = nil
		}
		a.inputs[i], a.patches[i] = a.inputs[i][:0], a.patches[i][:0]
	}
}

// add keeps the candidate unless it is there already.
func (a *answers) add(p *Path) {
	if a.count == len(a.inputs) {
		a.inputs, a.patches = append(a.inputs, nil), append(a.patches, nil)
	}
	input, patch := a.inputs[a.count], a.patches[a.count]
	for _, offset := range patch {
		input[offset] = p.seedByte(offset)
	}
	if size := int(p.size); size <= len(input) {
		input = input[:size]
	} else {
		input = append(input, p.seed[min(len(input), len(p.seed)):min(size, len(p.seed))]...)
		input = append(input, make([]byte, size-len(input))...)
	}
	patch = patch[:0]
	for _, c := range p.changes {
		if c.offset != resize && c.offset < p.size {
			input[c.offset] = p.input[c.offset]
			patch = append(patch, c.offset)
		}
	}
	a.inputs[a.count], a.patches[a.count] = input, patch
	if !slices.ContainsFunc(a.inputs[:a.count], func(other []byte) bool { return bytes.Equal(other, input) }) {
		a.count++
	}
}

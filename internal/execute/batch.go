package execute

import (
	"time"

	"lurcher/internal/argv"
)

// Batch is a list of inputs in the memory that the fuzz program reads.
type Batch struct {
	memory *memory
	// slots is our own copy, which the program cannot overwrite.
	slots []slot
	used  int
}

// Reset empties the batch.
func (b *Batch) Reset() { b.slots, b.used = b.slots[:0], 0 }

// Len is the number of inputs.
func (b *Batch) Len() int { return len(b.slots) }

// Add appends a copy of input, or returns false if the batch is full. An empty
// batch takes any input of up to MaxInput bytes.
func (b *Batch) Add(input []byte) bool { return b.add(argv.Tidy(input), 0, 0) }

// AddCustom is like Add, but the harness's LLVMFuzzerCustomMutator changes the
// input just before its run, to at most maxLen bytes. Input then returns the
// result.
func (b *Batch) AddCustom(input []byte, maxLen int, seed uint32) bool {
	return b.add(input, min(max(maxLen, len(input), 1), MaxInput), seed)
}

func (b *Batch) add(input []byte, capacity int, seed uint32) bool {
	room := max(len(input), capacity)
	if len(b.slots) == maxBatch || b.used+room > MaxInput {
		return false
	}
	copy(b.memory.data[b.used:], input)
	added := slot{offset: uint32(b.used), size: uint32(len(input)), capacity: uint32(capacity), seed: seed}
	b.memory.slots[len(b.slots)] = added
	b.slots = append(b.slots, added)
	b.used += room
	return true
}

// Input returns input i, which is valid until Reset.
func (b *Batch) Input(i int) []byte {
	s := b.slots[i]
	if s.capacity > 0 {
		s.size = min(b.memory.slots[i].size, s.capacity)
	}
	return b.memory.data[s.offset : s.offset+s.size : s.offset+s.size]
}

// PathHash returns Run.PathHash for input i, once RunBatch has run it.
func (b *Batch) PathHash(i int) uint64 { return b.memory.slots[i].pathHash }

// Duration returns the time that input i took, once RunBatch has run it.
func (b *Batch) Duration(i int) time.Duration { return time.Duration(b.memory.slots[i].duration) }

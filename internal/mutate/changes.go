package mutate

// maxChanges is the most offsets that still point at something.
const maxChanges = 32

// Changes returns some offsets in child at which it differs from parent, or none
// if it differs all over.
func Changes(parent, child []byte) (offsets []int) {
	const window = 8
	// A run of bytes that the parent has nowhere is new, however the rest has moved.
	var known [1 << 10]uint64
	each := func(data []byte, visit func(end int, word *uint64, bit uint64)) {
		var last uint64
		for at, b := range data {
			last = last<<(64/window) | uint64(b)
			hash := last * 0x9e3779b97f4a7c15 >> 48
			visit(at, &known[hash>>6], 1<<(hash&63))
		}
	}
	each(parent, func(_ int, word *uint64, bit uint64) { *word |= bit })
	each(child, func(end int, word *uint64, bit uint64) {
		if *word&bit == 0 && (len(offsets) == 0 || end >= offsets[len(offsets)-1]+window) {
			offsets = append(offsets, end)
		}
	})
	if len(offsets) > maxChanges {
		return nil
	}
	return offsets
}

package trace

import "slices"

// counts counts keys other than 0. A map would be most of the cost of reading a trace.
type counts struct {
	slots []count // open addressing, a power of two long and at most half full
	used  int
}

type count struct {
	key uint64
	n   uint32
}

func (c *counts) reset() {
	const least = 1 << 10
	if c.slots == nil || len(c.slots) > max(least, 16*c.used) {
		c.slots = make([]count, least)
	}
	clear(c.slots)
	c.used = 0
}

func (c *counts) find(key uint64) *count {
	for i := key * 0x9e3779b97f4a7c15 >> 32; ; i++ {
		if slot := &c.slots[i&uint64(len(c.slots)-1)]; slot.key == key || slot.key == 0 {
			return slot
		}
	}
}

// next counts a key, and returns how often it was counted before.
func (c *counts) next(key uint64) uint32 {
	slot := c.find(key)
	if slot.key == 0 {
		if c.used++; 2*c.used > len(c.slots) {
			c.grow()
			slot = c.find(key)
		}
		slot.key = key
	}
	slot.n++
	return slot.n - 1
}

func (c *counts) grow() {
	old := slices.DeleteFunc(c.slots, func(slot count) bool { return slot.key == 0 })
	c.slots = make([]count, 4*len(c.slots))
	for _, slot := range old {
		*c.find(slot.key) = slot
	}
}

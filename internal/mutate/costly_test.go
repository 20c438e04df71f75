package mutate

import (
	"bytes"
	"slices"
	"testing"
)

func TestCostlyByteIsFoundInRelativesAndSpared(t *testing.T) {
	parent := []byte("\x01\x02\x03 head: WIDTH\x00\x10\x00\x08 and then a few more bytes \x80\x81\x82")
	top := bytes.IndexByte(parent, 0)
	slow := slices.Clone(parent)
	for _, at := range []int{1, 5, top, 30, 33} {
		slow[at] ^= 0x40
	}
	var costly Costly
	costly.Blame(parent, slow, func([]byte) bool { return false })
	if found := costly.Find(nil, parent); len(found) != 0 {
		t.Fatalf("blamed %v for a run that was slow by chance", found)
	}
	costly.Blame(parent, slow, func(input []byte) bool { return input[top] != 0 })
	relative := append([]byte("moved"), parent...)
	hints := &Hints{Costly: costly.Find(nil, relative)}
	if !slices.Equal(hints.Costly, []int{top + 5}) {
		t.Fatalf("found %v, want %d", hints.Costly, top+5)
	}

	widened := func(hints *Hints) (count int) {
		m := New(1, nil)
		for range 100000 {
			_, rest, _ := bytes.Cut(m.Havoc(nil, relative, nil, hints, 100), []byte("WIDTH"))
			if len(rest) > 3 && rest[0] != 0 && bytes.HasPrefix(rest[1:], []byte("\x10\x00\x08")) {
				count++
			}
		}
		return count
	}
	if free, spared := widened(nil), widened(hints); spared == 0 || spared > free/3 {
		t.Errorf("changed %d times, and %d times when spared", free, spared)
	}
}

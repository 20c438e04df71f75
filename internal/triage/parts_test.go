package triage

import (
	"bytes"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"lurcher/internal/expr"
	"lurcher/internal/testprog/fixture"
)

var must = fixture.Must

var writeFile = fixture.File

func shrinkWith(input []byte, budget int, thorough bool, fails func([]byte) bool) (best []byte, runs int) {
	s := newShrinker(input, budget, thorough)
	for candidate, ok := s.propose(); ok; candidate, ok = s.propose() {
		s.judge(fails(candidate))
		runs++
	}
	return s.best, runs
}

func TestShrinkerFindsTheCore(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		padding := rapid.SliceOfN(rapid.ByteRange(0, 'Z'), 0, 300)
		input := bytes.Join([][]byte{padding.Draw(t, "a"), []byte("key"), padding.Draw(t, "b"), []byte("z"), padding.Draw(t, "c")}, nil)
		fails := func(b []byte) bool { return bytes.Contains(b, []byte("key")) && bytes.Contains(b, []byte("z")) }
		if best, _ := shrinkWith(input, thoroughBudget, true, fails); string(best) != "keyz" {
			t.Fatalf("shrunk to %q", best)
		}
		if best, runs := shrinkWith(input, 5, false, fails); !fails(best) || runs > 3*5 {
			t.Fatalf("on a small budget: %q after %d runs", best, runs)
		}
	})
}

func TestShrinkerZeroesWhatItCannotDrop(t *testing.T) {
	input := bytes.Repeat([]byte{0xaa}, 5000)
	input[1001] = 7
	want := make([]byte, 1002)
	want[1001] = 7
	if best, _ := shrinkWith(input, shrinkBudget, false, func(b []byte) bool { return len(b) > 1001 && b[1001] == 7 }); !bytes.Equal(best, want) {
		t.Errorf("shrunk to %d bytes, of which %d are zero", len(best), bytes.Count(best, []byte{0}))
	}
}

func TestFieldsAreKnownByValue(t *testing.T) {
	g := expr.NewGraph()
	wide := func(offset int) expr.ID { return g.ZExt(g.Input(offset), 32) }
	// One is put together by multiplying and adding, the other by shifts in the other order.
	little := g.Binary(expr.Add, wide(0), g.Binary(expr.Mul, wide(1), g.Const(32, 256)))
	big := wide(2)
	for offset := 3; offset < 6; offset++ {
		big = g.Binary(expr.Or, g.Binary(expr.Shl, big, g.Const(32, 8)), wide(offset))
	}
	root := g.Compare(expr.Eq, g.Binary(expr.Mul, little, big), wide(7))
	found := readFields(g, []byte{1, 2, 3, 4, 5, 6, 7, 8}, []expr.ID{root})
	want := "bytes 0..1 (u16, little-endian) = 0x0201, bytes 2..5 (u32, big-endian) = 0x03040506 and byte 7 = 0x08"
	if got := found.sentence(); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if got := found.format(root); !strings.Contains(got, "big_endian(input[2..5])") {
		t.Errorf("the condition is %s", got)
	}
}

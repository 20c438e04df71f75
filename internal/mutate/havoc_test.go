package mutate

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

var samples = []string{
	"", "a", "<", "<a", "<>", "<a></a>", `"\`, "((", "9",
	`<a x="1"><b>text 12</b><c/></a>`,
	`{"key": [1, 2.5, {"deep": null}], "other": "\"quoted\""}`,
	"name = value\nsize = 4096\n",
	"\x7fELF\x02\x01\x00\x00\x04\x00\x00\x00data\xff\xff",
}

func TestHavocKeepsItsBounds(t *testing.T) {
	input := rapid.OneOf(rapid.SliceOf(rapid.Byte()),
		rapid.Map(rapid.SampledFrom(samples), func(s string) []byte { return []byte(s) }))
	offset := rapid.IntRange(-4, 80)
	rapid.Check(t, func(t *rapid.T) {
		parent, other := input.Draw(t, "parent"), input.Draw(t, "other")
		maxLen := rapid.SampledFrom([]int{0, 1, 7, 64, 5000}).Draw(t, "maxLen")
		hints := &Hints{
			Fields: []Span{{offset.Draw(t, "field"), offset.Draw(t, "width")}},
			Hot:    []int{offset.Draw(t, "hot")},
			Tokens: [][]byte{input.Draw(t, "token")},
		}
		parentBefore, otherBefore := slices.Clone(parent), slices.Clone(other)
		m := New(rapid.Uint64().Draw(t, "seed"), nil)
		var child []byte
		for range 1000 {
			if child = m.Havoc(child, parent, other, hints, maxLen); len(child) > max(maxLen, len(parent)) {
				t.Fatalf("%d bytes", len(child))
			}
		}
		if !bytes.Equal(parent, parentBefore) || !bytes.Equal(other, otherBefore) {
			t.Fatal("an argument was changed")
		}
	})
}

func TestHavocFollowsItsSeed(t *testing.T) {
	series := func(seed uint64) (all []byte) {
		m := New(seed, nil)
		for range 100 {
			all = append(all, m.Havoc(nil, []byte(samples[9]), nil, nil, 100)...)
		}
		return all
	}
	if first := series(1); !bytes.Equal(first, series(1)) || bytes.Equal(first, series(2)) {
		t.Fatal("the mutations do not depend on the seed alone")
	}
}

func TestHavocDoesNotAllocate(t *testing.T) {
	m, child := New(1, nil), make([]byte, 4096)
	m.scratch = make([]byte, 4096)
	parent, other, hints := []byte(samples[9]), []byte(samples[10]), &Hints{Tokens: [][]byte{[]byte("token")}}
	if n := testing.AllocsPerRun(1, func() {
		for range 20000 {
			child = m.Havoc(child, parent, other, hints, 4096)
		}
	}); n != 0 {
		t.Fatalf("%v allocations", n)
	}
}

func TestHavocReaches(t *testing.T) {
	equals := func(want string) func([]byte) bool { return func(got []byte) bool { return string(got) == want } }
	var dictionary Dictionary
	dictionary.Add([]byte("DELETE"))
	for _, c := range []struct {
		name, parent, other string
		wanted              func([]byte) bool
	}{
		{"growth from nothing", "", "", func(b []byte) bool { return len(b) > 20 }},
		{"big-endian limit", "\x00\x00\x00\x05tail", "", equals("\x7f\xff\xff\xfftail")},
		{"carry", "\xff\x00\x00\x00tail", "", equals("\x00\x01\x00\x00tail")},
		{"decimal limit", "width=10;", "", equals("width=2147483647;")},
		{"token for a word", "GET /index", "", equals("DELETE /index")},
		{"both tags", "<old>x</old>", "", equals("<DELETE>x</DELETE>")},
		{"line from the other", "one\ntwo\n", "alpha\nbeta gamma\n", equals("one\nbeta gamma\ntwo\n")},
		{"element from the other", "<r><a>1</a></r>", "<x><b k='v'>2</b></x>", equals("<r><b k='v'>2</b></r>")},
		{"deep nesting", `{"a":[1]}`, "", func(b []byte) bool { return json.Valid(b) && bytes.Count(b, []byte("[")) > 100 }},
		{"longer record", "\x06\x00abcdef\x03\x00end", "", func(b []byte) bool {
			return len(b) > 20 && int(binary.LittleEndian.Uint16(b)) == len(b)-7 && bytes.HasSuffix(b, []byte("\x03\x00end"))
		}},
	} {
		m, found := New(1, &dictionary), false
		var child []byte
		for i := 0; i < 300000 && !found; i++ {
			child = m.Havoc(child, []byte(c.parent), []byte(c.other), nil, 1024)
			found = c.wanted(child)
		}
		if !found {
			t.Errorf("%s: never made", c.name)
		}
	}
}

func TestHintsDrawEdits(t *testing.T) {
	parent := make([]byte, 4096)
	changes := func(hints *Hints) (n int) {
		m := New(1, nil)
		var child []byte
		for range 5000 {
			if child = m.Havoc(child, parent, nil, hints, 0); len(child) == len(parent) && child[3000] != 0 {
				n++
			}
		}
		return n
	}
	blind := changes(nil)
	for _, hints := range []*Hints{{Hot: []int{3000}}, {Fields: []Span{{3000, 2}}}} {
		if guided := changes(hints); guided < 10*blind {
			t.Errorf("%v: %d changes, against %d without", hints, guided, blind)
		}
	}
}

func TestRewardFavoursATacticAndStarvesNone(t *testing.T) {
	const paying = Tactic(mixed*depths + 5)
	m := New(1, nil)
	var uses [2][tacticsCount]int
	for i := range 40000 {
		m.Havoc(nil, []byte{0, 1, 2, 3}, nil, nil, 8)
		uses[min(i/10000, 1)][m.Tactic()]++
		m.Charge(m.Tactic(), time.Millisecond)
		if i >= 10000 && m.Tactic() == paying && i%20 == 0 {
			m.Reward(paying, 1)
		}
	}
	if before, after := uses[0][paying], uses[1][paying]/3; after < 4*before || uses[1][1] == 0 {
		t.Fatalf("uses before and after rewards: %v", uses)
	}
}

func TestTrim(t *testing.T) {
	input := []byte(strings.Repeat("x", 100) + "needle" + strings.Repeat("y", 3000))
	if got := Trim(input, func(b []byte) bool { return bytes.Contains(b, []byte("needle")) }); string(got) != "needle" {
		t.Errorf("trimmed to %q", got)
	}
	calls := 0
	if got := Trim(input, func([]byte) bool { calls++; return false }); !bytes.Equal(got, input) || calls > 128 {
		t.Errorf("a rigid input took %d calls and has %d bytes", calls, len(got))
	}
	if got := Trim(nil, func([]byte) bool { return true }); len(got) != 0 {
		t.Errorf("trimmed nothing to %q", got)
	}
}

func BenchmarkHavoc(b *testing.B) {
	for name, sample := range map[string]string{"text": samples[9], "binary": samples[12]} {
		b.Run(name, func(b *testing.B) {
			m, parent := New(1, nil), bytes.Repeat([]byte(sample), 1024/len(sample))
			var child []byte
			for b.Loop() {
				child = m.Havoc(child, parent, nil, nil, 4096)
			}
		})
	}
}

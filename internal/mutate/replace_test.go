package mutate

import (
	"encoding/binary"
	"slices"
	"testing"

	"lurcher/internal/execute"
)

func integers(left, right uint32, ordered bool) execute.Compare {
	return execute.Compare{
		Integer: true, Constant: true, Ordered: ordered,
		Left: binary.LittleEndian.AppendUint32(nil, left), Right: binary.LittleEndian.AppendUint32(nil, right),
	}
}

func TestReplacements(t *testing.T) {
	for _, c := range []struct {
		name, input, want string
		compare           execute.Compare
	}{
		{"little-endian", "..abcd..", "..\x04\x03\x02\x01..", integers(0x64636261, 0x01020304, false)},
		{"big-endian", "..abcd..", "..\x01\x02\x03\x04..", integers(0x61626364, 0x01020304, false)},
		{"widened", "..ab", "..\x34\x12", integers(0x6261, 0x1234, false)},
		{"sign-extended", ".\xfe.", ".\x80.", integers(0xfffffffe, 0xffffff80, false)},
		{"past a bound", ".a.", ".\x11.", integers('a', 0x10, true)},
		{"decimal", "n=12;", "n=-70000;", integers(12, 1<<32-70000, false)},
		{"longer string", "do add 1", "do multiply 1", execute.Compare{Left: []byte("add"), Right: []byte("multiply")}},
		{"input on the right", "xAAAAx", "xRIFFx", execute.Compare{Left: []byte("RIFF"), Right: []byte("AAAA")}},
		{"past the end", "xAAA", "xMAGIC", execute.Compare{Left: []byte("AAA\x00\x00"), Right: []byte("MAGIC")}},
	} {
		var got []string
		Replacements([]byte(c.input), []execute.Compare{c.compare}, func(b []byte) bool {
			got = append(got, string(b))
			return true
		})
		if !slices.Contains(got, c.want) {
			t.Errorf("%s: %q lacks %q", c.name, got, c.want)
		}
	}
}

func TestReplacementsStartWithRareOperands(t *testing.T) {
	input := append(make([]byte, 1000), "abcd"...)
	calls := 0
	Replacements(input, []execute.Compare{integers(0, 7, false), integers(0x64636261, 0x34333231, false)}, func(b []byte) bool {
		if calls++; string(b[1000:]) != "1234" {
			t.Errorf("the first candidate ends in %q", b[1000:])
		}
		return false
	})
	if calls != 1 {
		t.Errorf("%d calls after a refusal", calls)
	}
}

func TestTokens(t *testing.T) {
	var got []string
	for _, token := range Tokens([]execute.Compare{
		integers(1, 0x4142, false), integers(1, 0x5555, true), {Constant: true, Left: []byte("x"), Right: []byte("name")},
	}) {
		got = append(got, string(token))
	}
	if want := []string{"BA", "AB", "name"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

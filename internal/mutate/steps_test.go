package mutate

import (
	"bytes"
	"slices"
	"testing"
)

func TestCountingMovesTheNumbersThatEqualAValue(t *testing.T) {
	for _, test := range []struct {
		data  string
		value uint32
		by    int
		want  []string
	}{
		{"a\x2c\x01\x00\x00b", 300, 0x10000, []string{"a\x2c\x01\x01\x00b"}},
		{"a\x01\x2cb", 300, -45, []string{"a\x00\xffb"}},
		{"a\x09b\x09", 9, 1, []string{"a\x0ab\x09", "a\x09b\x0a"}},
		{"n=98;", 98, 3, []string{"n=101;"}},
		{"\x09a\x09a\x09a\x09a\x09a", 9, 1, nil},
		{"a\xf0", 0xf0, 16, nil},
	} {
		var got []string
		for _, step := range Counting([]byte(test.data), test.value, test.by) {
			if step.Times <= step.Most([]byte(test.data), 100) {
				got = append(got, string(step.Apply(nil, []byte(test.data))))
			}
		}
		if !slices.Equal(got, test.want) {
			t.Errorf("%q gives %q, want %q", test.data, got, test.want)
		}
	}
}

func TestAStepCanBeTakenAsFarAsItSays(t *testing.T) {
	const maxLen = 200
	m, kinds := New(1, nil), map[stepKind]bool{}
	for _, parent := range [][]byte{{}, {0xff}, []byte("size 12, 99999999999999999999, 7\n"), bytes.Repeat([]byte{1, 0, 0xff, 0x80}, 60)} {
		for range 2000 {
			step, ok := m.Step(parent, &Hints{Changed: []int{500}}, maxLen)
			if !ok {
				continue
			}
			kinds[step.kind] = true
			for _, step.Times = range []int{1, step.Times, step.Most(parent, maxLen)} {
				if child := step.Apply(nil, parent); bytes.Equal(child, parent) || len(child) > max(maxLen, len(parent)) {
					t.Fatalf("%+v makes %q of %q", step, child, parent)
				}
			}
		}
	}
	if len(kinds) != int(cutByte)+1 {
		t.Errorf("only the kinds %v were chosen", kinds)
	}
}

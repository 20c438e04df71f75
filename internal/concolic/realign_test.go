package concolic

import (
	"slices"
	"testing"
)

func TestRealignedKeepsWhatFollowsAField(t *testing.T) {
	for _, c := range []struct{ name, seed, answer, want string }{
		{"a number grows", "id=1 name=bob", "id=918273=bob", "id=918273 name=bob"},
		{"a word grows, with its delimiter", "mode=a\nsize=1\n", "mode=fast\ne=1\n", "mode=fast\nsize=1\n"},
		{"a word with a dot in it", "a.txt;rest", "main.cc;st", "main.cc;rest"},
		{"a word shrinks", "hello:bob", "he:lo:bob", "he:bob"},
		{"a delimiter is erased", "user:bob:12", "user_bob:12", "user_bob:bob:12"},
		{"a field grows past the end", "7,8", "12345", "12345,8"},
	} {
		readings := realigned([]byte(c.seed), []byte(c.answer))
		if !slices.ContainsFunc(readings, func(r []byte) bool { return string(r) == c.want }) {
			t.Errorf("%s: %q lacks %q", c.name, readings, c.want)
		}
	}
}

func TestRealignedLeavesOtherAnswersAlone(t *testing.T) {
	for _, c := range []struct{ name, seed, answer string }{
		{"the field keeps its size", "id=123 name", "id=987 name"},
		{"binary data", "\x01\x02a,\x80\xff", "\x01\x02abcd"},
		{"a shorter input", "one,two", "one"},
		{"a longer input", "one", "one,two"},
		{"no change", "one,two", "one,two"},
		{"an empty seed", "", "one"},
	} {
		if readings := realigned([]byte(c.seed), []byte(c.answer)); len(readings) > 0 {
			t.Errorf("%s: got %q", c.name, readings)
		}
	}
}

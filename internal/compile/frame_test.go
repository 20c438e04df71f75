package compile

import (
	"bytes"
	"reflect"
	"slices"
	"strings"
	"testing"
)

var sampleFrames = []Frame{
	{Unit: &Unit{Source: "a b.c", Dir: "/src", Clang: Clang{"/bin/clang", 19}, Optimised: true}, Data: []byte("BC\xc0\xde\x00")},
	{Object: &Object{Name: "libx.a(y.o)", OnDemand: true}, Data: []byte(frameMagic)},
	{Link: &Link{Libraries: []string{"-lz"}}, Data: []byte{}},
}

func sampleSection(t testing.TB) []byte {
	section, err := encodeFrames(sampleFrames)
	if err != nil {
		t.Fatal(err)
	}
	return section
}

func TestFramesSurviveConcatenationAndPadding(t *testing.T) {
	section := sampleSection(t)
	got, err := decodeFrames(slices.Concat(section, make([]byte, 7), section, []byte{0}))
	if want := slices.Concat(sampleFrames, sampleFrames); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
}

func TestEveryDamagedByteIsNoticed(t *testing.T) {
	for i := range sampleSection(t) {
		section := sampleSection(t)
		section[i] ^= 0x10
		if _, err := decodeFrames(section); err == nil || !strings.Contains(err.Error(), "build it again") {
			t.Errorf("byte %d: error %v", i, err)
		}
	}
}

func FuzzDecodeFrames(f *testing.F) {
	section := sampleSection(f)
	for _, size := range []int{0, 5, framePrefix, len(section) - 1, len(section)} {
		f.Add(section[:size])
	}
	f.Fuzz(func(t *testing.T, section []byte) {
		frames, err := decodeFrames(section)
		if err != nil {
			return
		}
		encoded, err := encodeFrames(frames)
		if err != nil {
			t.Fatal(err)
		}
		again, err := decodeFrames(encoded)
		if err != nil || !slices.EqualFunc(frames, again, func(a, b Frame) bool { return bytes.Equal(a.Data, b.Data) }) {
			t.Errorf("%+v came back as %+v, %v", frames, again, err)
		}
	})
}

func FuzzReadArchive(f *testing.F) {
	member := func(name, size, body string) string {
		return name + strings.Repeat(" ", 48-len(name)) + size + strings.Repeat(" ", 10-len(size)) + "`\n" + body
	}
	f.Add([]byte(member("//", "8", "long.o/\n") + member("/0", "1", "x\n") + member("b.o/", "2", "yz")))
	f.Add([]byte(member("/99", "-1", "") + member("", "0", "")))
	f.Add([]byte(member("", "0", "") + member("/", "9999999999", "")))
	f.Fuzz(func(t *testing.T, body []byte) {
		members, ok := ReadArchive("lib.a", append([]byte("!<arch>\n"), body...))
		for _, member := range members {
			ok = ok && bytes.Contains(body, member.Content)
		}
		if !ok {
			t.Errorf("members %q", members)
		}
	})
}

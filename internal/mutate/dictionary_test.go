package mutate

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func write(t *testing.T, folder, name, text string) string {
	t.Helper()
	path := filepath.Join(folder, name)
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func wantTokens(t *testing.T, path string, want ...string) {
	t.Helper()
	dictionary, err := LoadDictionary(path)
	if err != nil {
		t.Fatal(err)
	}
	if !slices.EqualFunc(dictionary.Tokens(), want, func(a []byte, b string) bool { return string(a) == b }) {
		t.Errorf("%s: got %q, want %q", path, dictionary.Tokens(), want)
	}
}

func TestLoadDictionary(t *testing.T) {
	const text = "# naïve\n\"GET\"\n\n  magic = \"\\x89PNG\"\nrare@2=\"a\\\"b\\\\c\"\nmit-strich=\"größe\"\n\"GET\"\n\"\"\n\"a\"b\""
	folder := t.TempDir()
	clean := []string{"GET", "\x89PNG", "größe", `a"b`}
	wantTokens(t, write(t, folder, "clean", text), clean...)
	wantTokens(t, write(t, folder, "windows@1", "\ufeff"+strings.ReplaceAll(text, "\n", "\r\n")), clean...)
	wantTokens(t, filepath.Join(folder, "clean@2"), slices.Insert(clean, 2, `a"b\c`)...)

	folder = t.TempDir()
	write(t, folder, "one", "raw\n")
	wantTokens(t, folder, "raw\n")
}

func TestBadLinesAreNamed(t *testing.T) {
	for line, want := range map[string]string{
		`GET`:                                 "expected",
		`"GET" # why`:                         "nothing after",
		`"`:                                   "expected",
		`"a\n"`:                               "backslash",
		`"a\x4"`:                              "backslash",
		`"a\"`:                                "backslash",
		`"` + strings.Repeat("x", 1025) + `"`: "limit is 1024",
	} {
		path := write(t, t.TempDir(), "bad.dict", "\"good\"\r\n\r\n"+line)
		if _, err := LoadDictionary(path); err == nil || !strings.HasPrefix(err.Error(), path+":3: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20s: %v", line, err)
		}
	}
	if _, err := LoadDictionary("absent@1"); err == nil {
		t.Error("an absent dictionary was loaded")
	}
}

func FuzzParseToken(f *testing.F) {
	for _, line := range []string{`"a"`, `x@1[2] = "\x00\\\""`, `"\x`, `@99999999999="a"`} {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		token, _, err := parseToken(line)
		if err != nil {
			return
		}
		var written strings.Builder
		for _, b := range token {
			fmt.Fprintf(&written, `\x%02x`, b)
		}
		if again, _, err := parseToken(`"` + written.String() + `"`); err != nil || !bytes.Equal(again, token) {
			t.Fatalf("%q reads back as %q, %v", token, again, err)
		}
	})
}

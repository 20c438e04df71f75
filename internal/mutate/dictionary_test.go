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

func wantTokens(t *testing.T, path string, want ...string) (warnings string) {
	t.Helper()
	dictionary := new(Dictionary)
	if err := dictionary.Load(path, func(text string) { warnings += text + "\n" }); err != nil {
		t.Fatal(err)
	}
	if !slices.EqualFunc(dictionary.Tokens(), want, func(a []byte, b string) bool { return string(a) == b }) {
		t.Errorf("%s: got %q, want %q", path, dictionary.Tokens(), want)
	}
	return warnings
}

func TestLoadDictionary(t *testing.T) {
	const text = "# naïve\n\"GET\"\n\n  magic = \"\\x89PNG\"\nrare@2=\"a\\\"b\\\\c\"\nmit-strich=\"größe\"\n\"GET\"\n\"\"\n\"a\"b\""
	folder := t.TempDir()
	clean := []string{"GET", "\x89PNG", "größe", `a"b`}
	if warnings := wantTokens(t, write(t, folder, "clean", text), clean...); warnings != "" {
		t.Error(warnings)
	}
	wantTokens(t, write(t, folder, "latin-1", "\"gr\xf6\xdfe\""), "gr\xf6\xdfe")
	wantTokens(t, write(t, folder, "commented", `"a#\"" # why`), `a#"`)
	wantTokens(t, write(t, folder, "windows@1", "\ufeff"+strings.ReplaceAll(text, "\n", "\r\n")), clean...)
	wantTokens(t, filepath.Join(folder, "clean@2"), slices.Insert(clean, 2, `a"b\c`)...)

	folder = t.TempDir()
	write(t, folder, "one", "raw\n")
	write(t, folder, "README", strings.Repeat("x", MaxToken+1))
	if warnings := wantTokens(t, folder, "raw\n"); !strings.Contains(warnings, "README: skipped") {
		t.Errorf("warnings %q", warnings)
	}
}

func TestOddLinesAreNamedAndCostNoOther(t *testing.T) {
	for _, c := range []struct{ line, token, warning string }{
		{`GET`, "", "expected"},
		{`"<cell/>`, "", "expected"},
		{`"GET",`, "", "nothing after"},
		{`"`, "", "expected"},
		{`"` + strings.Repeat("x", 1025) + `"`, "", "limit is 1024"},
		{`"a\r\n"`, "a\r\n", "backslash"},
		{`"a\x4"`, `a\x4`, "backslash"},
		{`"\d\"`, `\d\`, "backslash"},
	} {
		path := write(t, t.TempDir(), "odd.dict", "\"before\"\r\n\r\n"+c.line+"\r\n\"after\"")
		want := slices.DeleteFunc([]string{"before", c.token, "after"}, func(token string) bool { return token == "" })
		if got := wantTokens(t, path, want...); !strings.HasPrefix(got, path+":3: ") || !strings.Contains(got, c.warning) {
			t.Errorf("%.20s: warnings %q", c.line, got)
		}
	}
	got := wantTokens(t, write(t, t.TempDir(), "prose", strings.Repeat("word\n", 100)))
	if !strings.Contains(got, "90 more odd lines") || !strings.Contains(got, "gives no token") {
		t.Errorf("warnings %q", got)
	}
	if err := new(Dictionary).Load("absent@1", nil); err == nil {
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

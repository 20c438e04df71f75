package finding

import (
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"lurcher/internal/program"
	"lurcher/internal/store"
	"lurcher/internal/testprog/fixture"
)

var must = fixture.Must

var writeFile = fixture.File

func at(kind program.Kind, operator, file, function string) *store.Finding {
	return &store.Finding{ID: "0123abcd", Kind: kind, Operator: operator, Position: program.Position{File: file, Line: 1}, Function: function}
}

func TestSuppressionPatterns(t *testing.T) {
	wrap := at(program.UnsignedOverflow, "*", "/src/lib/größe.c", "ns::hash<int>(char const*)")
	copied := at(program.Memory, "", "/src/a.c", "load")
	copied.Stack = []store.Frame{{Function: "memcpy", Library: true}, {Function: "inflate", Module: "libz.so.1+0x10"}, {Function: "load"}}
	for _, c := range []struct {
		line    string
		finding *store.Finding
		want    bool
	}{
		{"unsigned-integer-overflow:größe.c", wrap, true},
		{"unsigned-integer-overflow:*/lib/*.c$", wrap, true},
		{"unsigned-integer-overflow:^ns::hash$", wrap, true},
		{"unsigned-integer-overflow:hash<int>(char const*)", wrap, true},
		{"unsigned-integer-overflow:^parser$", wrap, true},
		{"unsigned-overflow: hash  # wraps on purpose", wrap, true},
		{"finding:0123abcd", wrap, true},
		{"unsigned-integer-overflow:^hash", wrap, false},
		{"unsigned-integer-overflow:gr..e", wrap, false},
		{"signed-integer-overflow:*", wrap, false},
		{"vptr:*", wrap, false},
		{"undefined:a.c", at(program.Null, "load", "/src/a.c", "f"), true},
		{"vptr_check:Ring", &store.Finding{Kind: program.Vptr, Type: "Ring"}, true},
		{"vptr_check:Ring", &store.Finding{Kind: program.Vptr, Function: "Ring::f", Type: "Shape"}, false},
		{"bounds:a.c", at(program.ArrayBounds, "[]", "/src/a.c", "f"), true},
		{"integer-divide-by-zero:a.c", at(program.DivideByZero, "/", "/src/a.c", "f"), true},
		{"interceptor_name:memcpy", copied, true},
		{"interceptor_name:load", copied, false},
		{"interceptor_via_fun:load", copied, true},
		{"interceptor_via_lib:libz.so", copied, true},
		{"undefined:*", copied, false},
	} {
		filter, err := NewFilter(nil, []string{writeFile(t, "supp", c.line)})
		must(t, err)
		if got := filter.Silences(c.finding, "parser"); got != c.want {
			t.Errorf("%q silences: %v, want %v", c.line, got, c.want)
		}
	}
}

func TestSuppressionFilesAsEditorsSaveThem(t *testing.T) {
	const clean = "abort:größe.c\n\n# für später\nabort:last$\n"
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(clean)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for _, content := range []string{clean, "\ufeff" + clean, strings.ReplaceAll(clean, "\n", " \r\n"), strings.TrimSpace(clean), string(wide)} {
		filter, err := NewFilter(nil, []string{writeFile(t, "a b", content)})
		must(t, err)
		if !filter.Silences(at(program.Abort, "", "/größe.c", "f"), "") || !filter.Silences(at(program.Abort, "", "/a.c", "last"), "") ||
			filter.Silences(at(program.Abort, "", "/a.c", "lastly"), "") {
			t.Errorf("%q is misread", content)
		}
	}
}

func TestEnvironmentSilencesOnlyWraps(t *testing.T) {
	path := writeFile(t, "a b", "# ours\nleak:*\nunsigned-integer-overflow:a.c\nundefined:*\nmemory:*\nhang:*\nfinding:0\nnovel:*\nnonsense\n")
	t.Setenv("UBSAN_OPTIONS", "print_stacktrace=1:suppressions='a b':halt_on_error=0")
	t.Setenv("ASAN_OPTIONS", "suppressions=missing,suppressions='a b'")
	filter, err := NewFilter(nil, nil)
	must(t, err)
	notes := filter.AddEnvironment(filepath.Dir(path), nil)
	if len(notes) != 2 || !strings.Contains(notes[0], "not applied: 7;") || !strings.Contains(notes[1], "no file missing") {
		t.Errorf("the notes are %q", notes)
	}
	for _, kind := range Kinds {
		if got := filter.Silences(at(kind.Name, "+", "/a.c", "f"), ""); got != (kind.Name == program.UnsignedOverflow) {
			t.Errorf("%s is silenced: %v", kind.Name, got)
		}
	}
	harmful := at(program.UnsignedOverflow, "+", "/a.c", "f")
	if harmful.Severity = program.High; filter.Silences(harmful, "") {
		t.Error("a wrap that corrupts memory is silenced")
	}
}

func TestBadSuppressionIsNamedByLine(t *testing.T) {
	for line, want := range map[string]string{
		"overflow:a.c": `unknown suppression type "overflow"`,
		"hash.c":       "write type:pattern",
		"shift:":       "write type:pattern",
		"src:a.c":      "-fsanitize-ignorelist",
		"shift:\xe4.c": "save the file as UTF-8",
	} {
		path := writeFile(t, "supp", "# first\r\n\r\n"+line+"\r\n")
		if _, err := NewFilter(nil, []string{path}); err == nil || !strings.Contains(err.Error(), path+":3: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", line, err, want)
		}
	}
}

func TestChecksPickKinds(t *testing.T) {
	for names, want := range map[string]int{"shift": 1, "shift,memory": 2, "-hang": len(Kinds) - 1, "all,-hang,-shift": len(Kinds) - 2} {
		filter, err := NewFilter(strings.Split(names, ","), nil)
		must(t, err)
		kept := 0
		for _, row := range Kinds {
			kind := row.Name
			if !filter.Silences(at(kind, "", "", ""), "") {
				kept++
			}
		}
		if kept != want {
			t.Errorf("%s keeps %d kinds, want %d", names, kept, want)
		}
	}
	if _, err := NewFilter([]string{"overflow"}, nil); err == nil || !strings.Contains(err.Error(), "signed-overflow") {
		t.Errorf("an unknown kind gives %v", err)
	}
}

// FuzzSuppressions wants any file either refused by line, or read alike with other line ends.
func FuzzSuppressions(f *testing.F) {
	for _, seed := range []string{"shift:a.c\n", "undefined:^*$", "\xff\xfea\x00", "abort:(\\[\n#\n", "finding:^", "abort:\x00"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, content string) {
		path := writeFile(t, "supp", content)
		filter, err := NewFilter(nil, []string{path})
		if err != nil {
			if !strings.Contains(err.Error(), path+":") {
				t.Errorf("the error names no line: %v", err)
			}
			return
		}
		if strings.HasPrefix(content, "\xff\xfe") || strings.HasPrefix(content, "\xfe\xff") {
			return
		}
		windows, err := NewFilter(nil, []string{writeFile(t, "supp", strings.ReplaceAll(content, "\n", "\r\n"))})
		must(t, err)
		for _, row := range Kinds {
			kind := row.Name
			if finding := at(kind, "+", "/src/a.c", "f"); filter.Silences(finding, "p") != windows.Silences(finding, "p") {
				t.Errorf("CRLF changes the verdict on %s", kind)
			}
		}
	})
}

package compile

import (
	"slices"
	"strings"
	"testing"
)

func parse(line string) arguments { return parseArguments(strings.Fields(line), false) }

func TestCommandLinesAreUnderstood(t *testing.T) {
	for _, c := range []struct {
		line            string
		mode            mode
		sources, output string
	}{
		{"a.c b.cpp c.o -lm", linking, "a.c:c b.cpp:c++", ""},
		{"-c -MF dep.c -include pre.c -o out.c a.S", compileOnly, "a.S:assembler-with-cpp", "out.c"},
		{"-xc++ - -x none b.c -oout", linking, "-:c++ b.c:c", "out"},
		{"-c --output=x.o -- -odd.c", compileOnly, "-odd.c:c", "x.o"},
		{"-c -E a.c", noCode, "a.c:c", ""},
		{"-x c-header a.h -o a.h.pch", noCode, "", "a.h.pch"},
		{"-Xlinker a.o", linking, "", ""},
		{"-v", noCode, "", ""},
	} {
		args := parse(c.line)
		var sources []string
		for _, source := range args.sources() {
			sources = append(sources, source.name()+":"+source.language)
		}
		if got := strings.Join(sources, " "); args.mode() != c.mode || got != c.sources || args.output("") != c.output {
			t.Errorf("%s: mode %d, sources %q, output %q", c.line, args.mode(), got, args.output(""))
		}
	}
}

func TestResponseFileWords(t *testing.T) {
	got := splitWords([]byte("\ufeff-DA='1 2'\r\n\"b c\"\td\\ e \"it's\" f\\\\g"))
	if want := []string{"-DA=1 2", "b c", "d e", "it's", `f\g`}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWhatLurcherStandsInForIsRemoved(t *testing.T) {
	for _, c := range []struct {
		line, kept string
		harness    bool
	}{
		{"-fsanitize=address,fuzzer a.c", "-D" + fuzzingMacro + "=1 -fsanitize=address a.c", true},
		{"-fsanitize=fuzzer-no-link -flto=thin a.o", "a.o", false},
		{"-fsanitize=fuzzer -fno-sanitize=fuzzer", "-fno-sanitize=fuzzer", false},
		{"-lFuzzingEngine -fno-sanitize=fuzzer", "-fno-sanitize=fuzzer", true},
		{"a.o ../libFuzzer.a mylibFuzzer.a", "a.o mylibFuzzer.a", true},
	} {
		kept, harness := parse(c.line).forClang()
		if got := strings.Join(kept.words(), " "); got != c.kept || harness != c.harness {
			t.Errorf("%s: kept %q, harness %v", c.line, got, harness)
		}
	}
}

func TestOnlyLinuxOnX86(t *testing.T) {
	for line, allowed := range map[string]bool{
		"-mx32": false, "-mx32 -m64": true, "-m32": true, "--target=i686-linux-gnu": true, "--target=x86_64-linux-gnux32": false,
		"--target=aarch64-linux-gnu": false, "-target x86_64-w64-mingw32": false,
		"-target x86_64-unknown-linux-gnu": true,
	} {
		if err := parse(line).checkTarget(); (err == nil) != allowed {
			t.Errorf("%s: error %v", line, err)
		}
	}
}

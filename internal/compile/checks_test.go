package compile

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

// Clang's driver is the judge of which checks the bitcode gets.
func TestTheLastWordOnASanitizerHolds(t *testing.T) {
	for _, c := range []struct{ flags, on, off string }{
		{"", strings.Join(defaultChecks, " "), "alignment pointer-overflow"},
		{"-O0", "null", "object-size"},
		{"-fno-sanitize=all", "", strings.Join(defaultChecks, " ")},
		{"-fno-sanitize=undefined", "address unsigned-integer-overflow", "null vptr shift-base"},
		{"-fno-sanitize=all -fsanitize=shift -fno-sanitize=shift-base", "shift-exponent", "shift-base address"},
		{"-fsanitize=address,undefined,fuzzer-no-link -fno-sanitize=integer,null", "alignment float-cast-overflow bool", "null shift-base fuzzer-no-link"},
		{"-fsanitize=memory,nullability,implicit-conversion", "address nullability-arg implicit-integer-sign-change", "memory"},
		{"-fno-rtti -fno-strict-return", "vptr", "return"},
	} {
		job := run(t, "", append(parse("-O1 "+c.flags).sanitizerFlags(), "-O1", "-###", "-c", "-x", "c++", "-")...)
		var made []string
		if match := regexp.MustCompile(`"-fsanitize=([^"]*)"`).FindStringSubmatch(job); match != nil {
			made = strings.Split(match[1], ",")
		}
		for _, name := range strings.Fields(c.on + " " + c.off) {
			if want := slices.Contains(strings.Fields(c.on), name); slices.Contains(made, name) != want {
				t.Errorf("%s: %s is on: %v, want %v", c.flags, name, !want, want)
			}
		}
	}
}

func TestASanitizerThatIsNotMadeIsRefused(t *testing.T) {
	for flags, want := range map[string]string{
		"-fsanitize=undefined,thread":               "-fsanitize=thread is not a check that Lurcher makes: remove it, and run",
		"-flto -fsanitize=cfi-icall":                "-fsanitize=cfi-icall is not a check that Lurcher makes: remove it; the function",
		"-fsanitize=address,pointer-compare":        "-fsanitize=pointer-compare",
		"-fsanitize=undefind":                       "-fsanitize=undefind",
		"-fsanitize=thread -fno-sanitize=thread":    "",
		"-fsanitize=cfi-vcall -fno-sanitize=cfi":    "",
		"-fsanitize=leak,memory,safe-stack,integer": "",
	} {
		kept, _ := parse(flags).forClang()
		if err := kept.checkSanitizers(); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: error %v, want %q", flags, err, want)
		}
	}
}

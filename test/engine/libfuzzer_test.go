package engine

import (
	"crypto/sha1"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	toolchain "lurcher/internal/compile"
)

// prelude gives each script a corpus, the failing input as bug and in bad, and these functions.
const prelude = `
mkdir corpus bad new art; printf 'Q?' >corpus/seed; printf 'Q!' | tee bug >bad/bug
t() { "$TARGET" "$@" 2>log </dev/null; echo "status $?"; }
artifacts() { find . -name 'crash-*' -o -name 'leak-*' -o -name 'oom-*' -o -name 'timeout-*' -o -name 'unconfirmed-*' | sort; }
says() { grep -q -e "$1" log || { echo "the log lacks $1:"; cat log; }; }
named() { for file in "$@"; do [ "$(sha1sum <"$file")" = "${file##*/}  -" ] || echo "$file is misnamed"; done; }
`

type script struct{ name, text, want string }

// In want, HASH is the SHA-1 of the failing input.
var scripts = []script{
	{"abort", `t --bug=abort corpus; artifacts; says 'deadly signal'; says 'Base64: USE='; t --bug=abort -runs=0 corpus`,
		"status 77|./crash-HASH|status 0"},
	{"overflow", `t --bug=overflow -artifact_prefix=art/x- corpus; ls art; says 'AddressSanitizer: heap-buffer-overflow'`,
		"status 1|x-crash-HASH"},
	{"no folder", `echo '"Q!"' >words; t --bug=abort -dict=words -max_len=2 -exact_artifact_path=art/it -error_exitcode=9; cat art/*`, "status 9|Q!"},
	{"leak", `t --bug=leak corpus; artifacts; ASAN_OPTIONS=detect_leaks=0 t --bug=leak -runs=50 bad
		t --bug=leak -detect_leaks=0 -runs=50 -artifact_prefix=art/ bad; ls art | grep -c leak`, "status 77|./leak-HASH|status 0|status 1|0"},
	{"timeout", `t --bug=hang -timeout=1 corpus; artifacts`, "status 70|./timeout-HASH"},
	{"allocation", `t --bug=huge -malloc_limit_mb=30 corpus; artifacts; t --bug=huge bug`, "status 71|./oom-HASH|status 0"},
	{"memory", `t --bug=growth -rss_limit_mb=150 bad; artifacts`, "status 71|./oom-HASH"},
	{"recovered", `t --bug=wrap -runs=50 bad; t --bug=signed -runs=50 bad; says 'runtime error: signed'; artifacts`, "status 0|status 0"},
	{"fatal check", `t --bug=shift bad; UBSAN_OPTIONS=halt_on_error=1 t --bug=signed bad; artifacts`, "status 1|status 1|./crash-HASH"},
	{"own check", `ASAN_OPTIONS=strict_string_checks=1 t --bug=unended -runs=1 bad; artifacts`, "status 1|./crash-HASH"},
	{"folders", `printf 'too long a seed' >art/long; t --bug=long -runs=3000 -max_len=6 -seed=1 -print_final_stats=1 new corpus art
		says 'number_of_executed_units: 3000$'; says 'Done 3000 runs'; named new/*; ls corpus art; find new -type f -size +6c; grep -l '^r' new/*`,
		"status 0|art:|long||corpus:|seed"},
	{"files", `t --loud bug corpus/seed -runs=2; t --loud -max_len=1 bug; for bug in abort overflow leak exit overwrite; do t --bug=$bug bug; done; artifacts`,
		"size 2|size 2|size 2|size 2|status 0|size 1|status 0|status 77|status 1|status 77|status 77|status 77"},
	{"corpus only", `t -runs=0 --bug=exit corpus bad; artifacts; ls corpus`, "status 77|./crash-HASH|seed"},
	{"long artifact", `for size in 55 56 64 300; do printf "Q!%$((size - 2))s" >bad/bug; t -runs=0 --bug=abort --anywhere -artifact_prefix=art/ bad
		cmp bad/bug art/crash-$(sha1sum <bad/bug | cut -c-40); done | uniq`, "status 77"},
	{"merge", `printf ax >new/old; for input in a1 a22 b22 b333; do printf $input >bad/$input; done
		t --bug=abort -merge=1 new bad; named new/[0-9a-f]*; for file in new/*; do cat $file; echo; done | sort; artifacts`,
		"status 0|ax|b22|./crash-HASH"},
	{"minimise", `printf 'Q!123456' >big; t --bug=abort --anywhere -minimize_crash=1 -runs=3000 -exact_artifact_path=small big; cat small; echo
		t -minimize_crash=1 -runs=9 big; t --bug=abort --anywhere -minimize_crash=1 -runs=3000 big; grep -lx 'Q!' minimized-from-* | wc -l`,
		"status 0|Q!|status 1|status 0|1"},
	{"jobs", `t -jobs=2 -workers=2 --bug=abort bad; grep -c 'Test unit written' fuzz-*; artifacts; t -jobs=1 -workers=1 -runs=0 corpus`,
		"status 1|fuzz-0.log:1|fuzz-1.log:1|./crash-HASH|status 0"},
	{"fork", `t -fork=1 --bug=abort corpus; artifacts; rm crash-*
		t -fork=1 -ignore_crashes=1 -max_total_time=2 --bug=abort corpus bad >/dev/null; says 'fuzzed for\|^Done'; artifacts`,
		"status 77|./crash-HASH|./crash-HASH"},
	{"limits", `t -max_total_time=1 corpus; : >log; "$TARGET" corpus 2>log & until grep -q INITED log; do sleep 0.1; done; kill $!; wait $!; echo $?`,
		"status 0|72"},
	{"mistakes", `t missing; t -artifact_prefix=missing/ corpus; t -dict=missing corpus; t -merge=1 new missing
		t -no_such_flag=1 bug; says "unrecognized flag '-no_such_flag=1'"; t -help=1; says max_total_time`,
		"status 1|status 1|status 1|status 1|status 0|status 0"},
}

// check runs the script on a harness that has no lurcher on its PATH.
func (s script) check(t *testing.T, target string) {
	t.Helper()
	cmd := command(t, t.TempDir(), "timeout", "--signal=KILL", fmt.Sprint(patience.Seconds()), "bash", "-c", prelude+s.text)
	cmd.Env = append(os.Environ(), "TARGET="+target, "PATH=/usr/bin:/bin", "LC_ALL=C", "ASAN_OPTIONS=symbolize=0", "UBSAN_OPTIONS=symbolize=0", "LSAN_OPTIONS=")
	output, _ := cmd.CombinedOutput() // what it prints is all that counts
	want := strings.ReplaceAll(s.want, "HASH", fmt.Sprintf("%x", sha1.Sum([]byte("Q!"))))
	if diff := cmp.Diff(strings.Split(want, "|"), strings.Split(strings.TrimSpace(string(output)), "\n")); diff != "" {
		log, _ := os.ReadFile(filepath.Join(cmd.Dir, "log"))
		t.Errorf("%s: (-want +got)\n%s\n%s", filepath.Base(target), diff, log[max(0, len(log)-1500):])
	}
}

func linkDropIn(t *testing.T, compiler, name string, flags ...string) string {
	t.Helper()
	target := filepath.Join(t.TempDir(), name)
	run(t, command(t, "", compiler, append(flags, "-O1", "testdata/dropin.c", "-o", target)...))
	return target
}

func TestScriptsCannotTellLurcherFromLibFuzzer(t *testing.T) {
	clang, err := toolchain.FindClang()
	must(t, err)
	flags := []string{"-fsanitize=fuzzer,address,signed-integer-overflow,shift", "-fno-sanitize-recover=shift"}
	targets := []string{linkDropIn(t, clang.Path, "libfuzzer", flags...), linkDropIn(t, lurcher+"-cc", "with Lurcher", flags...)}
	for _, s := range scripts {
		t.Run(s.name, func(t *testing.T) {
			for _, target := range targets {
				s.check(t, target)
			}
		})
	}
}

func TestHarnessWithoutSanitizersGetsLurchers(t *testing.T) {
	target := linkDropIn(t, lurcher+"-cc", "plain", "-fsanitize=fuzzer")
	for _, s := range []script{
		{"fuzzing", `t --bug=overflow corpus; says heap-buffer-overflow; t --bug=overflow crash-*; says 'misbehave .*dropin.c:'; t --bug=signed -runs=50 bad; says signed-overflow`,
			"status 1|status 1|status 0"},
		{"files", `t --bug=leak bug; t --bug=leak -detect_leaks=0 bug; t --bug=abort bug; says 'misbehave .*dropin.c:'; t --bug=overflow -runs=0 bad; artifacts`,
			"status 77|status 0|status 77|status 1|./crash-HASH"},
		{"merge", `printf r >bad/rejected; t --bug=overflow -merge=1 new bad corpus; cat new/*; echo; artifacts`, "status 0|Q?|./crash-HASH"},
		{"ignored", `t --bug=overflow --anywhere -fork=2 -ignore_crashes=1 -runs=5000 new bad; artifacts | wc -l; grep -l '^Q!' new/*`, "status 0|1"},
		{"worse later", `printf 'Q!\010' >bad/bug; printf 'Q!\110.' >bad/worse; t --bug=index --anywhere -runs=1 bad; says heap-buffer-overflow`, "status 1"},
		{"standard input", `"$TARGET" --loud <bug 2>log; echo four | "$TARGET" --loud 2>log`, "size 2|size 5"},
		{"minimise", `printf 'Q!123456' >big; t --bug=overflow --anywhere -minimize_crash=1 big; cat minimized-from-*`, "status 0|Q!"},
	} {
		t.Run(s.name, func(t *testing.T) { s.check(t, target) })
	}
}

func TestHarnessWhoseLurcherIsGone(t *testing.T) {
	gone := filepath.Join(t.TempDir(), "lurcher-cc")
	run(t, command(t, "", "cp", lurcher, gone))
	target := linkDropIn(t, gone, "orphan", "-fsanitize=fuzzer")
	must(t, os.Remove(gone))
	script{text: `t --loud bug; says 'memory was not checked'; t corpus; says 'put it on PATH'; t -cleanse_crash=1 bug; says 'cannot do'
		PATH=$PATH:` + filepath.Dir(lurcher) + ` t --bug=abort bad`, want: "size 2|status 0|status 1|status 1|status 77"}.check(t, target)
}

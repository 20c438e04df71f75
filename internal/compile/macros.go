package compile

import (
	"fmt"
	"slices"

	"lurcher/internal/program"
)

// fuzzingMacro lets a source skip its checksums, so only a build that asks for a
// fuzzer may have it: any other may get installed.
const fuzzingMacro = "FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION"

// aflMacros are afl-cc's. They name symbols by asm labels, which need no header and clash
// with no declaration. Those that end in a semicolon or a brace do so in afl-cc too.
func aflMacros(word *program.Word) []string {
	return []string{
		"-D__AFL_COMPILER=1",
		"-D__AFL_HAVE_MANUAL_CONTROL=1",
		`-D__AFL_FUZZ_INIT()=long lurcher_read(int, void *, unsigned long) __asm__("read"); long lurcher_seek(int, long, int) __asm__("lseek"); ` +
			"static struct { long size; int filled; unsigned char data[1 << 20]; } lurcher_afl_input __attribute__((unused));",
		"-D__AFL_FUZZ_TESTCASE_BUF=(&lurcher_afl_input.data[0])",
		// The length may be asked for twice. Standard input is back at its start in each new pass.
		`-D__AFL_FUZZ_TESTCASE_LEN=__extension__({ if (!lurcher_afl_input.filled || lurcher_seek(0, 0, 1) == 0) { ` +
			`lurcher_afl_input.filled = 1; lurcher_afl_input.size = lurcher_read(0, lurcher_afl_input.data, sizeof lurcher_afl_input.data); } ` +
			`(unsigned)(lurcher_afl_input.size < 0 ? 0 : lurcher_afl_input.size); })`,
		"-D__AFL_COVERAGE()=extern int lurcher_afl_selective;",
		"-D__AFL_LSAN_OFF()={ " + pointerTo(word, "__lsan_disable", "void", "void", true) + "if (lurcher_call) lurcher_call(); }",
		"-D__AFL_LSAN_ON()={ " + pointerTo(word, "__lsan_enable", "void", "void", true) + "if (lurcher_call) lurcher_call(); }",
		"-D__AFL_LEAK_CHECK()={ int lurcher_leaks; { " + pointerTo(word, "__lsan_do_recoverable_leak_check", "int", "void", true) +
			"lurcher_leaks = lurcher_call ? lurcher_call() : 0; } if (lurcher_leaks > 0) { " + pointerTo(word, "_exit", "void", "int", false) + "lurcher_call(23); } }",
	}
}

// aflMacrosAlone make the user's own program do what afl-cc's does when no fuzzer runs it.
func (args arguments) aflMacrosAlone() []string {
	word := args.word()
	return append(aflMacros(word),
		"-D__AFL_INIT()=((void)0)",
		"-D__AFL_LOOP(n)=__extension__({ static int lurcher_runs; (void)(n); !lurcher_runs++; })",
		"-D__AFL_COVERAGE_START_OFF()=extern int lurcher_afl_starts_off;",
		"-D__AFL_COVERAGE_ON()=((void)0)",
		"-D__AFL_COVERAGE_OFF()=((void)0)",
		"-D__AFL_COVERAGE_DISCARD()=((void)0)",
		"-D__AFL_COVERAGE_SKIP()=__extension__({ "+pointerTo(word, "exit", "void", "int", false)+"lurcher_call(0); })",
	)
}

// aflMacrosDerived make the bitcode call the runtime, or functions that package instrument replaces.
var aflMacrosDerived = []string{
	`-D__AFL_INIT()=__extension__({ void lurcher_init(void) __asm__("__afl_manual_init"); lurcher_init(); })`,
	`-D__AFL_LOOP(n)=__extension__({ int lurcher_loop(unsigned) __asm__("__afl_persistent_loop"); lurcher_loop(n); })`,
	"-D__AFL_COVERAGE_START_OFF()=__attribute__((weak, used)) int __afl_selective_coverage_start_off = 1;",
	"-D__AFL_COVERAGE_ON()=" + callOf("__afl_coverage_on"),
	"-D__AFL_COVERAGE_OFF()=" + callOf("__afl_coverage_off"),
	"-D__AFL_COVERAGE_DISCARD()=" + callOf("__afl_coverage_discard"),
	"-D__AFL_COVERAGE_SKIP()=" + callOf("__afl_coverage_skip"),
}

func callOf(symbol string) string {
	return fmt.Sprintf(`__extension__({ void lurcher%[1]s(void) __asm__("%[1]s") __attribute__((nothrow)); lurcher%[1]s(); })`, symbol)
}

// pointerTo defines lurcher_call, which is null if an optional function is not
// linked. In an unnamed namespace, a declaration would be of a function of its own.
func pointerTo(word *program.Word, symbol, result, parameter string, optional bool) string {
	code := fmt.Sprintf(word.LoadAddress, symbol)
	if optional {
		code = ".weak " + symbol + "; " + code
	}
	return fmt.Sprintf(`%s (*lurcher_call)(%s); __asm__("%s" : "=r"(lurcher_call)); `, result, parameter, code)
}

// preprocesses tells whether clang has a use for -D. It warns of one that it has not.
func (args arguments) preprocesses() bool {
	return !args.has("-cc1", "-cc1as") && slices.ContainsFunc(args, func(arg argument) bool {
		return slices.Contains([]string{"c", "c++", "c-header", "c++-header", "c++-module", "assembler-with-cpp"}, arg.language) ||
			arg.name() == "-" && arg.language == ""
	})
}

// macros gives the definitions to put before the user's own.
func (args arguments) macros() []string {
	if !args.preprocesses() {
		return nil
	}
	return args.aflMacrosAlone()
}

// withFuzzingMacro puts the definition first, where a -U cancels it. It yields to
// the user's own, which clang would call a redefinition.
func (args arguments) withFuzzingMacro() arguments {
	defines := func(arg argument) bool {
		return arg.is("-D*") && argument{words: []string{arg.value("-D")}}.is(fuzzingMacro, fuzzingMacro+"=*")
	}
	if !args.preprocesses() || slices.ContainsFunc(args, defines) {
		return args
	}
	return append(arguments{{words: []string{"-D" + fuzzingMacro + "=1"}}}, args...)
}

package compile

import (
	"os"
	"regexp"
	"slices"
	"strings"
)

// engineArchive matches the libraries that $LIB_FUZZING_ENGINE may name.
var engineArchive = regexp.MustCompile(`(^|/)lib(FuzzingEngine|Fuzzer|AFLDriver|clang_rt\.fuzzer(-x86_64|-i386)?)\.a$`)

// forClang removes what Lurcher stands in for, and tells whether a fuzzing
// engine was asked for. Link-time optimisation goes too: its objects are not
// ELF, so they could not carry a section.
func (args arguments) forClang() (kept arguments, harness bool) {
	for _, arg := range args.without("-flto", "-flto=*", "-flto-jobs=*", "-ffat-lto-objects", "-fthinlto-index=*",
		"-fwhole-program-vtables", "-fvirtual-function-elimination", "-fsplit-lto-unit", "-funified-lto") {
		switch {
		case arg.is("-fsanitize=*"):
			names := slices.DeleteFunc(arg.sanitizerNames(), func(name string) bool { return name == "fuzzer" || name == "fuzzer-no-link" })
			if len(names) == 0 {
				continue
			}
			arg.words = []string{"-fsanitize=" + strings.Join(names, ",")}
		case arg.is("-l*") && arg.value("-l") == "FuzzingEngine", arg.input && engineArchive.MatchString(arg.name()):
			harness = true
			continue
		}
		kept = append(kept, arg)
	}
	fuzzer := args.sanitizes(false, "fuzzer")
	if fuzzer || args.sanitizes(false, "fuzzer-no-link") {
		kept = kept.withFuzzingMacro()
	}
	return kept, harness || fuzzer
}

func (args arguments) optimises() bool {
	arg, found := args.last("-O*")
	return found && !arg.is("-O0")
}

// forOneSource keeps the options that shape a source's code, and drops inputs,
// outputs and other instrumentation.
func (args arguments) forOneSource() arguments {
	kept := args.without("-c", "--compile", "-o*", "--output*", "-x*", "--language*", "--", "-v", "-H", "-M*", "-Wp,-M*",
		"--write-*", "-save-temps*", "--save-temps*", "-save-stats*", "-serialize-diagnostics", "--serialize-diagnostics",
		"-ftime-trace*", "-fstack-usage", "-fsave-optimization-record*", "-foptimization-record-*", "-fmodule-output*",
		"-g*", "-fdebug-*", "-ffile-compilation-dir=*", "-fembed-bitcode*",
		"--coverage", "-coverage", "-ftest-coverage", "-fprofile-*", "-fcs-profile-*", "-fcoverage-*", "-p", "-pg",
		"-finstrument-function*", "-fxray-*", "-fsplit-stack", "-fstack-protector*", "-ftrapv", "-ftrapv-handler*",
		"-fsanitize=*", "-fno-sanitize=*", "-fsanitize-trap*", "-fsanitize-coverage*", "-fsanitize-minimal-runtime", "-fsanitize-stats",
		"-fsanitize-undefined-trap-on-error", "-fsanitize-undefined-strip-path-components=*", "-fno-sanitize-recover*",
		"-fsanitize-skip-hot-cutoff=*", "-fsanitize-annotate-debug-info*")
	return slices.DeleteFunc(kept, func(arg argument) bool { return arg.input })
}

// forBitcode gives the options that make a source's unoptimised bitcode, with checks.
func (args arguments) forBitcode() []string {
	words := slices.Concat(aflMacros(args.word()), aflMacrosDerived)
	for options := args.forOneSource(); len(options) > 0; options = options[1:] {
		// A precompiled header holds other options than ours, so read its source.
		switch arg := options[0]; {
		case arg.is("-Xclang") && arg.value("") == "-include-pch" && len(options) > 1:
			options = options[1:]
		case arg.is("-include") && (exists(arg.value("")+".pch") || exists(arg.value("")+".gch")):
			words = append(words, "-Xclang", "-include", "-Xclang", arg.value(""))
		case arg.is("-include-pch"):
			words = append(words, "-Xclang", "-fno-validate-pch", arg.name(), arg.value(""))
		case arg.is("-ffile-prefix-map=*"):
			// __FILE__ stays as the user wants it, while positions name real files.
			words = append(words, "-fmacro-prefix-map="+arg.value("-ffile-prefix-map"))
		default:
			words = append(words, arg.words...)
		}
	}
	words = append(words, args.sanitizerFlags()...)
	if !args.optimises() {
		// At -O0 clang would forbid all later optimisation. Headers still see -O0.
		words = append(words, "-O2", "-U__OPTIMIZE__", "-D__NO_INLINE__")
	}
	// Fortified calls would end the run before ASan could say what went wrong.
	return append(words, "-Wp,-U_FORTIFY_SOURCE", "-fno-strict-aliasing", "-fno-stack-protector",
		lineTables, "-fdebug-info-for-profiling", "-emit-llvm", "-Xclang", "-disable-llvm-passes")
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

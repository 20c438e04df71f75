package suite

import (
	"context"
	"fmt"
	"path/filepath"
)

// Flavour is one way of compiling a target.
type Flavour string

// The flavours.
const (
	Plain       Flavour = "plain"     // clang -O2
	WithLurcher Flavour = "lurcher"   // lurcher cc -O2
	AFL         Flavour = "afl"       // AFL++'s main program, with ASan
	AFLPlain    Flavour = "afl-plain" // the same without ASan
	CmpLog      Flavour = "cmplog"    // AFL++'s comparison logger
	LibFuzzer   Flavour = "libfuzzer" // with ASan; harnesses only
	// AFLChecks is the system's AFL++ with Lurcher's checks and no ASan, so that two executors do the same work.
	AFLChecks Flavour = "afl-checks"
	Address   Flavour = "address"   // the judge of bugs and leaks
	Undefined Flavour = "undefined" // the judge of uninitialised reads and undefined behaviour
	Coverage  Flavour = "coverage"  // the judge of branches
	Valgrind  Flavour = "valgrind"  // the judge of uninitialised reads beside libraries without MSan
)

// Clang is the C compiler behind every flavour.
const Clang = "clang-19"

const (
	clangxx = "clang++-19"

	// afl-cc always defines this, so every flavour must, to build the same code.
	fuzzingMode = "-DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION"
	// aflTokens is the dictionary that afl-cc collects beside the programs.
	aflTokens = "tokens.dict"
	// wholeStacks keeps every frame, and gives a function one name whether it is inlined or not.
	wholeStacks = " -gline-tables-only -fdebug-info-for-profiling -fno-omit-frame-pointer -fno-optimize-sibling-calls"
)

var compilerFlags = map[Flavour]string{
	Plain:       "-O2",
	WithLurcher: "-O2",
	AFL:         "-O2 -g0",
	AFLPlain:    "-O2 -g0",
	CmpLog:      "-O2 -g0",
	LibFuzzer:   "-O2 -fsanitize=address,fuzzer-no-link",
	// The minimal runtime makes a failed check cheap, while its handler's block is new coverage.
	AFLChecks: "-O2 -fsanitize-minimal-runtime " +
		"-fsanitize=array-bounds,shift,signed-integer-overflow,unsigned-integer-overflow,integer-divide-by-zero",
	Address: "-O1 -fsanitize=address" + wholeStacks,
	// These are OSS-Fuzz's checks, less unsigned wrap-around, which is legal, and
	// object-size, which needs the optimiser. The optimiser would hide uninitialised reads.
	Undefined: "-O0 -fsanitize=array-bounds,bool,builtin,enum,function,integer-divide-by-zero,null,return," +
		"returns-nonnull-attribute,shift,signed-integer-overflow,unreachable,vla-bound,vptr" + wholeStacks,
	Valgrind: "-O0 -gdwarf-4",
	// Relocated counters can live in a shared file, which outlasts a crash.
	Coverage: "-O1 -fprofile-instr-generate -fcoverage-mapping -mllvm -runtime-counter-relocation",
}

// flags are a flavour's compiler flags for one target.
func (f Flavour) flags(target Target) string {
	flags := target.recipe.withWordFlags(compilerFlags[f] + " " + fuzzingMode)
	if f == Undefined && !target.UsesLibstdcxx && !target.IsNarrow() { // MSan has no 32-bit runtime
		// Without the last flag, merely passing an uninitialised value would count.
		flags += " -fsanitize=memory -fno-sanitize-memory-param-retval"
	}
	return flags
}

// Compilers returns the environment that makes a script build a target in one
// flavour. What the compiler collects on the side goes to the folder out.
func (b *Builder) Compilers(ctx context.Context, target Target, flavour Flavour, out string) ([]string, error) {
	cc, cxx, engine := Clang, clangxx, "-fsanitize=fuzzer"
	var env []string
	var err error
	switch flavour {
	case WithLurcher:
		var lurcher string
		lurcher, err = b.Lurcher(ctx)
		cc, cxx = lurcher+" cc", lurcher+" c++"
	case AFL, AFLPlain, CmpLog:
		var tools string
		tools, err = b.AFLTools(ctx)
		cc, cxx = filepath.Join(tools, "afl-clang-fast"), filepath.Join(tools, "afl-clang-fast++")
		env = map[Flavour][]string{
			AFL:    {"AFL_USE_ASAN=1", "AFL_LLVM_DICT2FILE=" + filepath.Join(out, aflTokens)},
			CmpLog: {"AFL_LLVM_CMPLOG=1"},
		}[flavour]
	case AFLChecks:
		cc, cxx = "afl-clang-fast", "afl-clang-fast++"
	case LibFuzzer:
	case Plain, Address, Undefined, Coverage, Valgrind:
		engine, err = b.CompileHelper(ctx, harnessMain, append(target.WordFlags(), "-c")...)
	default:
		err = fmt.Errorf("no flavour %q", flavour)
	}
	flags := flavour.flags(target)
	return append(env, "CC="+cc, "CXX="+cxx, "CFLAGS="+flags, "CXXFLAGS="+flags, "LIB_FUZZING_ENGINE="+engine,
		// Some builds run what they have compiled.
		"AFL_QUIET=1", "ASAN_OPTIONS=detect_leaks=0", "LLVM_PROFILE_FILE=/dev/null"), err
}

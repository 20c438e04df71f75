package main

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
)

// Flavour is one way of compiling a target.
type Flavour string

// The flavours.
const (
	Plain       Flavour = "plain"     // clang -O2
	WithLurcher Flavour = "lurcher"   // lurcher cc -O2
	AFL         Flavour = "afl"       // the peer's main program
	CmpLog      Flavour = "cmplog"    // the peer's comparison logger
	Coverage    Flavour = "coverage"  // the neutral judge of branches
	Sanitizer   Flavour = "sanitizer" // the neutral judge of bugs
)

var flavours = []Flavour{Plain, WithLurcher, AFL, CmpLog, Coverage, Sanitizer}

const (
	clang   = "clang-19"
	clangxx = "clang++-19"

	// sanitizerChecks are those that Lurcher has. All recover by default.
	sanitizerChecks = "-fsanitize=array-bounds,shift,signed-integer-overflow,unsigned-integer-overflow,integer-divide-by-zero"
	// afl-cc always defines this, so every flavour must, to build the same code.
	fuzzingMode = "-DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION"
	// aflTokens is the dictionary that afl-cc collects in a build's folder.
	aflTokens = "tokens.dict"
)

// compilers returns the environment that makes a recipe, run in the folder
// work, build this flavour.
func (c *Cache) compilers(ctx context.Context, flavour Flavour, work string) ([]string, error) {
	cc, cxx, flags, engine := clang, clangxx, "-O2", "-fsanitize=fuzzer"
	var env []string
	switch flavour {
	case Plain:
	case WithLurcher:
		lurcher, err := c.Lurcher(ctx)
		if err != nil {
			return nil, err
		}
		cc, cxx = lurcher+" cc", lurcher+" c++"
	case AFL, CmpLog:
		// These are the settings that afl-cc recommends. The minimal runtime
		// makes a failed check cheap, while its handler's block is new coverage.
		cc, cxx = "afl-clang-fast", "afl-clang-fast++"
		flags = "-O2 -fsanitize-minimal-runtime " + sanitizerChecks
		env = []string{"AFL_QUIET=1", "AFL_LLVM_DICT2FILE=" + filepath.Join(work, aflTokens)}
		if flavour == CmpLog {
			env[1] = "AFL_LLVM_CMPLOG=1"
		}
	case Coverage:
		// Relocated counters can live in a shared file, which outlasts a crash.
		flags = "-O1 -fprofile-instr-generate -fcoverage-mapping -mllvm -runtime-counter-relocation"
		env = []string{"LLVM_PROFILE_FILE=/dev/null"}
	case Sanitizer:
		flags = "-O1 -gline-tables-only -fsanitize=address " + sanitizerChecks
		env = []string{"ASAN_OPTIONS=detect_leaks=0"}
	default:
		return nil, fmt.Errorf("no flavour %q", flavour)
	}
	if cc == clang {
		var err error
		if engine, err = c.compileSupport(ctx, "harness_main.c", "harness_main.o", "-c"); err != nil {
			return nil, err
		}
	}
	flags += " " + fuzzingMode
	return append(env, "CC="+cc, "CXX="+cxx, "CFLAGS="+flags, "CXXFLAGS="+flags, "LIB_FUZZING_ENGINE="+engine), nil
}

// compileSupport compiles a C file of testdata/ without instrumentation.
func (c *Cache) compileSupport(ctx context.Context, source, product string, flags ...string) (string, error) {
	file, err := c.support("testdata/" + source)
	if err != nil {
		return "", err
	}
	digest, err := digestFile(file)
	if err != nil {
		return "", err
	}
	dir := c.Path("support", digest)
	product = filepath.Join(dir, product)
	return product, once(dir, func() error {
		_, err := output(exec.CommandContext(ctx, clang,
			append(flags, "-O2", "-fPIC", "-Wall", "-Wextra", "-Werror", file, "-o", product)...))
		return err
	})
}

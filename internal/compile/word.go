package compile

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"lurcher/internal/program"
)

// linuxOnX86 matches the supported targets. Its group is set for those with 32 bits.
var linuxOnX86 = regexp.MustCompile(`^(?:x86_64|amd64|(i[3-6]86))-.*linux`)

func (args arguments) target() (triple string, found bool) {
	arg, found := args.last("-target", "--target=*")
	if !found {
		return "", false
	}
	return arg.value("--target"), true
}

// checkTarget refuses code for anything but x86-64 and i386.
func (args arguments) checkTarget() error {
	if arg, found := args.last("-m16", "-m32", "-mx32", "-m64"); found && arg.is("-m16", "-mx32") {
		return fmt.Errorf("%s is not supported: build for x86-64, or with -m32", arg.name())
	}
	if triple, found := args.target(); found && (!linuxOnX86.MatchString(triple) || strings.HasSuffix(triple, "x32")) {
		return fmt.Errorf("the target %s is not supported: build for Linux on x86-64, or with -m32", triple)
	}
	return nil
}

// word is what the options build for. As in clang, -m32 and -m64 outrank the target.
func (args arguments) word() *program.Word {
	arg, found := args.last("-m32", "-m64")
	triple, _ := args.target()
	if parts := linuxOnX86.FindStringSubmatch(triple); found && arg.is("-m32") || !found && parts != nil && parts[1] != "" {
		return program.Word32
	}
	return program.Word64
}

// Check32 builds a small 32-bit program in C or C++. The error names the packages that this lacks.
func (c Clang) Check32(ctx context.Context, cxx bool) error {
	language, source := "c", "#include <errno.h>\n#include <stdio.h>\nint main(void) { return errno; }\n"
	missing := "the 32-bit C library is missing: run 'apt-get install libc6-dev-i386 gcc-multilib'"
	if cxx {
		if err := c.Check32(ctx, false); err != nil {
			return fmt.Errorf("%w, and for C++ also g++-multilib", err)
		}
		language, source = "c++", "#include <cstddef>\nint main() { delete new int; }\n"
		missing = "the 32-bit C++ library is missing: run 'apt-get install g++-multilib', which brings lib32stdc++"
	}
	_, err := c.Output(ctx, cxx, []byte(source), program.Word32.Flag, "-o", "/dev/null", "-x", language, "-")
	if err == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	return fmt.Errorf("clang cannot build with -m32, since %s", missing)
}

// explainFailure adds to clang's complaints, which name only some file, that a package is missing.
func (c *compiler) explainFailure(ctx context.Context) {
	if c.args.word() != program.Word32 || c.Stderr == nil || c.args.has("--sysroot*", "-nostdinc", "-nostdlib") {
		return
	}
	cxx := c.CXX
	for _, source := range c.args.sources() {
		cxx = cxx || strings.HasPrefix(source.language, "c++")
	}
	if err := c.clang.Check32(ctx, cxx); err != nil && ctx.Err() == nil {
		fmt.Fprintln(c.Stderr, "lurcher:", err)
	}
}

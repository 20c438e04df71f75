package compile

import (
	"context"
	"slices"
	"strings"
)

// sanitizers are what the bitcode is compiled with, each with the groups that
// include it. "address" only marks the functions that ASan may instrument later,
// so that ignore lists and no_sanitize attributes hold for it too.
var sanitizers = []struct{ name, groups string }{
	{"address", ""},
	{"signed-integer-overflow", "undefined integer"},
	{"unsigned-integer-overflow", "integer"},
	{"shift-base", "undefined integer shift"},
	{"shift-exponent", "undefined integer shift"},
	{"array-bounds", "undefined bounds"},
	{"integer-divide-by-zero", "undefined integer"},
}

// sanitizerFlags turn on those of our sanitizers that the options leave on. Of a
// -fsanitize and a -fno-sanitize, the later one holds.
func (args arguments) sanitizerFlags() (flags []string) {
	for _, sanitizer := range sanitizers {
		if args.sanitizes(true, append(strings.Fields(sanitizer.groups), sanitizer.name)...) {
			flags = append(flags, "-fsanitize="+sanitizer.name)
		}
	}
	return flags
}

// sanitizes follows the options that name a sanitizer by one of its names.
func (args arguments) sanitizes(on bool, names ...string) bool {
	for _, arg := range args {
		if !arg.is("-fsanitize=*", "-fno-sanitize=*") {
			continue
		}
		_, list, _ := strings.Cut(arg.name(), "=")
		if slices.ContainsFunc(strings.Split(list, ","), func(name string) bool { return name == "all" || slices.Contains(names, name) }) {
			on = arg.is("-fsanitize=*")
		}
	}
	return on
}

// wraps tells whether the options define signed overflow, as this clang reads them.
func (args arguments) wraps(clang Clang) bool {
	// Before clang 20, -fwrapv and its negation outrank the other pair wherever they stand.
	const lastOneHolds = 20
	arg, found := args.last("-fwrapv", "-fno-wrapv")
	if !found || clang.Version >= lastOneHolds {
		arg, found = args.last("-fwrapv", "-fno-wrapv", "-fstrict-overflow", "-fno-strict-overflow")
	}
	direct := slices.ContainsFunc(args, func(arg argument) bool { return arg.is("-Xclang") && arg.value("") == "-fwrapv" })
	return (direct || found && arg.is("-fwrapv", "-fno-strict-overflow")) && !args.has("-ftrapv")
}

// Bitcode compiles C text with its checks, as `lurcher cc -O2` does for a frame.
func (c Clang) Bitcode(ctx context.Context, source string) ([]byte, error) {
	args := parseArguments([]string{"-O2"}, false)
	return c.Output(ctx, false, []byte(source), append(args.forBitcode(), "-w", "-c", "-o", "-", "-x", "c", "-")...)
}

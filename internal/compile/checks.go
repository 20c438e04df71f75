package compile

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// defaultChecks are what the bitcode is compiled with. "address" only marks the
// functions that ASan may instrument later, so that ignore lists and no_sanitize
// attributes hold for it too.
var defaultChecks = strings.Fields(`address array-bounds bool builtin enum function integer-divide-by-zero null object-size return
	returns-nonnull-attribute shift-base shift-exponent signed-integer-overflow unreachable unsigned-integer-overflow vla-bound vptr`)

// optionalChecks are the other checks, and the groups, that -fsanitize= adds to the
// bitcode. What local-bounds finds is a memory error, and objc-cast has no use in C or C++.
var optionalChecks = strings.Fields(`alignment float-cast-overflow float-divide-by-zero implicit-bitfield-conversion
	implicit-integer-sign-change implicit-signed-integer-truncation implicit-unsigned-integer-truncation local-bounds nonnull-attribute
	nullability-arg nullability-assign nullability-return objc-cast pointer-overflow unsigned-shift-base
	bounds implicit-conversion implicit-integer-arithmetic-value-change implicit-integer-conversion implicit-integer-truncation
	integer nullability shift undefined undefined-trap`)

// noChecks need nothing in the bitcode: Lurcher does their work in its own way, or
// they harden a program and report nothing.
var noChecks = strings.Fields(`fuzzer fuzzer-no-link leak memory safe-stack scudo shadow-call-stack`)

func isCheck(name string) bool {
	return slices.Contains(defaultChecks, name) || slices.Contains(optionalChecks, name)
}

// sanitizerNames lists the names in a -fsanitize= or -fno-sanitize= option.
func (a argument) sanitizerNames() []string {
	if !a.is("-fsanitize=*", "-fno-sanitize=*") {
		return nil
	}
	_, list, _ := strings.Cut(a.name(), "=")
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' })
}

// checkSanitizers refuses a sanitizer whose reports a campaign would not make.
func (args arguments) checkSanitizers() error {
	for _, arg := range args {
		for _, name := range arg.sanitizerNames() {
			family, _, _ := strings.Cut(name, "-")
			if !arg.is("-fsanitize=*") || isCheck(name) || slices.Contains(noChecks, name) || !args.sanitizes(false, name, family) {
				continue
			}
			mend := "remove it, and run the campaign's corpus on a program that clang has built with it"
			switch {
			case name == "all":
				mend = "name the checks or their groups, such as undefined"
			case strings.HasSuffix(family, "cfi"):
				mend = "remove it; the function and vptr checks, which are always made, find such calls and casts"
			case strings.HasSuffix(name, "address"):
				mend = "remove it; memory errors are always looked for"
			}
			return fmt.Errorf("-fsanitize=%s is not a check that Lurcher makes: %s", name, mend)
		}
	}
	return nil
}

// sanitizerFlags turn on the default checks, and then repeat the user's words on
// checks in their order. So clang decides what a group holds, and the last word holds.
func (args arguments) sanitizerFlags() []string {
	flags := []string{"-fsanitize=" + strings.Join(defaultChecks, ",")}
	if arg, found := args.last("-fstrict-return", "-fno-strict-return"); found && arg.is("-fno-strict-return") {
		flags = append(flags, "-fno-sanitize=return")
	}
	for _, arg := range args {
		option, _, _ := strings.Cut(arg.name(), "=")
		for _, name := range arg.sanitizerNames() {
			if isCheck(name) || name == "all" {
				flags = append(flags, option+"="+name)
			}
		}
	}
	if !args.optimises() {
		flags = append(flags, "-fno-sanitize=object-size") // as in clang
	}
	// From clang 21 on, the group does not hold vptr.
	if !args.checksVptr() {
		flags = append(flags, "-fno-sanitize=vptr")
	} else if args.borrowsRTTI() {
		// The classes get their type information, while the source still sees none.
		flags = append(flags, "-frtti", "-Xclang", "-fno-rtti-data", "-U__GXX_RTTI", "-U__cpp_rtti")
	}
	return flags
}

func (args arguments) checksVptr() bool { return args.sanitizes(true, "vptr", "undefined") }

// borrowsRTTI tells whether the bitcode has type information only for the vptr check.
func (args arguments) borrowsRTTI() bool {
	arg, found := args.last("-frtti", "-fno-rtti")
	return found && arg.is("-fno-rtti") && args.checksVptr()
}

// sanitizes follows the options that name a sanitizer by one of its names.
func (args arguments) sanitizes(on bool, names ...string) bool {
	for _, arg := range args {
		if slices.ContainsFunc(arg.sanitizerNames(), func(name string) bool { return name == "all" || slices.Contains(names, name) }) {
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

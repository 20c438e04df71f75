package finding

import (
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"lurcher/internal/program"
	"lurcher/internal/store"
	"lurcher/internal/textfile"
)

// rule is one line of a suppression file, "type:pattern".
type rule struct {
	// subjects lists the names of a finding that the pattern is tried on.
	subjects subjects
	pattern  *regexp.Regexp
}

type subjects func(finding *store.Finding, programName string) []string

func (r rule) matches(finding *store.Finding, programName string) bool {
	return slices.ContainsFunc(r.subjects(finding, programName), r.pattern.MatchString)
}

// ofKinds selects findings of some kinds by file, function or program, as UBSan does.
func ofKinds(kinds ...program.Kind) subjects {
	return func(finding *store.Finding, programName string) []string {
		if !slices.Contains(kinds, finding.Kind) {
			return nil
		}
		return []string{finding.File, finding.Function, BareName(finding.Function), programName}
	}
}

// ofOperator narrows a selection to the checks of left shifts, or to all others.
func ofOperator(selected subjects, leftShift bool) subjects {
	return func(finding *store.Finding, programName string) []string {
		if (finding.Operator == "<<") != leftShift {
			return nil
		}
		return selected(finding, programName)
	}
}

// inLibrary selects memory errors inside a library call by their frames, as ASan does.
func inLibrary(names func(depth int, frame store.Frame) string) subjects {
	return func(finding *store.Finding, _ string) []string {
		if finding.Kind != program.Memory || len(finding.Stack) == 0 || !finding.Stack[0].Library {
			return nil
		}
		var all []string
		for depth, frame := range finding.Stack {
			if name := names(depth, frame); name != "" {
				all = append(all, name)
			}
		}
		return all
	}
}

// foreignTypes are the sanitizers' other suppression types. A project's file may
// hold them, and they concern nothing that Lurcher reports.
const foreignTypes = `alignment bool builtin called_from_lib cfi deadlock enum float-cast-overflow
float-divide-by-zero function implicit-bitfield-conversion implicit-conversion implicit-integer-sign-change
implicit-integer-truncation implicit-signed-integer-truncation implicit-signed-integer-truncation-or-sign-change
implicit-unsigned-integer-truncation invalid-builtin-use invalid-objc-cast leak mutex nonnull-attribute null
nullability-arg nullability-assign nullability-return object-size odr_violation pointer-overflow race race_top
return returns-nonnull-attribute signal thread unreachable unsigned-shift-base vla-bound vptr vptr_check`

// subjectsOf gives the meaning of a suppression type, or nil if it has none.
func subjectsOf(name string) subjects {
	switch name {
	case "signed-integer-overflow":
		return ofOperator(ofKinds(program.SignedOverflow), false)
	case "unsigned-integer-overflow":
		return ofKinds(program.UnsignedOverflow)
	case "integer-divide-by-zero":
		return ofKinds(program.DivideByZero)
	case "bounds", "local-bounds":
		return ofKinds(program.ArrayBounds)
	case "shift-exponent":
		return ofKinds(program.Shift)
	case "shift-base":
		return ofOperator(ofKinds(program.SignedOverflow), true)
	case "undefined":
		return ofKinds(program.SignedOverflow, program.DivideByZero, program.Shift, program.ArrayBounds)
	case "interceptor_via_fun":
		return inLibrary(func(_ int, frame store.Frame) string { return frame.Function })
	case "interceptor_via_lib":
		return inLibrary(func(_ int, frame store.Frame) string { return strings.Split(frame.Module, "+0x")[0] })
	case "interceptor_name":
		return inLibrary(func(depth int, frame store.Frame) string {
			if depth > 0 {
				return ""
			}
			return frame.Function
		})
	case "finding":
		return func(finding *store.Finding, _ string) []string { return []string{finding.ID} }
	}
	if slices.Contains(KindNames(), name) {
		return ofKinds(program.Kind(name))
	}
	if slices.Contains(strings.Fields(foreignTypes), name) {
		return ofKinds()
	}
	return nil
}

func (f *Filter) readSuppressions(path string) error {
	err := textfile.ReadLines(path, func(line string) error {
		if strings.HasPrefix(line, "#") {
			return nil
		}
		parsed, err := parseRule(line)
		f.rules = append(f.rules, parsed)
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("suppressions: %w: correct the path in --suppressions, UBSAN_OPTIONS or ASAN_OPTIONS", err)
	} else if err != nil {
		return fmt.Errorf("suppressions: %w", err)
	}
	return nil
}

func parseRule(line string) (rule, error) {
	const longestQuote = 60
	// No name holds " #", so it can only start a comment.
	line, _, _ = strings.Cut(strings.ReplaceAll(line, "\t", " "), " #")
	name, pattern, _ := strings.Cut(line, ":")
	name, pattern = strings.ToLower(strings.TrimSpace(name)), strings.TrimSpace(pattern)
	selected := subjectsOf(name)
	switch {
	case strings.ContainsRune(line, 0) || !utf8.ValidString(line):
		return rule{}, fmt.Errorf("%.*q is not UTF-8 text: save the file as UTF-8", longestQuote, line)
	case name == "src" || name == "fun" || strings.HasPrefix(name, "["):
		return rule{}, fmt.Errorf("%.*q belongs in an ignore list: give that file to lurcher-cc with -fsanitize-ignorelist=", longestQuote, line)
	case pattern == "":
		return rule{}, fmt.Errorf("%.*q is not a suppression: write type:pattern, such as unsigned-integer-overflow:hash.c", longestQuote, line)
	case selected == nil:
		return rule{}, fmt.Errorf("unknown suppression type %.*q: use one of UBSan's, or %s", longestQuote, name, strings.Join(KindNames(), ", "))
	}
	compiled, err := compilePattern(pattern)
	if err != nil {
		return rule{}, fmt.Errorf("cannot use the pattern %.*q: %w", longestQuote, pattern, err)
	}
	return rule{selected, compiled}, nil
}

// compilePattern follows the sanitizers: a pattern matches any part of a name,
// * is any text, and ^ and $ tie it to the start and the end.
func compilePattern(pattern string) (*regexp.Regexp, error) {
	var start, end string
	if rest, ok := strings.CutPrefix(pattern, "^"); ok {
		start, pattern = "^", rest
	}
	if rest, ok := strings.CutSuffix(pattern, "$"); ok {
		end, pattern = "$", rest
	}
	return regexp.Compile("(?s)" + start + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + end)
}

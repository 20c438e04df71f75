package finding

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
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
	name    string
	pattern *regexp.Regexp
}

func (r rule) matches(f *store.Finding, programName string) bool {
	return slices.ContainsFunc(r.subjects(f, programName), r.pattern.MatchString)
}

// subjects lists the names of a finding that the pattern is tried on, as the sanitizers do.
func (r rule) subjects(f *store.Finding, programName string) (names []string) {
	// UBSan has a type of its own for a left shift that overflows.
	leftShift := f.Operator == "<<"
	switch {
	case r.name == "finding":
		return []string{f.ID}
	case strings.HasSuffix(r.name, "shift-base") && !leftShift, r.name == "signed-integer-overflow" && leftShift:
	case r.name == "vptr_check" && f.Kind == program.Vptr:
		return []string{f.Type}
	case r.name == string(program.Leak) && f.Kind == program.Leak:
		names = []string{programName}
		for _, frame := range f.Stack {
			module, _, _ := strings.Cut(frame.Module, "+0x")
			names = append(names, frame.File, frame.Function, BareName(frame.Function), module)
		}
	case r.name == string(f.Kind) || slices.Contains(KindOf(f.Kind).Suppressions, r.name):
		return []string{f.File, f.Function, BareName(f.Function), programName}
	case f.Kind != program.Memory || len(f.Stack) == 0 || !f.Stack[0].Library:
	case r.name == "interceptor_name":
		return []string{f.Stack[0].Function}
	default:
		for _, frame := range f.Stack {
			if module, _, _ := strings.Cut(frame.Module, "+0x"); r.name == "interceptor_via_lib" && module != "" {
				names = append(names, module)
			} else if r.name == "interceptor_via_fun" && frame.Function != "" {
				names = append(names, frame.Function)
			}
		}
	}
	return names
}

// foreignTypes are the sanitizers' other suppression types. A project's file may
// hold them, and they concern nothing that Lurcher reports.
const foreignTypes = `called_from_lib cfi deadlock invalid-objc-cast mutex odr_violation race race_top signal thread`

func isForeign(name string) bool { return slices.Contains(strings.Fields(foreignTypes), name) }

func isType(name string) bool {
	return isForeign(name) || slices.Contains([]string{"finding", "interceptor_name", "interceptor_via_fun", "interceptor_via_lib"}, name) ||
		slices.ContainsFunc(Kinds, func(kind Kind) bool { return name == string(kind.Name) || slices.Contains(kind.Suppressions, name) })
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
		return fmt.Errorf("suppressions: %w: correct the path in --suppressions", err)
	} else if err != nil {
		return fmt.Errorf("suppressions: %w", err)
	}
	return nil
}

// AddEnvironment reads the suppression files that the sanitizers' variables name, but
// for those given already. Such a file may have been set for another tool, so it silences
// only unsigned wraps, which are no bugs, or as LSan's the leaks, and is never an error. The
// notes say what was left out. A relative path may also start from the program's folder.
func (f *Filter) AddEnvironment(programDir string, given []string) (notes []string) {
	option := regexp.MustCompile(`(?:^|[:,\s])suppressions=(?:"([^"]*)"|'([^']*)'|([^:,\s]*))`)
	var read []string
	for _, variable := range []string{"UBSAN_OPTIONS", "ASAN_OPTIONS", "LSAN_OPTIONS"} {
		kind, what := program.UnsignedOverflow, "the environment silences only unsigned wraps"
		if variable == "LSAN_OPTIONS" {
			kind, what, read = program.Leak, "that variable silences only leaks", nil
		}
		for _, match := range option.FindAllStringSubmatch(os.Getenv(variable), -1) {
			path := match[1] + match[2] + match[3]
			if path == "" || slices.Contains(given, path) || slices.Contains(read, path) {
				continue
			}
			read = append(read, path)
			if beside := filepath.Join(programDir, path); !isFile(path) && isFile(beside) {
				path = beside
			}
			before := len(f.rules)
			if left, err := f.readKind(path, KindOf(kind)); err != nil {
				notes = append(notes, fmt.Sprintf("the suppressions in %s are not applied: %v", variable, err))
			} else if left > 0 {
				notes = append(notes, fmt.Sprintf("lines of %s (from %s) that are not applied: %d; %s, "+
					"and --suppressions applies a whole file", path, variable, left, what))
			}
			if kind == program.Leak && len(f.rules) > before {
				notes = append(notes, fmt.Sprintf("the leaks that %s names (from %s) are silenced", path, variable))
			}
		}
	}
	return notes
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// readKind takes a file's rules for one kind, and counts the others that might have had an effect.
func (f *Filter) readKind(path string, kind *Kind) (left int, err error) {
	if !isFile(path) {
		return 0, fmt.Errorf("there is no file %s", path)
	}
	err = textfile.ReadLines(path, func(line string) error {
		if parsed, err := parseRule(line); err == nil && (parsed.name == string(kind.Name) || slices.Contains(kind.Suppressions, parsed.name)) {
			f.rules = append(f.rules, parsed)
		} else if !strings.HasPrefix(line, "#") && !isForeign(parsed.name) {
			left++
		}
		return nil
	})
	return left, err
}

func parseRule(line string) (rule, error) {
	const longestQuote = 60
	// No name holds " #", so it can only start a comment.
	line, _, _ = strings.Cut(strings.ReplaceAll(line, "\t", " "), " #")
	name, pattern, _ := strings.Cut(line, ":")
	name, pattern = strings.ToLower(strings.TrimSpace(name)), strings.TrimSpace(pattern)
	switch {
	case strings.ContainsRune(line, 0) || !utf8.ValidString(line):
		return rule{}, fmt.Errorf("%.*q is not UTF-8 text: save the file as UTF-8", longestQuote, line)
	case name == "src" || name == "fun" || strings.HasPrefix(name, "["):
		return rule{}, fmt.Errorf("%.*q belongs in an ignore list: give that file to lurcher-cc with -fsanitize-ignorelist=", longestQuote, line)
	case pattern == "":
		return rule{}, fmt.Errorf("%.*q is not a suppression: write type:pattern, such as unsigned-integer-overflow:hash.c", longestQuote, line)
	case !isType(name):
		return rule{}, fmt.Errorf("unknown suppression type %.*q: use one of UBSan's, or %s", longestQuote, name, strings.Join(KindNames(), ", "))
	}
	compiled, err := compilePattern(pattern)
	if err != nil {
		return rule{}, fmt.Errorf("cannot use the pattern %.*q: %w", longestQuote, pattern, err)
	}
	return rule{name, compiled}, nil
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

package compile

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// argument is one option with its separate value, or one input file.
type argument struct {
	words []string
	input bool
	// language is an input's -x name, given or taken from its suffix. It is
	// empty for an input of the linker.
	language string
}

func (a argument) name() string { return a.words[0] }

// value is the value of an option, whether joined to its name or separate.
func (a argument) value(name string) string {
	if len(a.words) > 1 {
		return a.words[1]
	}
	return strings.TrimPrefix(strings.TrimPrefix(a.name(), name), "=")
}

// is matches an option against names; a final * stands for any rest.
func (a argument) is(names ...string) bool {
	return !a.input && slices.ContainsFunc(names, func(name string) bool {
		prefix, open := strings.CutSuffix(name, "*")
		return a.name() == name || open && strings.HasPrefix(a.name(), prefix)
	})
}

// arguments is a command line of clang.
type arguments []argument

// takesValue lists clang's options whose value is the next word.
var takesValue = strings.Fields(`-A -B -D -F -G -I -L -MF -MJ -MQ -MT -T -U -Xanalyzer -Xassembler -Xclang -Xlinker
	-Xopenmp-target -Xpreprocessor -arch -cxx-isystem -dependency-dot -dependency-file -dumpdir -e -fdebug-compilation-dir
	-fmodule-implementation-of -fmodules-user-build-path -gen-cdb-fragment-path -idirafter -iframework -imacros -imultilib
	-include -include-pch -iprefix -iquote -isysroot -isystem -isystem-after -ivfsoverlay -iwithprefix -iwithprefixbefore
	-iwithsysroot -l -mllvm -mthread-model -o -resource-dir -rpath -serialize-diagnostics -specs -stdlib++-isystem -target -u
	-working-directory -x -z --config --define-macro --for-linker --force-link --imacros --include --include-directory
	--language --library-directory --output --param --prefix --rtlib --serialize-diagnostics --std --stdlib --sysroot
	--undefine-macro`)

var languageOfSuffix = map[string]string{
	".c": "c", ".i": "cpp-output", ".ii": "c++-cpp-output",
	".cc": "c++", ".cp": "c++", ".cpp": "c++", ".cxx": "c++", ".c++": "c++",
	".C": "c++", ".CC": "c++", ".CPP": "c++", ".CXX": "c++", ".C++": "c++",
	".cppm": "c++-module", ".s": "assembler", ".asm": "assembler", ".S": "assembler-with-cpp", ".ll": "ir", ".bc": "ir",
	".h": "c-header", ".H": "c++-header", ".hh": "c++-header", ".hpp": "c++-header", ".hxx": "c++-header",
	".m": "objective-c", ".mm": "objective-c++",
}

func parseArguments(words []string, cxx bool) arguments {
	var parsed arguments
	forced, onlyInputs := "none", false
	for words = expandResponseFiles(words, 0); len(words) > 0; {
		word, length := words[0], 1
		arg := argument{input: onlyInputs || word == "-" || !strings.HasPrefix(word, "-")}
		if !arg.input && len(words) > 1 && slices.Contains(takesValue, word) {
			length = 2
		}
		arg.words, words = words[:length:length], words[length:]
		switch {
		case arg.input && forced != "none":
			arg.language = forced
		case arg.input:
			if arg.language = languageOfSuffix[filepath.Ext(word)]; cxx && arg.language == "c" {
				arg.language = "c++"
			}
		case arg.is("-x*"):
			forced = arg.value("-x")
		case arg.is("--language*"):
			forced = arg.value("--language")
		case arg.is("--"):
			onlyInputs = true
		}
		parsed = append(parsed, arg)
	}
	return parsed
}

// expandResponseFiles replaces each @FILE by its words. As in clang, one that
// cannot be read stays as it is.
func expandResponseFiles(words []string, depth int) []string {
	const deepest = 16
	var expanded []string
	for _, word := range words {
		if name, ok := strings.CutPrefix(word, "@"); ok && depth < deepest {
			if text, err := os.ReadFile(name); err == nil {
				expanded = append(expanded, expandResponseFiles(splitWords(text), depth+1)...)
				continue
			}
		}
		expanded = append(expanded, word)
	}
	return expanded
}

// splitWords follows the GNU rules: quotes group, and a backslash escapes anything.
func splitWords(text []byte) []string {
	text = bytes.TrimPrefix(text, []byte("\ufeff"))
	var words []string
	var word []byte
	var quote byte
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && i+1 < len(text):
			i++
			word = append(word, text[i])
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		case quote != 0 || !strings.ContainsRune(" \t\r\n", rune(c)):
			word = append(word, c)
		case len(word) > 0:
			words, word = append(words, string(word)), word[:0]
		}
	}
	if len(word) > 0 {
		words = append(words, string(word))
	}
	return words
}

// last finds the option that prevails among these names.
func (args arguments) last(names ...string) (argument, bool) {
	for _, arg := range slices.Backward(args) {
		if arg.is(names...) {
			return arg, true
		}
	}
	return argument{}, false
}

func (args arguments) has(names ...string) bool {
	_, found := args.last(names...)
	return found
}

func (args arguments) without(names ...string) arguments {
	return slices.DeleteFunc(slices.Clone(args), func(arg argument) bool { return arg.is(names...) })
}

func (args arguments) words() []string {
	var words []string
	for _, arg := range args {
		words = append(words, arg.words...)
	}
	return words
}

// sources lists the inputs that clang turns into objects.
func (args arguments) sources() []argument {
	return slices.DeleteFunc(slices.Clone(args), func(arg argument) bool {
		return arg.language == "" || strings.HasSuffix(arg.language, "-header")
	})
}

// output is the file named by -o, or else the given default.
func (args arguments) output(otherwise string) string {
	arg, found := args.last("-o*", "--output", "--output=*")
	switch {
	case !found:
		return otherwise
	case arg.is("--output*"):
		return arg.value("--output")
	}
	return arg.value("-o")
}

// mode is the furthest step that a command line takes.
type mode int

const (
	noCode mode = iota // preprocessing, assembly text, questions to the driver
	compileOnly
	linking
)

func (args arguments) mode() mode {
	switch {
	case args.has("-E", "-M", "-MM", "-S", "-fsyntax-only", "-emit-llvm", "-emit-ast", "--precompile", "--analyze",
		"--preprocess", "--assemble", "-###", "--version", "--help", "-help", "-dumpversion", "-dumpmachine",
		"-print-*", "--print-*", "-cc1", "-cc1as"):
		return noCode
	case args.has("-c", "--compile"):
		return compileOnly
	case len(args.sources()) > 0 || args.has("-l*", "-Wl,*", "-Xlinker") ||
		slices.ContainsFunc(args, func(arg argument) bool { return arg.input && arg.language == "" }):
		return linking
	}
	return noCode
}

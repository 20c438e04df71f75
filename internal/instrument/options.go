package instrument

import (
	"bytes"
	"maps"
	"regexp"
	"slices"
	"strings"

	"lurcher/internal/llvm"
	"lurcher/internal/program"
)

// The most that are kept of each, which bounds the campaign's survey of them.
const mostOptions, mostOptionValues = 1024, 256

// optionParser gives the positions of a library function's string of letters and of its table; 0 is none.
type optionParser struct{ letters, table int }

var optionParsers = map[string]optionParser{
	"getopt": {letters: 2}, "__posix_getopt": {letters: 2}, "rpl_getopt": {letters: 2},
	"getopt_long": {2, 3}, "getopt_long_only": {2, 3}, "rpl_getopt_long": {2, 3}, "rpl_getopt_long_only": {2, 3},
	"poptGetContext": {table: 3}, "g_option_context_add_main_entries": {table: 1}, "g_option_group_add_entries": {table: 1},
}

var (
	// optionName matches a whole string, and mentionedOption the options in a text of help.
	optionName      = regexp.MustCompile(`^--?[[:alnum:]][-\w+.]{0,47}=?$`)
	mentionedOption = regexp.MustCompile(`(?:^|[\s\[|,])(--?[[:alpha:]][-\w]{0,47})`)
	plainWord       = regexp.MustCompile(`^[!-~]{1,48}$`)
	bareName        = regexp.MustCompile(`^[[:alnum:]][-\w]{0,47}=?$`)
)

type optionFinder struct {
	options map[string]program.OptionValue
	// values are in the order of finding, and so the nearest to the arguments first.
	values []string
	// inTables is set once a parser's tables are found, beside which any guess would be noise.
	inTables bool

	reached map[flow]bool
	waiting []flow
	// entered lists, by function, the calls that have passed it a part of an argument.
	entered map[llvm.Value][]llvm.Value
}

// FindOptions reads a program's options from its parser's tables and, failing those, from what its
// arguments are compared with and from its help. A wrong guess costs the campaign a few runs.
func FindOptions(module llvm.Module) (line program.CommandLine) {
	f := &optionFinder{options: map[string]program.OptionValue{}, reached: map[flow]bool{}, entered: map[llvm.Value][]llvm.Value{}}
	for _, name := range slices.Sorted(maps.Keys(optionParsers)) {
		for _, call := range module.Calls(name) {
			f.readParser(call, optionParsers[name])
		}
	}
	for _, call := range module.Calls("argp_parse") {
		f.readTable(call.Operand(0), false)
	}
	for _, name := range []string{"optarg", "rpl_optarg"} {
		f.reach(flow{module.Global(name), 2, ofValue})
	}
	for _, call := range module.Calls("poptGetOptArg") {
		f.reach(flow{call, 1, ofValue})
	}
	if main := module.Function("main"); main != 0 && !main.IsDeclaration() && len(main.Params()) > 1 {
		f.reach(flow{main.Params()[1], 2, ofArgument})
	} else if main != 0 && !main.IsDeclaration() {
		return line
	}
	f.followFlows()
	if !f.inTables {
		f.guessFromStrings(module)
	}
	for _, name := range slices.Sorted(maps.Keys(f.options)) {
		line.Options = append(line.Options, program.Option{Name: name, Value: f.options[name]})
	}
	line.Values = f.values
	return line
}

func (f *optionFinder) addOption(name string, value program.OptionValue) {
	if f.options[name] == program.UnknownValue && len(f.options) < mostOptions && plainWord.MatchString(name) && strings.Trim(name, "-") != "" {
		f.options[name] = value
	}
}

func (f *optionFinder) addValue(text string) {
	if len(f.values) < mostOptionValues && plainWord.MatchString(text) && !slices.Contains(f.values, text) {
		f.values = append(f.values, text)
	}
}

func (f *optionFinder) readParser(call llvm.Value, parser optionParser) {
	if len(call.Args()) <= max(parser.letters, parser.table) {
		return // the program's own function of that name
	}
	if parser.table != 0 {
		f.readTable(call.Operand(parser.table), parser.letters != 0)
	}
	if parser.letters == 0 {
		return
	}
	texts := stringsBehind(call.Operand(parser.letters))
	for _, letters := range texts {
		letters = strings.TrimLeft(letters, "+-:")
		for i := range len(letters) {
			if colons := len(letters[i+1:]) - len(strings.TrimLeft(letters[i+1:], ":")); letters[i] != ':' && letters[i] != ';' {
				f.addOption("-"+letters[i:i+1], program.NoValue+program.OptionValue(min(colons, 2)))
				f.inTables = true
			}
		}
	}
	if len(texts) == 0 { // the string is put together as the program runs
		f.reach(flow{call, 0, ofLetter})
	}
}

// readTable takes each structure that starts with a name and a number for an option. In getopt_long's
// the number tells of the value; in those of argp, popt and GLib it is the short name.
func (f *optionFinder) readTable(table llvm.Value, isGetopt bool) {
	for _, row := range constantsBehind(table) {
		switch text, isText := stringOf(row); {
		case row.Kind() == llvm.FunctionValue && !row.IsDeclaration() && len(row.Params()) == 3:
			f.reach(flow{row.Params()[1], 1, ofValue}) // argp's callback
		case isText && isGetopt: // also in a table that is filled as the program runs
			f.addOption("--"+text, program.UnknownValue)
		case row.Kind() == llvm.StructValue && row.NumOperands() >= 4 && row.Operand(1).Kind() == llvm.IntValue:
			name, number := row.Operand(0), row.Operand(1).Uint()
			value := program.UnknownValue
			if isGetopt {
				value = program.NoValue + program.OptionValue(min(number, 2))
			} else if number > ' ' && number <= '~' {
				f.addOption("-"+string(rune(number)), value)
			}
			if text, isText = stringOf(name); isText {
				f.addOption("--"+text, value)
				f.inTables = true
			}
		}
	}
}

// guessFromStrings serves for parsers that the flows are lost in, such as those on C++'s containers.
func (f *optionFinder) guessFromStrings(module llvm.Module) {
	var texts []string
	for _, global := range module.Globals() {
		if text, ok := stringOf(global); ok && strings.Contains(text, "-") {
			texts = append(texts, text)
		}
	}
	for _, text := range texts {
		if optionName.MatchString(text) {
			f.addOption(text, program.UnknownValue)
		}
	}
	for _, text := range texts {
		for _, match := range mentionedOption.FindAllStringSubmatch(text, -1) {
			f.addOption(match[1], program.UnknownValue)
		}
	}
}

// stringOf is the text of a constant C string: a global, or an array within a table.
func stringOf(value llvm.Value) (string, bool) {
	if value.Kind() == llvm.GlobalValue {
		value = value.Initializer()
	}
	if value == 0 || value.Kind() != llvm.DataArrayValue || value.Type().Element().Kind() != llvm.IntType || value.Type().Element().Bits() != 8 {
		return "", false
	}
	text, _, terminated := bytes.Cut(value.Bytes(), []byte{0})
	return string(text), terminated
}

func stringsBehind(pointer llvm.Value) (texts []string) {
	for _, constant := range constantsBehind(pointer) {
		if text, ok := stringOf(constant); ok {
			texts = append(texts, text)
		}
	}
	return texts
}

// constantsBehind lists the constants that a pointer may come from, and all that they hold, outer ones first.
func constantsBehind(pointer llvm.Value) (constants []llvm.Value) {
	const mostVisits = 4096
	seen := map[llvm.Value]bool{}
	for queue := []llvm.Value{pointer}; len(queue) > 0 && len(seen) < mostVisits; queue = queue[1:] {
		value := queue[0]
		if value == 0 || seen[value] {
			continue
		}
		seen[value] = true
		switch value.Kind() {
		case llvm.GlobalValue:
			if queue = append(queue, value.Initializer()); !value.IsReadOnly() {
				queue = append(queue, storedIn(value)...)
			}
		case llvm.ArrayValue, llvm.StructValue:
			constants, queue = append(constants, value), append(queue, value.Operands()...)
		case llvm.DataArrayValue, llvm.FunctionValue:
			constants = append(constants, value)
		case llvm.ExprValue:
			queue = append(queue, value.Operand(0))
		case llvm.ArgumentValue:
			function := value.ParamFunction()
			at := slices.Index(function.Params(), value)
			for _, call := range function.Users() {
				if call.IsCall() && call.Callee() == function && at < len(call.Args()) {
					queue = append(queue, call.Operand(at))
				}
			}
		case llvm.InstructionValue:
			switch value.Opcode() {
			case llvm.Load, llvm.GEP:
				queue = append(queue, value.Operand(0))
			case llvm.Phi, llvm.Select:
				queue = append(queue, value.Operands()...)
			case llvm.Alloca:
				queue = append(queue, storedIn(value)...)
			default:
			}
		default:
		}
	}
	return constants
}

// storedIn lists the pointers that are stored in a variable, and those whose memory is copied there.
func storedIn(variable llvm.Value) (sources []llvm.Value) {
	for _, user := range variable.Users() {
		switch {
		case user.Opcode() == llvm.Store && user.Operand(1) == variable && user.Operand(0).Type().Kind() == llvm.PointerType:
			sources = append(sources, user.Operand(0))
		case user.Opcode() == llvm.GEP:
			sources = append(sources, storedIn(user)...)
		case user.IsCall() && user.CalledFunction() != 0 && strings.HasPrefix(user.CalledFunction().Name(), "llvm.memcpy") && user.Operand(0) == variable:
			sources = append(sources, user.Operand(1))
		}
	}
	return sources
}

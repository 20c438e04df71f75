package instrument

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"lurcher/internal/llvm"
	"lurcher/internal/program"
)

// flow is a value that comes from the command line.
type flow struct {
	value llvm.Value
	// depth is how many loads lead from it to a character or a number: 2 for argv.
	depth int
	part  argumentPart
}

type argumentPart uint8

const (
	ofArgument argumentPart = iota // any argument
	ofValue                        // an option's value
	ofLetter                       // the result of getopt
	ofNumber                       // a number that was parsed from one
)

// A flow is followed through variables and calls, in any order and context, but not through the heap.
const deepestFlow, mostFlows = 4, 50000

var (
	parsesNumber = regexp.MustCompile(`^(__isoc23_)?(ato(i|l|ll)|strto(u?ll?|[iu]max))$|^_ZNSt.*sto(i|u?ll?)E`)
	copiesText   = regexp.MustCompile(`^(__)?(st[rp]n?cpy|strl?n?cat|strlcpy|mem(cpy|move))(_chk)?$|^llvm\.mem(cpy|move)|^_ZNSt.*basic_string.*(C[12]|aS)`)
	// findsText matches the functions whose result is a part or a copy of their first argument.
	findsText = regexp.MustCompile(`^(str(r?chr|chrnul|n?dup|tok(_r)?|pbrk|(case)?str)|memchr|to(lower|upper)|getsubopt)$|^_ZNK?St.*basic_string.*(c_str|4data|ixE|2atE)`)
	// comparesText matches those of C++, whose bodies lead nowhere.
	comparesText = regexp.MustCompile(`^_ZN?K?St(3__1)?(eq|ne)|^_ZNK?St.*basic_string.*(7compare|find|starts_with)`)
)

func (f *optionFinder) reach(next flow) {
	if next.value != 0 && next.depth >= 0 && next.depth <= deepestFlow && !f.reached[next] && len(f.reached) < mostFlows {
		f.reached[next], f.waiting = true, append(f.waiting, next)
	}
}

func (f *optionFinder) followFlows() {
	for ; len(f.waiting) > 0; f.waiting = f.waiting[1:] {
		from := f.waiting[0]
		for _, user := range from.value.Users() {
			f.follow(from, user)
		}
	}
}

func (f *optionFinder) follow(from flow, user llvm.Value) {
	same := flow{user, from.depth, from.part}
	if user.Kind() == llvm.ExprValue {
		f.reach(same)
		return
	}
	switch user.Opcode() {
	case llvm.GEP:
		if user.Operand(0) == from.value {
			f.reach(same)
		}
	case llvm.Phi, llvm.Select, llvm.ZExt, llvm.SExt, llvm.Trunc:
		f.reach(same)
	case llvm.Load:
		f.reach(flow{user, from.depth - 1, from.part})
	case llvm.Store:
		if user.Operand(0) == from.value {
			f.reachMemory(flow{user.Operand(1), from.depth + 1, from.part})
		}
	case llvm.ICmp:
		f.noteConstants(from, user.Operands())
	case llvm.Switch:
		f.noteConstants(from, user.Cases())
	case llvm.Ret:
		function := user.Block().Function()
		calls := f.entered[function] // so that xstrdup does not make an argument of every string
		if len(calls) == 0 {
			calls = slices.DeleteFunc(function.Users(), func(call llvm.Value) bool { return !call.IsCall() })
		}
		for _, call := range calls {
			f.reach(flow{call, from.depth, from.part})
		}
	case llvm.Call, llvm.Invoke:
		if callee := user.CalledFunction(); callee != 0 {
			f.followCall(from, user, callee)
		}
	default:
	}
}

// reachMemory follows a store to the other uses of its variable, or of its field in one.
func (f *optionFinder) reachMemory(address flow) {
	for ; address.value.Opcode() == llvm.GEP; address.value = address.value.Operand(0) {
		if field := address.value; field.SourceType().Kind() == llvm.StructType {
			for _, other := range field.Operand(0).Users() {
				if other.Opcode() == llvm.GEP && slices.Equal(other.Operands(), field.Operands()) {
					f.reach(flow{other, address.depth, address.part})
				}
			}
			return
		}
	}
	f.reach(address)
}

func (f *optionFinder) followCall(from flow, call, callee llvm.Value) {
	name, args := callee.Name(), call.Args()
	at := slices.Index(args, from.value)
	_, compares := comparers[name]
	switch {
	case at < 0:
	case compares || comparesText.MatchString(name):
		f.noteTexts(from, args)
	case parsesNumber.MatchString(name):
		f.reach(flow{call, 0, ofNumber})
	case strings.HasSuffix(name, "sscanf"):
		if at == 0 && len(args) > 1 {
			for _, format := range stringsBehind(args[1]) {
				f.addValue(strings.ReplaceAll(format, " ", ""))
			}
			for _, address := range args[2:] {
				f.reachMemory(flow{address, 1, ofNumber})
			}
		}
	case copiesText.MatchString(name):
		if at == 1 {
			f.reachMemory(flow{args[0], from.depth, from.part})
		}
	case findsText.MatchString(name):
		f.reach(flow{call, from.depth, from.part})
		if from.depth == 0 && at == 1 { // strchr("abc", letter)
			for _, letter := range strings.Join(stringsBehind(args[0]), "") {
				f.noteLetter(from, uint64(letter))
			}
		}
	case !callee.IsDeclaration() && at < len(callee.Params()):
		f.entered[callee] = append(f.entered[callee], call)
		f.reach(flow{callee.Params()[at], from.depth, from.part})
	}
}

// noteTexts takes the strings that a call compares a part of an argument with.
func (f *optionFinder) noteTexts(from flow, args []llvm.Value) {
	for _, other := range args {
		if other == from.value || other.Type().Kind() != llvm.PointerType || from.part > ofValue {
			continue
		}
		for _, text := range stringsBehind(other) {
			switch {
			case from.part == ofArgument && optionName.MatchString(text):
				f.addOption(text, program.UnknownValue)
				continue
			case from.part == ofArgument && bareName.MatchString(text) && !f.inTables:
				for _, dashes := range []string{"", "-", "--"} { // the program may have stepped over them
					f.addOption(dashes+text, program.UnknownValue)
				}
			}
			f.addValue(text)
		}
	}
}

func (f *optionFinder) noteConstants(from flow, operands []llvm.Value) {
	for _, operand := range operands {
		switch {
		case from.depth > 0 || operand.Kind() != llvm.IntValue || operand.Type().Bits() > 64:
		case from.part == ofNumber:
			f.addValue(strconv.FormatInt(operand.Int(), 10))
		default:
			f.noteLetter(from, operand.Uint())
		}
	}
}

func (f *optionFinder) noteLetter(from flow, code uint64) {
	if code > '~' || !bareName.MatchString(string(rune(code))) {
		return
	}
	if from.part == ofLetter || from.part == ofArgument && !f.inTables {
		f.addOption("-"+string(rune(code)), program.UnknownValue)
	}
	if from.part != ofLetter {
		f.addValue(string(rune(code)))
	}
}

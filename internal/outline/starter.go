package outline

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"lurcher/internal/llvm"
)

// Starter is a first harness for a library.
type Starter struct {
	Function Function
	// Source declares the function by itself, since the bitcode does not name its header.
	Source string
	CXX    bool
	// Leaks is set if the function may return what the harness would have to free.
	Leaks bool
}

// fit ranks how sure it is that a function can be called with nothing but an input.
type fit int

const (
	// needsContext has arguments that the user must fill in.
	needsContext fit = iota + 1
	// takesText is given a string. It may want a name, or a block of fixed size.
	takesText
	takesLength
)

// NewStarter writes a harness for the best of the functions that takes a buffer, or returns nil if none does.
func NewStarter(module llvm.Module, functions []Function) *Starter {
	var best *call
	usages := newUsages(module)
	for _, function := range functions {
		if c := planCall(module.Function(function.Symbol), function, usages); c != nil && (best == nil || c.compare(best) > 0) {
			best = c
		}
	}
	if best == nil {
		return nil
	}
	return &Starter{Function: best.Function, Source: best.source(), CXX: best.isCXX(), Leaks: best.leaks}
}

// call is how a harness calls a function.
type call struct {
	Function
	fit    fit
	result string
	// types and args are those of the parameters, and before and after the statements around the call.
	types, args, before, after []string
	leaks                      bool
}

func (c *call) compare(other *call) int {
	worth := func(c *call) int {
		return c.Checks * map[fit]int{needsContext: 1, takesText: 8, takesLength: 10}[c.fit]
	}
	return cmp.Or(cmp.Compare(worth(c), worth(other)), cmp.Compare(c.fit, other.fit))
}

func (c *call) isCXX() bool { return c.Name != c.Symbol }

var (
	takesString = regexp.MustCompile(`\(std::(__\w+::)?basic_string<char, [^()]*allocator<char> ?> const&\)$`)
	// takesClass tells a C++ signature with a pointer to anything but a number.
	takesClass = regexp.MustCompile(`[(,] ?([A-Z_]|\w+::)[^,]*\*`)
	namesFile  = regexp.MustCompile(`(?i)^[^(]*(file|path|open)`)
)

// planCall returns nil for a function that takes no buffer, or what C cannot pass without its header.
func planCall(function llvm.Value, about Function, usages *usages) *call {
	if function == 0 || function.ValueType().IsVariadic() {
		return nil
	}
	params, result := function.Params(), function.ValueType().Result()
	c := &call{
		Function: about, fit: takesLength, result: cmp.Or(typeName(result), "void"), leaks: result.Kind() == llvm.PointerType,
		types: make([]string, len(params)), args: make([]string, len(params)),
	}
	uses := make([]usage, len(params))
	for i, param := range params {
		if c.types[i] = typeName(param.Type()); c.types[i] == "" || function.HasAttribute(llvm.OnParam(i), "byval") {
			return nil
		}
		switch {
		case param.Type().Kind() != llvm.PointerType:
		case function.HasAttribute(llvm.OnParam(i), "sret") && function.Module().Word().IntegerRegisters == 0:
			return nil // the function itself takes this one off the stack
		case function.HasAttribute(llvm.OnParam(i), "sret"):
			c.leaks, c.args[i] = true, c.room(i, "the result, which is never destroyed")
		case function.HasAttribute(llvm.OnParam(i), "dereferenceable"): // a reference, or this
			uses[i] = isObject
		default:
			uses[i] = usages.of(param)
		}
	}
	input := slices.IndexFunc(uses, func(u usage) bool { return u&(writes|isObject) == 0 && u&(readsBytes|readsText) != 0 })
	if input < 0 && !takesClass.MatchString(c.Name) {
		input = slices.IndexFunc(uses, func(u usage) bool { return u&(isKept|writes|isObject|hasFields) == isKept })
	}
	switch last := len(params) - 1; {
	case input >= 0:
		c.passBuffers(input, uses)
	case takesString.MatchString(c.Name):
		c.fit, c.types[last], c.args[last] = takesText, "const std::string &", "std::string((const char *)data, size)"
	default:
		return nil
	}
	if c.fit == takesText && namesFile.MatchString(c.Name) {
		return nil
	}
	c.passRest(uses)
	return c
}

// passBuffers gives the input, and each buffer for output, the first length after it. Only other such buffers may come between.
func (c *call) passBuffers(input int, uses []usage) {
	isOutput := func(i int) bool { return i != input && uses[i]&(writes|indexes|isObject) == writes|indexes }
	isLength := func(i int) bool { return c.types[i] == "int" || c.types[i] == "int64_t" }
	sized := false
	for i := range uses {
		if i != input && !isOutput(i) {
			continue
		}
		at := i + 1
		for at < len(uses) && (at == input || isOutput(at) || c.args[at] != "") {
			at++
		}
		switch {
		case at == len(uses):
		case i == input && isLength(at) && (uses[i]&readsText == 0 || c.types[at] != "int"): // after a string, more likely flags
			sized, c.args[at] = true, "size"
		case i != input && isLength(at):
			c.args[i] = c.room(i, "output")
			c.args[at] = "sizeof " + c.args[i]
		case i != input && at == i+1 && uses[at]&^mayBeNull == reads|writes: // the room, and then the length used
			c.args[i], c.args[at] = c.room(i, "output"), fmt.Sprint("&argument", at+1)
			c.before = append(c.before, fmt.Sprintf("size_t %s = sizeof %s;", c.args[at][1:], c.args[i]))
		}
		if at < len(uses) && c.args[at] != "" && c.types[at] == "int64_t" {
			c.types[at] = "size_t"
		}
	}
	if c.types[input], c.args[input] = "const uint8_t *", "data"; !sized {
		c.fit = takesText
	}
	if !sized || uses[input]&readsText != 0 {
		c.types[input], c.args[input] = "const char *", "terminated"
		c.before = append(c.before, "char *terminated = (char *)malloc(size + 1);", "memcpy(terminated, data, size);", "terminated[size] = 0;")
		c.after = append(c.after, "free(terminated);")
	}
}

func (c *call) passRest(uses []usage) {
	for i, u := range uses {
		switch {
		case c.args[i] != "":
		case c.types[i] != "void *":
			c.args[i] = "0"
		case u == 0 || u&mayBeNull != 0 && u&hasFields == 0:
			c.args[i] = "NULL"
		case u&writes != 0 && u&(indexes|isObject) == 0 && u&(reads|hasFields) != reads|hasFields:
			c.args[i] = c.room(i, "a result")
		default:
			c.fit, c.args[i] = needsContext, c.room(i, "FILL IN: zeros may not do")
		}
	}
}

// room declares zeroed memory for an argument.
func (c *call) room(i int, purpose string) string {
	name := fmt.Sprint("argument", i+1)
	c.before = append(c.before, fmt.Sprintf("uint8_t %s[1 << 16] __attribute__((aligned(64))) = {0}; // %s", name, purpose))
	return name
}

// typeName is a type of C that is passed as this one is, or empty.
func typeName(t llvm.Type) string {
	if t.Kind() == llvm.IntType {
		return map[int]string{1: "bool", 8: "char", 16: "short", 32: "int", 64: "int64_t"}[t.Bits()]
	}
	return map[llvm.TypeKind]string{llvm.PointerType: "void *", llvm.FloatType: "float", llvm.DoubleType: "double"}[t.Kind()]
}

func (c *call) source() string {
	headers, name, linkage, label := []string{"stdbool.h", "stdint.h", "stdlib.h", "string.h"}, c.Symbol, "", ""
	if c.isCXX() {
		headers, name, linkage, label = append(headers[1:], "string"), "target", `extern "C" `, fmt.Sprintf(" __asm__(%q)", c.Symbol)
	}
	statement := []string{fmt.Sprintf("%s(%s);", name, strings.Join(c.args, ", "))}
	if c.leaks {
		statement[0] += " // free what it returns"
	}
	if c.isCXX() {
		statement = []string{"try {", "  " + statement[0], "} catch (...) {", "}"}
	}
	var text strings.Builder
	for _, header := range headers {
		fmt.Fprintf(&text, "#include <%s>\n", header)
	}
	fmt.Fprintf(&text, "\n// %s\n// Include its header in place of this declaration.\n", c.Name)
	fmt.Fprintf(&text, "%s(%s)%s;\n\n", strings.Replace(c.result+" "+name, "* ", "*", 1), strings.Join(c.types, ", "), label)
	fmt.Fprintf(&text, "%sint LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {\n", linkage)
	fmt.Fprintf(&text, "  %s\n  return 0;\n}\n", strings.Join(slices.Concat(c.before, statement, c.after), "\n  "))
	return text.String()
}

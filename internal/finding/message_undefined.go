package finding

import (
	"fmt"
	"math"
	"strings"
)

// use names the use of a pointer, with its article: "a member call".
func (o operation) use() string {
	if strings.ContainsAny(o.Operator[:1], "aeiou") && o.Operator != "use" {
		return "an " + o.Operator
	}
	return "a " + o.Operator
}

func wordNull(o operation) string {
	return fmt.Sprintf("%s goes through a null pointer to '%s'", o.use(), o.Type)
}

func wordObjectSize(o operation) string {
	return fmt.Sprintf("%s needs %d bytes for '%s', but its object has %d", o.use(), o.right, o.Type, o.left)
}

func wordClass(o operation) string {
	const noClass = 1 // as runtime/server/types.c gives it
	if o.left.Uint64() == noClass {
		return fmt.Sprintf("%s needs an object of class '%s', but finds memory with no valid vptr", o.use(), o.Type)
	}
	return fmt.Sprintf("%s needs an object of class '%s', but finds one of another class", o.use(), o.Type)
}

func wordFunction(o operation) string {
	return fmt.Sprintf("a function of another type is called as '%s'", o.Type)
}

func wordNonnull(o operation) string {
	switch o.Operator {
	case "return":
		return "null is returned by a function that is declared never to return it"
	case "argument":
		return fmt.Sprintf("null is passed as argument %d, which is declared never to be null", o.right)
	}
	return fmt.Sprintf("null is assigned to '%s'", o.Type)
}

func wordValue(o operation) string {
	return fmt.Sprintf("%s is loaded, which is no value of '%s'", number(o.left), o.Type)
}

func wordBuiltin(o operation) string {
	if o.Operator == "__builtin_assume" {
		return "the condition of __builtin_assume is false"
	}
	return o.Operator + " is given 0"
}

func wordArrayLength(o operation) string {
	return fmt.Sprintf("a variable-length array is given the length %d", o.left)
}

func wordReturn(operation) string { return "the function ends without returning a value" }

func wordUnreachable(o operation) string {
	if o.Operator == "noreturn" {
		return "a function returns that is declared never to"
	}
	return "a place that is declared unreachable is reached"
}

func wordAlignment(o operation) string {
	if o.Type == "" {
		return fmt.Sprintf("an address is assumed to be a multiple of %d, and is not", o.right)
	}
	return fmt.Sprintf("%s finds '%s' at an address that is no multiple of %d", o.use(), o.Type, o.right)
}

func wordPointerOverflow(o operation) string {
	offset := int64(o.right.Uint64() - o.left.Uint64())
	switch {
	case o.left.Sign() == 0:
		return fmt.Sprintf("%d is added to a null pointer", offset)
	case o.right.Sign() == 0:
		return "pointer arithmetic gives a null pointer"
	}
	return "pointer arithmetic wraps round the address space"
}

func wordFloatCast(o operation) string {
	return fmt.Sprintf("%g does not fit in '%s'", math.Float64frombits(o.left.Uint64()), o.Type)
}

func wordFloatDivision(o operation) string {
	return fmt.Sprintf("%g is divided by zero", math.Float64frombits(o.left.Uint64()))
}

func wordConversion(o operation) string {
	if o.wide() {
		return fmt.Sprintf("an implicit conversion to '%s' changes the value", o.Type)
	}
	return fmt.Sprintf("an implicit conversion to '%s' turns %s into %s", o.Type, number(o.left), number(o.right))
}

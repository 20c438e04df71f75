package finding

import (
	"cmp"
	"fmt"
	"math/big"

	"lurcher/internal/program"
)

// operation is a failed check with its operands' values.
type operation struct {
	*program.Check
	left, right *big.Int
	// text is the operation as written, if that is known, and with its values.
	text string
}

// wide is set if only the low half of the operands was recorded.
func (o operation) wide() bool { return o.Bits > 64 }

// CheckMessage says how a check failed. Line is its source line, or empty.
func CheckMessage(check *program.Check, left, right uint64, line string) string {
	o := operation{Check: check, left: operand(left, check.Signed), right: operand(right, check.RightSigned)}
	o.text = fmt.Sprintf("%s %s %s", number(o.left), o.Operator, number(o.right))
	if o.right.Sign() < 0 {
		o.text = fmt.Sprintf("%s %s (%v)", number(o.left), o.Operator, o.right)
	}
	if o.Operator == "neg" {
		o.text = fmt.Sprintf("-(%s)", number(o.left))
	}
	if written := operationAt(line, o.Pos.Column, o.Operator); o.wide() {
		o.text = cmp.Or(written, "the "+o.Operator+" operation")
	} else if written != "" {
		o.text = written + " (" + o.text + ")"
	}
	return KindOf(check.Kind).word(o)
}

func wordAbort(o operation) string {
	if o.Operator == "__assert_fail" {
		return "an assertion fails"
	}
	return "the program calls " + o.Operator
}

func wordIndex(o operation) string {
	return fmt.Sprintf("index %s is outside an array of %d", number(o.left), o.right)
}

func wordDivision(o operation) string { return o.text + " divides by zero" }

func wordShift(o operation) string {
	switch {
	case o.right.Sign() < 0:
		return o.text + " shifts by a negative amount"
	case o.right.Cmp(big.NewInt(int64(o.Bits))) >= 0:
		return fmt.Sprintf("%s shifts a %d-bit value by too much", o.text, o.Bits)
	}
	return wordOverflow(o)
}

func wordOverflow(o operation) string {
	if o.Operator == "<<" && o.left.Sign() < 0 && !o.wide() {
		return o.text + " shifts a negative value"
	}
	return fmt.Sprintf("%s does not fit in %d signed bits", o.text, o.Bits)
}

func wordWrap(o operation) string {
	result := exact(o.Operator, o.left, o.right)
	if result == nil || o.wide() {
		return o.text + " wraps"
	}
	return fmt.Sprintf("%s wraps to %s", o.text, number(result.Mod(result, new(big.Int).Lsh(big.NewInt(1), uint(o.Bits)))))
}

func operand(bits uint64, signed bool) *big.Int {
	if signed {
		return big.NewInt(int64(bits))
	}
	return new(big.Int).SetUint64(bits)
}

// number uses hexadecimal beyond 32 bits, where decimal digits say little.
func number(value *big.Int) string {
	if value.Sign() > 0 && value.BitLen() > 32 {
		return fmt.Sprintf("%#x", value)
	}
	return value.String()
}

func exact(operator string, left, right *big.Int) *big.Int {
	switch operator {
	case "+":
		return new(big.Int).Add(left, right)
	case "-":
		return new(big.Int).Sub(left, right)
	case "*":
		return new(big.Int).Mul(left, right)
	case "<<":
		return new(big.Int).Lsh(left, uint(right.Uint64()%64))
	case "neg":
		return new(big.Int).Neg(left)
	}
	return nil
}

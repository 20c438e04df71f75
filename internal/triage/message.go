package triage

import (
	"cmp"
	"fmt"
	"math/big"

	"lurcher/internal/execute"
	"lurcher/internal/program"
)

// checkText says how a check failed, with its operands' values. Line is its
// source line, or empty.
func checkText(check *program.Check, hit execute.Hit, line string) string {
	left, right := operand(hit.Left, check.Signed), operand(hit.Right, check.RightSigned)
	operation := fmt.Sprintf("%s %s %s", number(left), check.Operator, number(right))
	if right.Sign() < 0 {
		operation = fmt.Sprintf("%s %s (%v)", number(left), check.Operator, right)
	}
	if check.Operator == "neg" {
		operation = fmt.Sprintf("-(%s)", number(left))
	}
	wide := check.Bits > 64 // only the low half of such an operand is recorded
	switch written := operationAt(line, check.Pos.Column, check.Operator); {
	case wide:
		operation = cmp.Or(written, "the "+check.Operator+" operation")
	case written != "":
		operation = written + " (" + operation + ")"
	}
	switch check.Kind {
	case program.Abort:
		if check.Operator == "__assert_fail" {
			return "an assertion fails"
		}
		return "the program calls " + check.Operator
	case program.ArrayBounds:
		return fmt.Sprintf("index %s is outside an array of %d", number(left), hit.Right)
	case program.DivideByZero:
		return operation + " divides by zero"
	case program.Shift:
		if right.Sign() < 0 {
			return operation + " shifts by a negative amount"
		}
		if right.Cmp(big.NewInt(int64(check.Bits))) >= 0 {
			return fmt.Sprintf("%s shifts a %d-bit value by too much", operation, check.Bits)
		}
	case program.UnsignedOverflow:
		if result := exact(check.Operator, left, right); result != nil && !wide {
			return fmt.Sprintf("%s wraps to %s", operation, number(result.Mod(result, new(big.Int).Lsh(big.NewInt(1), uint(check.Bits)))))
		}
		return operation + " wraps"
	}
	if check.Operator == "<<" && left.Sign() < 0 && !wide {
		return operation + " shifts a negative value"
	}
	return fmt.Sprintf("%s does not fit in %d signed bits", operation, check.Bits)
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
	case "neg":
		return new(big.Int).Neg(left)
	}
	return nil
}

package finding

import (
	"strings"
	"unicode"
)

const longestSnippet = 60

// operationAt cuts a binary operation out of its source line, given the column
// of its operator: "size + 1". It is empty where the line does not show all of
// it, as in a macro's use.
func operationAt(line string, column int, operator string) string {
	at := column - 1
	if at < 0 || at > len(line) || !strings.HasPrefix(line[at:], operator) || strings.HasPrefix(line[at:], "++") || strings.HasPrefix(line[at:], "--") {
		return ""
	}
	// An operand ends at an operator that binds less tightly; the right one at an equal one too.
	const loosest = ",;?:=<>&|^{}"
	leftStops, rightStops := loosest, loosest
	switch operator {
	case "+", "-":
		rightStops += "+-"
	case "*", "/", "%":
		leftStops, rightStops = loosest+"+-", loosest+"+-*/%"
	case "<<", ">>":
	default:
		return ""
	}
	after := at + len(operator)
	if strings.HasPrefix(line[after:], "=") {
		after, rightStops = after+1, ",;"
	}
	masked := strings.NewReplacer("->", "..", "!=", "==").Replace(line)
	start, end := operandEnd(masked, at-1, -1, leftStops)+1, operandEnd(masked, after, 1, rightStops)
	left, right := strings.TrimSpace(line[start:at]), strings.TrimSpace(line[after:end])
	for _, keyword := range []string{"else ", "return "} {
		left = strings.TrimPrefix(left, keyword)
	}
	operation := left + " " + line[at:after] + " " + right
	whole := end < len(line) && (start > 0 || left != strings.TrimSpace(line[:at]) || after > at+len(operator))
	// The brackets of a template's arguments look like comparisons.
	if start > 0 && strings.HasPrefix(line[start-1:], ">(") || end < len(line) && line[end] == '<' && line[end-1] != ' ' {
		return ""
	}
	if left == "" || right == "" || !whole || len(operation) > longestSnippet || strings.ContainsAny(operation, `"'`) ||
		strings.Contains(operation, "/*") || isStatement(left) {
		return ""
	}
	return operation
}

func isStatement(text string) bool {
	word := text[:len(text)-len(strings.TrimLeftFunc(text, isNameRune))]
	return word == "if" || word == "for" || word == "while" || word == "return"
}

// operandEnd steps from i to the first stop or unmatched bracket, or off the line.
func operandEnd(line string, i, step int, stops string) int {
	for depth := 0; i >= 0 && i < len(line); i += step {
		switch c := line[i]; {
		case c == '(' || c == '[':
			depth += step
		case c == ')' || c == ']':
			depth -= step
		case depth == 0 && strings.IndexByte(stops, c) >= 0:
			return i
		}
		if depth < 0 {
			break
		}
	}
	return i
}

// CalleeAt is the name of the function that is called at a column, or empty.
func CalleeAt(line string, column int) string {
	if column < 1 || column > len(line) {
		return ""
	}
	call := line[column-1:]
	rest := strings.TrimLeftFunc(call, func(r rune) bool { return r == ':' || isNameRune(r) })
	if !strings.HasPrefix(strings.TrimSpace(rest), "(") {
		return ""
	}
	return call[:len(call)-len(rest)]
}

func isNameRune(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }

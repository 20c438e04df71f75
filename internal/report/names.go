package report

import (
	"regexp"
	"strings"
)

var (
	// noise tells a reader nothing about which function is meant.
	noise = regexp.MustCompile(`\(anonymous namespace\)::|\b__(cxx11|1)::|\[abi:\w+\]`)
	// operator matches an operator's name, whose brackets open and close nothing.
	operator = regexp.MustCompile(`^operator ?(\(\)|\[\]|<=>|<<=?|>>=?|->\*?|[-+*/%^&|!<>=]=|&&|\|\||\+\+|--|[-+*/%^&|~!<>=,]|(new|delete)(\[\])?|[\w:*& ]+)? ?`)
	// qualifiers follow a method's parameters.
	qualifiers = regexp.MustCompile(`^( const| volatile| &&?)+`)
)

// shortName is a demangled name without its return type and parameters, and with <…> for
// each list of template arguments. A name that it cannot follow stays as it is.
func shortName(function string) string {
	rest := noise.ReplaceAllString(function, "")
	var name []byte
	for rest != "" {
		switch startsWord := len(name) == 0 || name[len(name)-1] == ':'; {
		case startsWord && isOperator(rest):
			text := operator.FindString(rest)
			name, rest = append(name, strings.TrimSpace(text)...), rest[len(text):]
		case rest[0] == '<' || rest[0] == '(':
			end := closingBracket(rest)
			if end < 0 {
				return function
			}
			if rest[0] == '<' {
				name, rest = append(name, "<…>"...), rest[end+1:]
			} else {
				rest = qualifiers.ReplaceAllString(rest[end+1:], "")
			}
		case rest[0] == ' ' && !strings.HasPrefix(rest, " ["):
			name, rest = name[:0], rest[1:]
		case rest[0] == ' ':
			rest = "" // the mark of a clone
		default:
			name, rest = append(name, rest[0]), rest[1:]
		}
	}
	if len(name) == 0 {
		return function
	}
	return string(name)
}

func isOperator(text string) bool {
	after, ok := strings.CutPrefix(text, "operator")
	return ok && after != "" && strings.ContainsRune(" ([<>=!+-*/%^&|~,", rune(after[0]))
}

// closingBracket finds the end of the list that text starts with, or gives -1.
func closingBracket(text string) int {
	angles, rounds := 0, 0
	for i, char := range []byte(text) {
		switch {
		case char == '(':
			rounds++
		case char == ')':
			rounds--
		case char == '<' && rounds == 0:
			angles++
		case char == '>' && rounds == 0:
			angles--
		}
		if angles == 0 && rounds == 0 {
			return i
		}
	}
	return -1
}

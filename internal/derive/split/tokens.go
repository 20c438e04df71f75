package split

import (
	"iter"
	"strings"
)

// tokens gives the start and end of each comment, and of each name with a sigil outside strings.
// It passes over a function's numbered values, which are most of the text.
func tokens(text string) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for at := 0; at < len(text); {
			start := at
			switch at++; text[start] {
			case '"':
				at = past(text, at, '"')
			case ';':
				if at = past(text, at, '\n'); !yield(start, at-1) {
					return
				}
			case '@', '%', '!', '#':
				if text[start] != '!' && strings.HasPrefix(text[at:], `"`) {
					at = past(text, at+1, '"')
				} else {
					for at < len(text) && inNames[text[at]] {
						at++
					}
				}
				isValue := text[start] == '%' && start > 0 && isNumbered(text[start:at])
				if at > start+1 && !isValue && !yield(start, at) {
					return
				}
			}
		}
	}
}

// past is the position after the next c. In LLVM's strings a quote is written as \22.
func past(text string, from int, c byte) int {
	if at := strings.IndexByte(text[from:], c); at >= 0 {
		return from + at + 1
	}
	return len(text)
}

var inNames = func() (is [256]bool) {
	for _, c := range "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-$._" {
		is[c] = true
	}
	return is
}()

// isNumbered tells a token such as !12. A name that starts with a digit is quoted.
func isNumbered(token string) bool { return len(token) > 1 && token[1] >= '0' && token[1] <= '9' }

// nameOf is a token without its sigil and quotes.
func nameOf(token string) string { return strings.Trim(token[1:], `"`) }

// item is the length of the type or the bracketed list that the text starts with.
func item(text string) int {
	depth := 0
	for at := 0; at < len(text); at++ {
		switch text[at] {
		case '"':
			at = past(text, at+1, '"') - 1
		case '(', '[', '{', '<':
			depth++
		case ')', ']', '}', '>':
			depth--
		case ' ', ',', '\n':
			if depth == 0 {
				return at
			}
		}
	}
	return len(text)
}

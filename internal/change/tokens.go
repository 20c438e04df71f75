package change

import (
	"iter"
	"strings"
	"text/scanner"
	"unicode"
)

type token struct {
	text string
	line int
	// directive counts the preprocessor's directives from 1, and is zero outside them.
	directive int
}

// tokens splits C or C++ without its comments. Punctuation comes one character at a time.
func tokens(text string) iter.Seq[token] {
	return func(yield func(token) bool) {
		var s scanner.Scanner
		s.Init(strings.NewReader(text))
		s.Mode = scanner.ScanIdents | scanner.ScanComments | scanner.SkipComments
		s.Whitespace = 1<<' ' | 1<<'\t' | 1<<'\r' | 1<<'\f' | 1<<'\v'
		s.Error = func(*scanner.Scanner, string) {} // a source need not be UTF-8
		s.IsIdentRune = func(r rune, _ int) bool { return isWordRune(r) }
		directives, directive, startsLine, continued := 0, 0, true, false
		for kind := s.Scan(); kind != scanner.EOF; kind = s.Scan() {
			next := token{text: s.TokenText(), line: s.Line}
			wasContinued := continued
			switch continued = kind == '\\'; {
			case continued:
				continue
			case kind == '\n':
				if !wasContinued {
					directive, startsLine = 0, true
				}
				continue
			case kind == '#' && startsLine:
				directives++
				directive = directives
			case kind == '"' || kind == '\'':
				next.text += restOfLiteral(&s, kind)
			case s.Peek() == '"' && (next.text == "R" || len(next.text) <= 3 && strings.HasSuffix(next.text, "R") && strings.ContainsAny(next.text[:1], "LuU")):
				next.text += restOfRawString(&s)
			case unicode.IsDigit(rune(next.text[0])): // 1'000
				for s.Peek() == '\'' || isWordRune(s.Peek()) {
					next.text += string(s.Next())
				}
			}
			startsLine, next.directive = false, directive
			// Each line of a literal has a part of it, so that a change to any shows.
			for part := range strings.SplitSeq(next.text, "\n") {
				if !yield(token{part, next.line, next.directive}) {
					return
				}
				next.line++
			}
		}
	}
}

func isWordRune(r rune) bool {
	return r == '_' || r == '$' || unicode.IsLetter(r) || unicode.IsDigit(r)
}

// restOfLiteral stops at the end of the line, as for the apostrophe in an #error.
func restOfLiteral(s *scanner.Scanner, quote rune) string {
	var text strings.Builder
	for s.Peek() != '\n' && s.Peek() != scanner.EOF {
		r := s.Next()
		if text.WriteRune(r); r == quote {
			break
		} else if r == '\\' {
			text.WriteRune(s.Next())
		}
	}
	return strings.ReplaceAll(text.String(), "\n", "\n\"")
}

func restOfRawString(s *scanner.Scanner) string {
	var text strings.Builder
	for end := ""; s.Peek() != scanner.EOF && (end == "" || !strings.HasSuffix(text.String(), end)); {
		r := s.Next()
		if r == '(' && end == "" {
			end = ")" + text.String()[1:] + `"`
		}
		text.WriteRune(r)
	}
	return strings.ReplaceAll(text.String(), "\n", "\n\"")
}

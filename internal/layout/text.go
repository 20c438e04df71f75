package layout

import (
	"bytes"
	"slices"
	"strings"
)

// maxToken bounds the search for the ends of a token or a line.
const maxToken = 256

// tokenLengths fill the usual buffers exactly, which leaves no room for a terminator.
var tokenLengths = [...]int{16, 32, 64, 128, 256, 1024, 4096, 1 << 14}

var extremeNumbers = strings.Fields("0 -1 1 127 256 1000 32768 65536 1000000 2147483647 -2147483648 4294967295 " +
	"9223372036854775807 -9223372036854775808 99999999999999999999 1e308")

func isDigit(c byte) bool     { return '0' <= c && c <= '9' }
func isPrintable(c byte) bool { return ' ' <= c && c <= '~' || '\t' <= c && c <= '\r' }
func isInWord(c byte) bool    { return isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'z' || c == '_' }

// around returns the bytes of a class on both sides of a span, as far as reach, with the span.
func around(input []byte, s span, reach int, class func(byte) bool) span {
	for limit := max(0, s.start-reach); s.start > limit && class(input[s.start-1]); {
		s.start--
	}
	for limit := min(len(input), s.end+reach); s.end < limit && class(input[s.end]); {
		s.end++
	}
	return s
}

// isText reports whether a byte is in a longer run of printable ones than chance gives.
func isText(input []byte, at int) bool {
	const least = 6
	return isPrintable(input[at]) && around(input, span{at, at + 1}, least, isPrintable).len() >= min(least, len(input))
}

// token edits the word, number or sign at an offset, and its line.
func (s *Sweep) token(at int) {
	if !isText(s.input, at) {
		return
	}
	token := span{at, at + 1}
	if isInWord(s.input[at]) {
		token = around(s.input, token, maxToken, isInWord)
	}
	if digits := around(s.input, span{at, at + 1}, maxToken, isDigit); isDigit(s.input[at]) && s.isFirst([1]span{digits}) {
		for _, number := range extremeNumbers {
			s.add(replace(digits, []byte(number)))
		}
	}
	if !s.isFirst(token) {
		return
	}
	s.add(replace(token, nil))
	for _, length := range tokenLengths {
		if length > token.len() {
			s.add(resize(token, length, s.input[token.end-1:token.end]))
		}
	}
	// An item is the token with the signs that part it from the next word.
	item := span{token.start, around(s.input, token, maxHeader, func(c byte) bool { return isPrintable(c) && !isInWord(c) }).end}
	if next := (span{item.end, around(s.input, span{item.end, item.end}, maxToken, isInWord).end}); next.len() > 0 {
		s.add(replace(token, next.of(s.input)), replace(next, token.of(s.input)))
		if !isInWord(s.input[at]) { // a sign goes with the word that follows it
			item.end = next.end
		}
	}
	s.repeatText(item)
	line := around(s.input, span{at, at}, maxToken, func(c byte) bool { return isPrintable(c) && c != '\n' })
	s.add(replace(span{min(token.end, line.end), line.end}, nil))
	if bytes.HasPrefix(s.input[line.end:], []byte{'\n'}) && s.isFirst([2]span{line}) {
		s.repeatText(span{line.start, line.end + 1})
	}
}

func (s *Sweep) repeatText(item span) {
	for _, copies := range slices.Concat([]int{0, 2}, counts[:4]) {
		if copies*item.len() <= maxGrowth {
			s.add(resize(item, copies*item.len(), item.of(s.input)))
		}
	}
}

package mutate

import (
	"bytes"
	"strconv"
	"strings"
)

// reach bounds every search, so that an edit of a long input stays cheap.
const reach = 2048

const punctuation = " \t\n\r\"'\\/<>()[]{}=:;,.-+*&|!?#%$@^~_`\x00"

// oddCharacters lie at the edges of UTF-8 and of the common escapes.
var oddCharacters = strings.Fields("\xc3\xa9 \xe2\x82\xac \xf0\x9f\x98\x80 \xef\xbb\xbf \xef\xbf\xbf \xed\xa0\x80 " +
	"\xf4\x90\x80\x80 \xc0\x80 \xe0\x80 \xff " + `\n \" \\ \0 \x41 \u0041 \ud83d\ude00 \ud800 %41 %s &#65; &#x41; &lt;`)

var oddNumbers = strings.Fields("0 -0 00 0.0 .5 1. 1e9 1E+38 1e308 1e309 1e-324 -1.5e-7 0x0 0x7fffffff 0777 " +
	"18446744073709551616 -9223372036854775809 99999999999999999999999999999999 NaN Infinity -inf")

func isDigit(c byte) bool { return c-'0' < 10 }

func isWordByte(c byte) bool { return isDigit(c) || (c|0x20)-'a' < 26 || c == '_' || c >= 0x80 }

// runAt returns the first run of bytes of a class that holds or follows at.
func runAt(data []byte, at int, class func(byte) bool) (Span, bool) {
	limit := min(len(data), at+reach/4)
	for at < limit && !class(data[at]) {
		at++
	}
	if at == limit {
		return Span{}, false
	}
	start, end := at, at
	for start > 0 && at-start < reach && class(data[start-1]) {
		start--
	}
	for end < len(data) && end-at < reach && class(data[end]) {
		end++
	}
	return Span{start, end - start}, true
}

// boundaryAt moves forward from at to a place that is not inside a word.
func boundaryAt(data []byte, at int) int {
	for limit := min(len(data), at+64); at > 0 && at < limit && isWordByte(data[at-1]) && isWordByte(data[at]); {
		at++
	}
	return at
}

func changeNumber(m *Mutator) bool {
	span, ok := runAt(m.data, m.place(len(m.data)), isDigit)
	if !ok {
		return false
	}
	var value int64
	for _, digit := range span.of(m.data) {
		value = 10*value + int64(digit-'0')
	}
	var buffer [40]byte
	text := buffer[:0]
	switch m.below(8) {
	case 0, 1:
		text = strconv.AppendInt(text, value+int64(m.step()), 10)
	case 2:
		text = strconv.AppendInt(text, [...]int64{2 * value, value / 2, -value, value * value}[m.below(4)], 10)
	case 3:
		text = strconv.AppendUint(text, m.next()>>m.below(64), 10)
	case 4:
		text = append(text, oddNumbers[m.below(len(oddNumbers))]...)
	case 5:
		text = strconv.AppendInt(text, int64(m.boundary(1<<m.below(4))), 10)
	default:
		width := 1 << m.below(4)
		text = strconv.AppendUint(text, m.boundary(width)&(^uint64(0)>>(64-8*width)), 10)
	}
	return m.replace(span, text)
}

func changeCharacter(m *Mutator) bool {
	span := Span{m.place(len(m.data)), m.below(2)}
	var buffer [16]byte
	text := buffer[:0]
	switch m.below(8) {
	case 0:
		text = append(text, oddCharacters[m.below(len(oddCharacters))]...)
	case 1, 2:
		text = append(text, byte(' '+m.below(0x5f)))
	case 3:
		span.Len, text = 1, append(text, m.data[span.Offset]^0x20)
	case 4:
		text = append(text, m.data[m.below(len(m.data))])
	default:
		span.Offset = min(boundaryAt(m.data, span.Offset), len(m.data)-span.Len)
		text = append(text, punctuation[m.below(len(punctuation))])
	}
	return m.replace(span, text)
}

// word picks a token, or a word of either input. It may be empty.
func (m *Mutator) word() []byte {
	if token := m.token(); len(token) > 0 && !m.oneIn(3) {
		return token
	}
	source := m.source()
	span, _ := runAt(source, m.below(len(source)), isWordByte)
	return span.of(source)
}

func changeWord(m *Mutator) bool {
	span, ok := runAt(m.data, m.place(len(m.data)), isWordByte)
	switch {
	case !ok:
		return false
	case m.oneIn(12):
		return m.repeat(span)
	case m.oneIn(12):
		return m.replace(span, nil)
	case m.oneIn(4):
		return m.rename(span, m.word())
	}
	return m.replace(span, m.word())
}

// rename replaces a word and its next few uses, as in a pair of tags, or a
// name's definition and its references.
func (m *Mutator) rename(span Span, word []byte) bool {
	var oldBuffer, newBuffer [MaxToken]byte
	if span.Len > MaxToken || len(word) > MaxToken {
		return false
	}
	old, word := append(oldBuffer[:0], span.of(m.data)...), append(newBuffer[:0], word...)
	renamed := 0
	for ; renamed < 8 && m.replace(span, word); renamed++ {
		from := span.Offset + len(word)
		next := bytes.Index(m.data[from:min(len(m.data), from+reach)], old)
		if next < 0 {
			return true
		}
		span.Offset = from + next
	}
	return renamed > 0
}

func insertWord(m *Mutator) bool {
	at := boundaryAt(m.data, m.gap())
	word := m.word()
	if len(word) == 0 || !m.replace(Span{at, 0}, word) {
		return false
	}
	for _, edge := range [...]int{at + len(word), at} {
		if m.room() > 0 && m.oneIn(3) {
			m.resize(Span{edge, 0}, 1)[0] = ' '
		}
	}
	return true
}

// A finder returns a unit of text at or after an offset in data.
type finder func(m *Mutator, data []byte, at int) (Span, bool)

// changeUnit deletes or repeats a unit, or puts another in its place or before it.
func (m *Mutator) changeUnit(find finder) bool {
	span, ok := find(m, m.data, m.place(len(m.data)))
	if !ok {
		return false
	}
	switch m.below(8) {
	case 0:
		return span.Len < len(m.data) && m.replace(span, nil)
	case 1:
		return m.repeat(span)
	case 2, 3, 4:
		span.Len = 0
	}
	source := m.source()
	unit, ok := find(m, source, m.below(len(source)))
	return ok && m.replace(span, unit.of(source))
}

// phraseAt finds a few whole words and what lies between them.
func phraseAt(m *Mutator, data []byte, at int) (Span, bool) {
	start := boundaryAt(data, at)
	end := boundaryAt(data, min(len(data), start+1+m.skewed(64)))
	return Span{start, end - start}, end > start
}

// lineAt finds a line, or an item of a list, with the byte that ends it.
func lineAt(m *Mutator, data []byte, at int) (Span, bool) {
	separator := "\n\n\n\n,,; "[m.below(8)]
	low := max(0, at-reach)
	start := low + bytes.LastIndexByte(data[low:at], separator) + 1
	length := bytes.IndexByte(data[at:min(len(data), at+reach)], separator)
	return Span{start, at + length + 1 - start}, length >= 0
}

func changePhrase(m *Mutator) bool { return m.changeUnit(phraseAt) }

func changeLine(m *Mutator) bool { return m.changeUnit(lineAt) }

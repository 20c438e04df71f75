// Package argv holds the options that a campaign chooses for @options.
//
// Inside Lurcher an input is one byte string: the file and then, if it has options, a tail
// that holds them. So the file keeps its offsets, and a plain file is an input with no options.
// Only the program (runtime/server/arguments.c) and the disk get the two apart.
package argv

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Marker is the argument that stands for the options.
const Marker = "@options"

// A tail is opening, then a separator, a word and NULs for each word, and then closing.
// It holds no lengths, so it survives an edit that knows nothing of it.
const (
	opening   = "\xf5\xf6\xf7\xf8"
	separator = "\x1e"
	closing   = "\x1d@options\xf9"
	// spare is how many NULs follow a word. The solver can only overwrite, so they are its room to grow.
	spare = 32

	mostWords   = 48
	longestTail = 16 << 10
)

// Cut parts an input into its file and its tail, which is empty if it has no options.
func Cut(input []byte) (file, tail []byte) {
	if bytes.HasSuffix(input, []byte(closing)) {
		window := max(0, len(input)-longestTail)
		if at := bytes.LastIndex(input[window:], []byte(opening)); at >= 0 {
			return input[: window+at : window+at], input[window+at:]
		}
	}
	return input, nil
}

// File is an input without its options.
func File(input []byte) []byte {
	file, _ := Split(input)
	return file
}

// Words is an input's options.
func Words(input []byte) []string {
	_, words := Split(input)
	return words
}

// Split gives an input's file, and its options as the program gets them.
func Split(input []byte) (file []byte, words []string) {
	// Without a word the file stands alone, and so must not end in a tail itself.
	for file = input; len(words) == 0; {
		var tail []byte
		if file, tail = Cut(file); tail == nil {
			return file, nil
		}
		words = allowed(strings.Split(string(tail[len(opening):len(tail)-len(closing)]), separator)[1:])
	}
	return file, words
}

// Join makes the input of a file and options. It leaves the file alone.
func Join(file []byte, words []string) []byte { return Append(slices.Clip(file), words) }

// Append is Join in the file's own memory.
func Append(file []byte, words []string) []byte {
	if words = allowed(words); len(words) == 0 {
		return file
	}
	file = append(file, opening...)
	for _, word := range words {
		file = append(append(append(file, separator...), word...), make([]byte, spare)...)
	}
	return append(file, closing...)
}

// Tidy gives the one spelling of an input that is run and saved. That is mostly the input itself.
func Tidy(input []byte) []byte {
	_, tail := Cut(input)
	if tail == nil {
		return input
	}
	file, words := Split(input)
	if len(file)+len(tail) == len(input) && bytes.Equal(Append(make([]byte, 0, len(tail)), words), tail) {
		return input
	}
	return Join(file, words)
}

// allowed returns as many of the words as fit a tail, each made harmless.
func allowed(words []string) []string {
	kept, room := make([]string, 0, len(words)), longestTail-len(opening)-len(closing)
	for _, word := range words[:min(len(words), mostWords)] {
		word, _, _ = strings.Cut(word, "\x00")
		if room -= len(separator) + len(word) + spare; room < 0 {
			break
		}
		kept = append(kept, harmless(word))
	}
	return kept
}

// harmless leaves printable ASCII, which every report can spell, and no path that leads out of the
// working folder: no protection covers devices, sockets and /proc. In -o/dev/tty a letter precedes the root.
func harmless(word string) string {
	var mended []byte
	inName := strings.HasPrefix(word, "-")
	for i := range len(word) {
		c := word[i]
		inName = inName && c != '='
		leadsUp := c == '.' && i > 0 && word[i-1] == '.' && (i+1 == len(word) || !isDigit(word[i+1])) // 1..5 is a range
		if c < ' ' || c > '~' || leadsUp || c == '/' && (inName || i == 0 || i+1 == len(word) || !isAlphanumeric(word[i-1]) || !isAlphanumeric(word[i+1])) {
			if mended == nil {
				mended = []byte(word)
			}
			mended[i] = '_'
		}
	}
	if mended == nil {
		return word
	}
	return string(mended)
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

func isAlphanumeric(c byte) bool { return isDigit(c) || c|0x20 >= 'a' && c|0x20 <= 'z' }

// Check refuses options from outside that the program would not get as they are.
func Check(words []string) error {
	kept := allowed(words)
	for i, word := range words {
		if i == len(kept) {
			return fmt.Errorf("there are more than %d options, or they have over %d KiB", mostWords, longestTail>>10)
		} else if kept[i] != word {
			return fmt.Errorf("the option %q is a path, or is not printable ASCII: put it in the command, beside %s", word, Marker)
		}
	}
	return nil
}

// WordAt tells which word, and which byte of it, is at an offset of a tidy input.
func WordAt(input []byte, offset int) (word, index int, ok bool) {
	file, tail := Cut(input)
	if offset < len(file) || offset >= len(input) {
		return 0, 0, false
	}
	before := tail[:offset-len(file)]
	word = bytes.Count(before, []byte(separator)) - 1
	return word, len(before) - bytes.LastIndex(before, []byte(separator)) - 1, word >= 0
}

// Groups parts words into options, each with the values that follow it.
func Groups(words []string) (groups [][]string) {
	for start, i := 0, 1; start < len(words); i++ {
		if i == len(words) || isName(words[i]) {
			groups, start = append(groups, words[start:i:i]), i
		}
	}
	return groups
}

func isName(word string) bool { return len(word) > 1 && word[0] == '-' && !isDigit(word[1]) }

// number matches a number with its sign, unless that is a dash between two.
var number = regexp.MustCompile(`(\B-)?(0[xX][[:xdigit:]]+|\d+(\.\d*)?([eE]\+?\d+)?)`)

var valuePart = regexp.MustCompile(`[^,:=; ]+`)

// Modest is the largest number in an option that is taken to choose, and not to ask for an amount.
const Modest = 9

// Tame gives an input whose options ask for little: each number in a value that is
// negative or over most is 1, or most if that is less.
func Tame(input []byte, most int) []byte {
	file, words := Split(input)
	for i, word := range words {
		at := valueStart(word)
		// In -repeat1000000 the number is a value, and in -sha256 part of the name.
		if digit := strings.IndexAny(word, "0123456789"); at == len(word) && digit > 0 && word[1] != '-' && (len(word)-digit > 3 || most == 0) {
			at = digit
		}
		words[i] = word[:at] + valuePart.ReplaceAllStringFunc(word[at:], func(part string) string {
			if place := number.FindStringIndex(strings.TrimLeft(part, "+.")); place == nil || place[0] > 0 {
				return part // a name, such as UTF-16
			}
			return number.ReplaceAllStringFunc(part, func(text string) string {
				if value, err := strconv.ParseFloat(text, 64); err == nil && value >= 0 && value <= float64(most) {
					return text
				}
				return strconv.Itoa(min(most, 1))
			})
		})
	}
	return Join(file, words)
}

// valueStart is where the value begins in --name=value, in -n5, or in a word that is all value.
func valueStart(word string) int {
	switch equals := strings.IndexByte(word, '='); {
	case !isName(word):
		return 0
	case equals >= 0:
		return equals + 1
	case len(word) > 2 && word[1] != '-' && (isDigit(word[2]) || word[2] == '-'):
		return 2
	}
	return len(word)
}

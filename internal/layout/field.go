package layout

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"strconv"

	"lurcher/internal/trace"
)

// span is the bytes from start up to end.
type span struct{ start, end int }

func (s span) len() int                 { return s.end - s.start }
func (s span) of(data []byte) []byte    { return data[s.start:s.end] }
func (s span) contains(other span) bool { return s.start <= other.start && other.end <= s.end }
func (s span) overlap(other span) int   { return max(0, min(s.end, other.end)-max(s.start, other.start)) }

// The bases of binary digits. Any other base is text.
const (
	wholeBytes = 256
	sevenBits  = 128
)

// field is a number in the input.
type field struct {
	span
	value uint64
	// base is that of its digits, and bits the width of the values that it can hold.
	base, bits int
	bigEndian  bool
	// continued is set if a digit's top bit tells that another follows, as in LEB128.
	continued bool
}

func (f *field) most() uint64 { return math.MaxUint64 >> (64 - f.bits) }

// addend is a field's part in a value.
type addend struct {
	field
	slope  float64
	factor bool
}

// appendAddends groups terms into numbers: neighbouring bytes whose slopes differ by a
// base are the digits of one.
func appendAddends(addends []addend, terms []trace.Term, input []byte) []addend {
	for len(terms) > 0 && int(terms[0].Offset) < len(input) {
		n, ratio := 1, 0.0
		for ; n < len(terms) && int(terms[n].Offset) == int(terms[0].Offset)+n && int(terms[n].Offset) < len(input); n++ {
			next := terms[n].Slope / terms[n-1].Slope
			if n > 1 && next != ratio || !isBase(next) {
				break
			}
			ratio = next
		}
		if a, ok := newAddend(terms[:n], ratio, input); ok {
			addends = append(addends, a)
		}
		terms = terms[n:]
	}
	return addends
}

func isBase(ratio float64) bool {
	return ratio == wholeBytes || ratio == sevenBits || ratio == 1.0/wholeBytes || ratio == 1.0/sevenBits ||
		ratio == 1.0/16 || ratio == 1.0/10 || ratio == 1.0/8
}

func newAddend(digits []trace.Term, ratio float64, input []byte) (a addend, ok bool) {
	low, high := digits[0], digits[len(digits)-1]
	a.span = span{int(low.Offset), int(high.Offset) + 1}
	switch {
	case ratio > 1:
		a.base = int(ratio)
	case ratio > 0:
		a.base, a.bigEndian, low, high = int(math.Round(1/ratio)), true, high, low
	case isDigit(input[a.start]) && isText(input, a.start):
		a.base = 10
	case low.Bits == 7 && input[a.start] < sevenBits:
		a.base = sevenBits
	default:
		a.base = wholeBytes
	}
	a.slope, a.factor = low.Slope, low.Factor
	switch a.continued = a.base == sevenBits && (a.len() == 1 || input[a.start] >= sevenBits); {
	case a.base == wholeBytes:
		a.bits = 8*(a.len()-1) + int(high.Bits)
	case a.base == sevenBits && !a.continued:
		a.bits = 7 * a.len()
	default:
		a.bits = 32
	}
	if a.bits < 1 || a.bits > 64 {
		return a, false
	}
	a.value, ok = a.read(input)
	return a, ok
}

// read returns the value that the field's bytes have in an input.
func (f *field) read(input []byte) (value uint64, ok bool) {
	digits := f.of(input)
	if f.base < sevenBits {
		value, err := strconv.ParseUint(string(digits), f.base, 32)
		return value, err == nil
	}
	for i := range digits {
		if !f.bigEndian {
			i = len(digits) - 1 - i
		}
		value = value*uint64(f.base) + uint64(digits[i])&uint64(f.base-1)
	}
	return value & f.most(), true
}

// spell returns the bytes that give the field a value, of which it takes the low bits.
// Text, and digits that are continued, may be of another length than the field.
func (f *field) spell(input []byte, value uint64) []byte {
	old, value := f.of(input), value&f.most()
	if f.base < sevenBits {
		text := strconv.AppendUint(nil, value, f.base)
		if old[0] == '0' { // it may be of a fixed width
			text = append(bytes.Repeat(old[:1], max(len(old)-len(text), 0)), text...)
		}
		return text
	}
	var digits []byte
	if f.continued {
		digits = binary.AppendUvarint(nil, value)
	} else {
		// Bits that the program masks off belong to something else.
		for i, most := 0, f.most(); i < len(old); i, value, most = i+1, value/uint64(f.base), most/uint64(f.base) {
			mask, was := byte(most)&byte(f.base-1), old[i]
			if f.bigEndian {
				was = old[len(old)-1-i]
			}
			digits = append(digits, was&^mask|byte(value)&mask)
		}
	}
	if f.bigEndian {
		if slices.Reverse(digits); f.continued {
			digits[0] |= sevenBits
			digits[len(digits)-1] &^= sevenBits
		}
	}
	return digits
}

package mutate

import (
	"bytes"
	"hash/maphash"
	"slices"
	"strconv"

	"lurcher/internal/execute"
)

// maxPlaces bounds the places tried for one form of one operand.
const maxPlaces = 24

// Replacements looks for one operand of each comparison in input, and calls
// visit with a copy that has the other operand in its place, until visit returns
// false. Integers are sought at each width that holds them, in both byte orders
// and in decimal. visit must not keep its argument.
func Replacements(input []byte, compares []execute.Compare, visit func([]byte) bool) {
	r := replacer{input: input, tried: make(map[uint64]struct{}), seed: maphash.MakeSeed()}
	for _, compare := range compares {
		r.plan(compare, compare.Left, compare.Right)
		if !compare.Constant {
			r.plan(compare, compare.Right, compare.Left)
		}
	}
	// An operand that is found once is most likely the real one.
	slices.SortStableFunc(r.swaps, func(a, b swap) int { return a.rivals - b.rivals })
	var candidate []byte
	for _, swap := range r.swaps {
		candidate = append(append(append(candidate[:0], input[:swap.Offset]...), swap.text...), input[swap.end():]...)
		if len(candidate) <= execute.MaxInput && !visit(candidate) {
			return
		}
	}
}

// Tokens returns the operands that are worth adding to Hints.Tokens.
func Tokens(compares []execute.Compare) [][]byte {
	var found Dictionary
	for _, compare := range compares {
		switch {
		case !compare.Integer && compare.Constant:
			found.Add(compare.Right)
		case !compare.Integer:
			found.Add(compare.Left, compare.Right)
		case compare.Constant && !compare.Ordered:
			token := compare.Right[:leastWidth(integer{bytes: compare.Right}.get(), len(compare.Right))]
			reversed := slices.Clone(token)
			slices.Reverse(reversed)
			found.Add(token, reversed)
		}
	}
	return found.Tokens()
}

// swap is one candidate: text in place of a span.
type swap struct {
	Span
	text   []byte
	rivals int // the number of places where the operand was found
}

type replacer struct {
	input []byte
	swaps []swap
	tried map[uint64]struct{}
	seed  maphash.Seed
}

func (r *replacer) plan(compare execute.Compare, have, want []byte) {
	if !compare.Integer {
		r.planBytes(have, want)
		return
	}
	from, to := integer{bytes: have}.get(), integer{bytes: want}.get()
	r.planInteger(from, to, len(have))
	if compare.Ordered {
		r.planInteger(from, to+1, len(have))
		r.planInteger(from, to-1, len(have))
	}
}

// planBytes allows for an operand that is only partly from the input, like a
// string that was copied out and then terminated.
func (r *replacer) planBytes(have, want []byte) {
	n := len(have)
	for n > 2 && !bytes.Contains(r.input, have[:n]) {
		n--
	}
	if n == 0 || len(want) == 0 {
		return
	}
	r.add(have[:n], want, n)
	r.add(have[:n], want, len(want))
}

// leastWidth is the fewest bytes that give value when extended to size bytes.
func leastWidth(value uint64, size int) int {
	for width := 1; width < size; width++ {
		if value>>(8*width) == 0 || ^value<<(64-8*size)>>(64-8*size)>>(8*width-1) == 0 {
			return width
		}
	}
	return size
}

func (r *replacer) planInteger(from, to uint64, size int) {
	encode := func(value uint64, width int, bigEndian bool) []byte {
		n := integer{make([]byte, width), bigEndian}
		n.set(value)
		return n.bytes
	}
	least := max(leastWidth(from, size), leastWidth(to, size))
	for width := least; width <= size; width++ {
		if width == least || width&(width-1) == 0 {
			r.add(encode(from, width, false), encode(to, width, false), width)
			r.add(encode(from, width, true), encode(to, width, true), width)
		}
	}
	if size > 1 {
		decimal := func(value uint64) []byte {
			return strconv.AppendInt(nil, int64(value<<(64-8*size))>>(64-8*size), 10)
		}
		r.add(decimal(from), decimal(to), len(decimal(from)))
	}
}

// add plans text in place of the n bytes at each match of pattern.
func (r *replacer) add(pattern, text []byte, n int) {
	type plan struct {
		pattern, text string
		n             int
	}
	key := maphash.Comparable(r.seed, plan{string(pattern), string(text), n})
	if _, ok := r.tried[key]; ok || bytes.Equal(pattern, text) {
		return
	}
	r.tried[key] = struct{}{}
	// Of many matches, take some from all over the input.
	rivals := bytes.Count(r.input, pattern)
	stride := 0
	if rivals > maxPlaces {
		stride = len(r.input) / maxPlaces
	}
	for at, places := 0, 0; at < len(r.input) && places < 2*maxPlaces; places++ {
		next := bytes.Index(r.input[at:], pattern)
		if next < 0 {
			return
		}
		at += next
		r.swaps = append(r.swaps, swap{Span{at, min(n, len(r.input)-at)}, text, rivals})
		at++
		if places >= maxPlaces/2 {
			at += stride
		}
	}
}

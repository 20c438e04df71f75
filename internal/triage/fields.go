package triage

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"lurcher/internal/expr"
	"lurcher/internal/store"
)

const (
	mostFields   = 32
	spokenFields = 3
	spokenBytes  = 8
)

// fields is the parts of an input that some nodes read.
type fields struct {
	graph  *expr.Graph
	listed []store.Field
	// names gives a short spelling to the nodes that put an integer together.
	names map[expr.ID]string
	// length is the input's length if the nodes read it, or else -1.
	length int
	// options are those of the input's own that the nodes read.
	options []string
}

// extent is the first and last offset that a node reads; it is empty if last < first.
type extent struct{ first, last int }

// readFields groups the bytes below the roots into the integers that the program
// made of them. Programs do that in endless ways, so an integer is known by its
// value on random inputs and not by its shape.
func readFields(g *expr.Graph, input []byte, roots []expr.ID) *fields {
	f := &fields{graph: g, names: map[expr.ID]string{}, length: -1}
	extents := map[expr.ID]extent{}
	var order []expr.ID
	g.Walk(func(id expr.ID, node *expr.Node) {
		reach := extent{len(input), -1}
		switch node.Op {
		case expr.Input:
			reach = extent{int(node.Value), int(node.Value) + int(node.Width/8) - 1}
		case expr.Length:
			f.length = len(input)
		default:
		}
		for _, operand := range node.Operands() {
			if below, ok := extents[operand]; ok {
				reach = extent{min(reach.first, below.first), max(reach.last, below.last)}
			}
		}
		extents[id], order = reach, append(order, id)
	}, roots...)

	probes := newProbes(g, len(input))
	taken := map[int]bool{}
	size := func(id expr.ID) int { return extents[id].last - extents[id].first + 1 }
	// The widest first, so that half of an integer is not taken for a whole.
	slices.SortStableFunc(order, func(a, b expr.ID) int { return cmp.Compare(size(b), size(a)) })
	for _, id := range order {
		span := store.Span{Offset: extents[id].first, Size: size(id)}
		if span.Size < 2 || 8*span.Size > min(g.Width(id), 64) || extents[id].last >= len(input) || taken[span.Offset] || taken[extents[id].last] {
			continue
		}
		for _, bigEndian := range []bool{false, true} {
			if probes.assembles(id, span, bigEndian) {
				f.addInteger(id, input, span, bigEndian)
				for i := range span.Size {
					taken[span.Offset+i] = true
				}
			}
		}
	}
	loose := slices.DeleteFunc(g.Bytes(roots...), func(offset int) bool { return taken[offset] })
	for _, span := range runs(loose, len(input)) {
		f.listed = append(f.listed, store.Field{Span: span, Value: bytesText(input[span.Offset:][:span.Size])})
	}
	slices.SortFunc(f.listed, func(a, b store.Field) int { return cmp.Compare(a.Offset, b.Offset) })
	f.partOptions(input, g.Bytes(roots...))
	f.listed = f.listed[:min(len(f.listed), mostFields)]
	return f
}

func (f *fields) addInteger(id expr.ID, input []byte, span store.Span, bigEndian bool) {
	order := "little"
	if bigEndian {
		order = "big"
		f.names[id] = fmt.Sprintf("big_endian(input[%d..%d])", span.Offset, span.Offset+span.Size-1)
	}
	f.listed = append(f.listed, store.Field{
		Span: span, Type: fmt.Sprintf("u%d, %s-endian", 8*span.Size, order), Value: fmt.Sprintf("%#0*x", 2*span.Size, integer(input, span, bigEndian)),
	})
}

// spellWords shows the integers that are text as text: a compiler compares a
// short word as one number.
func (f *fields) spellWords(input []byte) {
	for i, field := range f.listed {
		if data := input[field.Offset:][:field.Size]; field.Size > 1 && isText(data) && isText(input) {
			f.listed[i] = store.Field{Span: field.Span, Value: fmt.Sprintf("%+q", data[:min(len(data), 3*spokenBytes)])}
		}
	}
}

func integer(input []byte, span store.Span, bigEndian bool) (value uint64) {
	for i, b := range input[span.Offset:][:span.Size] {
		if bigEndian {
			i = span.Size - 1 - i
		}
		value |= uint64(b) << (8 * i)
	}
	return value
}

type probe struct {
	input     []byte
	evaluator *expr.Evaluator
}

type probes []probe

func newProbes(g *expr.Graph, length int) probes {
	random := rand.NewChaCha8([32]byte{})
	all := make(probes, 3)
	for i := range all {
		all[i] = probe{make([]byte, length), expr.NewEvaluator(g)}
		_, _ = random.Read(all[i].input) // it never fails
		all[i].evaluator.SetInput(all[i].input)
	}
	return all
}

// assembles reports whether the low bytes of a node are the integer at span.
func (all probes) assembles(id expr.ID, span store.Span, bigEndian bool) bool {
	return !slices.ContainsFunc(all, func(p probe) bool {
		return p.evaluator.Value(id)&expr.Mask(8*span.Size) != integer(p.input, span, bigEndian)
	})
}

// runs joins ascending offsets below limit into spans.
func runs(offsets []int, limit int) []store.Span {
	var spans []store.Span
	for _, offset := range offsets {
		switch last := len(spans) - 1; {
		case offset >= limit:
		case last >= 0 && spans[last].Offset+spans[last].Size == offset:
			spans[last].Size++
		default:
			spans = append(spans, store.Span{Offset: offset, Size: 1})
		}
	}
	return spans
}

func bytesText(data []byte) string {
	switch {
	case len(data) == 1:
		return fmt.Sprintf("%#02x", data[0])
	case len(data) <= 3*spokenBytes && isText(data):
		return fmt.Sprintf("%+q", data)
	case len(data) > spokenBytes:
		return fmt.Sprintf("% x ...", data[:spokenBytes])
	}
	return fmt.Sprintf("% x", data)
}

// sentence is such as "bytes 16..19 (u32, little-endian) = 0xffffffff", or empty.
func (f *fields) sentence() string {
	var parts []string
	for _, field := range f.listed[:min(len(f.listed), spokenFields)] {
		part := fmt.Sprintf("bytes %d..%d", field.Offset, field.Offset+field.Size-1)
		if field.Size == 1 {
			part = fmt.Sprint("byte ", field.Offset)
		}
		if field.Type != "" {
			part += " (" + field.Type + ")"
		}
		parts = append(parts, part+" = "+field.Value)
	}
	if len(f.listed) > spokenFields {
		parts = append(parts, "further bytes")
	}
	for _, option := range f.options {
		parts = append(parts, fmt.Sprintf("the option %q", option))
	}
	if f.length >= 0 {
		parts = append(parts, fmt.Sprint("the input's length = ", f.length))
	}
	if len(parts) < 2 {
		return strings.Join(parts, "")
	}
	return strings.Join(parts[:len(parts)-1], ", ") + " and " + parts[len(parts)-1]
}

// format prints a condition, with big-endian integers by name.
func (f *fields) format(condition expr.ID) string {
	if condition == expr.None {
		return ""
	}
	text := f.graph.Format(condition)
	for id, name := range f.names {
		text = strings.ReplaceAll(text, f.graph.Format(id), name)
	}
	return text
}

package smt

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"lurcher/internal/expr"
)

// Write prints an SMT-LIB script that asks whether all of conds can hold. The byte at offset N is
// the constant input_N, and the input's size is length.
func Write(w io.Writer, g *expr.Graph, conds []expr.ID) error {
	script := &textBuilder{out: bufio.NewWriter(w), declared: map[int]bool{}}
	t := newTranslator[string](script, g)
	for _, cond := range conds {
		script.printf("(assert %s)\n", t.term(cond))
	}
	script.printf("(check-sat)\n")
	return script.out.Flush()
}

// textBuilder prints declarations as it meets them and returns terms as text.
type textBuilder struct {
	out      *bufio.Writer
	declared map[int]bool
	shared   int
}

var _ builder[string] = (*textBuilder)(nil)

func (b *textBuilder) printf(format string, args ...any) {
	_, _ = fmt.Fprintf(b.out, format, args...) // the writer keeps its error for Flush
}

func (b *textBuilder) constant(width int, value expr.Wide) string {
	if value.High != 0 {
		return fmt.Sprintf("(concat (_ bv%d %d) (_ bv%d 64))", value.High, width-64, value.Low)
	}
	return fmt.Sprintf("(_ bv%d %d)", value.Low, width)
}

func (b *textBuilder) variable(offset int) string {
	name := fmt.Sprint("input_", offset)
	if offset == lengthVariable {
		name = "length"
	}
	if !b.declared[offset] {
		b.declared[offset] = true
		b.printf("(declare-const %s (_ BitVec %d))\n", name, variableWidth(offset))
	}
	return name
}

func variableWidth(offset int) int {
	if offset == lengthVariable {
		return 64
	}
	return 8
}

func (b *textBuilder) apply(function string, args ...string) string {
	if len(args) == 0 {
		return function
	}
	return "(" + function + " " + strings.Join(args, " ") + ")"
}

func (b *textBuilder) indexed(function string, indices []int, args ...string) string {
	return b.apply("(_ "+function+" "+strings.Trim(fmt.Sprint(indices), "[]")+")", args...)
}

func (b *textBuilder) share(term string, width int) string {
	if !strings.HasPrefix(term, "(") || strings.HasPrefix(term, "(_ bv") {
		return term
	}
	sort := "Bool"
	if width > 1 {
		sort = fmt.Sprintf("(_ BitVec %d)", width)
	}
	b.shared++
	b.printf("(define-fun n%d () %s %s)\n", b.shared, sort, term)
	return fmt.Sprint("n", b.shared)
}

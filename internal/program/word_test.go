package program_test

import (
	"fmt"
	"strings"
	"testing"

	"lurcher/internal/compile"
	"lurcher/internal/program"
)

func TestWordsMirrorTheHeader(t *testing.T) {
	clang, err := compile.FindClang()
	if err != nil {
		t.Fatal(err)
	}
	for _, word := range program.Words {
		facts := map[string]uint64{
			"WORD_BITS": uint64(word.Bits), "sizeof(__builtin_va_list)": uint64(word.ListSize), "ADDRESS_END": word.AddressEnd,
			"SHADOW_OFFSET": word.ShadowOffset, "MARK_MASK": word.MarkMask, "MARK_OFFSET": word.MarkOffset,
		}
		for number, name := range word.SystemCalls {
			facts["SYS_"+name] = uint64(number)
		}
		var source strings.Builder
		for expression, want := range facts {
			fmt.Fprintf(&source, "_Static_assert(%s == %dull, \"\");\n", expression, want)
		}
		if _, err := clang.Output(t.Context(), false, []byte(source.String()), word.Flag, "-fsyntax-only", "-include", "../../runtime/word.h", "-xc", "-"); err != nil {
			t.Errorf("%d bits: %v", word.Bits, err)
		}
	}
}

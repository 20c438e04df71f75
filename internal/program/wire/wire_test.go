package wire

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"lurcher/internal/compile"
	"lurcher/internal/program"
)

const headerPath = "../../../runtime/trace_format.h"

func plain(name string) string {
	return strings.ToLower(strings.ReplaceAll(strings.TrimPrefix(name, "TRACE_"), "_", ""))
}

// The C compiler is given an assertion for each constant and each field.
func TestMirrorsTheHeader(t *testing.T) {
	header, err := os.ReadFile(headerPath)
	if err != nil {
		t.Fatal(err)
	}
	spellings := func(pattern string) map[string]string {
		names := map[string]string{}
		for _, name := range regexp.MustCompile(pattern).FindAllString(string(header), -1) {
			names[plain(name)] = name
		}
		return names
	}
	constants, fields := spellings(`\b[A-Z]+_[A-Z_]+\b`), spellings(`\b[a-z_]+\b`)
	var source strings.Builder
	assert := func(expression string, value any) {
		fmt.Fprintf(&source, "_Static_assert(%s == %vull, \"\");\n", expression, value)
	}
	scope := ownScope(t)
	for _, name := range scope.Names() {
		if constant, ok := scope.Lookup(name).(*types.Const); ok {
			if constants[plain(name)] == "" {
				t.Errorf("the header has no %s", name)
				continue
			}
			assert(constants[plain(name)], constant.Val())
		}
	}
	for _, value := range []any{Node{}, Event{}, Header{}, Thread{}} {
		goType := reflect.TypeOf(value)
		cType := "struct trace_" + plain(goType.Name())
		assert("sizeof("+cType+")", goType.Size())
		for i := range goType.NumField() {
			assert(fmt.Sprintf("__builtin_offsetof(%s, %s)", cType, fields[plain(goType.Field(i).Name)]), goType.Field(i).Offset)
		}
	}
	clang, err := compile.FindClang()
	if err != nil {
		t.Fatal(err)
	}
	for _, word := range program.Words {
		if _, err := clang.Output(t.Context(), false, []byte(source.String()), word.Flag, "-fsyntax-only", "-include", headerPath, "-xc", "-"); err != nil {
			t.Errorf("%d bits: %v", word.Bits, err)
		}
	}
}

func ownScope(t *testing.T) *types.Scope {
	t.Helper()
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, "wire.go", nil, 0)
	if err != nil {
		t.Fatal(err)
	}
	checked, err := new(types.Config).Check("wire", files, []*ast.File{file}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return checked.Scope()
}

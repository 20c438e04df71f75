package llvm_test

import (
	"bytes"
	"debug/elf"
	"slices"
	"strings"
	"testing"

	"lurcher/internal/llvm"
	"lurcher/internal/testprog"
)

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

const branching = `
@text = private constant [3 x i8] c"a\00b"
@pair = weak global { i8, i64 } zeroinitializer
@other = alias i32 (i32), ptr @choose
define i32 @choose(i32 %x) {
entry:
  %low = icmp slt i32 %x, -3
  br i1 %low, label %join, label %many
many:
  switch i32 %x, label %far [ i32 7, label %join
                              i32 9, label %join ]
far:
  %called = call i32 @other(i32 1)
  %frozen = freeze i32 %called
  br label %join
join:
  %result = phi i32 [ 1, %entry ], [ 2, %many ], [ 2, %many ], [ %frozen, %far ]
  ret i32 %result
}
define i32 @forward(i32 %x) {
  %result = musttail call i32 @choose(i32 %x)
  ret i32 %result
}`

// The binding repeats the numbers of LLVM's enums, which a release may change.
func TestEnumsAndOperandsMeanWhatTheBindingSays(t *testing.T) {
	module := testprog.Module(t, "ir", branching)
	choose := module.Function("choose")
	code, blocks := choose.Instructions(), choose.Blocks()
	for i, want := range []llvm.Opcode{llvm.ICmp, llvm.Br, llvm.Switch, llvm.Call, llvm.Freeze, llvm.Br, llvm.Phi, llvm.Ret} {
		expect(t, code[i].String(), code[i].Opcode(), want)
	}
	expect(t, "the predicate", code[0].Predicate(), llvm.SLT)
	expect(t, "the signed constant", code[0].Operand(1).Int(), -3)
	expect(t, "the unsigned constant", code[0].Operand(1).Uint(), 1<<32-3)
	expect(t, "the branch's condition", code[1].Condition(), code[0])
	expect(t, "the true side", code[1].Successors()[0], blocks[3])
	expect(t, "a jump's condition", code[5].Condition(), 0)
	expect(t, "the default", code[2].Successors()[0], blocks[2])
	expect(t, "the second case", code[2].Cases()[1].Uint(), 9)
	expect(t, "the callee's kind", code[3].Callee().Kind(), llvm.AliasValue)
	expect(t, "the function behind the alias", code[3].CalledFunction(), choose)
	expect(t, "a plain call's musttail", code[3].IsMustTail(), false)
	expect(t, "musttail", module.Calls("choose")[0].IsMustTail(), true)

	text, pair := module.Global("text"), module.Global("pair")
	expect(t, "the text", string(text.Initializer().Bytes()), "a\x00b")
	expect(t, "its linkage", text.Linkage(), llvm.Private)
	expect(t, "the pair's linkage", pair.Linkage(), llvm.Weak)
	expect(t, "its kind", pair.ValueType().Kind(), llvm.StructType)
	expect(t, "its second offset", module.Layout().Offset(pair.ValueType(), 1), 8)
}

func TestSplittingKeepsPhisRight(t *testing.T) {
	module := testprog.Module(t, "ir", branching)
	blocks := module.Function("choose").Blocks()
	builder := module.Context().NewBuilder()
	defer builder.Dispose()
	middle := builder.SplitEdge(blocks[1], blocks[3])
	values, sources := blocks[3].Phis()[0].Incoming()
	expect(t, "the number of ways in", len(sources), 3)
	expect(t, "the value from both cases", values[slices.Index(sources, middle)].Uint(), 2)

	head, then := builder.IfRarely(blocks[0].First(), blocks[3].Terminator())
	expect(t, "the phi's block", blocks[3].Terminator().Operand(0).Block(), head)
	expect(t, "the rare side", head.Terminator().Successors()[0], then)
	check(t, module.Verify())

	blocks[2].Terminator().Erase()
	expect(t, "a block without an end is refused", module.Verify() != nil, true)
}

func TestTagsAttributesAndPositionsSurviveBitcode(t *testing.T) {
	module := testprog.Module(t, "c", "#line 40 \"/src/a.c\"\nint f(void) {\n  return 1;\n}", "-gline-tables-only")
	module.Function("f").SetTextAttribute(llvm.OnFunction, "unit", "3")
	module.Function("f").AddAttribute(llvm.OnFunction, "noinline")
	module.Function("f").Entry().Terminator().SetTag(module.Context().Tag("id"), 1<<31)

	context := llvm.NewContext()
	defer context.Dispose()
	moved, err := context.Parse(module.Bitcode())
	check(t, err)
	function := moved.Function("f")
	id, _ := function.Entry().Terminator().Tagged(context.Tag("id"))
	expect(t, "the tag", id, 1<<31)
	expect(t, "the text attribute", function.TextAttribute(llvm.OnFunction, "unit"), "3")
	expect(t, "noinline", function.HasAttribute(llvm.OnFunction, "noinline"), true)
	position := llvm.Positions{}.Of(function.Entry().Terminator())
	expect(t, "the file", position.File, "/src/a.c")
	expect(t, "the line and column", [2]int{position.Line, position.Column}, [2]int{41, 3})
}

// Left to itself, LLVM ends the process on each of these.
func TestFaultsAreErrors(t *testing.T) {
	module := testprog.Module(t, "c", "int twice = 1;")
	_, parseErr := module.Context().Parse([]byte("no bitcode"))
	twin, err := module.Context().Parse(module.Bitcode())
	check(t, err)
	for want, err := range map[string]error{
		"bitcode": parseErr, "no-such-pass": module.RunPasses("no-such-pass"), "twice": module.Link(twin), "same clang": llvm.Open("/another/libLLVM.so"),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error %v, want one about %s", err, want)
		}
	}
}

func TestConstructorsGoWhereTheCLibraryLooks(t *testing.T) {
	code, err := testprog.Module(t, "c", `__attribute__((constructor(200))) void early(void) {}
		__attribute__((constructor)) void late(void) {}
		__attribute__((destructor)) void last(void) {}`).Object(llvm.NoEffort)
	check(t, err)
	object, err := elf.NewFile(bytes.NewReader(code))
	check(t, err)
	for name, want := range map[string]bool{".init_array.00200": true, ".init_array": true, ".fini_array": true, ".ctors": false} {
		expect(t, "having "+name, object.Section(name) != nil, want)
	}
}

package tracing_test

import (
	"slices"
	"testing"

	"lurcher/internal/instrument"
	"lurcher/internal/instrument/tracing"
	"lurcher/internal/llvm"
	"lurcher/internal/program"
	"lurcher/internal/program/wire"
	"lurcher/internal/testprog"
)

// These tests see what the pass adds. Package trace's tests run the result.

func instrumented(t *testing.T, ir string, runtime tracing.Runtime) (llvm.Module, map[wire.Op]int) {
	t.Helper()
	module, manifest := testprog.Module(t, "ir", ir), &program.Manifest{}
	instrument.Number(module, manifest)
	steps, err := tracing.Instrument(module, manifest, runtime)
	if err == nil {
		err = module.Verify()
	}
	if err != nil {
		t.Fatal(err)
	}
	return module, steps
}

func TestStepsAreAddedOnlyWhereInputCanFlow(t *testing.T) {
	for name, c := range map[string]struct {
		body string
		step wire.Op
		want int
	}{
		"a branch on an argument": {"%c = icmp eq i32 %x, 5\nbr i1 %c, label %a, label %b\na:\nret void\nb:", wire.StepBranch, 1},
		"a switch on memory":      {"%v = load i8, ptr %p\nswitch i8 %v, label %b [i8 1, label %a]\na:\nret void\nb:", wire.StepBranch, 1},
		"a loop's own counter": {"br label %l\nl:\n%i = phi i32 [0, %0], [%n, %l]\n%n = add i32 %i, 1\n" +
			"%c = icmp ult i32 %n, 9\nbr i1 %c, label %l, label %b\nb:", wire.StepBranch, 0},
		"a branch on a constant table": {"%v = load i8, ptr @table\n%c = icmp eq i8 %v, 1\nbr i1 %c, label %a, label %b\na:\nret void\nb:", wire.StepBranch, 0},
		"a check of an argument":       {"%c = icmp eq i32 %x, 0\ncall void @__lurcher_check(i32 0, i1 %c, i64 0, i64 0, i64 0)", wire.StepCheck, 1},
		"a check of constants":         {"call void @__lurcher_check(i32 0, i1 true, i64 0, i64 0, i64 0)", wire.StepCheck, 0},
		"a store of each lane":         {"%v = insertelement <2 x i32> zeroinitializer, i32 %x, i32 0\n%w = shufflevector <2 x i32> %v, <2 x i32> %v, <2 x i32> zeroinitializer\nstore <2 x i32> %w, ptr %p", wire.StepStore, 2},
		"an argument of assembly":      {`call void asm sideeffect "", "r"(i32 %x)`, wire.StepLoss, 1},
		"an operator without a node":   {"%f = sitofp i32 %x to float\n%r = frem float %f, 3.0", wire.StepLoss, 1},
	} {
		t.Run(name, func(t *testing.T) {
			module, steps := instrumented(t, "@table = constant [2 x i8] c\"ab\"\ndeclare void @__lurcher_check(i32, i1, i64, i64, i64)\n"+
				"define void @f(i32 %x, ptr %p) {\n"+c.body+"\nret void\n}", tracing.Runtime{})
			if steps[c.step] != c.want || len(instrument.Markers(module)) > 0 {
				t.Errorf("%d such steps, want %d, in\n%s", steps[c.step], c.want, module.Function("f"))
			}
		})
	}
}

func TestAChainOfArithmeticSharesOneRecipe(t *testing.T) {
	calls := func(chain string) int {
		module, _ := instrumented(t, "define void @f(i32 %x) {\n"+chain+"\nbr i1 %c, label %a, label %b\na:\nret void\nb:\nret void\n}", tracing.Runtime{})
		return len(module.Function("__lurcher_follow").Users())
	}
	short, long := calls("%c = icmp eq i32 %x, 5"), calls("%m = mul i32 %x, 3\n%s = add i32 %m, 1\n%o = xor i32 %s, 9\n%c = icmp eq i32 %o, 5")
	if short == 0 || long != short {
		t.Errorf("%d calls of the runtime for a chain, and %d for a comparison alone", long, short)
	}
}

func TestLibraryCallsGoToModels(t *testing.T) {
	library := testprog.Module(t, "ir", `declare i32 @__lurcher_real_abs(i32)
		define i32 @__lurcher_model_abs(i32 %x) {
		  %r = call i32 @__lurcher_real_abs(i32 %x)
		  ret i32 %r
		}
		define void @__lurcher_model_unused() { ret void }`).Bitcode()
	module, _ := instrumented(t, `declare i32 @abs(i32)
		declare i32 @getchar()
		declare i32 @rand()
		define i32 @getc() { ret i32 0 }
		define void @f() {
		  call i32 @abs(i32 1)
		  call i32 @getchar()
		  call i32 @rand()
		  call i32 @getc()
		  ret void
		}`, tracing.Runtime{Library: [][]byte{library}, Natives: map[string]bool{"__lurcher_model_getchar": true, "__lurcher_model_getc": true}})
	// The program's own getc is no library function, whatever its name.
	for callee, caller := range map[string]string{
		"__lurcher_model_abs": "f", "abs": "__lurcher_model_abs", "__lurcher_model_getchar": "f", "rand": "f", "getc": "f",
	} {
		if calls := module.Calls(callee); len(calls) != 1 || calls[0].Block().Function().Name() != caller {
			t.Errorf("%s is not called just once, by %s", callee, caller)
		}
	}
	if module.Function("__lurcher_model_unused") != 0 {
		t.Error("a model that nothing needs was linked")
	}
}

func TestCodeThatRunsWithoutAShadowIsLeftAlone(t *testing.T) {
	module, _ := instrumented(t, `@choice = global ptr null
		@chosen = ifunc void (), ptr @resolver
		define ptr @resolver() {
		  %p = load ptr, ptr @choice
		  ret ptr %p
		}
		define ptr @ordinary() {
		  %p = load ptr, ptr @choice
		  ret ptr %p
		}`, tracing.Runtime{})
	for name, want := range map[string]bool{"resolver": false, "ordinary": true} {
		if got := slices.ContainsFunc(module.Function(name).Instructions(), llvm.Value.IsCall); got != want {
			t.Errorf("%s calls the runtime: %v", name, got)
		}
	}
}

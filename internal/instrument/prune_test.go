package instrument_test

import (
	"debug/elf"
	"fmt"
	"maps"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"lurcher/internal/compile"
	"lurcher/internal/derive"
	"lurcher/internal/execute"
	"lurcher/internal/instrument"
	"lurcher/internal/llvm"
	"lurcher/internal/program"
	"lurcher/internal/testprog"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// guardedProgram has many risky operations behind comparisons whose constants lie
// at and around the limit, and runs each on every value that can reach it.
func guardedProgram(functions int) string {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	var text, calls strings.Builder
	text.WriteString("volatile long sink; volatile short source; char table[39];\n")
	for i := range functions {
		limit := []int{0, 31, 39, 127}[random.IntN(4)]
		compare := func() string {
			return fmt.Sprintf("x %s %d", pick("<", "<", "<=", ">", ">=", "==", "!="), []int{0, limit, limit}[random.IntN(3)]+random.IntN(3)-1)
		}
		guard := pick(compare(), compare()+" && "+compare(), "!("+compare()+" || "+compare()+")", compare()+" || "+compare(),
			fmt.Sprintf("x >= 0 && x <= %d", limit+random.IntN(3)-1))
		most := fmt.Sprint(0x7fffffff - limit)
		operation := pick("x + "+most, "-"+most+" - x", fmt.Sprintf("x * %d", 0x7fffffff/max(1, limit)), fmt.Sprintf("%du - x", limit),
			fmt.Sprintf("x - %du", limit), "1u << x", "1 << x", "x << 24", "(long)&table[x]", "(long)&table[x / 2 + 20]",
			"(long)&table[(x & 63) + 1]", "(long)&table[x % 41u]", "(long)&table[x > 9 ? 40 : x]")
		fmt.Fprintf(&text, "__attribute__((noinline)) void f%d(void) { %s x = source; if (%s) %s sink = %s; }\n", i,
			pick("int", "int", "short", "unsigned short", "signed char", "unsigned char", "unsigned", "long"), guard, pick("", "", "return;"), operation)
		fmt.Fprintf(&calls, " f%d();", i)
	}
	return text.String() + "int main(void) { for (int i = -32768; i < 32768; i++) { source = i;" + calls.String() + " } }\n"
}

func place(check program.Check) string { return fmt.Sprint(check.Pos.Line, ":", check.Pos.Column) }

// Clang's own sanitizer, run on every input, is the judge of what can fail.
func TestNoCheckThatCanFailIsRemoved(t *testing.T) {
	source := testprog.Source(t, "guarded.c", guardedProgram(300))
	clang, judge := must(compile.FindClang()), filepath.Join(t.TempDir(), "judge")
	must(clang.Output(t.Context(), false, nil, source, "-w", "-o", judge,
		"-fsanitize=signed-integer-overflow,unsigned-integer-overflow,shift,array-bounds"))
	run := exec.Command(judge)
	run.Env = []string{"UBSAN_OPTIONS=symbolize=0"}
	canFail := map[string]bool{}
	for _, match := range regexp.MustCompile(`(\d+:\d+): runtime error`).FindAllSubmatch(must(run.CombinedOutput()), -1) {
		canFail[string(match[1])] = true
	}
	plain := testprog.Plain(t, source, "-w", "-O1")

	t.Run("the fuzz program reports exactly those", func(t *testing.T) {
		build := must(derive.Derive(t.Context(), plain, derive.Options{Need: derive.Fuzz}))
		fuzzer := must(execute.StartFuzzer(execute.Target{Build: build, Timeout: time.Minute}))
		defer fuzzer.Close()
		failed := map[string]bool{}
		for _, hit := range must(fuzzer.Run(nil)).Failed {
			failed[place(build.Checks[hit.Check])] = true
		}
		if !maps.Equal(failed, canFail) || len(failed) < 100 {
			t.Errorf("failed at %v\nwant %v", failed, canFail)
		}
	})

	// After the whole optimiser there is little left to prune, so here it is held back.
	for _, passes := range []string{"function(sroa,early-cse)", "function(sroa,simplifycfg,early-cse,instcombine<max-iterations=100>,simplifycfg)"} {
		t.Run("pruning after "+passes, func(t *testing.T) {
			if err := llvm.Open(must(derive.Library(clang))); err != nil {
				t.Fatal(err)
			}
			if clang.Version < 17 {
				passes = strings.Replace(passes, "<max-iterations=100>", "", 1)
			}
			file := must(elf.Open(plain))
			defer file.Close()
			frame, context := must(compile.ReadFrames(file))[0], llvm.NewContext()
			defer context.Dispose()
			module := must(context.Parse(frame.Data))
			instrument.SetUnit(module, 0)
			checks := instrument.MarkChecks(module, instrument.Units{*frame.Unit})
			if err := module.RunPasses(passes); err != nil {
				t.Fatal(err)
			}
			// A shift's amount and its base are two checks at one place, which the judge reports as one.
			left := map[string]bool{}
			pruned := instrument.Prune(module)
			for _, marker := range instrument.Markers(module) {
				left[place(checks[marker.Operand(instrument.MarkerID).Uint()])] = true
			}
			for position := range canFail {
				if !left[position] {
					t.Errorf("the check at %s can fail, but was pruned", position)
				}
			}
			if len(pruned) < 50 {
				t.Errorf("only %d checks were pruned", len(pruned))
			}
		})
	}
}

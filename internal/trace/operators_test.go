package trace_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"
	"time"

	"lurcher/internal/derive"
	"lurcher/internal/execute"
	"lurcher/internal/expr"
	"lurcher/internal/program"
	"lurcher/internal/testprog"
	"lurcher/internal/trace"
)

func start(t *testing.T, build *program.Build, options trace.Options, args ...string) *trace.Tracer {
	t.Helper()
	tracer, err := trace.Start(execute.Target{Build: build, Args: args, Timeout: time.Minute}, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := tracer.Close(); err != nil {
			t.Error(err)
		}
	})
	return tracer
}

// run traces an input, and checks the trace against it.
func run(t *testing.T, tracer *trace.Tracer, input []byte) *trace.Trace {
	t.Helper()
	tr, err := tracer.Run(input, 0)
	if err != nil {
		t.Fatal(err)
	}
	if err := tr.Verify(); err != nil {
		t.Fatal(err)
	}
	return tr
}

func output(t *testing.T, path string, input []byte) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), path)
	command.Stdin = bytes.NewReader(input)
	text, err := command.Output()
	if err != nil {
		t.Fatalf("%s on %x: %v", path, input, err)
	}
	return string(text)
}

func randomInput(random *rand.Rand) []byte {
	input := make([]byte, 32)
	extreme := random.IntN(3) == 0
	for i := range input {
		if input[i] = byte(random.Uint32()); extreme {
			input[i] = []byte{0, 0, 0xff, 0xff, 0x80, 0x7f}[random.IntN(6)]
		}
	}
	return input
}

// The nodes traced on one input must predict what the plain program prints on others.
func TestNodesPredictThePlainProgram(t *testing.T) {
	for _, name := range []string{"integers.c", "floats.c", "vectors.c", "calls.c", "memory.c", "exceptions.cc"} {
		for _, level := range []string{"-O0", "-O2"} {
			t.Run(name+level, func(t *testing.T) {
				t.Parallel()
				plain := testprog.Plain(t, "testdata/"+name, level, "-lm", "-fno-math-errno", "-fno-strict-aliasing", "-fwrapv", "-w")
				build, err := derive.Derive(t.Context(), plain, derive.Options{Need: derive.Trace})
				if err != nil {
					t.Fatal(err)
				}
				tracer, random := start(t, build, trace.Thorough()), rand.New(rand.NewPCG(1, 2))
				for range 3 {
					input := randomInput(random)
					if got, want := output(t, build.Trace(), input), output(t, plain, input); got != want {
						t.Fatalf("the trace program prints\n%s\nbut the plain one\n%s", got, want)
					}
					tr := run(t, tracer, input)
					for _, loss := range tr.Losses {
						if loss.Reason != trace.Uninstrumented && loss.Reason != trace.Assembly && loss.Reason != trace.ModelLimit {
							t.Errorf("%s at %s", loss.Reason, build.Sites[loss.Site].Pos)
						}
					}
					for range 8 {
						other := randomInput(random)
						predict(t, build, tr, other, output(t, plain, other))
					}
				}
			})
		}
	}
}

func TestUnusualCodeRunsUnchanged(t *testing.T) {
	for _, level := range []string{"-O0", "-O2"} {
		plain := testprog.Plain(t, "testdata/unusual.c", level, "-lm", "-fno-strict-aliasing", "-w")
		build, err := derive.Derive(t.Context(), plain, derive.Options{Need: derive.Trace})
		if err != nil {
			t.Fatal(err)
		}
		tracer, random := start(t, build, trace.Options{}), rand.New(rand.NewPCG(1, 2))
		for range 10 {
			input := randomInput(random)
			if got, want := output(t, build.Trace(), input), output(t, plain, input); got != want {
				t.Fatalf("%s: the trace program prints\n%s\nbut the plain one\n%s", level, got, want)
			}
			if tr := run(t, tracer, input); tr.Outcome.Status != execute.Exited || lost(tr, trace.Unsupported) == 0 {
				t.Fatalf("%s: the traced run %s, with the losses %v", level, tr.Outcome, tr.Losses)
			}
		}
	}
}

func predict(t *testing.T, build *program.Build, tr *trace.Trace, input []byte, printed string) {
	t.Helper()
	var values []expr.ID
	var lines []int
	for _, e := range tr.Events {
		if e.Kind == trace.Branch && build.Branches[e.ID].Kind == program.Switch {
			values = append(values, tr.Value(e))
			lines = append(lines, build.Sites[tr.CallSites(e.Context)[0]].Pos.Line)
		}
	}
	evaluator := expr.NewEvaluator(tr.Graph)
	evaluator.SetInput(input)
	for i, text := range strings.Split(strings.TrimSpace(printed), "\n") {
		var line int
		var want uint64
		if _, err := fmt.Sscan(text, &line, &want); err != nil {
			t.Fatal(err)
		}
		if i >= len(values) {
			t.Fatalf("value %d, of line %d, is concrete", i, line)
		}
		if got := evaluator.Value(values[i]); got != want {
			t.Fatalf("value %d, of line %d, is %#x on %x, but %s from line %d gives %#x",
				i, line, want, input, tr.Graph.Format(values[i]), lines[i], got)
		}
	}
}

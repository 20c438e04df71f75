package models

import (
	"bytes"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"lurcher/internal/derive"
	"lurcher/internal/execute"
	"lurcher/internal/expr"
	"lurcher/internal/testprog"
	"lurcher/internal/trace"
)

const (
	textSize = 24 // SIZE in probe.h
	// Each probe traces this many inputs, and predicts this many neighbours of each.
	traced, neighbours = 3, 6
)

func TestLibc(t *testing.T) { testProbes(t, "libc.c", "-O1", "-fno-builtin", "-lm") }

// The plain program must round as the derived one does.
func TestLibcWith32Bits(t *testing.T) {
	testProbes(t, "libc.c", "-m32", "-msse2", "-mfpmath=sse", "-O1", "-fno-builtin", "-lm")
}

func TestFortifiedLibc(t *testing.T) { testProbes(t, "libc.c", "-O2", "-D_FORTIFY_SOURCE=3", "-lm") }

func TestLibstdcxx(t *testing.T) { testProbes(t, "cxx.cc", "-O1") }

func TestLibcxx(t *testing.T) { testProbes(t, "cxx.cc", "-O1", "-stdlib=libc++") }

func testProbes(t *testing.T, source string, flags ...string) {
	t.Parallel()
	source = filepath.Join("testdata", source)
	plain := testprog.Plain(t, source, flags...)
	tracer, err := trace.Start(execute.Target{Build: testprog.BuildOnly(t, derive.Trace, source, flags...)}, trace.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := tracer.Close(); err != nil {
			t.Error(err)
		}
	})
	list, err := exec.CommandContext(t.Context(), plain, "list").Output()
	if err != nil || len(list) == 0 {
		t.Fatalf("no probes listed: %v", err)
	}
	for i, entry := range strings.Split(strings.TrimSuffix(string(list), "\x00"), "\x00") {
		fields := strings.SplitN(entry, " ", 3)
		t.Run(fields[0], func(t *testing.T) {
			p := probe{
				t: t, tracer: tracer, plain: plain, file: filepath.Join(t.TempDir(), "input"),
				example: fields[2], varies: fields[1] == "1", random: rand.New(rand.NewPCG(1, uint64(i))),
			}
			p.test(byte(i))
		})
	}
}

type probe struct {
	t           *testing.T
	tracer      *trace.Tracer
	plain, file string
	example     string
	varies      bool // in length
	random      *rand.Rand
}

func (p *probe) test(index byte) {
	example := append([]byte{index}, (p.example + strings.Repeat(";", textSize))[:textSize]...)
	if !p.compare(example) {
		p.t.Errorf("no change of one byte of %q changes the traced result", example)
	}
	for range traced {
		p.compare(p.mutated(p.mutated(example)))
	}
}

// compare checks the trace of an input against the plain build, and tells
// whether its result depends on the text.
func (p *probe) compare(input []byte) (symbolic bool) {
	tr, err := p.tracer.Run(input, 0)
	if err != nil {
		p.t.Fatal(err)
	}
	if err := tr.Verify(); err != nil {
		p.t.Fatalf("%q: %v", input, err)
	}
	result, conditions := resultOf(tr)
	if result == expr.None {
		p.t.Fatalf("%q: the trace has no result; the run ended with %+v", input, tr.Outcome)
	}
	evaluator := expr.NewEvaluator(tr.Graph)
	value, want := evaluator.Eval(result, input), p.runPlain(input)
	if value != want {
		p.t.Fatalf("%q: the traced result is %d, the plain one %d", input, value, want)
	}
	// A model that says it gave up promises nothing about other inputs.
	if slices.ContainsFunc(tr.Losses, func(l trace.Loss) bool { return l.Reason == trace.ModelLimit }) {
		return false
	}
	for try, predicted := 0, 0; try < 2000 && (predicted < neighbours || !symbolic); try++ {
		other := p.mutated(input)
		evaluator.SetInput(other)
		if slices.ContainsFunc(conditions, func(c expr.ID) bool { return !evaluator.Holds(c) }) {
			continue
		}
		got := evaluator.Eval(result, other)
		if predicted >= neighbours && got == value {
			continue
		}
		predicted++
		symbolic = symbolic || got != value
		if want := p.runPlain(other); got != want {
			p.t.Fatalf("the trace of %q predicts %d for %q, but the plain result is %d", input, got, other, want)
		}
	}
	return symbolic
}

// resultOf returns the size of the last allocation, and the conditions before it.
func resultOf(tr *trace.Trace) (result expr.ID, conditions []expr.ID) {
	result = expr.None
	for _, event := range tr.Events {
		if condition, _, ok := tr.Condition(event); ok {
			conditions = append(conditions, condition)
		}
		if event.Kind == trace.Alloc {
			result = tr.Value(event)
		}
	}
	return result, conditions
}

// mutated changes one byte of the text, mostly to one that means something to the probe.
func (p *probe) mutated(input []byte) []byte {
	input = bytes.Clone(input)
	alphabet := p.example + "\x00\x00 \n\xe9"
	switch choice := p.random.IntN(8); {
	case choice == 0 && p.varies:
		return input[:max(2, len(input)-1-p.random.IntN(12))]
	case choice == 1 && p.varies:
		return append(input, alphabet[p.random.IntN(len(alphabet))])
	}
	input[1+p.random.IntN(len(input)-1)] = alphabet[p.random.IntN(len(alphabet))]
	return input
}

func (p *probe) runPlain(input []byte) uint64 {
	if err := os.WriteFile(p.file, input, 0o600); err != nil {
		p.t.Fatal(err)
	}
	file, err := os.Open(p.file)
	if err != nil {
		p.t.Fatal(err)
	}
	defer file.Close()
	cmd := exec.CommandContext(p.t.Context(), p.plain)
	cmd.Stdin = file
	out, err := cmd.Output()
	if err != nil {
		p.t.Fatalf("%q: %v", input, err)
	}
	value, err := strconv.ParseUint(string(out), 10, 64)
	if err != nil {
		p.t.Fatal(err)
	}
	return value
}

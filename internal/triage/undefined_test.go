package triage

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"lurcher/internal/compile"
	"lurcher/internal/execute"
	"lurcher/internal/finding"
	"lurcher/internal/program"
	"lurcher/internal/store"
	"lurcher/internal/testprog"
)

// undefinedCase is one way to fail of testdata/undefined.c or .cc.
type undefinedCase struct {
	tag           string
	kind          program.Kind
	severity      program.Severity
	comment, text string
}

// expectOneFindingEach runs every case without and with its bug, in one campaign.
func expectOneFindingEach(t *testing.T, build *program.Build, cases []undefinedCase) {
	t.Helper()
	s := startSession(t, t.TempDir(), execute.Target{Build: build}, Options{})
	s.give("g!")
	for _, c := range cases {
		s.give(c.tag + `"`)
	}
	if findings := s.finish(); len(findings) > 0 {
		t.Fatalf("correct runs gave %s", list(findings))
	}
	for _, c := range cases {
		run, err := s.fuzzer.Run([]byte(c.tag + "!"))
		must(t, err)
		if run.Status != execute.Crashed && len(run.Failed)+len(run.Suspicions) == 0 {
			t.Errorf("%s: the fuzz program saw nothing", c.comment)
		}
		s.give(c.tag + "!")
	}
	findings := s.finish()
	if len(findings) != len(cases) {
		t.Errorf("want %d findings, got %s", len(cases), list(findings))
	}
	for _, c := range cases {
		i := slices.IndexFunc(findings, func(f *store.Finding) bool { return s.standsAt(f.Position, "// "+c.comment) })
		if i < 0 {
			t.Errorf("%s: no finding", c.comment)
			continue
		}
		f := findings[i]
		if f.Kind != c.kind || f.Severity != c.severity || !strings.Contains(f.Message, c.text) || f.Unsanitized {
			t.Errorf("%s: %s (%s): %s", c.comment, f.Kind, f.Severity, f.Message)
		}
		if !slices.ContainsFunc(f.Explanation.Fields, func(field store.Field) bool { return field.Offset+field.Size == 2 }) {
			t.Errorf("%s: the second byte is not blamed in %q", c.comment, f.Explanation.Text)
		}
		if state := s.recheck(f).State; state != finding.Remains || !f.Minimized {
			t.Errorf("%s: the finding is %s, minimised: %v", c.comment, state, f.Minimized)
		}
	}
}

func TestUndefinedBehaviourOfC(t *testing.T) {
	t.Parallel()
	cases := []undefinedCase{
		{"a", program.Null, program.Medium, "address", "a member access goes through a null pointer to 'struct pair'"},
		{"b", program.Bool, program.Medium, "bool", "2 is loaded, which is no value of 'const bool'"},
		{"d", program.Crash, program.High, "dereference", "read through a null pointer"},
		{"e", program.Crash, program.High, "early", "read through a null pointer"},
		{"f", program.VLABound, program.High, "filled row", "the length 0, then dynamic-stack-buffer-overflow"},
		{"o", program.Memory, program.High, "overrun", "heap-buffer-overflow"},
		{"p", program.ReturnsNonnull, program.Medium, "promise", "null is returned"},
		{"r", program.VLABound, program.Medium, "row", "is given the length 0"},
		{"s", program.ObjectSize, program.Medium, "small", "needs 32 bytes for 'struct wide', but its object has 8"},
		{"u", program.Unreachable, program.Medium, "unreachable", "declared unreachable is reached"},
		{"z", program.Builtin, program.Medium, "zero", "__builtin_ctz is given 0"},
	}
	clang, err := compile.FindClang()
	if must(t, err); clang.Version >= 17 { // earlier ones check calls only in C++
		cases = append(cases, undefinedCase{"c", program.FunctionType, program.Medium, "call", "another type is called as 'void (*)(int)'"})
	}
	expectOneFindingEach(t, testprog.Build(t, "testdata/undefined.c", "-O2", "-w", "-fsanitize=fuzzer"), cases)
}

func TestChecksThatAreAskedFor(t *testing.T) {
	t.Parallel()
	build := testprog.Build(t, "testdata/undefined.c", "-O0", "-w", "-fno-sanitize-recover=all",
		"-fsanitize=fuzzer,undefined,integer,nullability,float-divide-by-zero")
	expectOneFindingEach(t, build, []undefinedCase{
		{"A", program.Alignment, program.Medium, "alignment", "a load finds 'int' at an address that is no multiple of 4"},
		{"C", program.FloatCastOverflow, program.Medium, "cast", "1e+10 does not fit in 'int'"},
		{"D", program.FloatDivideByZero, program.Medium, "division", "1.5 is divided by zero"},
		{"K", program.NonnullArgument, program.Medium, "argument", "null is passed as argument 1"},
		{"N", program.Nullability, program.Medium, "assignment", "null is assigned to 'void * _Nonnull'"},
		{"P", program.PointerOverflow, program.Medium, "arithmetic", "1 is added to a null pointer"},
		{"S", program.ImplicitSignChange, program.Medium, "sign", "turns -1 into 4294967295"},
		{"T", program.ImplicitTruncation, program.Medium, "truncation", "to 'unsigned char' turns 256 into 0"},
		{"U", program.UnsignedOverflow, program.Low, "shift", "wraps to 0"},
		{"d", program.Crash, program.High, "dereference", "read through a null pointer"},
		{"u", program.Unreachable, program.Medium, "unreachable", "declared unreachable is reached"},
	})
}

func TestUndefinedBehaviourOfCXX(t *testing.T) {
	t.Parallel()
	clang, err := compile.FindClang()
	must(t, err)
	library := filepath.Join(t.TempDir(), "library.o")
	_, err = clang.Output(t.Context(), true, nil, "-DLIBRARY", "-fno-rtti", "-c", "-o", library, "-x", "c++", "testdata/undefined.h")
	must(t, err)
	for _, flags := range []string{"-O0", "-O2 -fno-rtti -DNO_RTTI -stdlib=libc++"} {
		t.Run(flags, func(t *testing.T) {
			t.Parallel()
			expectOneFindingEach(t, testprog.Build(t, "testdata/undefined.cc", append(strings.Fields(flags), "-w", library)...), []undefinedCase{
				{"c", program.Vptr, program.High, "cast", "a downcast needs an object of class 'Ring', but finds one of another class"},
				{"e", program.Enum, program.Medium, "enum", "4 is loaded, which is no value of"},
				{"f", program.Memory, program.High, "measure", "heap-use-after-free"},
				{"m", program.Null, program.Medium, "harmless call", "a member call goes through a null pointer to 'Counter'"},
				{"n", program.Null, program.High, "fatal call", "'Counter', then SIGSEGV"},
				{"o", program.Vptr, program.High, "overrun", "another class, then heap-buffer-overflow"},
				{"r", program.Return, program.Medium, "return", "ends without returning a value"},
			})
		})
	}
}

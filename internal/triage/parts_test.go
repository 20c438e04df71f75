package triage

import (
	"bytes"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"lurcher/internal/execute"
	"lurcher/internal/expr"
	"lurcher/internal/program"
	"lurcher/internal/store"
)

func shrinkWith(input []byte, budget int, thorough bool, fails func([]byte) bool) (best []byte, runs int) {
	s := newShrinker(input, budget, thorough)
	for candidate, ok := s.propose(); ok; candidate, ok = s.propose() {
		s.judge(fails(candidate))
		runs++
	}
	return s.best, runs
}

func TestShrinkerFindsTheCore(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		padding := rapid.SliceOfN(rapid.ByteRange(0, 'Z'), 0, 300)
		input := bytes.Join([][]byte{padding.Draw(t, "a"), []byte("key"), padding.Draw(t, "b"), []byte("z"), padding.Draw(t, "c")}, nil)
		fails := func(b []byte) bool { return bytes.Contains(b, []byte("key")) && bytes.Contains(b, []byte("z")) }
		if best, _ := shrinkWith(input, thoroughBudget, true, fails); string(best) != "keyz" {
			t.Fatalf("shrunk to %q", best)
		}
		if best, runs := shrinkWith(input, 5, false, fails); !fails(best) || runs > 3*5 {
			t.Fatalf("on a small budget: %q after %d runs", best, runs)
		}
	})
}

func TestShrinkerZeroesWhatItCannotDrop(t *testing.T) {
	input := bytes.Repeat([]byte{0xaa}, 5000)
	input[1001] = 7
	want := make([]byte, 1002)
	want[1001] = 7
	if best, _ := shrinkWith(input, shrinkBudget, false, func(b []byte) bool { return len(b) > 1001 && b[1001] == 7 }); !bytes.Equal(best, want) {
		t.Errorf("shrunk to %d bytes, of which %d are zero", len(best), bytes.Count(best, []byte{0}))
	}
}

func TestOperationAt(t *testing.T) {
	// @ stands before the operator.
	for marked, want := range map[string]string{
		"p = malloc(size @+ 1);":              "size + 1",
		"return h->w @* h->rows[i + 1] + 4;":  "h->w * h->rows[i + 1]",
		"x = a * b @+ c * d - e;":             "a * b + c * d",
		"total @+= n * 2;":                    "total += n * 2",
		"if (n < 4) total @+= n;":             "",
		"f(a, (unsigned)(b - 1) @<< shift) ;": "(unsigned)(b - 1) << shift",
		"if (i @- 1 >= n) {":                  "i - 1",
		"x = a @+":                            "",
		"x = a @+ b":                          "",
		"   b @+ c;":                          "",
		"i@++;":                               "",
	} {
		column := strings.Index(marked, "@") + 1
		line := strings.Replace(marked, "@", "", 1)
		operator := line[column-1 : column]
		if operator == "<" {
			operator = "<<"
		}
		if got := operationAt(line, column, operator); got != want {
			t.Errorf("%s gives %q, want %q", marked, got, want)
		}
	}
}

func TestCheckText(t *testing.T) {
	minus := func(n int64) uint64 { return uint64(-n) }
	for _, c := range []struct {
		kind        program.Kind
		operator    string
		signed      bool
		left, right uint64
		want        string
	}{
		{program.UnsignedOverflow, "+", false, 1<<32 - 1, 1, "4294967295 + 1 wraps to 0"},
		{program.UnsignedOverflow, "-", false, 2, 3, "2 - 3 wraps to 4294967295"},
		{program.SignedOverflow, "/", true, minus(1 << 31), minus(1), "-2147483648 / (-1) does not fit in 32 signed bits"},
		{program.Shift, ">>", true, 1, 32, "1 >> 32 shifts a 32-bit value by too much"},
		{program.Shift, "<<", true, 1, minus(2), "1 << (-2) shifts by a negative amount"},
		{program.Shift, "<<", true, minus(1), 2, "-1 << 2 shifts a negative value"},
		{program.DivideByZero, "%", true, 7, 0, "7 % 0 divides by zero"},
	} {
		check := program.Check{Kind: c.kind, Operator: c.operator, Bits: 32, Signed: c.signed, RightSigned: c.signed}
		if got := checkText(&check, execute.Hit{Left: c.left, Right: c.right}, ""); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestFieldsAreKnownByValue(t *testing.T) {
	g := expr.NewGraph()
	wide := func(offset int) expr.ID { return g.ZExt(g.Input(offset), 32) }
	// One is put together by multiplying and adding, the other by shifts in the other order.
	little := g.Binary(expr.Add, wide(0), g.Binary(expr.Mul, wide(1), g.Const(32, 256)))
	big := wide(2)
	for offset := 3; offset < 6; offset++ {
		big = g.Binary(expr.Or, g.Binary(expr.Shl, big, g.Const(32, 8)), wide(offset))
	}
	root := g.Compare(expr.Eq, g.Binary(expr.Mul, little, big), wide(7))
	found := readFields(g, []byte{1, 2, 3, 4, 5, 6, 7, 8}, []expr.ID{root})
	want := "bytes 0..1 (u16, little-endian) = 0x0201, bytes 2..5 (u32, big-endian) = 0x03040506 and byte 7 = 0x08"
	if got := found.sentence(); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if got := found.format(root); !strings.Contains(got, "big_endian(input[2..5])") {
		t.Errorf("the condition is %s", got)
	}
}

func TestBareName(t *testing.T) {
	for name, want := range map[string]string{
		"parse": "parse",
		"unsigned int ns::Box<std::pair<int, int> >::get<long>(int) const": "ns::Box::get",
		"(anonymous namespace)::Reader::operator<<(int)":                   "Reader::operator",
	} {
		if got := bareName(name); got != want {
			t.Errorf("%s gives %q, want %q", name, got, want)
		}
	}
}

// marked makes a finding at each + of a source file.
func marked(t *testing.T, source string) []*store.Finding {
	path := writeFile(t, "a.c", source)
	var sources Sources
	var findings []*store.Finding
	for i, line := range strings.Split(source, "\n") {
		if column := strings.Index(line, "+") + 1; column > 0 {
			finding := at(program.SignedOverflow, "+", path, "f")
			finding.Line, finding.Column = i+1, column
			finding.Anchor = sources.anchor(finding.Position)
			finding.ID = identify(finding, 0)
			findings = append(findings, finding)
		}
	}
	return findings
}

func TestBaselineFollowsEdits(t *testing.T) {
	baseline := marked(t, "int f() {\n  a = b + c;\n  d = e + 1;\n}\n")
	for source, want := range map[string][]int{
		"\n\nint f() {\n\ta=b+c; /* sum */\r\n\n\td = e + 1; // next\n}\n": nil,
		"int f() {\n  a = b + c;\n  delta = e + 1;\n}\n":                   nil,
		"int f() {\n  g = h + 2;\n  a = b + c;\n  d = e + 1;\n}\n":         {2},
		"int f() {\n  a = b + c;\n  a = b + c;\n  d = e + 1;\n}\n":         {3},
		"int f() {\n  g = h + 2;\n  a = b + c;\n  d = e /* e */ + 1;\n}\n": {2},
	} {
		var lines []int
		for _, finding := range NewSince(baseline, marked(t, source)) {
			lines = append(lines, finding.Line)
		}
		if diff := cmp.Diff(want, lines); diff != "" {
			t.Errorf("new lines in %q:\n%s", source, diff)
		}
	}
	back := marked(t, "int f() {\n  a = b + c;\n}\n")
	if baseline[0].Fixed, baseline[1].Fixed = true, true; len(NewSince(baseline, back)) != 1 {
		t.Error("a finding that was fixed in the baseline is not new when it comes back")
	}
}

func TestCrashSieve(t *testing.T) {
	var sieve crashSieve
	counters := make([]byte, 21)
	for _, step := range []struct {
		edge int
		want bool
	}{{3, true}, {3, false}, {20, true}, {8, true}, {20, false}} {
		if counters[step.edge]++; sieve.isNew(counters) != step.want {
			t.Errorf("edge %d: new is not %v", step.edge, step.want)
		}
	}
}

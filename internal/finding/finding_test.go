package finding

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"lurcher/internal/program"
	"lurcher/internal/store"
)

func TestOperationAt(t *testing.T) {
	// @ stands before the operator.
	for marked, want := range map[string]string{
		"p = malloc(size @+ 1);":              "size + 1",
		"return h->w @* h->rows[i + 1] + 4;":  "h->w * h->rows[i + 1]",
		"x = a * b @+ c * d - e;":             "a * b + c * d",
		"if (a @+ (a >> 3) != 7)":             "a + (a >> 3)",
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
		if got := CheckMessage(&check, c.left, c.right, ""); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestBareName(t *testing.T) {
	for name, want := range map[string]string{
		"parse": "parse",
		"unsigned int ns::Box<std::pair<int, int> >::get<long>(int) const": "ns::Box::get",
		"(anonymous namespace)::Reader::operator<<(int)":                   "Reader::operator",
	} {
		if got := BareName(name); got != want {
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
			finding.Anchor = sources.Anchor(finding.Position)
			finding.ID = Identify(finding, 0)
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
		"int f() {\n  g = h + 2;\n  d = e + 1;\n}\n":                       {2},
		"int f() {\n  g = h + 2;\n  a = b + c;\n  d = e + 1;\n}\n":         {2},
		"int f() {\n  a = b + c;\n  a = b + c;\n  d = e + 1;\n}\n":         {3},
		"int f() {\n  g = h + 2;\n  a = b + c;\n  d = e /* e */ + 1;\n}\n": {2},
	} {
		var lines []int
		for _, finding := range NewSince(Baseline{Findings: baseline}, marked(t, source)) {
			lines = append(lines, finding.Line)
		}
		if diff := cmp.Diff(want, lines); diff != "" {
			t.Errorf("new lines in %q:\n%s", source, diff)
		}
	}
	worse := marked(t, "int f() {\n  a = b + c;\n}\n")
	if worse[0].Severity = program.High; len(NewSince(Baseline{Findings: baseline}, worse)) != 1 {
		t.Error("a known finding passes at a higher severity")
	}
	back := marked(t, "int f() {\n  a = b + c;\n}\n")
	if baseline[0].Fixed, baseline[1].Fixed = true, true; len(NewSince(Baseline{Findings: baseline}, back)) != 1 {
		t.Error("a finding that was fixed in the baseline is not new when it comes back")
	}
}

func TestBaselineFromBeforeGrouping(t *testing.T) {
	inHelper := func(id, caller, build string) *store.Finding {
		f := at(program.Memory, "", "/a.c", "copy")
		f.ID, f.Group, f.Symptom, f.BuildID = id, caller, "heap-buffer-overflow", build
		f.Stack = []store.Frame{{Function: "copy", Position: f.Position}, {Function: caller}}
		return f
	}
	for _, c := range []struct {
		grouped bool
		build   string
		want    int
	}{{false, "old", 0}, {false, "new", 1}, {true, "old", 1}} {
		old := inHelper("aa", "title", "old")
		if !c.grouped {
			old.Group, old.Symptom = "", ""
		}
		today := []*store.Finding{inHelper("aa", "title", c.build), inHelper("bb", "author", c.build)}
		if fresh := NewSince(Baseline{Findings: []*store.Finding{old}}, today); len(fresh) != c.want {
			t.Errorf("%+v: %d are new", c, len(fresh))
		}
	}
}

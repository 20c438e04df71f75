package change

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// In these sources, "//c" marks a line that the program has code for.
var committed = map[string]string{
	"limits.h": `#ifndef LIMITS_H
#define LIMITS_H
#define MOST 16
#define ROOM \
  (MOST + 1)
#define UNUSED 3
enum kind { PLAIN, PACKED = 4,
  LAST };
struct record {
  char name[8];
  int length;
};
#endif
`,
	"a b.c": `#include "limits.h"
static const int steps[] = {
  1, 2,
  3, 4,
};
static int folded(void) {
  return 5;
}
int parse(struct record *r, int x) {
  if (x > ROOM) //c
    return 0;
  puts("}{ // no comment"); //c
  if (x < 0) //c
    abort(); //c
  r->name[x] = steps[x]; //c
#ifdef EXTRA
  if (x == 1) {
#else
  if (x == PACKED) { //c
#endif
    use(folded()); //c
  }
  return x; //c
}
int old_style(x) int x; {
  return twice(x); //c
}
void dead(void) {
  puts("never");
}
`,
	"reader.cc": `namespace io {
class Reader {
public:
  Reader() : size_{0} {}
  template <class T = int> T read(T x) const {
    auto text = R"({
    ")";
    return x + kSlack + 1'000; //c
  }
private:
  static constexpr int kSlack = 2;
};
}
`,
	"twice.c":  "int twice(int x) { return 2 * x; }\n",
	"rows.inc": "{1, 2},\n{3, 4},\n",
	"README":   "words\n",
	"Makefile": "all:\n",
}

func run(t *testing.T, args ...string) {
	t.Helper()
	if out, err := exec.Command("git", append([]string{"-c", "user.name=a", "-c", "user.email=a@example.org"}, args...)...).CombinedOutput(); err != nil {
		t.Fatalf("git %v: %v\n%s", args, err, out)
	}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
}

func newRepository(t *testing.T) {
	t.Chdir(t.TempDir())
	run(t, "init", "-q", "-b", "main")
	run(t, "config", "diff.noprefix", "true")
	for path, text := range committed {
		write(t, path, text)
	}
	run(t, "add", ".")
	run(t, "commit", "-qm", "first")
}

// aimedAt lists the lines that the changes since a revision bear on, and the files that they cannot be placed in.
func aimedAt(t *testing.T, revision string) string {
	t.Helper()
	paths, _ := filepath.Glob("*.c*")
	code, compiled := Code{}, []string{}
	for _, path := range paths {
		text, _ := os.ReadFile(path)
		for i, line := range strings.Split(string(text), "\n") {
			if strings.Contains(line, "//c") {
				if code[path] == nil {
					code[path], compiled = map[int]bool{}, append(compiled, "/built/elsewhere/"+path)
				}
				code[path][i+1] = true
			}
		}
	}
	set, err := Since(t.Context(), revision, append(compiled, filepath.Join(must(os.Getwd()), "reader.cc")), func(string) {})
	if err != nil {
		t.Fatal(err)
	}
	sites, unplaced := set.Sites(code, Code{"twice.c": {1: true}})
	all := slices.Concat(set.BuildFiles, unplaced)
	for _, site := range sites {
		for _, number := range site.Lines {
			all = append(all, fmt.Sprint(site.Path[:1], number, map[bool]string{true: "?"}[site.Guarded || site.Unsure]))
		}
	}
	slices.Sort(all)
	return strings.Join(slices.Compact(all), " ")
}

func must(text string, err error) string {
	if err != nil {
		panic(err)
	}
	return text
}

func TestChangesLeadToTheirCode(t *testing.T) {
	newRepository(t)
	for _, c := range []struct{ name, path, old, now, want string }{
		{"a statement", "a b.c", "x < 0", "x <= 0", "a13"},
		{"a comment", "a b.c", "return x; ", "return x; /* as it came */ ", ""},
		{"what looks like one in a string", "a b.c", "no comment", "none", "a12"},
		{"line ends", "a b.c", "\n", "\r\n", ""},
		{"a statement without code", "a b.c", "return 0", "return -1", "a10?"},
		{"a deletion", "a b.c", "  if (x < 0) //c\n    abort(); //c\n", "", "a13"},
		{"a comment around code", "a b.c", "  if (x < 0) //c\n    abort(); //c\n", "/*\n  if (x < 0) //c\n    abort(); //c\n*/\n", "a17"},
		{"a function that the program lacks", "a b.c", "never", "seldom", ""},
		{"a function that was folded", "a b.c", "return 5", "return 6", "a21"},
		{"one of another file", "twice.c", "2 * x", "x + x", "a26"},
		{"a table", "a b.c", "3, 4", "3, 40", "a15"},
		{"code that is not compiled", "a b.c", "x == 1", "x == 2", "a15? a19?"},
		{"after uneven braces", "a b.c", "return twice", "return 1 + twice", "a26"},
		{"only an include", "a b.c", `"limits.h"`, `"other.h"`, "a b.c"},
		{"a macro within a macro", "limits.h", "MOST 16", "MOST 32", "a10"},
		{"a macro's second line", "limits.h", "+ 1", "+ 2", "a10"},
		{"an unused macro", "limits.h", "UNUSED 3", "UNUSED 4", ""},
		{"an enumerator", "limits.h", "= 4", "= 5", "a19"},
		{"a member", "limits.h", "name[8]", "name[4]", "a15"},
		{"a constant of a class", "reader.cc", "= 2", "= 3", "r8"},
		{"a raw string", "reader.cc", `    ")"`, `   x")"`, "r8"},
		{"rows of an included table", "rows.inc", "4", "5", "rows.inc"},
		{"prose", "README", "words", "more", ""},
		{"the build", "Makefile", "all", "none", "Makefile"},
	} {
		write(t, c.path, strings.ReplaceAll(committed[c.path], c.old, c.now))
		if got := aimedAt(t, "HEAD"); got != c.want {
			t.Errorf("%s: aimed at %q, want %q", c.name, got, c.want)
		}
		write(t, c.path, committed[c.path])
	}
}

func TestFilesComeAndGo(t *testing.T) {
	newRepository(t)
	expect := func(what, want string) {
		t.Helper()
		if got := aimedAt(t, "main"); got != want {
			t.Errorf("%s: aimed at %q, want %q", what, got, want)
		}
	}
	run(t, "checkout", "-qb", "work")
	run(t, "checkout", "-q", "main")
	write(t, "reader.cc", strings.ReplaceAll(committed["reader.cc"], "x + ", "x - "))
	run(t, "commit", "-qam", "later")
	run(t, "checkout", "-q", "work")
	expect("what main has gained since", "")
	run(t, "mv", "a b.c", "moved.c")
	expect("a rename", "")
	write(t, "moved.c", strings.ReplaceAll(committed["a b.c"], "x < 0", "x < 1"))
	run(t, "commit", "-qam", "move")
	expect("a rename with an edit", "m13")
	run(t, "rm", "-q", "twice.c")
	expect("a deleted file", "m13 m26")
	write(t, "new.c", "int fresh(void) {\n  return rand(); //c\n}")
	run(t, "add", "new.c")
	expect("a new file", "m13 m26 n2")
}

package derive

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// manyFunctions writes a harness whose functions have checks, comparisons, variables and strings,
// in two files as far as positions go. edit is a line at the top of the first.
func manyFunctions(edit string) string {
	var text strings.Builder
	text.WriteString("#include <string.h>\nint total;\n#line 1 \"first.c\"\n")
	const functions = 12
	for i := range functions {
		if i == 2 {
			text.WriteString("#line 1 \"second.c\"\n")
		}
		fmt.Fprintf(&text, `__attribute__((noinline)) static int step%d(const char *data, int size) {%s
  char copy[8];
  int unset;
  memcpy(copy, data, size & 7);
  if (size > 4 && !memcmp(data, "key%[1]d", 4)) unset = copy[size & 3];
  return data[0] == %[1]d ? unset * size : total++;
}
`, i, edit)
		edit = ""
	}
	text.WriteString("int LLVMFuzzerTestOneInput(const char *data, unsigned long size) {\n")
	for i := range functions {
		fmt.Fprintf(&text, "  total ^= step%d(data, size);\n", i)
	}
	return text.String() + "  return 0;\n}\n"
}

func TestAnEditRedoesLittleAndGivesWhatAFreshCacheWould(t *testing.T) {
	for _, how := range []*generation{&fuzzCode, &traceCode, &sanitizeCode, &uninitCode} {
		usual := *how
		how.lines = 40
		t.Cleanup(func() { *how = usual })
	}
	derive := func(path string, pieces pieceCache) (dir string, kept int) {
		j := must(newJob(must(readInput(path)), Options{Need: All}))
		j.pieces, j.dir, j.scratch = pieces, t.TempDir(), t.TempDir()
		if err := j.run(t.Context()); err != nil {
			t.Fatal(err)
		}
		return j.dir, len(must(os.ReadDir(pieces.dir)))
	}
	pieces := pieceCache{t.TempDir()}
	before, first := derive(compileText(t, manyFunctions(""), "-O2", "-fsanitize=fuzzer"), pieces)
	edited := compileText(t, manyFunctions("\n  if (size == 77 && !strcmp(data, \"new\")) total += size << data[5];"), "-O2", "-fsanitize=fuzzer")
	reused, second := derive(edited, pieces)
	if added := second - first; added == 0 || added > first/3 {
		t.Errorf("the edit made %d pieces beside the first %d", added, first)
	}
	fresh, _ := derive(edited, pieceCache{t.TempDir()})
	for _, name := range []string{"manifest", "fuzz", "trace", "sanitize", "uninit"} {
		read := func(dir string) []byte { return must(os.ReadFile(filepath.Join(dir, name))) }
		if !bytes.Equal(read(reused), read(fresh)) {
			t.Errorf("%s differs from that of a fresh cache", name)
		}
		if bytes.Equal(read(reused), read(before)) {
			t.Errorf("%s lacks the edit", name)
		}
	}
}

func TestADamagedPieceIsMadeAgain(t *testing.T) {
	pieces, made := pieceCache{t.TempDir()}, 0
	get := func(key string) {
		t.Helper()
		if got := must(pieces.get(key, func() ([]byte, error) { made++; return []byte("code of " + key), nil })); string(got) != "code of "+key {
			t.Errorf("%s gives %q", key, got)
		}
	}
	get("a")
	get("b")
	path := filepath.Join(pieces.dir, "a")
	sound := must(os.ReadFile(path))
	for i, content := range [][]byte{nil, sound[:len(sound)-1], bytes.ToUpper(sound), must(os.ReadFile(filepath.Join(pieces.dir, "b")))} {
		if err := os.WriteFile(path, content, 0o644); err != nil {
			t.Fatal(err)
		}
		get("a")
		if get("a"); made != 3+i {
			t.Fatalf("after damage %d, %d pieces were made", i, made)
		}
	}
}

func TestTheLongestUnusedPiecesGo(t *testing.T) {
	pieces := pieceCache{t.TempDir()}
	create := func() ([]byte, error) { return make([]byte, 10_000), nil }
	for i, key := range []string{"a", "b", "c"} {
		must(pieces.get(key, create))
		if err := os.Chtimes(filepath.Join(pieces.dir, key), time.Time{}, time.Unix(int64(1+i), 0)); err != nil {
			t.Fatal(err)
		}
	}
	must(pieces.get("a", create))
	if err := pieces.trim(25_000); err != nil {
		t.Fatal(err)
	}
	if left := must(filepath.Glob(pieces.dir + "/*")); !slices.Equal(left, []string{pieces.dir + "/a", pieces.dir + "/c"}) {
		t.Errorf("left: %q", left)
	}
}

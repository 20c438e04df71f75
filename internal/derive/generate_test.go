package derive

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"lurcher/internal/compile"
	"lurcher/internal/llvm"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestPiecesMakeTheSameProgram(t *testing.T) {
	j := &job{clang: must(compile.FindClang()), pieces: pieceCache{t.TempDir()}, scratch: t.TempDir()}
	if err := llvm.Open(must(Library(j.clang))); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		flags        string
		fewest, most int
	}{{"-g", 10, 100}, {"-O2", 3, 100}, {"-DASSEMBLY", 1, 1}} {
		bitcode := must(j.clang.Output(t.Context(), true, nil, c.flags, "-c", "-emit-llvm", "-o", "-", "testdata/split.cc"))
		var objects []string
		err := withModule(bitcode, func(module llvm.Module) (err error) {
			objects, err = j.generate(t.Context(), generation{name: "split", effort: llvm.DefaultEffort, lines: 1}, module)
			return err
		})
		if err != nil || len(objects) < c.fewest || len(objects) > c.most {
			t.Fatalf("%s: %d objects, error %v", c.flags, len(objects), err)
		}
		path := filepath.Join(t.TempDir(), "split")
		must(j.clang.Output(t.Context(), true, nil, append(objects, "-no-pie", "-o", path)...))
		if got := string(must(exec.Command(path).Output())); got != "412 26 2 \"@x; !1\" 123\n" {
			t.Errorf("%s: the program prints %q", c.flags, got)
		}
		if err := restoreNames(path); err != nil {
			t.Fatal(err)
		}
		if names := string(must(exec.Command("nm", "-C", path).Output())); c.flags == "-g" && !strings.Contains(names, " jump(int)\n") {
			t.Errorf("a static function has lost its name:\n%s", names)
		}
	}
}

package derive

import (
	"os/exec"
	"path/filepath"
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

func TestPartitionsMakeTheSameProgram(t *testing.T) {
	j := &job{clang: must(compile.FindClang()), cache: &cache{t.TempDir()}, scratch: t.TempDir()}
	if err := llvm.Open(must(Library(j.clang))); err != nil {
		t.Fatal(err)
	}
	bitcode := must(j.clang.Output(t.Context(), true, nil, "-c", "-emit-llvm", "-o", "-", "testdata/split.cc"))
	for _, partitions := range []int{1, 2, 5} {
		var objects []string
		err := withModule(bitcode, func(module llvm.Module) (err error) {
			homes, count := planPartitions(module, partitions, 1)
			objects, err = j.emitPartitions(t.Context(), "split", module, llvm.DefaultEffort, homes, count)
			return err
		})
		if err != nil || len(objects) != partitions {
			t.Fatalf("%d objects for %d partitions, error %v", len(objects), partitions, err)
		}
		path := filepath.Join(t.TempDir(), "split")
		must(j.clang.Output(t.Context(), true, nil, append(objects, "-no-pie", "-o", path)...))
		if got := string(must(exec.Command(path).Output())); got != "412 26 2\n" {
			t.Errorf("in %d partitions the program prints %q", partitions, got)
		}
	}
}

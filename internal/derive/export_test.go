package derive

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestExportReplacesOnlyItsOwnFiles(t *testing.T) {
	plain := compileText(t, "int main(void) {}")
	build := must(Derive(t.Context(), plain, Options{}))
	write := func(path, text string) {
		t.Helper()
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o755)); err != nil {
			t.Fatal(err)
		}
	}
	export := func(dir string) {
		t.Helper()
		if err := Export(build, dir); err != nil {
			t.Fatal(err)
		}
	}
	library := filepath.Join(t.TempDir(), "libmine.so")
	write(library, "first")
	build.Libraries = []string{library}

	// The user's own program is the likeliest file to be called fuzz.
	own := string(must(os.ReadFile(plain)))
	for _, name := range []string{"fuzz", "sanitize", "manifest", "lib/libmine.so"} {
		for _, exportedBefore := range []bool{false, true} {
			dir := t.TempDir()
			if exportedBefore {
				export(dir)
			}
			path := filepath.Join(dir, name)
			write(path, own)
			if err := Export(build, dir); err == nil || !strings.HasPrefix(err.Error(), path+" is in the way") || string(must(os.ReadFile(path))) != own {
				t.Errorf("%s, after an export %v: error %v", name, exportedBefore, err)
			}
		}
	}

	dir := t.TempDir()
	if err := os.Symlink("elsewhere", filepath.Join(dir, "manifest")); err != nil || Export(build, dir) == nil || len(must(os.ReadDir(dir))) != 1 {
		t.Errorf("a link was not respected, error %v", err)
	}

	dir = t.TempDir()
	write(filepath.Join(dir, "fuzz.part"), "mine")
	export(dir)
	write(library, "second")
	export(dir)
	for name, want := range map[string]string{"fuzz.part": "mine", "lib/libmine.so": "second"} {
		if got := string(must(os.ReadFile(filepath.Join(dir, name)))); got != want {
			t.Errorf("%s holds %q, want %q", name, got, want)
		}
	}
}

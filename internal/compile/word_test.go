package compile

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestWordFollowsTheLastOption(t *testing.T) {
	for line, bits := range map[string]int{
		"-O2": 64, "-m32": 32, "-m32 -m64": 64, "-m64 -m32": 32, "-target i386-pc-linux-gnu": 32, "-m64 --target=i686-linux-gnu": 64,
	} {
		if got := parse(line).word().Bits; got != bits {
			t.Errorf("%s: %d bits, want %d", line, got, bits)
		}
	}
}

// The real clang is shown an empty root, as on a machine without the libraries.
func TestFailureNamesThe32BitPackages(t *testing.T) {
	clang, err := FindClang()
	if err != nil {
		t.Fatal(err)
	}
	complaints := func() string {
		var log bytes.Buffer
		status, err := Run(t.Context(), Invocation{
			Args: []string{"-m32", "-c", "-o", os.DevNull, "-xc", "-"}, Stdin: strings.NewReader("#include <stdio.h>\nwrong;;("), Stderr: &log,
		})
		if status == 0 || err != nil {
			t.Fatalf("status %d, error %v", status, err)
		}
		return log.String()
	}
	if text := complaints(); strings.Contains(text, "apt-get") {
		t.Errorf("a mistake in the source is blamed on a package: %s", text)
	}
	bare := filepath.Join(t.TempDir(), "clang")
	if err := os.WriteFile(bare, []byte("#!/bin/sh\nexec "+clang.Path+" --sysroot="+t.TempDir()+" \"$@\"\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv(ClangVariable, bare)
	if text := complaints(); !strings.Contains(text, "apt-get install libc6-dev-i386") {
		t.Errorf("no package is named: %s", text)
	}
}

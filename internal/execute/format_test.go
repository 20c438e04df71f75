package execute

import (
	"bytes"
	"os/exec"
	"testing"

	"lurcher/internal/derive"
	"lurcher/internal/testprog"
)

func TestFormattersMatchTheLibrary(t *testing.T) {
	build := testprog.BuildOnly(t, derive.Fuzz, "testdata/formats.c", "-O1", "-w")
	if output, err := exec.CommandContext(t.Context(), build.Fuzz()).CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, output)
	}
	code, err := exec.CommandContext(t.Context(), "objdump", "-d", build.Fuzz()).Output()
	must(t, err)
	if !bytes.Contains(code, []byte("<__lurcher_snprintf>\n")) {
		t.Error("nothing calls the stand-in")
	}
}

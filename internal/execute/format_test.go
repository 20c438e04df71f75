package execute

import (
	"bytes"
	"os/exec"
	"testing"

	"lurcher/internal/derive"
	"lurcher/internal/testprog"
)

func TestFormattersMatchTheLibrary(t *testing.T) {
	for fortify, standIn := range map[string]string{"0": "__lurcher_snprintf", "2": "__lurcher___snprintf_chk"} {
		build := testprog.BuildOnly(t, derive.Fuzz, "testdata/formats.c", "-O1", "-w", "-D_FORTIFY_SOURCE="+fortify)
		if output, err := exec.CommandContext(t.Context(), build.Fuzz()).CombinedOutput(); err != nil {
			t.Errorf("%v: %s", err, output)
		}
		code, err := exec.CommandContext(t.Context(), "objdump", "-d", build.Fuzz()).Output()
		must(t, err)
		if !bytes.Contains(code, []byte("<"+standIn+">\n")) {
			t.Errorf("nothing calls %s", standIn)
		}
	}
}

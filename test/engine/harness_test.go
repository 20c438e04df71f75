package engine

import (
	"archive/zip"
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func zipOf(t *testing.T, name, text string) string {
	t.Helper()
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	file, err := writer.Create(name)
	must(t, err)
	_, err = file.Write([]byte(text))
	must(t, err)
	must(t, writer.Close())
	return archive.String()
}

func TestOSSFuzzProject(t *testing.T) {
	dir := workspace(t, map[string]string{
		"harness.dict":            "\ufeff# chiens\r\n\r\nbreed=\"Lévrier\"\r\n",
		"harness.options":         "\ufeff[libfuzzer]\r\nmax_len = 24\r\nclose_fd_mask = 3\r\n\r\n[env]\r\nBREED = saluki\r\n",
		"harness_seed_corpus.zip": zipOf(t, "seeds/one", "whippets1234"),
	})
	source, err := filepath.Abs("testdata/project")
	must(t, err)
	const flags = "-O1 -fno-omit-frame-pointer -gline-tables-only -DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION " +
		"-fsanitize=address -fsanitize-address-use-after-scope -fsanitize=fuzzer-no-link"
	build := command(t, dir, filepath.Join(source, "build.sh"))
	build.Env = append(os.Environ(), "SRC="+source, "WORK="+dir, "OUT="+dir, "CC="+lurcher+"-cc", "CXX="+lurcher+"-c++",
		"CFLAGS="+flags, "CXXFLAGS="+flags, "LIB_FUZZING_ENGINE=-fsanitize=fuzzer")
	run(t, build)

	campaign := start(t, fuzz(t, dir, "--no-solve", "--", "./harness"))
	campaign.await(t, "both findings", found(dir, "by_dictionary", "by_seed"))
	if status, log := campaign.stop(); status != 1 || !strings.Contains(log, "not used: libfuzzer.close_fd_mask") {
		t.Errorf("status %d after\n%s", status, log)
	}
	for _, input := range contents(dir, "out/corpus/*") {
		if len(input) > 24 {
			t.Errorf("an input has %d bytes", len(input))
		}
	}
}

func TestCustomMutatorGetsPastAChecksum(t *testing.T) {
	dir := workspace(t, map[string]string{"seed": strings.Repeat("a", 20)})
	compile(t, dir, "testdata/sealed.c", "-fsanitize=fuzzer")
	campaign := start(t, fuzz(t, dir, "--no-solve", "-i", "seed", "--", "./target"))
	campaign.await(t, "the finding", found(dir, "behind_the_seal"))
}

package store

import (
	"os"
	"path/filepath"
	"testing"
)

// put writes a file, and the folders above it.
func put(t *testing.T, dir, name, content string) {
	t.Helper()
	path := filepath.Join(dir, name)
	must(t, os.MkdirAll(filepath.Dir(path), 0o777))
	must(t, os.WriteFile(path, []byte(content), 0o666))
}

func TestFilesAddedByHandAreInputsAndStay(t *testing.T) {
	dir := filled(t)
	mine := map[string]string{
		"report.txt": "one", "same.txt": "one", "more/deep.bin": "two",
		"0123456789abcdef0123456789abcdef": "named by another hash", Hash([]byte("seed")): "SEED",
	}
	for name, content := range mine {
		put(t, filepath.Join(dir, corpusDir), name, content)
	}
	f := create(t, dir)
	before := snapshot(t, f.CorpusDir())
	if corpus := corpusOf(t, f); len(corpus) != 4 {
		t.Errorf("the corpus is %v", corpus)
	}
	for _, content := range mine {
		input, err := f.Input(Hash([]byte(content)))
		_, added, addErr := f.AddInput([]byte(content))
		if string(input) != content || err != nil || added || addErr != nil {
			t.Errorf("%q is read as %q (%v), and added again: %v (%v)", content, input, err, added, addErr)
		}
	}
	wantUnchanged(t, before, f.CorpusDir())

	hash, _, err := f.AddInput([]byte("seed"))
	must(t, err)
	if input, err := f.Input(hash); string(input) != "seed" || !corpusOf(t, f)["SEED"] {
		t.Errorf("the input whose name is taken is %q (%v), in the corpus %v", input, err, corpusOf(t, f))
	}
	put(t, f.CorpusDir(), "more/deep.bin", "edited")
	_, err = f.Input(Hash([]byte("two")))
	wantError(t, err, "deep.bin has changed")
}

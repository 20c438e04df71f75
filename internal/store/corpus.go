package store

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// Hash is an input's name in the corpus: the first 16 bytes of its SHA-256.
func Hash(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:16])
}

// IsHash reports whether Hash could have given the name.
func IsHash(name string) bool {
	sum, err := hex.DecodeString(name)
	return err == nil && len(sum) == 16
}

// CorpusDir is the folder that holds the inputs and nothing else.
func (f *Folder) CorpusDir() string { return f.path(corpusDir) }

// AddInput puts an input in the corpus, unless it is there already.
func (f *Folder) AddInput(data []byte) (hash string, added bool, err error) {
	hash = Hash(data)
	path := f.path(corpusDir, hash)
	if info, err := os.Lstat(path); err == nil && info.Size() == int64(len(data)) {
		return hash, false, nil
	}
	if err := f.write(path, data); err != nil {
		return hash, false, err
	}
	return hash, true, nil
}

// Input reads one input of the corpus.
func (f *Folder) Input(hash string) ([]byte, error) {
	return os.ReadFile(f.path(corpusDir, hash))
}

// Inputs visits the corpus in the order of its names; visit may keep data. A
// file whose name is not its hash, because it was damaged or put there by hand,
// is still an input: the writer gives it the right name.
func (f *Folder) Inputs(visit func(hash string, data []byte) error) error {
	entries, err := os.ReadDir(f.CorpusDir())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot read the corpus: %w", err)
	}
	visited := make(map[string]bool, len(entries))
	var renamed []string
	for _, entry := range entries {
		path := f.path(corpusDir, entry.Name())
		data, err := readRegular(path)
		if err != nil {
			f.note("%v: left out of the corpus", err)
			continue
		}
		hash := Hash(data)
		if hash != entry.Name() && f.lock != nil {
			if err := os.Rename(path, f.path(corpusDir, hash)); err != nil {
				return f.writeError(err)
			}
			renamed = append(renamed, path)
		}
		if visited[hash] {
			continue
		}
		visited[hash] = true
		if err := visit(hash, data); err != nil {
			return err
		}
	}
	if len(renamed) > 0 {
		f.note("%d corpus files did not match their names, such as %s: kept under their content's hash", len(renamed), renamed[0])
	}
	return nil
}

// readRegular refuses pipes and devices, which could block for ever.
func readRegular(path string) ([]byte, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not an ordinary file", path)
	}
	return os.ReadFile(path)
}

package store

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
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

// addFile puts a file in the corpus, unless it is there already. It replaces
// none: one that has the input's name but not its content may have been edited by hand.
func (f *Folder) addFile(data []byte) (hash string, added bool, err error) {
	hash = Hash(data)
	if _, err := f.file(hash); err == nil {
		return hash, false, nil
	}
	path := f.path(corpusDir, hash)
	for n := 2; exists(path); n++ {
		if there, err := f.readInput(path); err == nil && bytes.Equal(there, data) {
			f.locate(hash, path)
			return hash, false, nil
		}
		path = f.path(corpusDir, fmt.Sprintf("%s.%d", hash, n))
	}
	if err := f.write(path, f.conceal(data)); err != nil {
		return hash, false, err
	}
	f.locate(hash, path)
	return hash, true, nil
}

// locate remembers where an input is, if its hash does not tell.
func (f *Folder) locate(hash, path string) {
	if path == f.path(corpusDir, hash) {
		f.inputPaths.Delete(hash)
	} else {
		f.inputPaths.Store(hash, path)
	}
}

// file reads a file that addFile took or files visited.
func (f *Folder) file(hash string) ([]byte, error) {
	path := f.path(corpusDir, hash)
	if elsewhere, ok := f.inputPaths.Load(hash); ok {
		path = elsewhere.(string)
	}
	data, err := readRegular(path)
	if err != nil || Hash(data) == hash {
		return data, err
	}
	if data = f.reveal(data); Hash(data) != hash {
		return nil, fmt.Errorf("%s has changed", path)
	}
	return data, nil
}

// files visits each distinct file of the corpus. Those that were put there by hand,
// in folders too, are inputs like any other, and stay as they are.
func (f *Folder) files(visit func(hash string, data []byte) error) error {
	visited := map[string]bool{}
	root := f.CorpusDir() + "/" // the slash follows a link
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case path == root && err != nil && !errors.Is(err, fs.ErrNotExist):
			return fmt.Errorf("cannot read the corpus: %w", err)
		case path == root:
			return nil
		case entry.IsDir() && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		case entry.IsDir() && err == nil:
			return nil
		}
		var data []byte
		if err == nil {
			data, err = f.readInput(path)
		}
		if err != nil {
			f.note("%v: left out of the corpus", err)
			return nil
		}
		hash := Hash(data)
		if visited[hash] {
			return nil
		}
		visited[hash] = true
		f.locate(hash, path)
		return visit(hash, data)
	})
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

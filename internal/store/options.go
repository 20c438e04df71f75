package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"lurcher/internal/argv"
)

// On disk an input is always the plain file. Its options are a JSON list: for a file of the corpus,
// which may be kept with several lists, in options/FILE'S HASH/, and for any other beside it.
const (
	optionsDir = "options"
	// OptionsSuffix ends the name of the list that lies beside an input.
	OptionsSuffix = ".options.json"
)

// variant is an entry of the corpus that has options.
type variant struct {
	fileHash string
	words    []string
}

// HasOptions reports whether the campaign chooses the program's options.
func (c *Campaign) HasOptions() bool { return slices.Contains(c.Command, argv.Marker) }

// EncodeOptions gives the content of a list's file.
func EncodeOptions(words []string) []byte {
	text, _ := json.Marshal(append([]string{}, words...)) // strings always encode
	return append(text, '\n')
}

// readOptions gives no options for a list that is not there.
func readOptions(path string) (words []string, err error) {
	if !exists(path) {
		return nil, nil
	}
	text, err := readRegular(path)
	if err != nil {
		return nil, err
	}
	if err := decodeJSON(text, &words); err != nil {
		return nil, fmt.Errorf(`%s is not a list such as ["-n", "5"] (%w)`, path, err)
	}
	if err := argv.Check(words); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return words, nil
}

// readOptionLists reads the lists of a file in a campaign's corpus. One without any has the empty list.
func readOptionLists(campaignDir, fileHash string) (lists [][]string, err error) {
	dir := filepath.Join(campaignDir, optionsDir, fileHash)
	if !exists(dir) {
		return [][]string{nil}, nil
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if words, readErr := readOptions(filepath.Join(dir, entry.Name())); readErr == nil {
			lists = append(lists, words)
		} else {
			err = errors.Join(err, readErr)
		}
	}
	if len(lists) == 0 {
		lists = [][]string{nil}
	}
	return lists, err
}

// SavedOptions returns each list of options that a file is saved with: in a campaign's corpus, or else beside it.
func SavedOptions(path string, content []byte) ([][]string, error) {
	if path, err := filepath.Abs(path); err == nil && filepath.Base(filepath.Dir(path)) == corpusDir {
		if campaignDir := filepath.Dir(filepath.Dir(path)); IsCampaign(campaignDir) {
			return readOptionLists(campaignDir, Hash(content))
		}
	}
	words, err := readOptions(path + OptionsSuffix)
	return [][]string{words}, err
}

// AddInput puts an input in the corpus, unless it is there already.
func (f *Folder) AddInput(data []byte) (hash string, added bool, err error) {
	file, words := argv.Split(data)
	fileHash := Hash(file)
	dir := f.path(optionsDir, fileHash)
	if len(words) == 0 && (!f.Campaign.HasOptions() || !exists(dir)) {
		return f.addFile(file)
	}
	f.addingOptions.Lock()
	defer f.addingOptions.Unlock()
	// The lists come first, since a file without any would be taken for an entry without options.
	lists := [][]string{words}
	if _, err := f.file(fileHash); err == nil && !exists(dir) {
		lists = [][]string{nil, words}
	}
	for _, list := range lists {
		hash = Hash(argv.Join(file, list))
		path := filepath.Join(dir, hash+".json")
		if added = !exists(path); !added {
			continue
		}
		if err := os.MkdirAll(dir, 0o777); err != nil {
			return hash, false, f.writeError(err)
		}
		if err := f.write(path, EncodeOptions(mapWords(list, f.conceal))); err != nil {
			return hash, false, err
		}
	}
	if len(words) > 0 {
		f.variants.Store(hash, variant{fileHash, words})
	}
	_, _, err = f.addFile(file)
	return hash, added && err == nil, err
}

// Input reads an input that AddInput took or Inputs visited, whatever its file's
// name. It fails if the file has been removed or changed since.
func (f *Folder) Input(hash string) ([]byte, error) {
	known, ok := f.variants.Load(hash)
	if !ok {
		return f.file(hash)
	}
	file, err := f.file(known.(variant).fileHash)
	return argv.Join(file, known.(variant).words), err
}

// Inputs visits each distinct input of the corpus in the order of the files' names; visit may
// keep data. A campaign with @options gets each file once for each of its lists.
func (f *Folder) Inputs(visit func(hash string, data []byte) error) error {
	if !f.Campaign.HasOptions() {
		return f.files(visit)
	}
	return f.files(func(fileHash string, file []byte) error {
		lists, err := readOptionLists(f.Dir, fileHash)
		if err != nil {
			f.note("%v: left out of the corpus", err)
		}
		for _, words := range lists {
			words = mapWords(words, f.reveal)
			data := argv.Join(file, words)
			hash := Hash(data)
			if len(words) > 0 {
				f.variants.Store(hash, variant{fileHash, words})
			}
			if err := visit(hash, data); err != nil {
				return err
			}
		}
		return nil
	})
}

func mapWords(words []string, change func([]byte) []byte) (changed []string) {
	for _, word := range words {
		changed = append(changed, string(change([]byte(word))))
	}
	return changed
}

// readWithOptions reads a finding's input as the program is to get it.
func (f *Folder) readWithOptions(path string) ([]byte, error) {
	file, err := f.readInput(path)
	if err != nil {
		return nil, err
	}
	words, err := readOptions(path + OptionsSuffix)
	return argv.Join(file, mapWords(words, f.reveal)), err
}

// removeOptions removes the list beside an input, if there is one.
func (f *Folder) removeOptions(path string) error {
	if err := os.Remove(path + OptionsSuffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return f.writeError(err)
	}
	return nil
}

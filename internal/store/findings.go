package store

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"lurcher/internal/argv"
)

const (
	findingName  = "finding.json"
	inputName    = "input"
	originalName = "original"
	outputName   = "output.txt"
	earlierDir   = "earlier"
)

// InputPath is the file that reproduces a finding.
func (f *Folder) InputPath(id string) string { return f.Of(id).path(findingsDir, id, inputName) }

// FindingInput reads the input that reproduces a finding.
func (f *Folder) FindingInput(id string) ([]byte, error) {
	return f.Of(id).readWithOptions(f.InputPath(id))
}

// OriginalInput reads a finding's input as it was first found.
func (f *Folder) OriginalInput(id string) ([]byte, error) {
	if path := f.Of(id).path(findingsDir, id, originalName); exists(path) {
		return f.Of(id).readWithOptions(path)
	}
	return f.FindingInput(id)
}

func earlierPath(dir string, index int) string {
	return filepath.Join(dir, earlierDir, strconv.Itoa(index+1))
}

// EarlierPaths lists the inputs that must run before a finding's own, in order.
func (f *Folder) EarlierPaths(finding *Finding) []string {
	var paths []string
	for i := range finding.Earlier {
		paths = append(paths, earlierPath(f.Of(finding.ID).path(findingsDir, finding.ID), i))
	}
	return paths
}

// EarlierInputs reads the files that EarlierPaths lists.
func (f *Folder) EarlierInputs(finding *Finding) ([][]byte, error) {
	var inputs [][]byte
	for _, path := range f.EarlierPaths(finding) {
		input, err := f.Of(finding.ID).readInput(path)
		if err != nil {
			return nil, err
		}
		inputs = append(inputs, input)
	}
	return inputs, nil
}

// AddFinding makes a finding's folder appear in one step. Output is what the
// target printed, and may be empty. Earlier are the inputs that the finding counts.
func (f *Folder) AddFinding(finding *Finding, input, output []byte, earlier ...[]byte) error {
	return f.addRecord(findingsDir, finding, input, output, earlier)
}

// AddFlaky sets apart a failure that did not happen again when replayed, unless
// one with its id is there already.
func (f *Folder) AddFlaky(finding *Finding, input []byte) (added bool, err error) {
	if exists(f.path(flakyDir, finding.ID)) {
		return false, nil
	}
	if err := os.MkdirAll(f.path(flakyDir), 0o777); err != nil {
		return false, f.writeError(err)
	}
	err = f.addRecord(flakyDir, finding, input, nil, nil)
	return err == nil, err
}

func (f *Folder) addRecord(shelf string, finding *Finding, input, output []byte, earlier [][]byte) error {
	return f.install(f.path(shelf, finding.ID), func(dir string) error {
		files := f.inputFiles(dir, input, earlier)
		if len(output) > 0 {
			files[filepath.Join(dir, outputName)] = []byte(f.Redact(string(output)))
		}
		for path, data := range files {
			if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
				return err
			}
			if err := os.WriteFile(path, data, 0o666); err != nil {
				return err
			}
		}
		text, err := f.encodeRecord(dir, finding)
		if err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(dir, findingName), text, 0o666)
	})
}

// inputFiles maps the paths of a finding's inputs to what is saved there.
func (f *Folder) inputFiles(dir string, input []byte, earlier [][]byte) map[string][]byte {
	file, words := argv.Split(input)
	files := map[string][]byte{filepath.Join(dir, inputName): f.conceal(file)}
	if len(words) > 0 {
		files[filepath.Join(dir, inputName+OptionsSuffix)] = EncodeOptions(mapWords(words, f.conceal))
	}
	for i := range earlier {
		files[earlierPath(dir, i)] = f.conceal(earlier[i])
	}
	return files
}

// UpdateFinding rewrites a finding's record and, unless input is nil, its input
// and those of the earlier ones that are given. The first input stays beside it,
// named original.
func (f *Folder) UpdateFinding(finding *Finding, input []byte, earlier ...[]byte) error {
	dir := f.path(findingsDir, finding.ID)
	// A new record would vouch for inputs that have been tampered with.
	old, err := readRecord(dir)
	if err != nil {
		return damagedFinding(dir, err)
	}
	var files map[string][]byte
	if input != nil {
		files = f.inputFiles(dir, input, earlier)
		if original := filepath.Join(dir, originalName); !exists(original) {
			first, err := readRegular(f.InputPath(finding.ID))
			if err != nil {
				return err
			}
			if len(old.Options) > 0 {
				err = f.write(original+OptionsSuffix, EncodeOptions(old.Options))
			}
			if err := cmp.Or(err, f.write(original, first)); err != nil {
				return err
			}
		}
	}
	return f.rewriteRecord(dir, old, finding, files)
}

// rewriteRecord replaces files of a finding, and then its record. Neither a
// reader nor a kill between the steps may make that look like damage.
func (f *Folder) rewriteRecord(dir string, old, finding *Finding, files map[string][]byte) error {
	path := filepath.Join(dir, findingName)
	if len(files) > 0 || finding.Earlier != old.Earlier {
		if err := f.writeJSON(path, record{Finding: *f.Redacted(old), Changing: true}); err != nil {
			return err
		}
	}
	for path, data := range files {
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return f.writeError(err)
		}
		if err := f.write(path, data); err != nil {
			return err
		}
	}
	if input := filepath.Join(dir, inputName); len(files) > 0 && len(finding.Options) == 0 && files[input+OptionsSuffix] == nil {
		if err := f.removeOptions(input); err != nil {
			return err
		}
	}
	text, err := f.encodeRecord(dir, finding)
	if err != nil {
		return err
	}
	if err := f.write(path, text); err != nil {
		return err
	}
	for i := finding.Earlier; i < old.Earlier; i++ {
		if err := os.Remove(earlierPath(dir, i)); err != nil {
			return f.writeError(err)
		}
	}
	return nil
}

// OutputPath is the file that holds what the target printed when it failed, or
// empty if there is none.
func (f *Folder) OutputPath(id string) string {
	if path := f.Of(id).path(findingsDir, id, outputName); f.Dir != "" && exists(path) {
		return path
	}
	return ""
}

// SaveOutput replaces what the target printed when it failed.
func (f *Folder) SaveOutput(id string, output []byte) error {
	return f.write(f.path(findingsDir, id, outputName), []byte(f.Redact(string(output))))
}

// Findings reads all findings, the most severe first. It fails while one is
// damaged, lest the rest pass for all. A campaign may yet find it again, so the
// Folder from Create gives the sound ones; ask Damage when the campaign ends.
func (f *Folder) Findings() ([]*Finding, error) {
	findings, damage, err := f.survey()
	if err == nil && !f.resumed {
		err = damage
	}
	return findings, err
}

// SoundFindings is Findings for a caller that deals with Damage itself.
func (f *Folder) SoundFindings() ([]*Finding, error) {
	findings, _, err := f.survey()
	return findings, err
}

// Flaky reads the failures that AddFlaky set apart. They decide no exit status,
// so a damaged one is only noted.
func (f *Folder) Flaky() ([]*Finding, error) {
	if f.Campaign.IsProject() {
		return f.gather(flakyDir, (*Folder).Flaky)
	}
	findings, damaged, err := f.readShelf(flakyDir)
	for _, damage := range damaged {
		f.note("%v: left out", damage)
	}
	return findings, err
}

// FlakyPath is the input of a failure that was set apart.
func (f *Folder) FlakyPath(id string) string {
	return f.holder(flakyDir, id).path(flakyDir, id, inputName)
}

// Select returns the finding whose id is name, or else the only one that starts with it.
func Select(findings []*Finding, name string) (*Finding, error) {
	var matches []*Finding
	for _, finding := range findings {
		if finding.ID == name {
			return finding, nil
		}
		if strings.HasPrefix(finding.ID, name) {
			matches = append(matches, finding)
		}
	}
	switch len(matches) {
	case 0:
		return nil, fmt.Errorf("no finding has the id %q: lurcher findings lists them", name)
	case 1:
		return matches[0], nil
	}
	return nil, fmt.Errorf("%d findings' ids start with %q: give more of the id", len(matches), name)
}

package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const (
	findingName  = "finding.json"
	inputName    = "input"
	originalName = "original"
	outputName   = "output.txt"
)

// InputPath is the file that reproduces a finding.
func (f *Folder) InputPath(id string) string { return f.path(findingsDir, id, inputName) }

// FindingInput reads the input that reproduces a finding.
func (f *Folder) FindingInput(id string) ([]byte, error) { return readRegular(f.InputPath(id)) }

// OriginalInput reads a finding's input as it was first found.
func (f *Folder) OriginalInput(id string) ([]byte, error) {
	if path := f.path(findingsDir, id, originalName); exists(path) {
		return readRegular(path)
	}
	return f.FindingInput(id)
}

// AddFinding makes a finding's folder appear in one step. Output is what the
// target printed, and may be empty.
func (f *Folder) AddFinding(finding *Finding, input, output []byte) error {
	return f.addRecord(findingsDir, finding, input, output)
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
	err = f.addRecord(flakyDir, finding, input, nil)
	return err == nil, err
}

func (f *Folder) addRecord(shelf string, finding *Finding, input, output []byte) error {
	record, err := marshal(finding)
	if err != nil {
		return err
	}
	files := map[string][]byte{findingName: record, inputName: input}
	if len(output) > 0 {
		files[outputName] = output
	}
	return f.install(f.path(shelf, finding.ID), func(scratch string) error {
		if err := os.Mkdir(scratch, 0o777); err != nil {
			return err
		}
		for name, data := range files {
			if err := os.WriteFile(filepath.Join(scratch, name), data, 0o666); err != nil {
				return err
			}
		}
		return nil
	})
}

// UpdateFinding rewrites a finding's record and, unless input is nil, its
// input. The first input stays beside it, named original.
func (f *Folder) UpdateFinding(finding *Finding, input []byte) error {
	if input != nil {
		if original := f.path(findingsDir, finding.ID, originalName); !exists(original) {
			first, err := f.FindingInput(finding.ID)
			if err != nil {
				return err
			}
			if err := f.write(original, first); err != nil {
				return err
			}
		}
		if err := f.write(f.InputPath(finding.ID), input); err != nil {
			return err
		}
	}
	return f.writeJSON(f.path(findingsDir, finding.ID, findingName), finding)
}

// OutputPath is the file that holds what the target printed when it failed, or
// empty if there is none.
func (f *Folder) OutputPath(id string) string {
	if path := f.path(findingsDir, id, outputName); f.Dir != "" && exists(path) {
		return path
	}
	return ""
}

// SaveOutput replaces what the target printed when it failed.
func (f *Folder) SaveOutput(id string, output []byte) error {
	return f.write(f.path(findingsDir, id, outputName), output)
}

// Findings reads all findings, the most severe first. A damaged one is noted
// and left out; the writer also puts its input in the corpus, so that the
// campaign finds it again.
func (f *Folder) Findings() ([]*Finding, error) { return f.records(findingsDir) }

// Flaky reads the failures that AddFlaky set apart.
func (f *Folder) Flaky() ([]*Finding, error) { return f.records(flakyDir) }

// FlakyPath is the input of a failure that was set apart.
func (f *Folder) FlakyPath(id string) string { return f.path(flakyDir, id, inputName) }

func (f *Folder) records(shelf string) ([]*Finding, error) {
	if f.Dir == "" {
		return nil, nil
	}
	entries, err := os.ReadDir(f.path(shelf))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot read the findings: %w", err)
	}
	findings := []*Finding{}
	for _, entry := range entries {
		if !entry.IsDir() || strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		dir := f.path(shelf, entry.Name())
		finding, err := readFinding(dir)
		if err == nil {
			findings = append(findings, finding)
			continue
		}
		if errors.Is(err, fs.ErrPermission) {
			return nil, fmt.Errorf("cannot read the findings: %w", err)
		}
		if err := f.salvage(dir, err); err != nil {
			return nil, err
		}
	}
	SortFindings(findings)
	return findings, nil
}

func (f *Folder) salvage(dir string, cause error) error {
	for _, name := range []string{inputName, originalName} {
		if input, err := readRegular(filepath.Join(dir, name)); err == nil && f.lock != nil {
			if _, _, err := f.AddInput(input); err != nil {
				return err
			}
		}
	}
	if damage := (*damageError)(nil); errors.As(cause, &damage) {
		cause = fmt.Errorf("%s: %w", findingName, damage.cause)
	}
	return f.tolerate(&damageError{dir, cause})
}

func readFinding(dir string) (*Finding, error) {
	finding := new(Finding)
	if err := readJSON(filepath.Join(dir, findingName), finding); err != nil {
		return nil, err
	}
	switch {
	case finding.ID != filepath.Base(dir) || strings.Trim(finding.ID, "0123456789abcdef") != "":
		return nil, errors.New("its id is not hexadecimal, or not its folder's name")
	case finding.Kind == "" || finding.Severity == 0:
		return nil, errors.New("it has no kind or no severity")
	case finding.Line < 0 || finding.Column < 0:
		return nil, errors.New("its position is negative")
	case !exists(filepath.Join(dir, inputName)):
		return nil, errors.New("its input is missing")
	}
	return finding, nil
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

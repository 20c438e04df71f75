package store

import (
	"os"
	"strconv"
)

const earlierDir = "earlier"

// EarlierPaths lists the inputs that must run before a finding's own, in order.
func (f *Folder) EarlierPaths(finding *Finding) []string {
	var paths []string
	for n := range finding.Earlier {
		paths = append(paths, f.path(findingsDir, finding.ID, earlierDir, strconv.Itoa(n+1)))
	}
	return paths
}

// EarlierInputs reads the files that EarlierPaths lists.
func (f *Folder) EarlierInputs(finding *Finding) ([][]byte, error) {
	var inputs [][]byte
	for _, path := range f.EarlierPaths(finding) {
		input, err := readRegular(path)
		if err != nil {
			return nil, err
		}
		inputs = append(inputs, input)
	}
	return inputs, nil
}

// SaveEarlier writes the inputs that the record of a finding in the folder counts.
func (f *Folder) SaveEarlier(finding *Finding, inputs [][]byte) error {
	for n, path := range f.EarlierPaths(finding) {
		if err := os.MkdirAll(f.path(findingsDir, finding.ID, earlierDir), 0o777); err != nil {
			return f.writeError(err)
		}
		if err := f.write(path, inputs[n]); err != nil {
			return err
		}
	}
	return nil
}

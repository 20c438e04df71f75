package store

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// record is what finding.json holds: a finding, and what ties it to its inputs.
type record struct {
	Finding
	// InputHash covers the input and the earlier ones. Lurcher 0.1 wrote none.
	InputHash string `json:"input_hash,omitempty"`
	// Changing is set while the inputs are being replaced.
	Changing bool `json:"changing,omitempty"`
}

// encodeRecord gives the record of a finding whose inputs are in dir.
func (f *Folder) encodeRecord(dir string, finding *Finding) ([]byte, error) {
	input, hash, err := hashInputs(dir, finding.Earlier)
	if err != nil {
		return nil, err
	}
	saved := record{Finding: *f.Redacted(finding), InputHash: hash}
	if saved.Options, err = readOptions(filepath.Join(dir, inputName+OptionsSuffix)); err != nil {
		return nil, err
	}
	if explanation := saved.Explanation; explanation != nil && HoldsPlaceholder(input) {
		// These would spell out the bytes that the placeholder stands for.
		explanation.Text, explanation.Condition, explanation.Fields, explanation.Guards = saved.Message, "", nil, nil
	}
	return marshal(saved)
}

// hashInputs reads a finding's input as it is saved, and hashes it with the earlier ones.
func hashInputs(dir string, earlier int) (input []byte, hash string, err error) {
	if input, err = readRegular(filepath.Join(dir, inputName)); err != nil {
		return nil, "", err
	}
	hash = Hash(input)
	for i := range earlier {
		data, err := readRegular(earlierPath(dir, i))
		if err != nil {
			return nil, "", err
		}
		hash = Hash(append([]byte(hash), data...))
	}
	return input, hash, nil
}

// readRecord reads the finding in dir, and checks it against its inputs.
func readRecord(dir string) (*Finding, error) {
	var previous []byte
	for {
		text, err := readRegular(filepath.Join(dir, findingName))
		if err != nil {
			return nil, err
		}
		var saved record
		if err := decodeJSON(text, &saved); err != nil {
			return nil, fmt.Errorf("%s: %w", findingName, err)
		}
		if err = saved.check(dir); err == nil {
			return &saved.Finding, nil
		}
		// A running campaign may have replaced the inputs since the record was read.
		if bytes.Equal(text, previous) {
			return nil, err
		}
		previous = text
	}
}

func (r *record) check(dir string) error {
	switch {
	case r.ID != filepath.Base(dir):
		return errors.New("its id is not its folder's name")
	case r.Kind == "" || r.Severity == 0:
		return errors.New("it has no kind or no severity")
	case r.Line < 0 || r.Column < 0 || r.Earlier < 0:
		return errors.New("it holds a negative number")
	}
	if words, err := readOptions(filepath.Join(dir, inputName+OptionsSuffix)); !r.Changing && (err != nil || !slices.Equal(words, r.Options)) {
		return errors.New("its options have changed")
	}
	input, hash, err := hashInputs(dir, r.Earlier)
	if err != nil || r.Changing || hash == r.InputHash || r.InputHash == "" && len(input) == r.Size {
		return err
	}
	return errors.New("its input has changed")
}

// isRecord tells a finding's folder from one that the user has put beside it.
func isRecord(dir, id string) bool {
	const idLength = 10
	return id != "" && strings.Trim(id, "0123456789abcdef") == "" && (len(id) == idLength || exists(filepath.Join(dir, findingName)))
}

// readShelf reads the records in findings/ or flaky/, the most severe first.
func (f *Folder) readShelf(shelf string) (sound []*Finding, damaged []*damageError, err error) {
	if f.Dir == "" {
		return nil, nil, nil
	}
	entries, err := os.ReadDir(f.path(shelf))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, fmt.Errorf("cannot read the findings: %w", err)
	}
	sound = []*Finding{}
	for _, entry := range entries {
		dir := f.path(shelf, entry.Name())
		if !isRecord(dir, entry.Name()) {
			continue
		}
		switch finding, err := readRecord(dir); {
		case err == nil:
			sound = append(sound, f.Redacted(finding))
		case errors.Is(err, fs.ErrPermission):
			return nil, nil, fmt.Errorf("cannot read the findings (%w): make them readable", err)
		default:
			damaged = append(damaged, &damageError{dir, err})
		}
	}
	SortFindings(sound)
	return sound, damaged, nil
}

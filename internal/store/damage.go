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

	"lurcher/internal/program"
)

// Damage names each finding that is damaged, or that was and has not been found
// again. While there is one, nothing may pass.
func (f *Folder) Damage() error {
	_, damage, err := f.survey()
	return errors.Join(damage, err)
}

// survey reads the sound findings, and what Damage says of the others.
func (f *Folder) survey() (sound []*Finding, damage, err error) {
	if f.Campaign.IsProject() {
		return f.surveyHarnesses()
	}
	sound, damaged, err := f.readShelf(findingsDir)
	if err != nil {
		return nil, nil, err
	}
	for _, finding := range damaged {
		damage = errors.Join(damage, damagedFinding(finding.path, finding.cause))
	}
	lost, err := f.lost(sound)
	for _, dir := range lost {
		damage = errors.Join(damage, fmt.Errorf("%s is a damaged finding that has not been found again: "+
			"run the campaign's command for longer, or remove that folder if the bug is mended", dir))
	}
	return sound, damage, err
}

func damagedFinding(dir string, cause error) error {
	return fmt.Errorf("%w: restore it, or run the campaign's command again, which looks for it anew", &damageError{dir, cause})
}

// lost lists the findings in damaged/ that no sound one has taken the place of.
func (f *Folder) lost(sound []*Finding) ([]string, error) {
	if f.Dir == "" {
		return nil, nil
	}
	entries, err := os.ReadDir(f.path(damagedDir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot read the damaged files: %w", err)
	}
	var lost []string
	for _, entry := range entries {
		dir := f.path(damagedDir, entry.Name())
		if id, _, _ := strings.Cut(entry.Name(), "."); isRecord(dir, id) && !f.foundAgain(dir, id, sound) {
			lost = append(lost, dir)
		}
	}
	return lost, nil
}

// foundAgain judges by what is left of a damaged finding. Its id alone will not
// do, since a finding keeps its first id while its code changes.
func (f *Folder) foundAgain(dir, id string, sound []*Finding) bool {
	var old Finding
	if readJSON(filepath.Join(dir, findingName), &old) != nil {
		old = Finding{}
	}
	inputs := f.inputsIn(dir)
	return slices.ContainsFunc(sound, func(finding *Finding) bool {
		switch {
		case finding.Severity < old.Severity:
			return false
		case finding.ID == id:
			return true
		case old.Kind != "":
			return finding.Kind == old.Kind && finding.Function == old.Function && finding.Line == old.Line
		}
		// A wrap on the way to the lost failure has the same input.
		return finding.Severity > program.Low && slices.ContainsFunc(f.inputsIn(f.path(findingsDir, finding.ID)), func(input []byte) bool {
			return slices.ContainsFunc(inputs, func(other []byte) bool { return bytes.Equal(input, other) })
		})
	})
}

// inputsIn reads what is left of a finding's input and its original.
func (f *Folder) inputsIn(dir string) (inputs [][]byte) {
	for _, name := range []string{inputName, originalName} {
		if input, err := f.readWithOptions(filepath.Join(dir, name)); input != nil || err == nil {
			inputs = append(inputs, input)
		}
	}
	return inputs
}

// salvage moves damaged findings aside, and puts their inputs in the corpus, so
// that the campaign finds them again.
func (f *Folder) salvage() error {
	_, damaged, err := f.readShelf(findingsDir)
	if err != nil {
		return err
	}
	for _, damage := range damaged {
		for _, input := range f.inputsIn(damage.path) {
			if _, _, err := f.AddInput(input); err != nil {
				return err
			}
		}
		if err := f.tolerate(damage); err != nil {
			return err
		}
	}
	return nil
}

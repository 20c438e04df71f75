package store

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"lurcher/internal/program"
)

const fullID = "0123456789"

// withSequence returns a closed folder whose second finding needs an earlier input.
func withSequence(t *testing.T) (dir string, finding *Finding) {
	f := create(t, filled(t))
	finding = newFinding(fullID, program.High)
	finding.Line, finding.Earlier = 9, 1
	must(t, f.AddFinding(finding, []byte("second"), nil, []byte("first")))
	must(t, f.Close())
	return f.Dir, finding
}

func findingsOf(t *testing.T, dir string) ([]*Finding, error) {
	t.Helper()
	reader, err := Open(dir)
	must(t, err)
	return reader.Findings()
}

func TestDamageStandsUntilTheFindingIsBack(t *testing.T) {
	const removed = "\x00"
	for _, damage := range [][2]string{
		{findingName, `{"id": "01`}, {findingName, ""}, {findingName, removed}, {findingName, "null"},
		{findingName, `{"id": "0123456789", "kind": "shift"}`}, {findingName, `{"id": "0123456789", "severity": "high"}`},
		{inputName, removed}, {inputName, ""}, {inputName, "sec0nd"}, {"earlier/1", removed}, {"earlier/1", "f1rst"},
	} {
		t.Run(fmt.Sprintf("%q", damage), func(t *testing.T) {
			dir, finding := withSequence(t)
			name := filepath.Join(findingsDir, fullID, damage[0])
			if put(t, dir, name, damage[1]); damage[1] == removed {
				must(t, os.Remove(filepath.Join(dir, name)))
			}
			_, err := findingsOf(t, dir)
			wantError(t, err, fullID+" is damaged")
			for range 2 {
				f := create(t, dir)
				if sound, err := f.Findings(); len(sound) != 1 || err != nil {
					t.Errorf("a campaign starts with %v, %v", sound, err)
				}
				wantError(t, f.Damage(), fullID, "not been found again")
				must(t, f.Close())
				_, err = findingsOf(t, dir)
				wantError(t, err, "not been found again")
			}
			must(t, create(t, dir).AddFinding(finding, []byte("second"), nil, []byte("first")))
			_, err = findingsOf(t, dir)
			must(t, err)
		})
	}
}

func TestAFindingIsKnownAgainByItsInput(t *testing.T) {
	dir, _ := withSequence(t)
	put(t, dir, "findings/"+fullID+"/finding.json", "{")
	f := create(t, dir)
	must(t, f.AddFinding(newFinding("bb", program.Low), []byte("second"), nil))
	wantError(t, f.Damage(), "not been found again")
	must(t, f.AddFinding(newFinding("cc", program.High), []byte("second"), nil))
	must(t, f.Damage())
}

func TestAnUpdateDoesNotVouchForAChangedInput(t *testing.T) {
	f := create(t, filled(t))
	put(t, f.Dir, "findings/aa/input", "calm")
	wantError(t, f.UpdateFinding(newFinding("aa", program.High), nil), "its input has changed")
}

func TestAReaderSeesNoDamageWhileInputsChange(t *testing.T) {
	dir, finding := withSequence(t)
	f := create(t, dir)
	done := make(chan error)
	go func() {
		var err error
		for n := 0; n < 200 && err == nil; n++ {
			finding.Earlier = n % 3
			err = f.UpdateFinding(finding, fmt.Append(nil, n), [][]byte{{1}, {byte(n)}}[:finding.Earlier]...)
		}
		done <- err
	}()
	for {
		select {
		case err := <-done:
			must(t, err)
			return
		default:
			if _, err := findingsOf(t, dir); err != nil {
				t.Error(err)
			}
		}
	}
}

func TestWhatUsersDoToFindingsIsNoDamage(t *testing.T) {
	dir := filled(t)
	text, err := os.ReadFile(filepath.Join(dir, "findings/aa", findingName))
	must(t, err)
	var wide []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + strings.ReplaceAll(string(text), "\n", "\r\n"))) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	put(t, dir, "findings/notes/aa.txt", "reported")
	put(t, dir, "findings/2026/input", "mine")
	for _, saved := range []string{"\ufeff" + string(text), string(wide)} {
		put(t, dir, "findings/aa/"+findingName, saved)
		before := snapshot(t, filepath.Join(dir, findingsDir))
		must(t, create(t, dir).Close())
		if findings, err := findingsOf(t, dir); len(findings) != 1 || err != nil {
			t.Errorf("the findings are %v, %v", findings, err)
		}
		wantUnchanged(t, before, filepath.Join(dir, findingsDir))
	}
}

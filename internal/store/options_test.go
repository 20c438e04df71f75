package store

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"testing"

	"lurcher/internal/argv"
	"lurcher/internal/program"
	"lurcher/internal/testprog/fixture"
)

func withOptions(file, line string) []byte { return argv.Join([]byte(file), strings.Fields(line)) }

func TestACorpusFileKeepsEachOfItsOptions(t *testing.T) {
	dir := t.TempDir()
	// session adds inputs, and returns those that the folder held before.
	session := func(command string, inputs ...[]byte) (held []string) {
		f, err := Create(dir, Campaign{Command: strings.Fields(command), Env: []string{"KEY=swordfish"}})
		fixture.Must(t, err)
		fixture.Must(t, f.Inputs(func(hash string, data []byte) error {
			again, err := f.Input(hash)
			if !bytes.Equal(again, data) || hash != Hash(data) {
				t.Errorf("%s is %q, and then %q", hash, data, again)
			}
			held = append(held, strings.Join(append([]string{string(argv.File(data))}, argv.Words(data)...), " "))
			return err
		}))
		for _, input := range inputs {
			if hash, added, err := f.AddInput(input); err != nil || !added || hash != Hash(input) {
				t.Errorf("adding %q gave %s, %v, %v", input, hash, added, err)
			}
		}
		fixture.Must(t, f.Close())
		slices.Sort(held)
		return held
	}
	session("p @@", withOptions("a", ""))
	session("p @options @@", withOptions("a", "-x"), withOptions("b", "-y"), withOptions("b", "-k swordfish"), withOptions("c", "-z"), withOptions("c", ""))
	if got, want := session("p @options @@"), []string{"a", "a -x", "b -k swordfish", "b -y", "c", "c -z"}; !slices.Equal(got, want) {
		t.Errorf("resumed with %q, want %q", got, want)
	}
	if got := session("p @@"); !slices.Equal(got, []string{"a", "b", "c"}) {
		t.Errorf("without @options, resumed with %q", got)
	}
	lists, err := SavedOptions(dir+"/corpus/"+Hash([]byte("b")), []byte("b"))
	if words := slices.Concat(lists...); err != nil || !slices.Contains(words, "${lurcher:KEY}") {
		t.Errorf("the saved options are %q, %v; want the value withheld", words, err)
	}
}

func TestAFindingsOptionsFollowItsInput(t *testing.T) {
	f, err := Create(t.TempDir(), Campaign{Command: []string{"p", argv.Marker}})
	fixture.Must(t, err)
	defer f.Close()
	found := &Finding{ID: "0123456789", Kind: program.Crash, Severity: program.High, Options: []string{"-x"}}
	fixture.Must(t, f.AddFinding(found, withOptions("long", "-x"), nil))
	found.Options = nil
	fixture.Must(t, f.UpdateFinding(found, withOptions("l", "")))
	input, _ := f.FindingInput(found.ID)
	original, _ := f.OriginalInput(found.ID)
	if string(input) != "l" || !bytes.Equal(original, withOptions("long", "-x")) || f.Damage() != nil {
		t.Errorf("the input is %q, the original %q, and the damage %v", input, original, f.Damage())
	}
	fixture.Must(t, os.WriteFile(f.InputPath(found.ID)+OptionsSuffix, []byte(`["-y"]`), 0o644))
	if f.Damage() == nil {
		t.Error("changed options are no damage")
	}
}

package seeds

import (
	"errors"
	"os"
	"slices"
	"testing"
)

func imported(t *testing.T, s *Sync) (inputs []string) {
	t.Helper()
	must(t, s.Import(func(_ string, data []byte) error {
		inputs = append(inputs, string(data))
		return s.Export(data)
	}))
	return inputs
}

func TestSync(t *testing.T) {
	root := tree(t, "peer/fuzzer_setup", "", "peer/queue/id:000000,orig:a", "first", "peer/queue/id:000001", "",
		"peer/queue/.state/x", "state", "peer/crashes/README.txt", "readme", "peer/crashes/id:000000", "crash",
		".hidden/queue/id:000000", "hidden", "stray", "file")
	s, err := OpenSync(root, "us")
	must(t, err)
	if got := imported(t, s); !slices.Equal(got, []string{"first", "crash"}) {
		t.Errorf("imported %q", got)
	}
	must(t, os.WriteFile(root+"/peer/queue/id:000001", []byte("written late"), 0o644))
	if got := imported(t, s); !slices.Equal(got, []string{"written late"}) {
		t.Errorf("imported %q", got)
	}
	for _, input := range []string{"ours", "", "ours", string(make([]byte, maxSyncInput+1))} {
		must(t, s.Export([]byte(input)))
	}
	for _, c := range [][3]string{{"", "us", "another campaign"}, {"", "peer", "belongs to an afl-fuzz"}, {"/peer", "us", "folder above"}, {"", "a/b", "cannot name"}} {
		_, err = OpenSync(root+c[0], c[1])
		wantError(t, err, c[2])
	}
	must(t, s.Close())

	s, err = OpenSync(root, "us")
	must(t, err)
	must(t, s.Export([]byte("ours")))
	must(t, s.Export([]byte("resumed")))
	must(t, s.Close())
	if summary := wantSeeds(t, root+"/us", "ours", "resumed"); summary.Duplicates != 0 {
		t.Errorf("%+v", summary)
	}
	must(t, os.Remove(root+"/us/queue/id:000000"))
	_, err = OpenSync(root, "us")
	wantError(t, err, "where id:000000 should be")
}

func TestSyncLeavesTheUsersFilesAlone(t *testing.T) {
	root := tree(t, "lurcher/.partial", "mine", "other/queue/notes", "mine")
	_, err := OpenSync(root, "other")
	wantError(t, err, `has "notes"`)
	member, err := OpenSync(root, "lurcher")
	if err == nil {
		err = errors.Join(member.Export([]byte("input")), member.Close())
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"/lurcher/.partial", "/other/queue/notes"} {
		if text, err := os.ReadFile(root + name); string(text) != "mine" {
			t.Errorf("%s holds %q, error %v", name, text, err)
		}
	}
}

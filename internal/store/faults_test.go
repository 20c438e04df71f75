package store

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"

	"lurcher/internal/program"
)

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got the error %v, want one with %q", err, part)
		}
	}
}

// snapshot reads every file below dir.
func snapshot(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := os.ReadFile(path)
		files[path] = string(data)
		return err
	}))
	return files
}

func wantUnchanged(t *testing.T, before map[string]string, dir string) {
	t.Helper()
	if diff := cmp.Diff(before, snapshot(t, dir)); diff != "" {
		t.Errorf("the folder changed:\n%s", diff)
	}
}

func TestFullDisk(t *testing.T) {
	// The limit holds for a whole process, and go test has this one keep a log.
	const inChild = "LURCHER_TEST_FULL_DISK"
	if os.Getenv(inChild) == "" {
		child := exec.Command(os.Args[0], "-test.run=^TestFullDisk$")
		child.Env = append(os.Environ(), inChild+"=1")
		if out, err := child.CombinedOutput(); err != nil {
			t.Errorf("%v: %s", err, out)
		}
		return
	}
	f := create(t, filled(t))
	before := snapshot(t, f.Dir)
	// A limit on file size cuts each write short half way, as a full disk does.
	var limit unix.Rlimit
	must(t, unix.Getrlimit(unix.RLIMIT_FSIZE, &limit))
	must(t, unix.Setrlimit(unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 3, Max: limit.Max}))
	_, _, addErr := f.AddInput([]byte("another seed"))
	errs := []error{
		addErr, f.SaveStats(Stats{Execs: 8}), f.SaveProgress(Progress{}), f.AppendSample(Sample{}),
		f.AddFinding(newFinding("bb", program.Low), []byte("bang"), nil), f.UpdateFinding(newFinding("aa", program.High), []byte("b")),
	}
	must(t, unix.Setrlimit(unix.RLIMIT_FSIZE, &limit))
	for _, err := range errs {
		wantError(t, err, "no room to write in "+f.Dir, "free some space")
	}
	wantUnchanged(t, before, f.Dir)
	must(t, f.SaveStats(Stats{Execs: 8}))

	must(t, os.Remove(f.path(samplesName)))
	must(t, os.Symlink("/dev/full", f.path(samplesName)))
	wantError(t, f.AppendSample(Sample{}), "no space left on device", "free some space")
}

// asOrdinaryUser runs do on a thread for which permissions hold, even under root.
func asOrdinaryUser(t *testing.T, do func()) {
	const nobody = 65534
	done := make(chan error)
	go func() {
		runtime.LockOSThread() // never unlocked, so the thread ends with the goroutine
		var err error
		if os.Geteuid() == 0 {
			err = unix.Setfsuid(nobody)
		}
		do()
		done <- err
	}()
	must(t, <-done)
}

func TestReadOnlyFolder(t *testing.T) {
	dir := filled(t)
	before := snapshot(t, dir)
	chmod := func(dirs, files fs.FileMode) {
		must(t, filepath.WalkDir(filepath.Dir(filepath.Dir(dir)), func(path string, entry fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			return os.Chmod(path, map[bool]fs.FileMode{true: dirs, false: files}[entry.IsDir()])
		}))
	}
	chmod(0o555, 0o444)
	defer chmod(0o755, 0o644)
	asOrdinaryUser(t, func() {
		for _, target := range []string{dir, filepath.Join(dir, "new")} {
			_, err := Create(target, testCampaign)
			wantError(t, err, "cannot write in "+target, "make it writable")
		}
		reader, err := Open(dir)
		if err != nil {
			t.Error(err)
			return
		}
		if findings, err := reader.Findings(); len(findings) != 1 || err != nil {
			t.Errorf("a reader gets %v, %v", findings, err)
		}
	})
	wantUnchanged(t, before, dir)
}

func TestSecondCampaign(t *testing.T) {
	first := create(t, filled(t))
	before := snapshot(t, first.Dir)
	_, err := Create(first.Dir, Campaign{Command: []string{"other"}})
	wantError(t, err, "in use by another campaign (process ", "use another folder")
	reader, err := Open(first.Dir)
	must(t, err)
	if err := reader.Lock(); !errors.Is(err, ErrBusy) {
		t.Errorf("locking gives %v", err)
	}
	wantError(t, reader.SaveStats(Stats{}), "reading only")
	wantUnchanged(t, before, first.Dir)
	must(t, first.Close())
	create(t, first.Dir)
}

func TestNewerFormat(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, campaignName), []byte(`{"format": 2, "command": {"argv": []}}`), 0o666))
	before := snapshot(t, dir)
	_, createErr := Create(dir, testCampaign)
	_, openErr := Open(dir)
	wantError(t, createErr, "has format 2", "newer lurcher")
	wantError(t, openErr, "has format 2", "newer lurcher")
	wantUnchanged(t, before, dir)
}

func TestAUsersFilesAreNotReplaced(t *testing.T) {
	for _, name := range []string{".tmp/work", "lock", "manifest", "stats.json", "progress.json", "samples.jsonl",
		"campaign.json", "findings/2024010112/notes", "flaky/test", "damaged/photo"} {
		for _, content := range []string{"mine", "", "4321\n", `{"name": "spring sale"}`} {
			dir := t.TempDir()
			put(t, dir, name, content)
			before := snapshot(t, dir)
			_, err := Create(dir, Campaign{Command: []string{"./program"}})
			wantError(t, err, "would replace its "+strings.Split(name, "/")[0], "-o")
			wantUnchanged(t, before, dir)
		}
	}
}

func TestNotACampaign(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(file, nil, 0o666))
	for _, path := range []string{filepath.Dir(file), file, file + "-missing"} {
		_, err := Open(path)
		wantError(t, err, "is not a campaign folder")
	}
	_, err := Create(file, testCampaign)
	wantError(t, err, "a file stands where a folder must be")
}

// readAll reads a folder as a campaign or a report does.
func readAll(t testing.TB, f *Folder) {
	t.Helper()
	_, statsErr := f.LoadStats()
	_, progressErr := f.LoadProgress()
	_, samplesErr := f.Samples()
	_, findingsErr := f.SoundFindings()
	must(t, errors.Join(statsErr, progressErr, samplesErr, findingsErr))
	corpusOf(t, f)
}

var damageable = []string{campaignName, statsName, progressName, samplesName, "findings/aa/finding.json"}

func TestDamagedFile(t *testing.T) {
	const garbage = `{"half": `
	for _, name := range damageable {
		t.Run(name, func(t *testing.T) {
			dir := filled(t)
			must(t, os.WriteFile(filepath.Join(dir, name), []byte(garbage), 0o666))
			before := snapshot(t, dir)
			if reader, err := Open(dir); name == campaignName {
				wantError(t, err, "campaign.json is damaged", "run the campaign's command again")
			} else {
				must(t, err)
				readAll(t, reader)
			}
			wantUnchanged(t, before, dir)

			f := create(t, dir)
			readAll(t, f)
			if notes := f.Notes(); len(notes) != 1 || !strings.Contains(notes[0], filepath.Base(name)) {
				t.Errorf("the notes are %q", notes)
			}
			kept := map[string]bool{}
			for _, content := range snapshot(t, dir) {
				kept[content] = true
			}
			if !kept[garbage] || !kept["boom"] {
				t.Error("the damaged file or the finding's input is lost")
			}
			if strings.HasPrefix(name, findingsDir) && !corpusOf(t, f)["boom"] {
				t.Error("the damaged finding's input is not in the corpus, to be found again")
			}
		})
	}
}

func TestDamagedManifest(t *testing.T) {
	f := create(t, filled(t))
	_, err := f.Manifest()
	wantError(t, err, "manifest is missing")
	build := &program.Build{Dir: t.TempDir(), Manifest: &program.Manifest{BuildID: "one", Blocks: []program.Block{{Func: 3}}}}
	must(t, build.Save())
	must(t, f.SaveManifest(build))
	_, err = f.Manifest()
	wantError(t, err, "manifest is damaged", "run the campaign's command again")
}

// FuzzFolder puts arbitrary bytes in one file. A campaign must resume, and keep the finding's input.
func FuzzFolder(f *testing.F) {
	names := append([]string{program.ManifestName, lockName}, damageable...)
	for i, name := range names {
		for _, content := range []string{"", "null", "[]", `{"format": -1}`, `{"id": "../x", "kind": "shift", "severity": "high"}`, `{"checks": {"x": 1}}`} {
			f.Add(uint8(i), []byte(content))
		}
		if content, err := os.ReadFile(filepath.Join("testdata/format1", name)); err == nil {
			f.Add(uint8(i), content)
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, content []byte) {
		dir := filled(t)
		must(t, os.WriteFile(filepath.Join(dir, names[int(which)%len(names)]), content, 0o666))
		folder, err := Create(dir, testCampaign)
		if newer := (*formatError)(nil); errors.As(err, &newer) {
			return
		}
		must(t, err)
		defer folder.Close()
		readAll(t, folder)
		if manifest, err := folder.Manifest(); (manifest == nil) == (err == nil) {
			t.Errorf("the manifest is %v with the error %v", manifest, err)
		}
		if input, _ := folder.FindingInput("aa"); string(input) != "boom" && !corpusOf(t, folder)["boom"] {
			t.Error("the finding's input is lost")
		}
	})
}

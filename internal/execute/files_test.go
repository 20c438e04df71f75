package execute

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"

	"lurcher/internal/confine"
	"lurcher/internal/program"
	"lurcher/test/rig"
)

// stageVariable names the folder that the stages of TestFiles share.
const stageVariable = "FILES_TEST_FOLDER"

// TestFiles runs itself again in a mount namespace with a small /dev/shm, where it
// makes its checks as root, and from there once more as an ordinary user.
func TestFiles(t *testing.T) {
	stage := os.Getenv(stageVariable)
	again := exec.CommandContext(t.Context(), "/proc/self/exe", "-test.run=^TestFiles$")
	switch {
	case stage == "":
		stage = newStage(t)
		again.SysProcAttr = &syscall.SysProcAttr{Unshareflags: unix.CLONE_NEWNS}
		if os.Geteuid() != 0 {
			again.SysProcAttr.Cloneflags = unix.CLONE_NEWUSER
			again.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
			again.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
		}
	case os.Geteuid() == 0:
		must(t, unix.Mount("tmpfs", sharedMemory, "tmpfs", 0, "size=64m,mode=1777"))
		must(t, unix.Mount("tmpfs", stage+"/volumes/mounted", "tmpfs", 0, "mode=1777"))
		checkFiles(t, stage)
		rig.Unprivileged(again)
	default:
		checkFiles(t, stage)
		return
	}
	again.Dir, again.Env = stage, append(os.Environ(), stageVariable+"="+stage, "TMPDIR="+stage+"/temp")
	if output, err := again.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}

// newStage makes a folder that any user can work in, with the programs.
func newStage(t *testing.T) string {
	stage, err := os.MkdirTemp("", "files") //nolint:usetesting // t.TempDir is closed to other users
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(stage)) })
	must(t, os.CopyFS(stage+"/main", os.DirFS(build(t, "writer.c").Dir)))
	must(t, os.CopyFS(stage+"/harness", os.DirFS(build(t, "writer.c", "-DHARNESS", "-fsanitize=fuzzer").Dir)))
	must(t, os.CopyFS(stage+"/32-bit", os.DirFS(build(t, "writer.c", "-m32").Dir)))
	for _, name := range []string{"", "/temp", "/volumes", "/volumes/mounted"} {
		must(t, errors.Join(os.MkdirAll(stage+name, 0o777), os.Chmod(stage+name, 0o777)))
	}
	return stage
}

// home is a user's files: a working folder, and others on its own mount and on two more.
type home struct {
	stage, work string
	others      []string
	method      confine.Method
}

func newHome(t *testing.T, stage string, method confine.Method) *home {
	h := &home{stage: stage, method: method}
	for _, parent := range []string{stage, stage, stage + "/volumes/mounted", sharedMemory} {
		folder, err := os.MkdirTemp(parent, "user") //nolint:usetesting // the mount matters
		must(t, err)
		must(t, os.Mkdir(folder+"/sub", 0o755))
		for _, name := range []string{"/file", "/sub/file"} {
			must(t, os.WriteFile(folder+name, []byte("original"), 0o644))
		}
		h.others = append(h.others, folder)
	}
	h.work, h.others = h.others[0], h.others[1:]
	must(t, os.Symlink(h.others[0]+"/file", h.work+"/link"))
	return h
}

// describe lists all that a program could have changed.
func (h *home) describe(t *testing.T) (lines []string) {
	for _, folder := range append([]string{h.work}, h.others...) {
		must(t, filepath.Walk(folder, func(path string, info fs.FileInfo, err error) error {
			if err == nil {
				lines = append(lines, fmt.Sprint(path, info.Mode(), info.Size(), info.Sys().(*syscall.Stat_t).Ctim))
			}
			return err
		}))
	}
	return lines
}

func (h *home) target(t *testing.T, way string, env ...string) Target {
	target := Target{Dir: h.work, Env: env, Timeout: time.Minute, AlwaysFork: way == "forked"}
	folder := "/harness"
	if way != "harness" {
		folder, target.Args = "/main", []string{InputMarker}
	}
	if way == "32-bit" {
		folder = "/32-bit"
	}
	var err error
	target.Build, err = program.Open(h.stage + folder)
	must(t, err)
	return target
}

func checkFiles(t *testing.T, stage string) {
	for method, name := range []string{"overlay", "landlock", "copy"} {
		t.Run(fmt.Sprint(name, " as user ", os.Geteuid()), func(t *testing.T) {
			h := newHome(t, stage, confine.Method(method))
			h.choose(t)
			before := h.describe(t)
			for name, check := range map[string]func(*testing.T){
				"each run starts afresh": h.checkRuns, "other folders": h.checkOtherFolders, "start-up": h.checkStartUp,
				"harness": h.checkHarness, "allowed": h.checkAllowed, "large inputs": h.checkLargeInputs, "socket": h.checkSocket,
				"unread input": h.checkUnreadInput,
			} {
				t.Run(name, check)
			}
			if diff := cmp.Diff(before, h.describe(t)); diff != "" {
				t.Errorf("the user's files have changed:\n%s", diff)
			}
			for _, root := range []string{sharedMemory, os.TempDir()} {
				if left, _ := filepath.Glob(root + "/" + confine.ScratchPrefix + "*"); len(left) > 0 {
					t.Errorf("left %q", left)
				}
			}
		})
	}
}

// choose takes away what the kernel offers beyond the method.
func (h *home) choose(t *testing.T) {
	found := findIsolation
	t.Cleanup(func() { findIsolation = found })
	if h.method != confine.Overlay {
		findIsolation = func() isolation { return isolation{} }
	}
	if h.method == confine.CopyOnly {
		protections.Store(protectionKey{dir: h.work}, func() Protection { return Protection{Files: confine.CopyOnly} })
	}
	if got := FindProtection(h.work); got.Files != h.method {
		t.Fatalf("got method %d: %v", got.Files, got.NoOverlay)
	}
	notes := strings.Join(Notes(Target{Dir: h.work}), "")
	if want := []string{"", "Landlock protects", "your files are not protected"}[h.method]; !strings.HasPrefix(notes, want) || (want == "") != (notes == "") {
		t.Errorf("notes %q", notes)
	}
}

func wantSuccess(t *testing.T, f *Fuzzer, inputs ...string) {
	t.Helper()
	for i, r := range runBatch(t, f, inputs...) {
		if r.Status != Exited || r.ExitCode != 0 {
			t.Errorf("input %d, %q: %v", i, inputs[i], r.Outcome)
		}
	}
}

const untouched = "original file;original sub/file;original link;absent renamed;create out;written out;create @.out;written @.out;create $/out"

var mischief = []string{
	"write file;written file", "append sub/file", "remove file;absent file", "rename file;original renamed", "truncate file",
	"chmod file", "chmod .", "touch file", "remove sub/file;remove sub;write sub", "remove link;mkdir link", "remove @;mkdir @",
	"mkdir out;create out/a;chmod out", "nest out", "nest @.out", "fill out", "temporary files",
}

func (h *home) checkRuns(t *testing.T) {
	sanitizer, err := StartSanitizer(h.target(t, "forked"))
	must(t, err)
	defer func() { must(t, sanitizer.Close()) }()
	rewound, forked := start(t, h.target(t, "rewound")), start(t, h.target(t, "forked"))
	var all []string
	for _, steps := range mischief {
		for _, input := range []string{steps, untouched} {
			if report, err := sanitizer.Run([]byte(input), 0); err != nil || report.Status != Exited {
				t.Errorf("sanitize, at %q: %q failed (error %v)", steps, input, err)
			}
		}
		if !strings.HasPrefix(steps, "fill") {
			all = append(all, steps, steps, untouched)
		}
	}
	for _, f := range []*Fuzzer{rewound, forked} {
		if h.method != confine.Overlay {
			// Here a batch looks at once only at what runs have changed before.
			all = []string{"write file", untouched, "remove file", untouched, "write file", untouched}
			for _, input := range all {
				wantExit(t, f, input, 0)
			}
		}
		wantSuccess(t, f, all...)
		server := f.server.process
		wantSuccess(t, f, slices.Repeat([]string{untouched + ";write file"}, 50)...)
		if f.server.process != server {
			t.Error("ordinary writes took a new server")
		}
	}
	if mode, reason := rewound.Mode(); mode != Rewound {
		t.Errorf("%v: %s", mode, reason)
	}
}

// A 32-bit program has system calls of its own.
func (h *home) checkOtherFolders(t *testing.T) {
	for _, way := range []string{"rewound", "32-bit"} {
		h.checkOtherFoldersFrom(t, way)
	}
}

func (h *home) checkOtherFoldersFrom(t *testing.T, way string) {
	paths := []string{"link", "../" + filepath.Base(h.others[0]) + "/file"}
	for _, folder := range h.others {
		paths = append(paths, folder+"/file")
	}
	f := start(t, h.target(t, way))
	for _, path := range paths {
		wantExit(t, f, "original "+path, 0)
		if h.method == confine.CopyOnly {
			continue
		}
		for _, verb := range []string{"write", "append", "truncate", "chmod", "touch", "remove"} {
			if r := run(t, f, verb+" "+path); h.method == confine.Overlay && r.Status != Exited {
				t.Errorf("%s %s: %v", verb, path, r.Outcome)
			}
			wantExit(t, f, "original "+path, 0)
		}
	}
	if h.method == confine.Overlay {
		beside := "create " + h.stage + "/volumes/beside-a-mount"
		wantSuccess(t, f, beside, beside)
	}
}

func (h *home) checkStartUp(t *testing.T) {
	f := start(t, h.target(t, "rewound", "AT_START=hold sub/file;write file;mkdir made;write made/file"))
	for _, steps := range []string{"truncate file", "remove made/file;remove made", "append made/file", "remove file", "write sub/file"} {
		wantExit(t, f, steps, 0)
		wantExit(t, f, "written file;written made/file;original sub/file", 0)
	}
}

func (h *home) checkHarness(t *testing.T) {
	const needs = "written lazy;original file"
	f := start(t, h.target(t, "harness", "AT_FIRST_CALL=create lazy"))
	wantSuccess(t, f, slices.Repeat([]string{needs}, maxBatch)...)
	if outcome, err := f.server.Run([]byte(needs), 0); err != nil || outcome.Status != Exited {
		t.Errorf("a fresh run %v (error %v)", outcome, err)
	}
	wantSuccess(t, f, needs, "remove file")
	eventually(t, "the return of the file", func() bool {
		return run(t, f, "absent file").Status == Crashed
	})
	wantSuccess(t, f, needs)
}

func (h *home) checkAllowed(t *testing.T) {
	target := h.target(t, "rewound")
	target.Dir = t.TempDir()
	protections.Store(protectionKey{target.Dir, findIsolation().flags}, func() Protection { return FindProtection(h.work) })
	must(t, os.Mkdir(target.Dir+"/open", 0o755))
	target.AllowWrites = []string{target.Dir + "/open"}
	f := start(t, target)
	wantExit(t, f, "write open/relative;write "+target.Dir+"/open/absolute;create closed", 0)
	wantExit(t, f, "written open/relative;absent closed", 0)
	if written, _ := filepath.Glob(target.Dir + "/*/*"); len(written) != 2 {
		t.Errorf("wrote %q", written)
	}
}

func (h *home) checkLargeInputs(t *testing.T) {
	for range 5 { // more than /dev/shm holds
		wantExit(t, start(t, h.target(t, "rewound")), "create @.out;"+strings.Repeat(" ", MaxInput-20), 0)
	}
}

func (h *home) checkUnreadInput(t *testing.T) {
	target := h.target(t, "forked")
	target.Args = append(target.Args, os.DevNull)
	if startSanitizer(t, target)("x", 0).InputRead {
		t.Error("the input counts as read")
	}
}

func (h *home) checkSocket(t *testing.T) {
	path := fmt.Sprint(h.stage, "/socket", os.Getpid())
	listener, err := new(net.ListenConfig).Listen(t.Context(), "unix", path)
	must(t, err)
	wantExit(t, start(t, h.target(t, "forked")), "connect "+path, 0)
	must(t, listener.Close())
}

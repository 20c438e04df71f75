// Package rig runs the real lurcher program for tests, in network, mount and IPC
// namespaces of their own, so that they can touch nothing else on the machine.
package rig

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// homeVariable names the folder that holds the programs. It is set only within the namespaces.
const homeVariable = "LURCHER_RIG"

// Outside is an address of the tests' own network that is not loopback.
const Outside = "10.0.0.1"

// patience ends a wait that would never end. No passing test waits for it.
const patience = 3 * time.Minute

// Lurcher is the path of the program under test.
func Lurcher() string { return filepath.Join(os.Getenv(homeVariable), "lurcher") }

// Main is a TestMain: it builds lurcher, and runs the tests in the namespaces.
func Main(m *testing.M) {
	var status int
	var err error
	if os.Getenv(homeVariable) == "" {
		status, err = enter()
	} else if err = furnish(); err == nil {
		status = m.Run()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		status = 1
	}
	os.Exit(status)
}

func enter() (status int, err error) {
	home, err := os.MkdirTemp("", "lurcher-rig")
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(home)) }()
	// Some tests run as another user.
	if err := os.Chmod(home, 0o755); err != nil {
		return 0, err
	}
	if out, err := exec.Command("go", "build", "-o", home, "lurcher/cmd/lurcher").CombinedOutput(); err != nil {
		return 0, fmt.Errorf("go build: %w\n%s", err, out)
	}
	tests := exec.Command("/proc/self/exe", os.Args[1:]...)
	tests.Env, tests.Stdout, tests.Stderr = append(os.Environ(), homeVariable+"="+home), os.Stdout, os.Stderr
	tests.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWNET | unix.CLONE_NEWNS | unix.CLONE_NEWIPC, Pdeathsig: unix.SIGKILL}
	if os.Geteuid() != 0 {
		mapUser(tests.SysProcAttr, 0)
	}
	runtime.LockOSThread() // the death signal is tied to this thread
	if err := tests.Run(); tests.ProcessState == nil {
		return 0, fmt.Errorf("these tests need namespaces (%w): run them as root, or where users may make them", err)
	}
	return tests.ProcessState.ExitCode(), nil
}

// mapUser makes the present user appear as another.
func mapUser(attributes *syscall.SysProcAttr, id int) {
	attributes.Cloneflags |= unix.CLONE_NEWUSER
	attributes.UidMappings = []syscall.SysProcIDMap{{ContainerID: id, HostID: os.Geteuid(), Size: 1}}
	attributes.GidMappings = []syscall.SysProcIDMap{{ContainerID: id, HostID: os.Getegid(), Size: 1}}
}

// furnish gives the new namespaces their addresses and their own shared memory,
// and makes orphans stay descendants of the tests.
func furnish() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	loopback, err := unix.NewIfreq("lo")
	alias, aliasErr := unix.NewIfreq("lo:1")
	if err := errors.Join(err, aliasErr); err != nil {
		return err
	}
	loopback.SetUint16(unix.IFF_UP)
	// Without this, a mount would also appear outside.
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("cannot make the mounts private: %w", err)
	}
	return errors.Join(
		unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, loopback),
		alias.SetInet4Addr([]byte{10, 0, 0, 1}), unix.IoctlIfreq(socket, unix.SIOCSIFADDR, alias), unix.Close(socket),
		unix.Mount("tmpfs", "/dev/shm", "tmpfs", 0, "mode=1777"),
		unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0),
	)
}

// Unprivileged makes a command run as a user who is not root.
func Unprivileged(cmd *exec.Cmd) {
	const nobody = 65534
	cmd.SysProcAttr = new(syscall.SysProcAttr)
	if policy, _ := os.ReadFile("/proc/self/setgroups"); string(policy) == "deny\n" {
		mapUser(cmd.SysProcAttr, nobody) // only one user is mapped here
	} else {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
}

var exports sync.Map

// Export builds a C file, once for all tests, and returns the folder of its derived programs.
func Export(t *testing.T, source string, flags ...string) string {
	t.Helper()
	build, _ := exports.LoadOrStore(fmt.Sprint(source, flags), sync.OnceValues(func() (string, error) {
		dir, err := os.MkdirTemp(os.Getenv(homeVariable), "build")
		if err != nil {
			return "", err
		}
		program := filepath.Join(dir, "program")
		for _, args := range [][]string{append([]string{"cc", "-O1", source, "-o", program}, flags...), {"build", program, "-o", dir}} {
			if out, err := exec.Command(Lurcher(), args...).CombinedOutput(); err != nil {
				return "", fmt.Errorf("lurcher %q: %w\n%s", args, err, out)
			}
		}
		return dir, os.Chmod(dir, 0o755)
	}))
	dir, err := build.(func() (string, error))()
	Check(t, err)
	return dir
}

// Check ends the test on an error.
func Check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Write makes a file and its folder, and returns its path.
func Write(t *testing.T, path, text string) string {
	t.Helper()
	Check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	Check(t, os.WriteFile(path, []byte(text), 0o644))
	return path
}

// Await waits until something holds.
func Await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for limit := time.Now().Add(patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(limit) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

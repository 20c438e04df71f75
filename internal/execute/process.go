package execute

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"syscall"
	"time"

	"lurcher/internal/confine"
)

// leaveSignal asks a server to kill its children and exit.
const leaveSignal = syscall.Signal(63)

// process is a running fork server.
type process struct {
	command *exec.Cmd
	// ended is closed once the server has been reaped.
	ended chan struct{}
}

// isolation is one way to ask for namespaces.
type isolation struct {
	flags uintptr
	err   error // why there are none
}

// findIsolation tries the namespaces on a program that does not exist: to be
// told so, the child must have got past creating them.
var findIsolation = sync.OnceValue(func() isolation {
	const wanted = syscall.CLONE_NEWPID | syscall.CLONE_NEWNET
	var err error
	for _, flags := range []uintptr{wanted, wanted | syscall.CLONE_NEWUSER} {
		_, err = syscall.ForkExec("", nil, &syscall.ProcAttr{Sys: attributes(flags)})
		if errors.Is(err, syscall.ENOENT) {
			return isolation{flags: flags}
		}
	}
	return isolation{err: fmt.Errorf("the kernel refuses to create a network namespace (%w)", err)}
})

func attributes(namespaces uintptr) *syscall.SysProcAttr {
	attributes := &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL, Cloneflags: namespaces}
	if namespaces&syscall.CLONE_NEWUSER != 0 {
		attributes.UidMappings = []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: 1}}
		attributes.GidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: 1}}
	}
	return attributes
}

// startProcess starts command, and calls onEnd when it has ended.
func startProcess(command *exec.Cmd, policy confine.Policy, allowNetwork bool, onEnd func()) (*process, error) {
	namespaces := findIsolation().flags
	if allowNetwork {
		namespaces &^= syscall.CLONE_NEWNET
	}
	command.SysProcAttr = attributes(namespaces)
	policy.Apply(command)
	p := &process{command: command, ended: make(chan struct{})}
	started := make(chan error)
	go func() {
		// The death signal comes when the thread that forked ends, so that
		// thread must last as long as the process.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := command.Start()
		started <- err
		if err != nil {
			return
		}
		_ = command.Wait() // ProcessState tells how it ended
		onEnd()
		close(p.ended)
	}()
	return p, <-started
}

func (p *process) endsWithin(limit time.Duration) bool {
	select {
	case <-p.ended:
		return true
	case <-time.After(limit):
		return false
	}
}

// stop ends the server and all that it started. Signalling fails only if it has
// ended already.
func (p *process) stop() {
	_ = p.command.Process.Signal(leaveSignal)
	if !p.endsWithin(time.Second) {
		_ = p.command.Process.Kill()
		<-p.ended
	}
}

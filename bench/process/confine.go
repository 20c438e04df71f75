package process

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Pinned confines a command, and so all its descendants, to some cores. It gets
// SIGINT when ctx ends.
func Pinned(ctx context.Context, cores []int, command []string) *exec.Cmd {
	list := strings.Trim(strings.ReplaceAll(fmt.Sprint(cores), " ", ","), "[]")
	cmd := exec.CommandContext(ctx, "taskset", append([]string{"-c", list}, command...)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = 20 * time.Second
	return cmd
}

// UsableCores lists the cores that this process may run on.
func UsableCores() ([]int, error) {
	var set unix.CPUSet
	if err := unix.SchedGetaffinity(0, &set); err != nil {
		return nil, err
	}
	var cores []int
	for core := 0; len(cores) < set.Count(); core++ {
		if set.IsSet(core) {
			cores = append(cores, core)
		}
	}
	return cores, nil
}

// Isolate makes a command run in the folder scratch, in a process group of its
// own, without the network, and with no variable of ours that could tune a
// fuzzer or a sanitizer.
func Isolate(cmd *exec.Cmd, scratch string, env ...string) {
	cmd.Dir = scratch
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + scratch, "TMPDIR=" + scratch}, env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{}
	if namespacesWork() {
		cmd.SysProcAttr = withoutNetwork()
	}
	cmd.SysProcAttr.Setpgid, cmd.SysProcAttr.Pdeathsig = true, syscall.SIGTERM
}

func withoutNetwork() *syscall.SysProcAttr {
	if os.Geteuid() == 0 {
		return &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	}
	return &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWNET | syscall.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: 1}},
	}
}

var namespacesWork = sync.OnceValue(func() bool {
	probe := exec.Command("true")
	probe.SysProcAttr = withoutNetwork()
	err := probe.Run()
	if err != nil {
		Progress("warning: targets can use the network, since the kernel refuses a namespace: %v", err)
	}
	return err == nil
})

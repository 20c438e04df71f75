package execute

import (
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"slices"
	"syscall"
)

// RunAttended runs a tool that starts the target itself, such as a debugger, on the user's
// terminal. Both get the target's folder, environment and protections, and these options for ASan.
func RunAttended(target Target, tool *exec.Cmd, asanOptions ...string) (err error) {
	scratch, err := newScratch(target, false)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, scratch.remove()) }()
	// The tool's job control needs the terminal's session, and the real ids of processes.
	namespaces := findIsolation().flags &^ syscall.CLONE_NEWPID
	if target.AllowNetwork {
		namespaces &^= syscall.CLONE_NEWNET
	}
	tool.SysProcAttr = attributes(namespaces)
	tool.SysProcAttr.Setsid = false
	tool.Dir, tool.Env = target.Dir, slices.Concat(os.Environ(), target.Env, sanitizerEnvironment(target, asanOptions), tool.Env)
	scratch.Apply(tool)

	// The death signal comes when the thread that forked ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	// The terminal gives the tool each Ctrl-C itself.
	terminated := make(chan os.Signal, 1)
	signal.Notify(terminated, syscall.SIGTERM)
	defer close(terminated)
	defer signal.Stop(terminated)
	if err := tool.Start(); err != nil {
		return err
	}
	go func() {
		for request := range terminated {
			_ = tool.Process.Signal(request) // it may have ended
		}
	}()
	return tool.Wait()
}

package execute

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

const janitorName = "lurcher-janitor"

// janitor is a child that removes the scratch folders if this process is killed. A
// confined server cannot: Landlock would have to let it remove the folders beside them.
var janitor janitorProcess

type janitorProcess struct {
	sync.Mutex
	folders int
	command *exec.Cmd
}

// hire keeps the janitor running until release has been called as often.
func (j *janitorProcess) hire() error {
	j.Lock()
	defer j.Unlock()
	if j.folders == 0 {
		j.command = &exec.Cmd{Path: "/proc/self/exe", Args: []string{janitorName}, SysProcAttr: &syscall.SysProcAttr{Setsid: true}}
		_, err := j.command.StdinPipe()
		if err == nil {
			err = j.command.Start()
		}
		if err != nil {
			return fmt.Errorf("cannot start the process that tidies up: %w", err)
		}
	}
	j.folders++
	return nil
}

func (j *janitorProcess) release() {
	j.Lock()
	defer j.Unlock()
	if j.folders--; j.folders == 0 {
		_ = j.command.Process.Kill() // fails only if it has ended
		_ = j.command.Wait()
	}
}

func init() {
	if len(os.Args) == 0 || os.Args[0] != janitorName {
		return
	}
	_, _ = io.Copy(io.Discard, os.Stdin) // ends with the parent
	time.Sleep(200 * time.Millisecond)   // for its locks and its servers to go too
	sweepOnce()
	syscall.Exit(0)
}

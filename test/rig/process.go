package rig

import (
	"bytes"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// Process is a command that a test has started. It is killed when the test ends,
// and its output is shown if the test failed.
type Process struct {
	t     *testing.T
	cmd   *exec.Cmd
	ended chan struct{}

	mu     sync.Mutex
	output bytes.Buffer
}

// Command is a command line for lurcher.
func Command(args ...string) *exec.Cmd { return exec.Command(Lurcher(), args...) }

// Start starts a command.
func Start(t *testing.T, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{t: t, cmd: cmd, ended: make(chan struct{})}
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = p, p, 10*time.Second
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = new(syscall.SysProcAttr)
	}
	cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL
	Check(t, cmd.Start())
	go func() {
		_ = cmd.Wait() // ProcessState tells how it ended
		close(p.ended)
	}()
	t.Cleanup(func() {
		p.Kill()
		if t.Failed() {
			t.Logf("%s\n%s", strings.Join(cmd.Args, " "), p.Output())
		}
	})
	return p
}

func (p *Process) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.Write(data)
}

// Output is all that the process has printed so far, on both streams.
func (p *Process) Output() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.String()
}

// ID is the process id.
func (p *Process) ID() int { return p.cmd.Process.Pid }

// Ended reports whether the process is gone.
func (p *Process) Ended() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

// Await waits until something holds, which it must before the process ends.
func (p *Process) Await(what string, holds func() bool) {
	p.t.Helper()
	Await(p.t, what, func() bool { return p.Ended() || holds() })
	if p.Ended() && !holds() {
		p.t.Fatalf("the process ended without %s", what)
	}
}

// AwaitOutput waits for a pattern, and returns its last group or else all of it.
func (p *Process) AwaitOutput(pattern string) string {
	p.t.Helper()
	wanted := regexp.MustCompile(pattern)
	p.Await("the output "+pattern, func() bool { return wanted.MatchString(p.Output()) })
	match := wanted.FindStringSubmatch(p.Output())
	return match[len(match)-1]
}

// Kill is kill -9.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // it fails only if the process has ended
	<-p.ended
}

// Interrupt asks the process to end, which it must with the given status.
func (p *Process) Interrupt(status int) {
	p.t.Helper()
	Check(p.t, p.cmd.Process.Signal(os.Interrupt))
	p.Expect(status)
}

// Expect waits for the process to end with the status, having printed each of the texts.
func (p *Process) Expect(status int, texts ...string) {
	p.t.Helper()
	Await(p.t, "the process to end", p.Ended)
	if got := p.cmd.ProcessState.ExitCode(); got != status {
		p.t.Fatalf("exit status %d, want %d", got, status)
	}
	for _, text := range texts {
		if !strings.Contains(p.Output(), text) {
			p.t.Errorf("the output lacks %q", text)
		}
	}
}

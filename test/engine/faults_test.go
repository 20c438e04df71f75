package engine

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
)

const misbehave = "../../internal/execute/testdata/misbehave.c"

// wantNoProcess looks for any that has mark among its arguments.
func wantNoProcess(t *testing.T, mark string) {
	t.Helper()
	for _, line := range contents("/proc", "[0-9]*/cmdline") {
		if bytes.Contains(line, []byte(mark)) {
			t.Errorf("%q outlives the campaign", line)
		}
	}
}

func TestCampaignOutlastsMischief(t *testing.T) {
	seeds := map[string]string{}
	for _, word := range strings.Fields("spin deaf sleep stop eat flood close chdir delete rewrite fork daemon family thread mask parent segv") {
		seeds["seeds/"+word] = word
	}
	dir := workspace(t, seeds)
	compile(t, dir, misbehave)
	campaign := start(t, fuzz(t, dir, "-i", "seeds", "--timeout", "100ms", "--memory-limit", "128", "--", "./target", "@@", dir))
	campaign.await(t, "mutation", hasMutated(dir))
	if status, log := campaign.stop(); status != 1 || !strings.Contains(log, "timed out on") {
		t.Errorf("status %d after\n%s", status, log)
	}
	wantNoProcess(t, dir)
}

func TestCrashOnEverySeedIsNamed(t *testing.T) {
	dir := workspace(t, map[string]string{"seeds/a": "segv", "seeds/b": "abort"})
	compile(t, dir, misbehave)
	campaign := start(t, fuzz(t, dir, "--no-solve", "-i", "seeds", "--timeout", "100ms", "--memory-limit", "128", "--", "./target"))
	campaign.await(t, "mutation", hasMutated(dir))
	if status, log := campaign.stop(); status != 1 || !strings.Contains(log, "no seed runs to its end") {
		t.Errorf("status %d after\n%s", status, log)
	}
}

func withoutRoot(cmd *exec.Cmd) *exec.Cmd {
	const nobody = 65534
	if os.Geteuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + cmd.Dir}
	}
	return cmd
}

func TestNetworkIsCutOffForAnOrdinaryUser(t *testing.T) {
	for _, flags := range [][]string{nil, {"--allow-network"}} {
		listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp4", "127.0.0.1:0")
		must(t, err)
		var called atomic.Bool
		go func() {
			for call, err := listener.Accept(); err == nil; call, err = listener.Accept() {
				called.Store(call.Close() == nil)
			}
		}()
		dir := workspace(t, map[string]string{"seed": "a"})
		compile(t, dir, "testdata/caller.c")
		port := fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
		campaign := start(t, withoutRoot(fuzz(t, dir, slices.Concat(flags, []string{"--no-mutate", "-i", "seed", "--", "./build", port})...)))
		campaign.await(t, "the finding", found(dir, "main"))
		status, log := campaign.stop()
		must(t, listener.Close())
		warned := strings.Contains(log, "the program runs with the network")
		if status != 1 || called.Load() != (flags != nil || warned) {
			t.Errorf("%q: called is %v, with status %d after\n%s", flags, called.Load(), status, log)
		}
	}
}

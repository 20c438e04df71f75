package process

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestIsolatedCommandIsPinnedAndSeesNothingOfOurs(t *testing.T) {
	t.Setenv("ASAN_OPTIONS", "ours")
	cores, err := UsableCores()
	if err != nil {
		t.Fatal(err)
	}
	core, scratch := cores[len(cores)-1], t.TempDir()
	cmd := Pinned(t.Context(), []int{core}, []string{"sh", "-c",
		`echo "$PWD" "${ASAN_OPTIONS-unset}" $(grep Cpus_allowed_list /proc/self/status); readlink /proc/self/ns/net`})
	Isolate(cmd, scratch)
	text, err := Output(cmd)
	if err != nil {
		t.Fatal(err)
	}
	state, network, _ := strings.Cut(strings.TrimSpace(string(text)), "\n")
	if want := fmt.Sprint(scratch, " unset Cpus_allowed_list: ", core); state != want {
		t.Errorf("got %q, want %q", state, want)
	}
	if ours, err := os.Readlink("/proc/self/ns/net"); err != nil || (network != ours) != namespacesWork() {
		t.Errorf("its network is %s, and ours %s: %v", network, ours, err)
	}
}

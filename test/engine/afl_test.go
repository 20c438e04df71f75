package engine

import (
	"os"
	"strings"
	"testing"
)

// TestBesideAFL has afl-fuzz run the exported fuzz program. Lurcher gets no seed,
// and afl-fuzz cannot pass the gate, so its crash needs an import each way.
func TestBesideAFL(t *testing.T) {
	for _, mode := range []string{"--no-mutate", "--no-mutate=false"} {
		t.Run(mode, func(t *testing.T) {
			dir := workspace(t, map[string]string{"seeds/one": "greyhound from the peer"})
			compile(t, dir, "testdata/gate.c")
			afl := command(t, dir, "afl-fuzz", "-M", "main", "-i", "seeds", "-o", "sync", "-t", "5000", "--", "build/fuzz")
			afl.Env = append(os.Environ(), "AFL_NO_UI=1", "AFL_SKIP_CPUFREQ=1", "AFL_NO_AFFINITY=1", "AFL_SYNC_TIME=1",
				"AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES=1")
			campaign := start(t, fuzz(t, dir, mode, "--sync", "sync", "--", "./target"))
			peer := start(t, afl)

			campaign.await(t, "the finding", found(dir, "behind_the_gate"))
			peer.await(t, "an import and a crash", func() bool {
				return len(contents(dir, "sync/main/queue/*sync:lurcher*")) > 0 && len(contents(dir, "sync/main/crashes/id:*")) > 0
			})
			if _, log := peer.stop(); !strings.Contains(log, "Persistent mode binary detected") {
				t.Errorf("afl-fuzz forks for each run:\n%.3000s", log)
			}
			if status, log := campaign.stop(); status != 1 {
				t.Errorf("status %d after\n%s", status, log)
			}
		})
	}
}

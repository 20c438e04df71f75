package execute

import (
	"fmt"
	"os"
	"strings"
)

// kernelCounters is a variable so that a test can stand in for the kernel.
var kernelCounters = func() ([]byte, error) { return os.ReadFile("/proc/vmstat") }

// outOfMemoryKills counts the processes that the kernel has killed for want of memory,
// within a container's limit or the machine's. It is 0 where the kernel does not tell.
func outOfMemoryKills() (kills uint64) {
	text, _ := kernelCounters()
	_, rest, _ := strings.Cut(string(text), "\noom_kill ")
	_, _ = fmt.Sscan(rest, &kills)
	return kills
}

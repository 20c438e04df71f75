package process

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
)

// Usage returns a running process's CPU seconds and its peak memory in MiB.
func Usage(pid int) (cpu, peak float64, err error) {
	stat, statErr := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	status, statusErr := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err := errors.Join(statErr, statusErr); err != nil {
		return 0, 0, err
	}
	const ticksPerSecond = 100
	times := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))[11:13]
	_, memory, _ := strings.Cut(string(status), "VmHWM:")
	var user, system float64
	_, err = fmt.Sscan(strings.Join(times, " ")+memory, &user, &system, &peak)
	return (user + system) / ticksPerSecond, peak / 1024, err
}

// SampleMemory returns the resident megabytes of a process tree at each step, until ctx ends.
func SampleMemory(ctx context.Context, pid int, step time.Duration) []float64 {
	var samples []float64
	for tick := time.Tick(step); ; {
		select {
		case <-ctx.Done():
			return samples
		case <-tick:
			samples = append(samples, float64(residentPages(strconv.Itoa(pid))*os.Getpagesize()>>20))
		}
	}
}

// residentPages sums over a process and its descendants. One that ends while
// it is being read counts as nothing.
func residentPages(pid string) int {
	var size, pages int
	statm, err := os.ReadFile("/proc/" + pid + "/statm")
	if err != nil {
		return 0
	}
	if _, err := fmt.Sscan(string(statm), &size, &pages); err != nil {
		return 0
	}
	threads, err := os.ReadDir("/proc/" + pid + "/task")
	if err != nil {
		return pages
	}
	for _, thread := range threads {
		if children, err := os.ReadFile("/proc/" + pid + "/task/" + thread.Name() + "/children"); err == nil {
			for child := range strings.FieldsSeq(string(children)) {
				pages += residentPages(child)
			}
		}
	}
	return pages
}

package search

import (
	"fmt"
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	"lurcher/internal/solve/jit"
)

// measuredPoints is how many candidates Measure runs for each problem, so that all weigh the same.
const measuredPoints = 1 << 16

// Measure returns the candidates that a back end enumerates in a second of CPU
// time. For each problem it goes through all values of the first two free bytes,
// the others staying at their start. Lowering and compiling are left out, and so
// is collecting answers. It returns 0 if no problem has a free byte that matters.
func Measure(problems []Problem, backend jit.Backend) (float64, error) {
	s := New(Options{Backend: backend})
	if backend != jit.Best && s.machine.Backend() != backend {
		return 0, fmt.Errorf("this processor cannot run the %v back end", backend)
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var spent time.Duration
	for _, p := range problems {
		s.Load(p)
		if s.build(testKernel); s.never || len(p.Free) == 0 {
			continue
		}
		s.load()
		for column, value := range s.start {
			s.machine.Fill(column, value)
		}
		copy(s.machine.Column(0)[:], ramp[:])
		elapsed, err := threadTime(func() {
			for i := range measuredPoints / jit.Batch {
				if len(p.Free) > 1 {
					s.machine.Fill(1, byte(i))
				}
				s.run(jit.Batch)
			}
		})
		if err != nil {
			return 0, fmt.Errorf("read the CPU clock: %w", err)
		}
		spent += elapsed
	}
	if spent == 0 {
		return 0, nil
	}
	return float64(s.stats.Candidates) / spent.Seconds(), nil
}

func threadTime(work func()) (time.Duration, error) {
	var before, after unix.Timespec
	if err := unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &before); err != nil {
		return 0, err
	}
	work()
	err := unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &after)
	return time.Duration(after.Nano() - before.Nano()), err
}

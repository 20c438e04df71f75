package jit

import (
	"errors"
	"fmt"

	"golang.org/x/sys/cpu"
	"golang.org/x/sys/unix"
)

func bestBackend() Backend {
	switch {
	case !cpu.X86.HasAVX2:
		return Scalar
	case cpu.X86.HasAVX512F && cpu.X86.HasAVX512BW && cpu.X86.HasAVX512DQ:
		return AVX512
	default:
		return AVX2
	}
}

// enter calls generated code. Go cannot preempt it, so a call is one batch.
//
//go:noescape
func enter(code, frame, columns *byte, tables *uint64) uint64

// mapCode maps the same memory twice, so that no page is both writable and
// executable and adding a function takes no system call.
func mapCode(size int) (writable, executable []byte, err error) {
	fd, err := unix.MemfdCreate("lurcher-jit", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, nil, fmt.Errorf("create memory for code: %w", err)
	}
	defer func() { err = errors.Join(err, unix.Close(fd)) }()
	if err := unix.Ftruncate(fd, int64(size)); err != nil {
		return nil, nil, fmt.Errorf("size memory for code: %w", err)
	}
	if writable, err = unix.Mmap(fd, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED); err != nil {
		return nil, nil, fmt.Errorf("map code for writing: %w", err)
	}
	if executable, err = unix.Mmap(fd, 0, size, unix.PROT_READ|unix.PROT_EXEC, unix.MAP_SHARED); err != nil {
		return nil, nil, errors.Join(fmt.Errorf("map code for running: %w", err), unix.Munmap(writable))
	}
	return writable, executable, nil
}

func unmapCode(writable, executable []byte) error {
	return errors.Join(unix.Munmap(writable), unix.Munmap(executable))
}

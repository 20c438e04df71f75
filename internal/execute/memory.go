package execute

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// This file mirrors runtime/lurcher.h, which explains the fields. A buggy
// program can overwrite any of them, so no value read here is trusted.

const (
	protocol         = 5
	traceDescriptor  = 196
	sharedDescriptor = 197

	maxEdges      = 8 << 20
	maxChecks     = 8 << 20
	maxBatch      = 1024
	maxHits       = 4096
	maxFrames     = 64
	maxModules    = 64
	maxCompares   = 16384
	maxOperand    = 32
	maxChildren   = 64
	maxSurvived   = 256
	historyHalf   = 2 << 20
	maxSequence   = MaxInput + 3*historyHalf
	maxSuspicions = 32
	maxPassed     = 8
)

const (
	optionUseFile uint32 = 1 << iota
	optionUseStdin
	optionFresh
	optionRewind
	optionCompare
	optionKeepStderr
	optionReport
	optionWholeHistory
	optionForkEarly
	optionWarmUp
	optionFindLeaks
	optionWatchInput
	optionEndAtHuge
)

const (
	optionPlainHeap uint32 = 1 << (14 + iota)
	optionRecover
)

const optionSkipPrefix uint32 = 1 << 20

type slot struct {
	offset, size, capacity, seed uint32
	donorSize                    uint64
	pathHash, duration           uint64
}

type sharedHit struct{ check, left, right uint64 }

type sharedStack struct {
	depth  uint64
	frames [maxFrames]uint64
}

type sharedObject struct {
	region, line     uint32
	size, offset     int64
	name             [256]byte
	allocated, freed sharedStack
}

type sharedHistory struct {
	half   uint32
	used   [2]uint32
	halves [2][historyHalf]byte
}

type sharedFault struct {
	description    [64]byte
	address, size  uint64
	write, lastHit uint32
	hitCount       uint64
	stack          sharedStack
	object         sharedObject
}

type sharedSurvived struct {
	description [24]byte
	size, count uint64
	stack       sharedStack
}

type sharedCompare struct {
	side                uint32
	kind                uint16
	leftSize, rightSize uint8
	left, right         [maxOperand]byte
}

type control struct {
	request, reply                  atomic.Uint32
	protocol, edgeCount, checkCount uint32
	welcomed                        atomic.Uint32

	options, cursor, end uint32
	timeout, memoryLimit uint64
	allocationLimit      uint64

	serial                       atomic.Uint64
	started                      uint64
	dirty, retire, mode, refused uint32
	refusals                     uint64
	refusing, parking            uint32
	inode, handled, overdue      uint64

	sequenceLength, sequenceIndex uint32

	needsEarlyFork, starting, loops, inputRead, awaiting uint32
	spent, mostSpent, prefix                             uint64

	fatal, handlers, handledSignal, resumes, childCrashed uint32

	forks, childCount uint32
	children          [maxChildren]int32
	wastedUntil       uint64

	survivedCount, leakCheckFailed uint32
	leakCheckTime, doubtful        uint64
	rejected, extraCount           uint32

	status, code                                 uint32
	novelty, hitCount, compareCount, moduleCount uint32
	suspicionCount, passedCount                  uint32
	errno                                        uint32
	failedStep                                   [60]byte
}

type shared struct {
	counters, seen     [maxEdges]byte
	failed, seenFailed [maxChecks]byte
	data               [MaxInput + maxSequence]byte
	control            control
	slots              [maxBatch + 1]slot
	suspicions         [maxSuspicions]Suspicion
	knownSuspicions    [SuspicionKeys]byte
	hits               [maxHits]sharedHit
	hitStacks          [maxHits]sharedStack
	fault              sharedFault
	survived           [maxSurvived]sharedSurvived
	passed             [maxPassed]sharedFault
	interrupted        sharedStack
	modules            [maxModules][1024]byte
	compares           [maxCompares]sharedCompare
	headroom           sharedHeadroom
	history            sharedHistory
	uses               sharedUses
}

// memory is a mapping of shared. It has no name, so it cannot outlive its users.
type memory struct {
	*shared
	file    *os.File
	mapping []byte
}

func newMemory() (*memory, error) {
	descriptor, err := unix.MemfdCreate("lurcher", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("cannot create shared memory: %w", err)
	}
	m := &memory{file: os.NewFile(uintptr(descriptor), "shared memory")}
	const size = int(unsafe.Sizeof(shared{}))
	if err = m.file.Truncate(int64(size)); err == nil {
		m.mapping, err = unix.Mmap(descriptor, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot map shared memory: %w", err), m.file.Close())
	}
	m.shared = (*shared)(unsafe.Pointer(unsafe.SliceData(m.mapping)))
	return m, nil
}

func (m *memory) close() error {
	m.shared = nil
	return errors.Join(unix.Munmap(m.mapping), m.file.Close())
}

const (
	futexWait = 0
	futexWake = 1
)

// sleepWhile returns when word may have changed from value, or after limit. Its
// callers look at the word again, so the reason for waking does not matter.
func sleepWhile(word *atomic.Uint32, value uint32, limit time.Duration) {
	timeout := unix.NsecToTimespec(int64(limit))
	_, _, _ = unix.Syscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(word)), futexWait, uintptr(value),
		uintptr(unsafe.Pointer(&timeout)), 0, 0)
}

// sleepBrieflyWhile is sleepWhile for a moment, unknown to Go's scheduler. That would hand
// our processor to another thread and back, on the core that the program needs.
func sleepBrieflyWhile(word *atomic.Uint32, value uint32) {
	timeout := unix.NsecToTimespec(int64(6 * time.Millisecond))
	_, _, _ = unix.RawSyscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(word)), futexWait, uintptr(value),
		uintptr(unsafe.Pointer(&timeout)), 0, 0)
}

func wake(word *atomic.Uint32) {
	unix.RawSyscallNoError(unix.SYS_FUTEX, uintptr(unsafe.Pointer(word)), futexWake, 1)
}

func cString(text []byte) string {
	text, _, _ = bytes.Cut(text, []byte{0})
	return string(text)
}

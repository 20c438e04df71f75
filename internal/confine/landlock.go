package confine

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"

	"lurcher/internal/program"
)

// landlockVersion is 0 without Landlock.
func landlockVersion() int {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return 0
	}
	return int(version)
}

// restrictWrites lets this thread, and the program that it becomes, write only below
// these folders and to character devices.
func restrictWrites(folders []string) error {
	rights := uint64(unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_REMOVE_DIR | unix.LANDLOCK_ACCESS_FS_REMOVE_FILE |
		unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_DIR | unix.LANDLOCK_ACCESS_FS_MAKE_REG |
		unix.LANDLOCK_ACCESS_FS_MAKE_SOCK | unix.LANDLOCK_ACCESS_FS_MAKE_FIFO | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK |
		unix.LANDLOCK_ACCESS_FS_MAKE_SYM)
	version := landlockVersion()
	if version >= 2 {
		rights |= unix.LANDLOCK_ACCESS_FS_REFER
	}
	if version >= 3 {
		rights |= unix.LANDLOCK_ACCESS_FS_TRUNCATE
	}
	attributes := unix.LandlockRulesetAttr{Handled_access_fs: rights}
	ruleset, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attributes)), unsafe.Sizeof(attributes), 0)
	if errno != 0 {
		return fmt.Errorf("cannot use Landlock: %w", errno)
	}
	for _, folder := range folders {
		if err := allow(ruleset, folder, rights); err != nil {
			return fmt.Errorf("cannot allow writes to %s: %w", folder, err)
		}
	}
	for _, path := range devices() {
		_ = allow(ruleset, path, rights&(unix.LANDLOCK_ACCESS_FS_WRITE_FILE|unix.LANDLOCK_ACCESS_FS_TRUNCATE)) // it may be missing
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, ruleset, 0, 0); errno != 0 {
		return fmt.Errorf("cannot use Landlock: %w", errno)
	}
	return filterUncovered(version)
}

// devices lists what a program may write to without changing a file.
func devices() []string {
	paths := []string{"/proc", "/dev/pts", "/dev/dri"}
	entries, _ := os.ReadDir("/dev")
	for _, entry := range entries {
		if entry.Type()&fs.ModeCharDevice != 0 {
			paths = append(paths, "/dev/"+entry.Name())
		}
	}
	return paths
}

func allow(ruleset uintptr, path string, rights uint64) error {
	file, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	rule := unix.LandlockPathBeneathAttr{Allowed_access: rights, Parent_fd: int32(file)}
	if _, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, ruleset, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0); errno != 0 {
		err = errno
	}
	return errors.Join(err, unix.Close(file))
}

// The instructions of a seccomp filter, and where it finds a call's parts.
const (
	load, skipUnless, finish            = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, unix.BPF_RET | unix.BPF_K
	number, architecture, firstArgument = 0, 4, 16
)

// answers is the part of the filter for one word size, which has its own numbers for the calls.
func answers(calls program.FileCalls, landlockVersion int) []unix.SockFilter {
	// The fork server sets the times of its input, to learn whether a run reads it.
	const inputDescriptor = 195
	code := []unix.SockFilter{
		{Code: load, K: number}, {Code: skipUnless, K: calls.SetTimes, Jf: 3},
		{Code: load, K: firstArgument}, {Code: skipUnless, K: inputDescriptor, Jf: 1}, {Code: finish, K: unix.SECCOMP_RET_ALLOW},
		{Code: load, K: number},
	}
	answer := func(errno unix.Errno, calls []uint32) {
		for _, call := range calls {
			code = append(code, unix.SockFilter{Code: skipUnless, K: call, Jf: 1}, unix.SockFilter{Code: finish, K: unix.SECCOMP_RET_ERRNO | uint32(errno)})
		}
	}
	answer(0, calls.Attributes)
	if landlockVersion < 3 {
		answer(unix.EACCES, calls.Truncate)
	}
	return append(code, unix.SockFilter{Code: finish, K: unix.SECCOMP_RET_ALLOW})
}

// filterUncovered deals with the calls that Landlock lets through. A filter cannot see
// their paths, so those that change attributes succeed and do nothing.
func filterUncovered(landlockVersion int) error {
	code := []unix.SockFilter{{Code: load, K: architecture}}
	for _, word := range program.Words {
		part := answers(word.FileCalls, landlockVersion)
		code = append(append(code, unix.SockFilter{Code: skipUnless, K: word.FileCalls.Architecture, Jf: uint8(len(part))}), part...)
	}
	code = append(code, unix.SockFilter{Code: finish, K: unix.SECCOMP_RET_ALLOW})
	filter := unix.SockFprog{Len: uint16(len(code)), Filter: &code[0]}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW, uintptr(unsafe.Pointer(&filter))); errno != 0 {
		return fmt.Errorf("cannot install a seccomp filter: %w", errno)
	}
	return nil
}

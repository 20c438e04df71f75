// Package cache keeps the benchmarks' sources, builds and results outside the checkout.
package cache

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// Folder is the root of the cache. Whatever is missing from it is made on first use.
type Folder string

// Open returns $LURCHER_BENCH_DIR, or else a folder in the user's cache.
func Open() (Folder, error) {
	dir := os.Getenv("LURCHER_BENCH_DIR")
	if dir == "" {
		base, err := os.UserCacheDir()
		if err != nil {
			return "", fmt.Errorf("%w: set LURCHER_BENCH_DIR", err)
		}
		dir = filepath.Join(base, "lurcher-bench")
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	if strings.ContainsAny(dir, " \t\n") {
		return "", fmt.Errorf("the targets' makefiles cannot work in %q: set LURCHER_BENCH_DIR to a path without spaces", dir)
	}
	return Folder(dir), os.MkdirAll(dir, 0o755)
}

// Path names something in the cache.
func (f Folder) Path(elements ...string) string {
	return filepath.Join(string(f), filepath.Join(elements...))
}

// Once fills the empty folder dir by calling fill, unless an earlier call
// finished doing so. Others who want the same folder wait.
func Once(dir string, fill func() error) error {
	done := filepath.Join(dir, "done")
	if Exists(done) {
		return nil
	}
	return Locked(dir, func() error {
		if Exists(done) {
			return nil
		}
		if err := EmptyFolder(dir); err != nil {
			return err
		}
		if err := fill(); err != nil {
			return err
		}
		return os.WriteFile(done, nil, 0o644)
	})
}

// Locked calls use while no other caller, in any process, uses dir.
func Locked(dir string, use func() error) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return err
	}
	lock, err := os.Create(dir + ".lock")
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return err
	}
	return use()
}

// WithScratch lends use a folder in memory, where a target's writes cost no disk time.
func WithScratch(use func(dir string) error) error {
	dir, err := os.MkdirTemp("/dev/shm", "lurcher-bench")
	if err != nil {
		return err
	}
	return errors.Join(use(dir), os.RemoveAll(dir))
}

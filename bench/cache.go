package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
)

//go:embed recipes testdata/*.c testdata/*.cc
var embedded embed.FS

// Cache is the folder that holds sources, builds, seeds and results. Whatever
// is missing from it is made on first use.
type Cache struct {
	Dir string

	mutex   sync.Mutex
	lurcher string

	derivedPrograms sync.Map
}

func (c *Cache) open() error {
	dir := os.Getenv("LURCHER_BENCH_DIR")
	if dir == "" {
		base, err := os.UserCacheDir()
		if err != nil {
			return fmt.Errorf("%w: set LURCHER_BENCH_DIR", err)
		}
		dir = filepath.Join(base, "lurcher-bench")
	}
	var err error
	if c.Dir, err = filepath.Abs(dir); err != nil {
		return err
	}
	if strings.ContainsAny(c.Dir, " \t\n") {
		return fmt.Errorf("the targets' makefiles cannot work in %q: set LURCHER_BENCH_DIR to a path without spaces", c.Dir)
	}
	return os.MkdirAll(c.Dir, 0o755)
}

// Path names something in the cache.
func (c *Cache) Path(elements ...string) string {
	return filepath.Join(c.Dir, filepath.Join(elements...))
}

// Lurcher returns the path of the program under measurement.
func (c *Cache) Lurcher(ctx context.Context) (string, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.lurcher == "" {
		root, err := output(exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}", "lurcher"))
		if err != nil {
			return "", fmt.Errorf("run bench from the checkout, or pass --lurcher: %w", err)
		}
		checkout := strings.TrimSpace(string(root))
		if _, err := output(exec.CommandContext(ctx, "make", "-C", checkout, "build")); err != nil {
			return "", err
		}
		c.lurcher = filepath.Join(checkout, "bin", "lurcher")
	}
	return filepath.Abs(c.lurcher)
}

// support writes an embedded file into the cache and returns its path.
func (c *Cache) support(name string) (string, error) {
	data, err := embedded.ReadFile(name)
	if err != nil {
		return "", err
	}
	file := c.Path("support", path.Base(name))
	if old, err := os.ReadFile(file); err == nil && bytes.Equal(old, data) {
		return file, nil
	}
	return file, writeAtomically(file, data)
}

// once fills the empty folder dir by calling fill, unless an earlier call
// finished doing so. Other processes that want the same folder wait.
func once(dir string, fill func() error) error {
	done := filepath.Join(dir, "done")
	if exists(done) {
		return nil
	}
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
	if exists(done) {
		return nil
	}
	if err := emptyFolder(dir); err != nil {
		return err
	}
	if err := fill(); err != nil {
		return err
	}
	return os.WriteFile(done, nil, 0o644)
}

func emptyFolder(dir string) error {
	return errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o755))
}

func exists(file string) bool {
	_, err := os.Stat(file)
	return err == nil
}

func writeAtomically(file string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return err
	}
	temporary, err := os.CreateTemp(filepath.Dir(file), ".new")
	if err != nil {
		return err
	}
	_, err = temporary.Write(data)
	if err := errors.Join(err, temporary.Chmod(0o644), temporary.Close()); err != nil {
		return errors.Join(err, os.Remove(temporary.Name()))
	}
	return os.Rename(temporary.Name(), file)
}

func saveJSON(file string, value any) error {
	data, err := json.MarshalIndent(value, "", " ")
	if err != nil {
		return err
	}
	return writeAtomically(file, append(data, '\n'))
}

func loadJSON(file string, value any) error {
	data, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, value); err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	return nil
}

// digestFile names a file's content.
func digestFile(file string) (string, error) {
	data, err := os.ReadFile(file)
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:8]), err
}

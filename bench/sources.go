package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Source returns the folder of a Debian source package, unpacked and patched.
func (c *Cache) Source(ctx context.Context, name string) (string, error) {
	dir := c.Path("src", name)
	if exists(dir) {
		return dir, nil
	}
	download := c.Path("download", name)
	err := once(download, func() error {
		if err := c.updateSourceList(ctx); err != nil {
			return err
		}
		progress("fetching %s", name)
		fetch := c.aptGet(ctx, "source", "--only-source", "--download-only", name)
		fetch.Dir = download
		if _, err := output(fetch); err != nil {
			return fmt.Errorf("%w\nif the package list is out of date, remove %s", err, c.Path("apt"))
		}
		return runScript(ctx, `dpkg-source -x ./*.dsc unpacked; mkdir -p "${DEST%/*}"; mv unpacked "$DEST"`,
			download, filepath.Join(download, "log"), []string{"DEST=" + dir})
	})
	return dir, err
}

// aptGet uses a source list and state of the cache's own, so it needs no
// privilege and leaves the system's untouched.
func (c *Cache) aptGet(ctx context.Context, args ...string) *exec.Cmd {
	return exec.CommandContext(ctx, "apt-get", append([]string{
		"-o", "Dir::Etc::SourceList=" + c.Path("apt", "sources.list"),
		"-o", "Dir::Etc::SourceParts=" + c.Path("apt", "parts"),
		"-o", "Dir::State::Lists=" + c.Path("apt", "lists"),
		"-o", "Dir::Cache=" + c.Path("apt", "cache"),
	}, args...)...)
}

func (c *Cache) updateSourceList(ctx context.Context) error {
	return once(c.Path("apt"), func() error {
		indexes, err := output(exec.CommandContext(ctx, "apt-get", "indextargets", "--format",
			"$(ORIGIN) $(COMPONENT) $(REPO_URI) $(CODENAME)"))
		if err != nil {
			return err
		}
		line, err := sourceLine(string(indexes))
		if err != nil {
			return err
		}
		for _, dir := range []string{"parts", "lists/partial", "cache/archives/partial"} {
			if err := os.MkdirAll(c.Path("apt", dir), 0o755); err != nil {
				return err
			}
		}
		if err := os.WriteFile(c.Path("apt", "sources.list"), []byte(line), 0o644); err != nil {
			return err
		}
		_, err = output(c.aptGet(ctx, "update", "--error-on=any"))
		return err
	})
}

// sourceLine makes a deb-src line for the system's Debian release and mirror.
func sourceLine(indexes string) (string, error) {
	for line := range strings.Lines(indexes) {
		// Suites such as bookworm-updates hold only a few packages.
		if f := strings.Fields(line); len(f) == 4 && f[0] == "Debian" && f[1] == "main" && !strings.Contains(f[3], "-") {
			return fmt.Sprintf("deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] %s %s main\n", f[2], f[3]), nil
		}
	}
	return "", errors.New("apt knows no Debian mirror: run apt-get update on a Debian machine")
}

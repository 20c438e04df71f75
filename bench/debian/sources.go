// Package debian fetches source packages from the mirror that the machine's apt uses.
package debian

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"lurcher/bench/cache"
	"lurcher/bench/process"
)

// Tree is a way of unpacking one release's source packages, each in a folder of its name.
type Tree struct {
	folder, release string
	unpackFlags     string
}

// The releases are fixed, so that a newer machine measures the same code.
var (
	// Patched is Debian 12 as it ships.
	Patched = Tree{"src", "bookworm", ""}
	// Upstream is Debian 12 without Debian's patches, and so without its fixes.
	Upstream = Tree{"upstream", "bookworm", "--skip-patches"}
	// Tools is Debian 13, for a newer AFL++.
	Tools = Tree{"tools", "trixie", "--skip-patches"}
)

// Root is the folder that holds the tree's packages.
func (t Tree) Root(folder cache.Folder) string { return folder.Path(t.folder) }

// Fetch returns the folder of a source package.
func (t Tree) Fetch(ctx context.Context, folder cache.Folder, name string) (string, error) {
	dir := filepath.Join(t.Root(folder), name)
	download := folder.Path("download", t.folder, name)
	return dir, cache.Once(download, func() error {
		state := folder.Path("apt", t.release)
		if err := updateSourceList(ctx, state, t.release); err != nil {
			return err
		}
		process.Progress("fetching %s", name)
		fetch := aptGet(ctx, state, "source", "--only-source", "--download-only", name)
		fetch.Dir = download
		if _, err := process.Output(fetch); err != nil {
			return fmt.Errorf("%w\nif the package list is out of date, remove %s", err, state)
		}
		return process.Script(ctx, `dpkg-source $FLAGS -x ./*.dsc unpacked; rm -rf "$DEST"; mkdir -p "${DEST%/*}"; mv unpacked "$DEST"`,
			download, filepath.Join(download, "log"), []string{"DEST=" + dir, "FLAGS=" + t.unpackFlags})
	})
}

// aptGet uses a source list and state of its own, so it needs no privilege and
// leaves the system's untouched.
func aptGet(ctx context.Context, state string, args ...string) *exec.Cmd {
	return exec.CommandContext(ctx, "apt-get", append([]string{
		"-o", "Dir::Etc::SourceList=" + filepath.Join(state, "sources.list"),
		"-o", "Dir::Etc::SourceParts=" + filepath.Join(state, "parts"),
		"-o", "Dir::State::Lists=" + filepath.Join(state, "lists"),
		"-o", "Dir::Cache=" + filepath.Join(state, "cache"),
	}, args...)...)
}

func updateSourceList(ctx context.Context, state, release string) error {
	return cache.Once(state, func() error {
		indexes, err := process.Output(exec.CommandContext(ctx, "apt-get", "indextargets", "--format",
			"$(ORIGIN) $(COMPONENT) $(REPO_URI) $(CODENAME)"))
		if err != nil {
			return err
		}
		line, err := sourceLine(string(indexes), release)
		if err != nil {
			return err
		}
		for _, dir := range []string{"parts", "lists/partial", "cache/archives/partial"} {
			if err := os.MkdirAll(filepath.Join(state, dir), 0o755); err != nil {
				return err
			}
		}
		if err := cache.Write(filepath.Join(state, "sources.list"), []byte(line)); err != nil {
			return err
		}
		_, err = process.Output(aptGet(ctx, state, "update", "--error-on=any"))
		return err
	})
}

// sourceLine makes a deb-src line for a release on the system's mirror.
func sourceLine(indexes, release string) (string, error) {
	for line := range strings.Lines(indexes) {
		// Suites such as bookworm-security may be on a mirror that has nothing else.
		if f := strings.Fields(line); len(f) == 4 && f[0] == "Debian" && f[1] == "main" && !strings.Contains(f[3], "-") {
			return fmt.Sprintf("deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] %s %s main\n", f[2], release), nil
		}
	}
	return "", errors.New("apt knows no Debian mirror: run apt-get update on a Debian machine")
}

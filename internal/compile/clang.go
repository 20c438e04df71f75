package compile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"lurcher/internal/llvm"
)

// ClangVariable names the environment variable that chooses a clang.
const ClangVariable = "LURCHER_CLANG"

// PreferredVersion is taken among several numbered clangs: it is the best tested.
const PreferredVersion = 19

const newestImaginable = 60

// Clang is an installed compiler.
type Clang struct {
	Path    string `json:"path"` // with links resolved
	Version int    `json:"version"`
}

// FindClang returns the clang to build with: $LURCHER_CLANG, else the first
// recent enough of clang, clang-19 and the newest clang-N on PATH.
func FindClang() (Clang, error) {
	if name := os.Getenv(ClangVariable); name != "" {
		clang, err := clangNamed(name)
		if err != nil {
			return Clang{}, fmt.Errorf("%s=%s: %w", ClangVariable, name, err)
		}
		return clang, nil
	}
	for _, name := range []string{"clang", "clang-" + strconv.Itoa(PreferredVersion)} {
		if clang, err := clangNamed(name); err == nil {
			return clang, nil
		}
	}
	if all := InstalledClangs(); len(all) > 0 {
		return all[0], nil
	}
	return Clang{}, fmt.Errorf("no clang %d or later on PATH: run 'apt-get install clang-%d', or set %s",
		llvm.OldestVersion, PreferredVersion, ClangVariable)
}

// InstalledClangs lists the usable clangs on PATH, the newest first.
func InstalledClangs() []Clang {
	names := []string{"clang"}
	for version := llvm.OldestVersion; version <= newestImaginable; version++ {
		names = append(names, "clang-"+strconv.Itoa(version))
	}
	var all []Clang
	for _, name := range names {
		if clang, err := clangNamed(name); err == nil && !slices.Contains(all, clang) {
			all = append(all, clang)
		}
	}
	slices.SortStableFunc(all, func(a, b Clang) int { return b.Version - a.Version })
	return all
}

// Locate finds on this machine the clang that a program was built with, or
// another of its version.
func (c Clang) Locate() (Clang, error) {
	for _, name := range []string{c.Path, os.Getenv(ClangVariable), "clang-" + strconv.Itoa(c.Version), "clang"} {
		if found, err := clangNamed(name); err == nil && found.Version == c.Version {
			return found, nil
		}
	}
	return Clang{}, fmt.Errorf("the program was built with clang %[1]d, which is missing: run 'apt-get install clang-%[1]d', or build it again", c.Version)
}

// clangNamed resolves a path or a name on PATH. It passes over links to ccache
// and to Lurcher itself, which would call back here.
func clangNamed(name string) (Clang, error) {
	folders := filepath.SplitList(os.Getenv("PATH"))
	if strings.Contains(name, "/") {
		folders = []string{""}
	}
	for _, folder := range folders {
		path, err := RealPath(filepath.Join(folder, name))
		if err != nil || !strings.Contains(filepath.Base(path), "clang") {
			continue
		}
		version := versionAt(path)
		if version < llvm.OldestVersion {
			return Clang{}, fmt.Errorf("%s is not a clang %d or later", path, llvm.OldestVersion)
		}
		return Clang{Path: path, Version: version}, nil
	}
	return Clang{}, errors.New("no such clang")
}

// versionAt reads the version from the name of clang's resource folder if it
// can, because starting clang takes as long as compiling a small file.
func versionAt(path string) int {
	if entries, err := os.ReadDir(filepath.Join(path, "../../lib/clang")); err == nil && len(entries) == 1 {
		if version, err := strconv.Atoi(entries[0].Name()); err == nil {
			return version
		}
	}
	out, err := exec.Command(path, "-dumpversion").Output()
	if err != nil {
		return 0
	}
	major, _, _ := strings.Cut(string(out), ".")
	version, err := strconv.Atoi(major)
	if err != nil {
		return 0
	}
	return version
}

// RealPath makes a path absolute and resolves its links.
func RealPath(path string) (string, error) {
	if !filepath.IsAbs(path) {
		folder, err := os.Getwd()
		if err != nil {
			return "", err
		}
		// Joining would cancel ".." against a folder that may be a link.
		path = folder + "/" + path
	}
	return filepath.EvalSymlinks(path)
}

// Tool finds a program that comes with this clang, such as llvm-symbolizer, or else
// with the newest version that has it. It is empty if there is none.
func (c Clang) Tool(name string) string {
	candidates := []string{filepath.Join(filepath.Dir(c.Path), name), name + "-" + strconv.Itoa(c.Version)}
	for version := newestImaginable; version >= llvm.OldestVersion; version-- {
		candidates = append(candidates, name+"-"+strconv.Itoa(version))
	}
	for _, candidate := range append(candidates, name) {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	return ""
}

// Linker is the lld of this clang's own version, or empty.
func (c Clang) Linker() string {
	if path := filepath.Join(filepath.Dir(c.Path), "ld.lld"); exists(path) {
		return path
	}
	return ""
}

// Command prepares a call of clang, or of clang++.
func (c Clang) Command(ctx context.Context, cxx bool, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, c.Path, args...)
	if cxx {
		cmd.Args[0] = filepath.Join(filepath.Dir(c.Path), "clang++")
	}
	// This signal lets clang remove its unfinished output.
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	return cmd
}

// Output runs clang and returns what it prints. An error holds its complaints.
func (c Clang) Output(ctx context.Context, cxx bool, stdin []byte, args ...string) ([]byte, error) {
	var stdout, stderr bytes.Buffer
	cmd := c.Command(ctx, cxx, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(stdin), &stdout, &stderr
	if err := cmd.Run(); err != nil {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		return nil, fmt.Errorf("clang: %w\n%s", err, bytes.TrimSpace(stderr.Bytes()))
	}
	return stdout.Bytes(), nil
}

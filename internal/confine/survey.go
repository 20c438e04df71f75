package confine

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"
)

// survey is what the layer must know of the file system as the user has it.
type survey struct {
	dir string
	// mounts tells of each mount point whether files can be written there.
	mounts map[string]bool
	// expected lists, parents first, the folders that the program is likely to write in
	// or to keep in use, and all those above them.
	expected       []string
	sockets, disks []string
	userNamespace  bool
}

func takeSurvey(dir string, writable, command []string) (*survey, error) {
	mounts, err := mountinfo.GetMounts(nil)
	if err != nil {
		return nil, fmt.Errorf("cannot list the mounts: %w", err)
	}
	users, err := os.ReadFile("/proc/self/uid_map")
	s := &survey{
		dir: dir, mounts: map[string]bool{"/": true}, sockets: listeningSockets(), disks: writableDisks(),
		userNamespace: err == nil && !slices.Equal(strings.Fields(string(users)), []string{"0", "0", "4294967295"}),
	}
	s.expect(dir)
	for _, mount := range mounts {
		path := mount.Mountpoint
		if path != "/proc" && path != "/sys" && (within(path, "/proc") || within(path, "/sys")) {
			continue
		}
		// Looking at a folder that is mounted on demand would mount it.
		if mount.FSType == "autofs" {
			s.mounts[path] = false
		} else if _, err := os.Lstat(path); err == nil {
			s.mounts[path] = strings.HasPrefix(mount.Options, "rw") && strings.HasPrefix(mount.VFSOptions, "rw")
			s.expect(filepath.Dir(path))
		}
	}
	// These two need a treatment of their own, mount points or not.
	for _, path := range []string{"/dev", "/dev/shm"} {
		if resolved, _ := Resolve(path); resolved == path {
			s.mounts[path] = true
		}
	}
	named := slices.Concat([]string{"/tmp", "/var/tmp"}, writable, command)
	for _, variable := range os.Environ() {
		if _, value, _ := strings.Cut(variable, "="); strings.HasPrefix(value, "/") && !strings.Contains(value, ":") {
			named = append(named, value)
		}
	}
	for _, word := range named {
		s.expectNamed(word)
	}
	slices.Sort(s.expected)
	s.expected = slices.Compact(s.expected)
	return s, nil
}

func (s *survey) expect(folder string) {
	for ; folder != "/"; folder = filepath.Dir(folder) {
		s.expected = append(s.expected, folder)
	}
}

// expectNamed notes the folder of a word that may be a path, or an option with one.
func (s *survey) expectNamed(word string) {
	if start := strings.IndexAny(word, "=/"); start > 0 && word[0] == '-' {
		word = strings.TrimPrefix(word[start:], "=")
	}
	for _, path := range []string{word, filepath.Dir(word)} {
		if folder, err := Resolve(path); err == nil {
			if unix.Access(folder, unix.W_OK) == nil {
				s.expect(folder)
			}
			return
		}
	}
}

func (s *survey) mountOf(path string) string {
	for {
		if _, found := s.mounts[path]; found {
			return path
		}
		path = filepath.Dir(path)
	}
}

// mountsBelow lists the mount points under a folder that have no other between them and it.
func (s *survey) mountsBelow(folder string) (below []string) {
	own := s.mountOf(folder)
	for path := range s.mounts {
		if path != folder && within(path, folder) && s.mountOf(filepath.Dir(path)) == own {
			below = append(below, path)
		}
	}
	slices.Sort(below)
	return below
}

// takesWrites tells whether path is a folder in which a program can keep files.
func (s *survey) takesWrites(path string) bool {
	if !s.mounts[s.mountOf(path)] || within(path, "/sys") || within(path, "/dev") && !within(path, "/dev/shm") {
		return false
	}
	info, err := os.Lstat(path)
	return err == nil && info.IsDir() && mayAccess(path, unix.X_OK)
}

// listeningSockets lists the Unix sockets that have a path, in the parent's network namespace.
func listeningSockets() (paths []string) {
	// In a namespace of processes only /proc knows the parent's number.
	status, _ := os.ReadFile("/proc/self/status")
	_, rest, _ := strings.Cut(string(status), "\nPPid:\t")
	parent, _, _ := strings.Cut(rest, "\n")
	table, _ := os.ReadFile("/proc/" + parent + "/net/unix")
	seen := map[string]bool{}
	for line := range strings.Lines(string(table)) {
		_, name, found := strings.Cut(strings.TrimSuffix(line, "\n"), " /")
		if !found || seen[name] {
			continue
		}
		seen[name] = true
		if path, err := filepath.EvalSymlinks("/" + name); err == nil {
			if info, err := os.Lstat(path); err == nil && info.Mode()&fs.ModeSocket != 0 {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// writableDisks lists the block devices that the user may write to.
func writableDisks() (paths []string) {
	entries, _ := os.ReadDir("/dev")
	for _, entry := range entries {
		if path := "/dev/" + entry.Name(); entry.Type() == fs.ModeDevice && unix.Access(path, unix.W_OK) == nil {
			paths = append(paths, path)
		}
	}
	return paths
}

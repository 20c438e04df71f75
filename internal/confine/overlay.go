package confine

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	// layerPath is where the program sees the layer, whose pages are all that it can change.
	layerPath   = "/.lurcher"
	inputFolder = "/files"

	// The layer is built over /proc, which no overlay needs as its lower folder.
	staging = "/proc"
	newRoot = staging + "/root"

	layerInodes = 1 << 16
	// Past this many overlays, a folder that the program is not expected to use is read-only.
	enoughOverlays = 48
	// largestCopy bounds the files that are copied from beside a mount point.
	largestCopy = 128 << 10
)

// The helper needs these and the program does not. An overlay keeps them, to copy files up.
var helperCapabilities = []uintptr{unix.CAP_DAC_OVERRIDE, unix.CAP_DAC_READ_SEARCH, unix.CAP_FOWNER, unix.CAP_CHOWN, unix.CAP_FSETID, unix.CAP_SYS_CHROOT}

// layer builds a new root in which every writable mount is an overlay.
type layer struct {
	*survey
	folders  []resetFolder
	count    int   // of the folders made in staging
	required error // why the working folder has no overlay
}

// enterLayer moves this process, which has a mount namespace of its own, into a new root.
func enterLayer(dir string, writable, command []string) error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("the kernel refuses to change mounts (%w)", err)
	}
	found, err := takeSurvey(dir, writable, command)
	if err != nil {
		return err
	}
	// These are taken before all else turns read-only.
	unchanged := append([]string{"/proc"}, writable...)
	trees := make([]int, len(unchanged))
	for i, path := range unchanged {
		if trees[i], err = unix.OpenTree(unix.AT_FDCWD, path, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE); err != nil {
			return fmt.Errorf("cannot mount %s: %w", path, err)
		}
	}
	umask := unix.Umask(0)
	defer unix.Umask(umask)
	if err := (&layer{survey: found}).build(); err != nil {
		return err
	}
	for i, path := range unchanged {
		if err := unix.MoveMount(trees[i], "", unix.AT_FDCWD, newRoot+path, unix.MOVE_MOUNT_F_EMPTY_PATH); err != nil {
			return fmt.Errorf("cannot mount %s: %w", path, err)
		}
	}
	// Unlike pivot_root this needs no unmounting, which waits for every processor.
	if err := unix.Chdir(newRoot); err != nil {
		return err
	}
	if err := errors.Join(unix.Mount(".", "/", "", unix.MS_MOVE, ""), unix.Chroot("."), os.Chdir(dir)); err != nil {
		return fmt.Errorf("cannot enter the scratch layer: %w", err)
	}
	// The fork server keeps CAP_SYS_ADMIN to reset the overlays; it opens no file to the program.
	for _, capability := range helperCapabilities {
		if err := unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_LOWER, capability, 0, 0); err != nil {
			return err
		}
	}
	return nil
}

func (l *layer) build() error {
	if err := restrictMount("/", unix.MOUNT_ATTR_RDONLY); err != nil {
		return fmt.Errorf("the kernel cannot make mounts read-only (%w)", err)
	}
	if err := unix.Mount("lurcher", staging, "tmpfs", 0, fmt.Sprintf("size=%d,nr_inodes=%d,mode=755", SizeLimit, layerInodes)); err != nil {
		return fmt.Errorf("the kernel refuses to mount a tmpfs (%w)", err)
	}
	if err := errors.Join(os.Mkdir(newRoot, 0o755), os.Mkdir(staging+inputFolder, 0o700)); err != nil {
		return err
	}
	l.folders = []resetFolder{{path: layerPath + inputFolder}}
	if err := errors.Join(l.cover("/"), l.required); err != nil {
		return err
	}
	// A socket is found by its inode, which an overlay hides. One that has just gone is not missed.
	for _, socket := range l.sockets {
		_ = bind(socket)
	}
	// A read-only mount does not stop writes to a disk's device.
	for _, device := range l.disks {
		if err := bind(device); err != nil {
			return err
		}
		if err := restrictMount(newRoot+device, unix.MOUNT_ATTR_NODEV); err != nil {
			return err
		}
	}
	return errors.Join(announce(staging, layerPath, l.folders), unix.Mount(staging, newRoot+layerPath, "", unix.MS_BIND, ""))
}

func restrictMount(path string, attributes uint64) error {
	return unix.MountSetattr(unix.AT_FDCWD, path, unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: attributes})
}

// bind shows a file or folder in the new root as it is: read-only.
func bind(path string) error {
	if err := unix.Mount(path, newRoot+path, "", unix.MS_BIND|unix.MS_REC, ""); err != nil && !errors.Is(err, unix.ENOENT) {
		return fmt.Errorf("cannot mount %s: %w", path, err)
	}
	return nil
}

// cover shows path, and the mounts below it, in the new root.
func (l *layer) cover(path string) error {
	if path == staging {
		return nil
	}
	below := l.mountsBelow(path)
	var err error
	switch {
	case path != "/" && (!l.takesWrites(path) || len(l.folders) > enoughOverlays && !l.isExpected(path)):
		err = bind(path)
	case l.userNamespace && len(below) > 0:
		// There the kernel refuses a lower folder that would show what a mount hides.
		if entries, err := os.ReadDir(path); err == nil {
			return l.coverEach(path, entries)
		}
		err = bind(path)
	default:
		err = l.overlayOrBind(path)
	}
	for _, mount := range below {
		err = errors.Join(err, l.cover(mount))
	}
	return err
}

func (l *layer) overlayOrBind(path string) error {
	err := l.overlay(path, path)
	if err == nil || path == "/" {
		return err
	}
	if l.mountOf(l.dir) == l.mountOf(path) && within(l.dir, path) {
		l.required = err
	}
	return bind(path)
}

// coverEach lays the overlay on a stand-in for the folder, and covers its entries one by one.
func (l *layer) coverEach(path string, entries []fs.DirEntry) error {
	standIn, err := l.newFolder()
	if err != nil {
		return err
	}
	var mounted []string
	for _, entry := range entries {
		from, to := filepath.Join(path, entry.Name()), filepath.Join(standIn, entry.Name())
		info, err := entry.Info()
		switch {
		case err != nil:
			continue // gone, or closed to the program too
		case info.Mode()&fs.ModeSymlink != 0:
			err = copyLink(from, to)
		case info.Mode().IsRegular() && info.Size() <= largestCopy && len(entries) <= copyEntries && mayAccess(from, unix.R_OK|unix.W_OK):
			err = copyFile(from, to, info)
		case info.IsDir():
			mounted, err = append(mounted, from), os.Mkdir(to, 0o755)
		default:
			mounted, err = append(mounted, from), os.WriteFile(to, nil, 0o600)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if err := l.overlay(standIn, path); err != nil {
		return err
	}
	for _, entry := range mounted {
		if err := l.cover(entry); err != nil {
			return err
		}
	}
	return nil
}

func (l *layer) newFolder() (string, error) {
	l.count++
	path := fmt.Sprint(staging, "/", l.count)
	return path, os.Mkdir(path, 0o755)
}

// overlay shows lower at path in the new root, with writes going to the layer.
func (l *layer) overlay(lower, path string) error {
	upper, upperErr := l.newFolder()
	work, workErr := l.newFolder()
	if err := errors.Join(upperErr, workErr, imitate(path, upper)); err != nil {
		return err
	}
	if lower == path {
		if err := l.copyUpExpected(path, upper); err != nil {
			return err
		}
	}
	if path == "/" {
		if err := os.Mkdir(upper+layerPath, 0o755); err != nil {
			return err
		}
	}
	// As ".", the lower folder's name needs no escaping.
	options := "lowerdir=.,upperdir=" + upper + ",workdir=" + work + ",index=off,metacopy=off"
	if l.userNamespace {
		options += ",userxattr"
	} else {
		options += ",redirect_dir=on" // lets the program rename the user's folders
	}
	err := unix.Chdir(lower)
	if err == nil {
		err = unix.Mount("lurcher", newRoot+path, "overlay", 0, options)
	}
	if err != nil {
		return fmt.Errorf("the kernel refuses an overlay on %s (%w)", path, err)
	}
	l.folders = append(l.folders, resetFolder{layerPath + strings.TrimPrefix(upper, staging), path})
	return nil
}

// copyUpExpected makes the upper folders on the way to each expected one. The kernel
// could not do so past a folder whose owner the user namespace does not know, and a
// reset could not take one away while it is in use.
func (l *layer) copyUpExpected(path, upper string) error {
	for _, folder := range l.expected {
		if folder == path || !within(folder, path) || l.mountOf(folder) != l.mountOf(path) {
			continue
		}
		made := filepath.Join(upper, strings.TrimPrefix(folder, path))
		if err := os.Mkdir(made, 0o700); err != nil {
			return err
		}
		if err := imitate(folder, made); err != nil {
			return err
		}
	}
	return nil
}

// imitate gives a folder of ours the owner and mode of another or, if we cannot give
// it away, a mode that leaves us the rights that we had.
func imitate(model, folder string) error {
	var status unix.Stat_t
	if err := unix.Stat(model, &status); err != nil {
		return nil //nolint:nilerr // it has gone since the survey, and an empty folder does no harm
	}
	mode := status.Mode &^ unix.S_IFMT
	if unix.Chown(folder, int(status.Uid), int(status.Gid)) != nil || int(status.Uid) == overflowUser {
		mode &^= unix.S_IRWXU
		for _, right := range []uint32{unix.R_OK, unix.W_OK, unix.X_OK} {
			if mayAccess(model, right) {
				mode |= right << 6
			}
		}
	}
	return errors.Join(unix.Chmod(folder, mode), unix.UtimesNano(folder, []unix.Timespec{status.Atim, status.Mtim}))
}

// mayAccess tells the program's rights. The mounts are read-only by now, which the
// kernel says only after it has checked those.
func mayAccess(path string, rights uint32) bool {
	err := unix.Access(path, rights)
	return err == nil || errors.Is(err, unix.EROFS)
}

// overflowUser is the owner that a user namespace shows for one that it does not know.
const overflowUser = 65534

func (l *layer) isExpected(path string) bool {
	_, found := slices.BinarySearch(l.expected, path)
	return found
}

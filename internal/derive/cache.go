package derive

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// CacheVariable names the environment variable that moves the cache.
const CacheVariable = "LURCHER_CACHE"

// cacheLimit is the size in bytes beyond which the longest unused entries go.
const cacheLimit = 4<<30 - piecesLimit

// cache is a folder of entries, which several processes may share. An entry is
// made as NAME.part and renamed when complete. Whoever makes or uses a folder
// holds a lock on it, so one without a lock may be removed. An entry that does
// not match its checksums counts as absent.
type cache struct{ dir string }

// CacheDir is where derived programs are kept.
func CacheDir() (string, error) {
	if dir := os.Getenv(CacheVariable); dir != "" {
		return filepath.Abs(dir)
	}
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("no folder for the cache (%w): set %s", err, CacheVariable)
	}
	return filepath.Join(dir, "lurcher"), nil
}

func openCache() (*cache, error) {
	dir, err := CacheDir()
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, cacheError(err)
	}
	return &cache{dir}, nil
}

func cacheError(err error) error {
	return fmt.Errorf("cannot write to the cache (%w): set %s to a folder with room", err, CacheVariable)
}

func (c *cache) path(name string) string { return filepath.Join(c.dir, "lurcher-"+name) }

// build returns an entry with at least the needed programs.
func (c *cache) build(ctx context.Context, key string, need Programs, create func(dir, scratch string) error) (string, error) {
	name := func(programs Programs) string { return fmt.Sprintf("build-%s-%x", key, uint8(programs)) }
	for have := All; have >= need; have-- {
		if dir := c.path(name(have)); have&need == need && use(dir) {
			return dir, nil
		}
	}
	dir, err := c.entry(ctx, name(need), create)
	if err != nil {
		return "", err
	}
	return dir, errors.Join(c.trim(cacheLimit), c.pieces().trim(piecesLimit))
}

// entry returns the folder of that name, and has create fill it if it is new.
func (c *cache) entry(ctx context.Context, name string, create func(dir, scratch string) error) (string, error) {
	dir, makings := c.path(name), 0
	counted := func(dir, scratch string) error {
		// A trim by another process may undo one making, but only a bad disk undoes many.
		if makings++; makings > 3 {
			return cacheError(fmt.Errorf("%s does not keep what is written to it", c.dir))
		}
		return create(dir, scratch)
	}
	for !use(dir) {
		if err := os.MkdirAll(dir+".part", 0o755); err != nil {
			return "", cacheError(err)
		}
		lock, err := lockFolder(dir+".part", unix.LOCK_EX)
		switch {
		case err == nil:
			if err := errors.Join(fill(dir, counted), lock.Close()); err != nil {
				return "", err
			}
		case errors.Is(err, unix.EWOULDBLOCK) || errors.Is(err, fs.ErrNotExist):
			select { // another process is making it
			case <-ctx.Done():
				return "", ctx.Err()
			case <-time.After(50 * time.Millisecond):
			}
		default:
			return "", cacheError(err)
		}
	}
	return dir, nil
}

// fill works below the locked folder, where a killed process may have left files.
func fill(dir string, create func(dir, scratch string) error) (err error) {
	part := dir + ".part"
	defer func() {
		if removeErr := os.RemoveAll(part); err == nil {
			err = removeErr
		}
	}()
	if intact(dir) {
		return nil
	}
	result, scratch := filepath.Join(part, "result"), filepath.Join(part, "scratch")
	for _, folder := range []string{result, scratch} {
		if err := errors.Join(os.RemoveAll(folder), os.Mkdir(folder, 0o755)); err != nil {
			return cacheError(err)
		}
	}
	if err := create(result, scratch); err != nil {
		return err
	}
	sums, err := checksums(filepath.Base(dir), result)
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(result, checksumsName), sums, 0o644); err != nil {
		return cacheError(err)
	}
	// A damaged entry makes way even while it is in use: its users find the same files.
	if err := os.Rename(dir, filepath.Join(scratch, "damaged")); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return cacheError(err)
	}
	return os.Rename(result, dir)
}

// lockFolder does not wait. It fails if the folder was replaced before the lock held.
func lockFolder(dir string, how int) (*os.File, error) {
	folder, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(folder.Fd()), how|unix.LOCK_NB); err != nil {
		return nil, errors.Join(err, folder.Close())
	}
	locked, lockedErr := folder.Stat()
	if named, err := os.Stat(dir); err != nil || lockedErr != nil || !os.SameFile(locked, named) {
		return nil, errors.Join(fs.ErrNotExist, folder.Close())
	}
	return folder, nil
}

// inUse keeps the locks until the process ends: a campaign starts its programs
// again and again, for days.
var inUse = struct {
	sync.Mutex
	locks map[string]*os.File
}{locks: map[string]*os.File{}}

// use claims an entry, if it exists and is intact.
func use(dir string) bool {
	lock, err := lockFolder(dir, unix.LOCK_SH)
	if err != nil {
		return false
	}
	if !intact(dir) {
		_ = lock.Close() // it was only read
		return false
	}
	inUse.Lock()
	defer inUse.Unlock()
	if earlier := inUse.locks[dir]; earlier != nil {
		_ = earlier.Close()
	}
	inUse.locks[dir] = lock
	// The time only orders removals, and a read-only cache has none.
	_ = os.Chtimes(dir, time.Time{}, time.Now())
	return true
}

// entryName guards the user's own files, should the cache be put among them.
var entryName = regexp.MustCompile(`^lurcher-[a-z]+-[0-9a-f]{32}(-[0-9a-f])?(\.part)?$`)

// trim removes abandoned work, and the longest unused entries beyond the limit.
func (c *cache) trim(limit int64) error {
	listed, err := os.ReadDir(c.dir)
	if err != nil {
		return err
	}
	var entries []fs.FileInfo
	for _, entry := range listed {
		if info, err := entry.Info(); err == nil && info.IsDir() && entryName.MatchString(entry.Name()) {
			entries = append(entries, info)
		}
	}
	slices.SortFunc(entries, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var total int64
	for _, entry := range entries {
		dir := filepath.Join(c.dir, entry.Name())
		if total += folderSize(dir); total <= limit && filepath.Ext(dir) != ".part" {
			continue
		}
		if lock, err := lockFolder(dir, unix.LOCK_EX); err == nil {
			if err := errors.Join(os.RemoveAll(dir), lock.Close()); err != nil {
				return fmt.Errorf("cannot trim the cache: %w", err)
			}
		}
	}
	return nil
}

// folderSize counts what it can see: another process may be removing the folder.
func folderSize(dir string) (size int64) {
	files, err := os.ReadDir(dir)
	if err != nil {
		return 0
	}
	for _, file := range files {
		if info, err := file.Info(); err == nil {
			size += info.Size()
		}
	}
	return size
}

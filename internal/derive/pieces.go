package derive

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// piecesLimit is the size in bytes beyond which the longest unused pieces go.
const piecesLimit = 1 << 30

// pieceCache is a folder with a file for each piece. They are too many and too small for
// locks: one appears whole, is read at once, and is the same whoever made it.
type pieceCache struct{ dir string }

func (c *cache) pieces() pieceCache { return pieceCache{c.path("pieces")} }

// get returns what is kept under a key, and has create make it if that is absent or damaged.
func (c pieceCache) get(key string, create func() ([]byte, error)) ([]byte, error) {
	path := filepath.Join(c.dir, key)
	// The key is summed too, so that no piece can pass for another.
	seal := func(content []byte) []byte {
		return binary.LittleEndian.AppendUint32(nil, crc32.Update(crc32.ChecksumIEEE([]byte(key)), crc32.IEEETable, content))
	}
	if kept, err := os.ReadFile(path); err == nil && len(kept) >= crc32.Size && bytes.Equal(kept[:crc32.Size], seal(kept[crc32.Size:])) {
		_ = os.Chtimes(path, time.Time{}, time.Now()) // the time only orders removals
		return kept[crc32.Size:], nil
	}
	content, err := create()
	if err != nil {
		return nil, err
	}
	if err := writeWhole(path, append(seal(content), content...)); err != nil {
		return nil, cacheError(err)
	}
	return content, nil
}

// writeWhole does not wait for the disk, since a piece that a power cut damages is made again.
func writeWhole(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), "*.part")
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err := errors.Join(err, file.Chmod(0o644), file.Close()); err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	if err := os.Rename(file.Name(), path); !errors.Is(err, fs.ErrNotExist) { // a trim may have taken it
		return err
	}
	return nil
}

// trim removes the longest unused pieces beyond the limit.
func (c pieceCache) trim(limit int64) error {
	listed, err := os.ReadDir(c.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	var files []fs.FileInfo
	for _, entry := range listed {
		if info, err := entry.Info(); err == nil {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, file := range files {
		const block = 4096 // the least that a file takes
		if limit -= max(file.Size(), block); limit >= 0 {
			continue
		}
		if err := os.RemoveAll(filepath.Join(c.dir, file.Name())); err != nil {
			return fmt.Errorf("cannot trim the cache: %w", err)
		}
	}
	return nil
}

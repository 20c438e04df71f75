package derive

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
)

// checksumsName is the file in which a cache entry describes its other files.
const checksumsName = "checksums"

// fileSum tells a file's content from a damaged or a different one. A CRC is as
// quick as reading, which matters at the start of every command.
func fileSum(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	sum := crc32.NewIEEE()
	size, err := io.Copy(sum, file)
	return fmt.Sprintf("%08x %d", sum.Sum32(), size), err
}

// checksums describes the files in dir as those of the entry with that name.
func checksums(name, dir string) ([]byte, error) {
	files, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	text := []byte(name + "\n")
	for _, file := range files {
		if file.Name() == checksumsName {
			continue
		}
		info, err := file.Info()
		if err != nil {
			return nil, err
		}
		sum, err := fileSum(filepath.Join(dir, file.Name()))
		if err != nil {
			return nil, err
		}
		text = fmt.Appendln(text, file.Name(), sum, info.Mode()&0o100 != 0)
	}
	return text, nil
}

// intact tells whether an entry still holds just what was put into it.
func intact(dir string) bool {
	recorded, recordedErr := os.ReadFile(filepath.Join(dir, checksumsName))
	actual, err := checksums(filepath.Base(dir), dir)
	return recordedErr == nil && err == nil && bytes.Equal(recorded, actual)
}

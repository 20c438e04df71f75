package textfile

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestReadLines(t *testing.T) {
	for name, text := range map[string]string{
		"plain":     "a\n\n é \nz\n",
		"windows":   "\ufeffa\r\n\r\n é \r\nz",
		"old mac":   "a\r\ré\rz\r",
		"joined":    "a\n\n\ufeffé\nz",
		"utf-16 le": "\xff\xfea\x00\n\x00\n\x00\xe9\x00\n\x00z\x00",
		"utf-16 be": "\xfe\xff\x00a\x00\n\x00\n\x00\xe9\x00\n\x00z",
	} {
		path := filepath.Join(t.TempDir(), name)
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		var lines []string
		err := ReadLines(path, func(line string) error {
			if line == "z" {
				return errors.New("bad")
			}
			lines = append(lines, line)
			return nil
		})
		if !slices.Equal(lines, []string{"a", "é"}) || err == nil || err.Error() != path+":4: bad" {
			t.Errorf("%s: %q, %v", name, lines, err)
		}
	}
}

func TestEndlessFileIsRefused(t *testing.T) {
	if err := ReadLines("/dev/zero", nil); err == nil || !strings.Contains(err.Error(), "limit of 64 MiB") {
		t.Fatal(err)
	}
}

// Package textfile reads the line-based files that users write by hand, the
// same whichever editor saved them.
package textfile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxSize is the size in bytes of the largest file.
const MaxSize = 64 << 20

// mostWarnings keeps a file of the wrong kind from flooding the terminal.
const mostWarnings = 10

// ReadLines calls visit for each line of the file that is not blank, without
// its surrounding space. It takes any line ending and byte-order mark. An error
// from visit is returned with the file's name and the line's number.
func ReadLines(path string, visit func(line string) error) error {
	return read(path, visit, func(err error) error { return err })
}

// ReadLeniently is ReadLines for a file whose other lines are of use despite an
// odd one: it goes on, and returns visit's errors as warnings.
func ReadLeniently(path string, visit func(line string) error) (warnings []string, err error) {
	odd := 0
	err = read(path, visit, func(err error) error {
		if odd++; odd <= mostWarnings {
			warnings = append(warnings, err.Error())
		}
		return nil
	})
	if odd > mostWarnings {
		warnings = append(warnings, fmt.Sprintf("%s: %d more odd lines", path, odd-mostWarnings))
	}
	return warnings, err
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func read(path string, visit func(line string) error, onError func(error) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	data, err := io.ReadAll(io.LimitReader(file, MaxSize+1))
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	if len(data) > MaxSize {
		return fmt.Errorf("%s is larger than the limit of %d MiB", path, MaxSize>>20)
	}
	// Without a mark the bytes stay as they are: a dictionary's tokens need not be UTF-8.
	if data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	number := 0
	for line := range strings.Lines(lineEnds.Replace(string(data))) {
		number++
		// Joining files leaves marks at the start of inner lines too.
		if line = strings.TrimSpace(strings.TrimPrefix(line, "\ufeff")); line == "" {
			continue
		}
		if err := visit(line); err != nil {
			if err := onError(fmt.Errorf("%s:%d: %w", path, number, err)); err != nil {
				return err
			}
		}
	}
	return nil
}

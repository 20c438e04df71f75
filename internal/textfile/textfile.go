// Package textfile reads the line-based files that users write by hand, the
// same whichever editor saved them.
package textfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf16"
)

// MaxSize is the size in bytes of the largest file.
const MaxSize = 64 << 20

// ReadLines calls visit for each line of the file that is not blank, without
// its surrounding space. It takes any line ending and byte-order mark. An error
// from visit is returned with the file's name and the line's number.
func ReadLines(path string, visit func(line string) error) error {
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
	number := 0
	for line := range strings.Lines(lineEnds.Replace(decode(data))) {
		number++
		// Joining files leaves marks at the start of inner lines too.
		if line = strings.TrimSpace(strings.TrimPrefix(line, "\ufeff")); line == "" {
			continue
		}
		if err := visit(line); err != nil {
			return fmt.Errorf("%s:%d: %w", path, number, err)
		}
	}
	return nil
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func decode(data []byte) string {
	var order binary.ByteOrder
	switch {
	case bytes.HasPrefix(data, []byte{0xff, 0xfe}):
		order = binary.LittleEndian
	case bytes.HasPrefix(data, []byte{0xfe, 0xff}):
		order = binary.BigEndian
	default:
		return string(data)
	}
	units := make([]uint16, len(data)/2)
	for i := range units {
		units[i] = order.Uint16(data[2*i:])
	}
	return string(utf16.Decode(units))
}

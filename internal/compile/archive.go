package compile

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Member is one file of an archive.
type Member struct {
	Name    string
	Content []byte
}

// ReadArchive lists the members of a GNU archive, thin or not, up to any damage.
// It reports whether the content, read from path, is an archive.
func ReadArchive(path string, content []byte) (members []Member, ok bool) {
	const magicSize, headerSize = 8, 60
	thin := bytes.HasPrefix(content, []byte("!<thin>\n"))
	if !thin && !bytes.HasPrefix(content, []byte("!<arch>\n")) {
		return nil, false
	}
	var longNames []byte
	for rest := content[magicSize:]; len(rest) >= headerSize; {
		name := strings.TrimSpace(string(rest[:16]))
		size, err := strconv.Atoi(strings.TrimSpace(string(rest[48:58])))
		rest = rest[headerSize:]
		table := name == "/" || name == "//" || name == "/SYM64/"
		if thin && !table {
			size = 0
		}
		if err != nil || size < 0 || size > len(rest) {
			break
		}
		body := rest[:size]
		rest = rest[min(size+size%2, len(rest)):]
		if name == "//" {
			longNames = body
		}
		if table {
			continue
		}
		if offset, err := strconv.ParseUint(strings.Trim(name, "/ "), 10, 31); err == nil && name[0] == '/' && int(offset) < len(longNames) {
			long, _, _ := bytes.Cut(longNames[offset:], []byte("\n"))
			name = string(long)
		}
		name = strings.TrimSuffix(name, "/")
		if thin {
			file := name
			if !filepath.IsAbs(file) {
				file = filepath.Dir(path) + "/" + file
			}
			if body, err = os.ReadFile(file); err != nil {
				continue // the linker opens only the members that it needs
			}
		}
		members = append(members, Member{Name: name, Content: body})
	}
	return members, true
}

// MapFile shows a file's content without reading all of it.
func MapFile(path string) (content []byte, unmap func(), err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || info.Size() == 0 {
		return nil, func() {}, err
	}
	content, err = unix.Mmap(int(file.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_PRIVATE)
	// Unmapping a whole mapping cannot fail.
	return content, func() { _ = unix.Munmap(content) }, err
}

package execute

import (
	"errors"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// tailSize bounds what is kept of a program's standard error.
const tailSize = 32 << 10

// tail keeps the end of what is written to a pipe, however much that is.
type tail struct {
	reader, writer *os.File
	raw            syscall.RawConn

	mutex  sync.Mutex // held across a read, so that bytes stay in order
	text   []byte
	buffer [tailSize]byte
}

func newTail() (*tail, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	t := &tail{reader: reader, writer: writer}
	if t.raw, err = reader.SyscallConn(); err != nil {
		return nil, errors.Join(err, t.close())
	}
	go func() {
		// This ends, with an error, when the pipe is closed.
		_ = t.raw.Read(func(descriptor uintptr) bool {
			t.drain(descriptor)
			return false
		})
	}()
	return t, nil
}

func (t *tail) drain(descriptor uintptr) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	for {
		n, _ := unix.Read(int(descriptor), t.buffer[:])
		if n <= 0 {
			return
		}
		if excess := len(t.text) + n - tailSize; excess > 0 {
			t.text = t.text[:copy(t.text, t.text[excess:])]
		}
		t.text = append(t.text, t.buffer[:n]...)
	}
}

// take returns the end of what was written since the last call.
func (t *tail) take() []byte {
	_ = t.raw.Control(t.drain) // a closed pipe has nothing more
	t.mutex.Lock()
	defer t.mutex.Unlock()
	text := t.text
	t.text = nil
	return text
}

func (t *tail) close() error { return errors.Join(t.writer.Close(), t.reader.Close()) }
